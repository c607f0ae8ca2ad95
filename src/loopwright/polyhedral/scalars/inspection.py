"""Inspector and executor: makes the checks that depend on data before anything is stored.

    for i in range(n):                  for i in range(n): check 0 <= at[i] < len(x)
        out[i] += x[at[i]]              for i in range(n): out[i] += x[at[i]]      # unchecked

The loops that store then need no shadows. That pays where the checks take less than copying would.
"""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.orders import post_order
from loopwright.analysis.statements.graph import Kind
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import lw, scf
from loopwright.polyhedral.machine.costs import LIGHT
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import (
    Access,
    Home,
    Irregular,
    Region,
    Statement,
    operation_cost,
)
from loopwright.polyhedral.model.sets import used_names, without
from loopwright.polyhedral.scalars.simplifying import drop, simplify
from loopwright.polyhedral.schedule.speculation import needs_shadow

_Item = Operation | Value


def inspect_ahead(region: Region, dependences: Dependences) -> bool:
    """Moves all the checks into the region's inspectors, or none. Returns whether it did."""
    loops = (loop for statement in region.statements for loop in statement.loops)
    if region.is_sealed or region.may_retry or not all(loop.always_ends for loop in loops):
        return False
    shadowed = [buffer for buffer in region.buffers if needs_shadow(region, buffer)]
    stores = [a for buffer in shadowed for _, a in region.uses(buffer) if a.is_write]
    checking = [statement for statement in region.statements if statement.may_raise]
    inspectors = []
    for statement in checking if stores else ():
        inspector = _inspector(region, statement)
        if inspector is None or not _pays(inspector, statement, stores):
            return False
        if not _reads_only_inputs(region, dependences, inspector, statement):
            return False
        inspectors.append(inspector)
    if inspectors:
        region.inspectors = inspectors
        for statement in region.statements:
            _drop_checks(statement)
        simplify(region)
    return bool(inspectors)


def _inspector(region: Region, statement: Statement) -> Statement | None:
    """The backward slice of the statement's checks, if it needs nothing but outside arrays."""
    inspector, _ = statement.cloned(region)
    ops, accesses = set(inspector.body.walk()), {each.op: each for each in inspector.accesses}

    def needs(item: _Item) -> list[_Item]:
        if isinstance(item, Value):
            if item.op is None or item.op not in ops:
                return []
            sides = item.op.regions if isinstance(item.op, scf.IfOp) else ()
            return [item.op, *(side.entry.terminator.operands[item.index] for side in sides)]
        indices = accesses[item].indices if item in accesses else ()
        used = [item.lower, item.upper, item.step] if isinstance(item, scf.ForOp) else item.operands
        around = [item.parent_op] if item.parent_op else []
        return [*used, *around, *(each.value for each in indices if isinstance(each, Irregular))]

    def is_repeatable(item: _Item) -> bool:
        if isinstance(item, Value):
            owner = item.op or item.block.parent_op
            is_carried = owner in ops and isinstance(owner, scf.ForOp)
            return not is_carried or item in inspector.inner.values()
        if isinstance(item, scf.ForOp):
            return item.induction_variable in inspector.inner.values()
        if item in accesses:
            return accesses[item].buffer.home is Home.OUTSIDE
        effects = item.effects()
        return isinstance(item, scf.IfOp) or not (item.regions or effects.reads or effects.writes)

    checks: list[_Item] = [op for op in ops if isinstance(op, lw.CheckOp | lw.CheckedOp)]
    kept = post_order(checks, needs)
    if not all(map(is_repeatable, kept)):
        return None
    inspector.keep_only({item for item in kept if isinstance(item, Operation)})
    return _without_idle_loops(inspector)


def _without_idle_loops(inspector: Statement) -> Statement:
    """The same checks, made once for all iterations of the loops that they do not vary with."""
    counters = zip(inspector.body.arguments, inspector.origin.values(), strict=True)
    used = {name for argument, value in counters if argument.users for name in value.names}
    used = used.union(*map(_subscripts, inspector.accesses))
    idle = [variable for variable in inspector.variables if variable not in used]
    domain = without(inspector.domain, idle)
    if not idle or not domain.is_equal(domain.remove_divs()):
        return inspector
    return replace(
        inspector,
        origin={c: x if x.names <= used else Linear() for c, x in inspector.origin.items()},
        variables=[variable for variable in inspector.variables if variable in used],
        domain=domain,
        accesses=[replace(a, domain=without(a.domain, idle)) for a in inspector.accesses],
    )


def _subscripts(access: Access) -> set[str]:
    return {
        name
        for index in access.indices
        for name in (index.names if isinstance(index, Linear) else used_names(index.relation))
    }


def _pays(inspector: Statement, statement: Statement, stores: list[Access]) -> bool:
    """Whether it is one light pass, over no more than a shadow or outside an inner loop."""
    cost = sum(operation_cost(op) for op in inspector.body.walk() if not op.regions)
    counters = {*inspector.variables, *inspector.inner}
    is_outside = len(counters) < len(statement.variables) + len(statement.inner)
    passes = [*stores, *(inspector.accesses if is_outside else ())]
    return cost < LIGHT and any(counters <= _subscripts(access) for access in passes)


def _reads_only_inputs(
    region: Region, dependences: Dependences, inspector: Statement, statement: Statement
) -> bool:
    """Whether the checks read nothing that the loops have stored by then."""
    read = inspector.buffers
    writers = [s for s in region.statements if any(a.buffer in read for a in s.writes)]
    found = dependences.between(writers, [statement])
    return not any(map(statement.may_load_after_store, read)) and not any(
        each.kind is Kind.RAW and each.buffer in read for each in found
    )


def _drop_checks(statement: Statement) -> None:
    """The tokens go too, which kept one statement behind the checks of another."""
    renewed = {}
    for op in [each for each in statement.body.walk() if isinstance(each, lw.CheckedOp)]:
        renewed[op.result] = Builder.before(op).value(op.unchecked, op.operands, op.result.type)
        op.replace_with([renewed[op.result]])
    statement.redirect(lambda access: access.with_values(renewed))
    tokens = [access.op for access in statement.accesses if access.buffer.is_token]
    drop(statement, [*tokens, *(op for op in statement.body.walk() if isinstance(op, lw.CheckOp))])
