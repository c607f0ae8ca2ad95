"""The cost model: what vectors can do for some statements, and whether it pays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.analysis.effects import calls_library
from loopwright.analysis.orders import post_order
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import scf
from loopwright.ir.dialects.c_loops import CLoopOp
from loopwright.ir.interfaces import Call
from loopwright.ir.types import FloatType
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import (
    FUNCTION_COST,
    LONG_ROW,
    UNKNOWN_TRIPS,
    Access,
    Buffer,
    Home,
    Statement,
)
from loopwright.polyhedral.model.tree import (
    Loop,
    Order,
    Tile,
    general_leaves,
    leaves,
    loops_in,
    moves,
)
from loopwright.runtime.target import Target
from loopwright.transforms.math.library_results.brackets import has_bracket
from loopwright.transforms.math.vector_math import has_formula
from loopwright.transforms.vector.vectorize import can_widen

#: A body that costs less than this needs more lanes, or more rows, to keep the processor busy.
LIGHT = 24
#: The least work, in scalar operations, that is worth handing to another thread.
GRAIN = 40_000
#: Vector loops that cost less than this all go on threads at the same size. If only one of two
#: neighbours did, their data would cross between the processors' caches every time.
_BOUND_BY_MEMORY = 32


def _moving_axes(access: Access, variable: str) -> list[int]:
    return [axis for axis, index in enumerate(access.indices) if moves(index, variable)]


def _steps_by_rows(access: Access, variable: str) -> bool:
    """As `i` does in `a[64 * i + j]`."""
    return any(isinstance(x, Linear) and abs(x[variable]) >= LONG_ROW for x in access.indices)


def is_along(access: Access, variable: str) -> bool:
    """Whether neighbouring iterations touch the same element or neighbouring ones."""
    unit_axis = access.buffer.unit_axis(len(access.indices))
    is_on_axis = _moving_axes(access, variable) in ([], [unit_axis])
    return access.buffer.private or (is_on_axis and not _steps_by_rows(access, variable))


def outwardness(statements: Iterable[Statement], variable: str) -> int:
    """Positive if the variable mostly jumps through memory, and negative if it walks along it."""
    score = 0
    for access in (a for s in statements for a in s.accesses if a.buffer.home is not Home.SCALAR):
        buffer, count = access.buffer, len(access.indices)
        if axes := [at for at in _moving_axes(access, variable) if at >= count - buffer.rank]:
            weight = (2 if access.is_write else 1) * (4 if buffer.rank > 1 else 1)
            walks = axes == [buffer.unit_axis(count)] and not _steps_by_rows(access, variable)
            score += -weight if walks else weight
    return score


def _walks_chosen_row(statement: Statement, access: Access, variable: str) -> bool:
    """Whether data only choose a row, the same for all lanes, as in `totals[label[i], j]`."""
    loads = {each.op: each for each in statement.accesses}
    counters = dict(zip(statement.body.arguments, statement.origin.values(), strict=True))

    def sources(value: Value) -> Sequence[Value]:
        return value.op.operands if value.op and value.op.block is statement.body else ()

    def varies(value: Value) -> bool:
        if value.op is None:
            return value in counters and moves(counters[value], variable)
        if load := loads.get(value.op):
            return load.linear is None or bool(_moving_axes(load, variable))
        return value.op.block is statement.body and bool(value.op.regions)

    chosen = [index.value for index in access.indices if not isinstance(index, Linear)]
    is_along_row = any(isinstance(index, Linear) and index[variable] for index in access.indices)
    is_straight = access.op.block is statement.body
    return is_along_row and is_straight and not any(map(varies, post_order(chosen, sources)))


def can_vectorise(statements: Sequence[Statement], variable: str = "") -> bool:
    """Whether all operations widen, with no loop that is left to LLVM and no scattered store.

    A scattered load may be gathered, unless it is in an inner loop.
    """
    for statement in statements:
        ops = list(statement.body.walk())
        marks = {mark for op in ops for mark in op.attributes}
        if not all(map(can_widen, ops)) or marks & {scf.PAIRWISE, scf.UNGUARDED}:
            return False
        for access in (each for each in statement.accesses if each.is_scattered):
            if _walks_chosen_row(statement, access, variable):
                continue
            around = access.op.ancestors()
            if access.is_write or any(isinstance(op, scf.ForOp | scf.WhileOp) for op in around):
                return False
    return True


def _is_lane_by_lane(op: Operation, target: Target) -> bool:
    return calls_library(op) and not (has_formula(op) or has_bracket(op, target))


def is_costly_formula(op: Operation) -> bool:
    """Whether it is a function that is several times quicker in lanes."""
    return has_formula(op) or op.name in ("math.exp", "math.log", "math.sin", "math.cos")


def vectors_for(statements: Sequence[Statement], totals: Sequence[Buffer], target: Target) -> int:
    """How many vectors a flat loop keeps in flight: the more, the longer each has to wait."""
    is_light = sum(statement.cost for statement in statements) < LIGHT
    is_chain = is_light and any(each.reduction in ("addf", "mulf") for each in totals)
    if is_chain or any(has_bracket(op, target) for s in statements for op in s.body.walk()):
        return 4
    return 2 if is_light or any(statement.loops for statement in statements) else 1


def _is_apart(statement: Statement, access: Access, variable: str, is_peeled: bool) -> bool:
    """Whether the lanes must be loaded or stored one by one."""
    is_scattered = access.is_scattered and not _walks_chosen_row(statement, access, variable)
    if is_scattered or not is_along(access, variable):
        return True
    if not access.domain.is_equal(access.domain.remove_divs()):
        return True  # Every other element, say, which would take a mask in every vector.
    return any(
        abs(index[variable]) > 1 if isinstance(index, Linear) else not is_peeled
        for index in access.indices
        if moves(index, variable)
    )


def is_worth_lanes(
    statements: Sequence[Statement], variable: str, is_peeled: bool, target: Target
) -> bool:
    """Whether vectors pay, given that gathers and calls of the C library are no quicker."""
    uses = ((s, a) for s in statements for a in s.accesses if a.buffer.home is not Home.SCALAR)
    apart = sum(_is_apart(*use, variable, is_peeled) for use in uses)
    ops = (op for statement in statements for op in statement.body.walk())
    slow = sum(_is_lane_by_lane(op, target) for op in ops)
    saved = sum(statement.cost for statement in statements) - FUNCTION_COST * slow
    return saved > 4 * (apart + slow)


def saved_in_lanes(statement: Statement) -> int:
    """Its cost, less the checks and conversions to integers, which vectors hardly speed up."""
    ops = statement.body.walk()
    return statement.cost - 3 * sum(op.name in ("lw.check", "arith.fptosi") for op in ops)


def cost_of(tile: Tile) -> int:
    """The cost of one instance of the tile's innermost statements."""
    statements = general_leaves(tile)
    deepest = max(len(statement.variables) for statement in statements)
    hot = {s.body: s for s in statements if len(s.variables) == deepest}.values()
    cost, inner = sum(s.cost for s in hot), [loop for s in hot for loop in s.loops]
    if any(loop.lanes for loop in loops_in(tile)):
        return 1 if cost < _BOUND_BY_MEMORY else cost // 2
    is_scattered = any(access.is_scattered for s in hot for access in s.accesses)
    if inner and all(map(_is_elementwise, inner)) and not is_scattered:
        return UNKNOWN_TRIPS if cost < _BOUND_BY_MEMORY * UNKNOWN_TRIPS else cost // 2
    return max(cost, 1)


