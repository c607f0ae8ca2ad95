"""The walk that applies the rule tables and removes repeated operations.

Operands are simplified before their users, and whatever a rule builds is simplified at once, so
one walk nearly always reaches a fixed point. Afterwards each scalar constant is defined once, at
the top of its function.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from loopwright.analysis.context import PassContext
from loopwright.analysis.dataflow.constants import Constants
from loopwright.analysis.dataflow.evaluate import evaluate
from loopwright.ir.attributes import Attribute, Number
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Block, Operation, Value
from loopwright.ir.dialects import arith, cf, lw
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Access, ControlFlow, Function
from loopwright.ir.types import I1, Type
from loopwright.transforms.scalar.dce import erase_unreachable_blocks
from loopwright.transforms.scalar.fold import algebra, arrays, control
from loopwright.transforms.scalar.fold.contents import Contents
from loopwright.transforms.scalar.scoped_walk import (
    ScopedWalk,
    defined_functions,
    implied_conditions,
)

#: A function is walked again when a loop turned out to carry less, but at most this often.
_MOST_WALKS = 4
_RULES = {**algebra.RULES, **arrays.RULES}


def fold(module: ModuleOp, context: PassContext) -> None:
    constants, contents = Constants(module).run(), Contents(module)
    for function in defined_functions(module):
        for _ in range(_MOST_WALKS):
            folder = _Folder(function, constants, contents)
            folder.run()
            erase_unreachable_blocks(function.regions[0])
            if not folder.changed_behind:
                break


class _Folder(ScopedWalk):
    def __init__(self, function: Function, constants: Constants, contents: Contents) -> None:
        super().__init__(function)
        #: Whether operations that were already visited have been given new operands.
        self.changed_behind = False
        self._solved = constants.states
        self._contents = contents
        self._pool: dict[Number, Value] = {}
        self._numbers: dict[Value, Number] = {}
        self._last_pooled: Operation | None = None
        self._computed: dict[Hashable, Operation] = {}
        self._truths: dict[Value, bool] = {}

    def assume(self, condition: Value, truth: bool, cause: Operation) -> None:
        for value, holds in implied_conditions(condition, truth):
            if value not in self._numbers:
                self.learn(self._truths, value, holds)

    def enter(self, block: Block) -> None:
        self._contents.enter(block)
        self._replace_solved(block.arguments)

    def exit(self, block: Block) -> None:
        self._contents.exit()
        for op in reversed(list(block)):
            if _is_unused(op) and op.result not in self._numbers:
                op.erase()

    def visit(self, op: Operation) -> Sequence[Operation]:
        if any(map(self._truths.__contains__, op.operands)):
            op.set_operands([self._decided(operand) for operand in op.operands])
        if op.regions or op.successors:
            self._replace_solved(op.results)
            if not isinstance(op, ControlFlow):
                self._contents.forget_all()
            return control.before_regions(op, _FoldingBuilder(self, op))
        if isinstance(op, lw.CheckOp | cf.AssertOp):
            if arith.integer_of(op.operands[0]) == 1:
                op.erase()
        elif (value := self.simplify(op)) is not None:
            self._replace(op, value)
        return ()

    def leave(self, op: Operation) -> Sequence[Operation]:
        builder = _FoldingBuilder(self, op)
        for old, new in control.equivalents(op, builder):
            self.changed_behind |= old.op is None
            old.replace_uses(new)
        return control.after_regions(op, builder)

    def simplify(self, op: Operation) -> Value | None:
        """A value to use instead of the result of `op`. If there is none, `op` is remembered."""
        if op.name == "arith.constant":
            number = op.attributes["value"]
            pooled = self.constant(number, op) if isinstance(number, Number) else op.result
            return None if pooled is op.result else pooled
        if any(map(self._numbers.__contains__, op.operands)):
            if known := evaluate(op, [self._numbers.get(operand) for operand in op.operands]):
                return self.constant(known)
            algebra.move_constant_right(op)
        rule = _RULES.get(op.name)
        if rule and (value := rule(op, _FoldingBuilder(self, op))):
            return value
        effects = op.effects()
        if effects is not PURE and (effects.unknown or effects.reads or effects.writes):
            self._replace_solved(op.results)
            if isinstance(op, Access):
                return self._contents.access(op)
            self._contents.run(op)
            return None
        return None if effects.allocates or len(op.results) != 1 else self._earlier(op)

    def constant(self, number: Number, existing: Operation | None = None) -> Value:
        if number not in self._pool:
            op = (existing or arith.ConstantOp((), [number.type], {"value": number})).detach()
            op.location, op.result.name = self.function.location, None
            entry = self.function.regions[0].entry
            entry.insert(op, self._last_pooled.next if self._last_pooled else entry.first)
            self._last_pooled, self._pool[number] = op, op.result
            self._numbers[op.result] = number
        return self._pool[number]

    def _earlier(self, op: Operation) -> Value | None:
        """The result of an identical operation that dominates `op` (value numbering)."""
        operands = frozenset(op.operands) if op.name in algebra.COMMUTATIVE else op.operands
        attributes = repr(op.attributes) if op.attributes else ""
        key = (op.name, operands, op.results[0].type, attributes)
        if (earlier := self._computed.get(key)) is not None:
            return earlier.result
        self.learn(self._computed, key, op)
        return None

    def _decided(self, value: Value) -> Value:
        truth = self._truths.get(value)
        return value if truth is None else self.constant(Number(int(truth), I1))

    def _replace_solved(self, values: Sequence[Value]) -> None:
        for value in values:
            if value.users and isinstance(number := self._solved.get(value), Number):
                value.replace_uses(self.constant(number))

    def _replace(self, op: Operation, value: Value) -> None:
        if value not in self._numbers:
            value.name = value.name or op.result.name
        op.result.replace_uses(value)
        op.erase()


class _FoldingBuilder(Builder):
    """Builds before an operation, and simplifies each value as it is built."""

    def __init__(self, folder: _Folder, anchor: Operation) -> None:
        super().__init__(anchor.block, anchor, anchor.location)
        self._folder = folder

    def value(
        self,
        name: str,
        operands: Sequence[Value],
        type_: Type,
        attributes: Mapping[str, Attribute] | None = None,
    ) -> Value:
        built = super().value(name, operands, type_, attributes)
        assert built.op is not None
        simpler = self._folder.simplify(built.op)
        if simpler is None:
            return built
        built.op.erase()
        return simpler


def _is_unused(op: Operation) -> bool:
    single = len(op.results) == 1 and not op.results[0].users
    return single and not op.regions and op.effects() is PURE