def _is_elementwise(loop: Operation) -> bool:
    """Whether LLVM will vectorise a loop that the model does not look into."""
    is_straight = not any(op.regions or op.effects().raises for op in loop.children())
    return isinstance(loop, scf.ForOp) and not loop.results and is_straight


def is_worth_threads(statements: Sequence[Statement]) -> bool:
    """Whether the work outweighs passing its results to another processor."""
    passed = sum(access.buffer.private for each in statements for access in each.writes)
    return sum(statement.cost for statement in statements) >= LIGHT * (1 + max(passed, 1))


def walks_whole_rows(statements: Sequence[Statement], rows: str, columns: str) -> bool:
    """Whether each access that moves goes along a row with one, and down with the other."""
    for access in (a for s in statements for a in s.accesses if a.buffer.rank):
        down, across = _moving_axes(access, rows), _moving_axes(access, columns)
        is_whole = len(down) == len(across) == 1 and down != across and is_along(access, columns)
        if access.linear is None or ((down or across) and not is_whole):
            return False
    return True


def streams_down_columns(
    statements: Sequence[Statement], variable: str, inner: Sequence[Loop]
) -> bool:
    """Whether some array is walked once, with the variable along its rows and no element reused."""
    for statement in statements:
        around = [
            each.variable
            for each in inner
            if each.variable in statement.variables and not each.is_short
        ]
        for access in statement.accesses if around else ():
            unit = access.buffer.unit_axis(len(access.indices))
            if unit is None or access.linear is None or not access.linear[unit][variable]:
                continue
            others = [index for axis, index in enumerate(access.linear) if axis != unit]
            if all(any(index[name] for index in others) for name in around):
                return True
    return False


def share_rows(
    early: Sequence[Statement], late: Sequence[Statement], rows: str, depth: int
) -> bool:
    """Whether `late` is little but a second pass over the rows of a matrix that `early` walks.

    `depth` loops are around both.
    """
    ops = (op for statement in (*early, *late) for op in statement.body.walk())
    if any(isinstance(op, CLoopOp | Call) for op in ops):
        return False
    deep = [statement for statement in late if len(statement.variables) > depth + 1]
    is_light = sum(s.cost for s in deep) < LIGHT and not any(
        s.loops or len(s.variables) > depth + 2 or any(a.is_scattered for a in s.accesses)
        for s in late
    )
    return is_light and not streamed(early, rows).isdisjoint(streamed(deep, rows))


def streamed(statements: Sequence[Statement], rows: str) -> set[Buffer]:
    """The matrices of which each value of the variable has a row to itself."""
    return {
        access.buffer
        for statement in statements
        for access in statement.accesses
        if access.linear and access.buffer.rank > 1 and not access.buffer.private
        if _moving_axes(access, rows) and not is_along(access, rows)
        if any(
            _moving_axes(access, other) and is_along(access, other)
            for other in (*statement.variables, *statement.inner)
        )
    }


def waits_on_itself(statements: Sequence[Statement], inner: Sequence[Loop]) -> bool:
    """Whether inner loops carry floats, so that alone they leave the processor mostly idle."""
    carried = [value.type for s in statements for loop in s.loops for value in loop.results]
    stored = [
        access.buffer.element
        for statement in leaves(*(loop for loop in inner if not loop.is_short))
        for access in statement.writes
        if access.buffer.reduction in ("", "ogt", "olt")
    ]
    return any(isinstance(type_, FloatType) for type_ in (*carried, *stored))


def is_light_in_lanes(
    statements: Sequence[Statement], variable: str, inner: Sequence[Loop], target: Target
) -> bool:
    """Whether inner loops that must run in order need no gather or call to run side by side."""
    if any(each.order is not Order.SEQUENTIAL or each.is_short for each in inner):
        return False
    for statement in statements:
        around = [each.variable for each in inner] + list(statement.inner)
        if any(_is_lane_by_lane(op, target) for op in statement.body.walk()) or any(
            access.is_scattered
            or (not is_along(access, variable) and any(_moving_axes(access, v) for v in around))
            for access in statement.accesses
        ):
            return False
    return True
