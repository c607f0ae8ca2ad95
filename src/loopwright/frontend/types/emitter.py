"""The builder that the front end writes IR with: it knows Python's errors and the user's source."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any, NoReturn, TypeVar

from loopwright.analysis.dataflow.evaluate import evaluate
from loopwright.errors import Place, UnsupportedError
from loopwright.frontend.types.kinds import category, is_complex, level, part_type
from loopwright.frontend.types.unit import Unit
from loopwright.frontend.types.values import Aggregate, Array, Constant, Item, LazyArray, Scalar
from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.builder import Builder, Operand, typed_number
from loopwright.ir.core import Block, Location, Operation, Value
from loopwright.ir.dialects import func, lw
from loopwright.ir.dialects.arith import NO_SIGNED_WRAP, constant_of
from loopwright.ir.program import machine_types
from loopwright.ir.types import I1, INDEX, LONG, FunctionType, Type
from loopwright.runtime.boundary import BoundaryType, Path
from loopwright.runtime.code import TOO_WIDE

_Op = TypeVar("_Op", bound=Operation)

#: How many operations one translation may build, those of abandoned attempts included.
MAX_OPERATIONS = 400_000


class Diverges(Exception):
    """The code being translated always raises, so nothing after it runs."""


class Emitter(Builder):
    """Builds one `func.func`. `lines` is the text of the file that `location` lies in."""

    def __init__(self, unit: Unit, block: Block, caller: Place | None = None) -> None:
        super().__init__(block)
        self.unit = unit
        self.caller = caller
        self.lines: Sequence[str] = ()
        #: The calls that lead here, and the syntax being translated. Together they name a place
        #: in the program, in the same way each time that it is translated.
        self.calls: tuple[object, ...] = ()
        self.node: object = None
        self.is_in_library = False
        #: Whether the code being translated is marked `intrinsics.trusted`.
        self.is_trusted = False
        #: How many operations that may change an existing array have been built.
        self.writes = 0
        #: Conditions that our own library says are seldom true.
        self.unlikely: set[Value] = set()
        #: The parameters through which globals arrive.
        self.inputs: dict[Path, list[Value]] = {}
        self._entry = block

    def insert(self, op: _Op) -> _Op:
        self.unit.operations += 1
        if self.unit.operations > MAX_OPERATIONS:
            self.refuse(
                f"This function is too large: it needs over {MAX_OPERATIONS:,} operations",
                "split it into smaller functions, and call them from plain Python",
            )
        return super().insert(op)

    @contextmanager
    def at(self, location: Location) -> Iterator[None]:
        """Attribute the operations built here to `location`, as a lazy expression needs."""
        saved, self.location = self.location, location
        try:
            yield
        finally:
            self.location = saved

    @contextmanager
    def aside(self) -> Iterator[Block]:
        """Build into a new, detached block, which the caller may `splice` in or drop.

        If `Diverges` escapes, the block is spliced, since it holds the check that raises.
        """
        block = Block()
        try:
            with self.at(self.location), self.inside(block):
                yield block
        except Diverges:
            self.splice(block)
            raise

    def splice(self, block: Block) -> None:
        """Move the operations of `block` here."""
        for op in block:
            self.block.insert(op.detach(), self.anchor)

    def input(self, path: Path, type_: BoundaryType, name: str) -> list[Value]:
        if path not in self.inputs:
            self.inputs[path] = [self._entry.add_argument(each) for each in machine_types(type_)]
            for value in self.inputs[path]:
                value.name = name
        return self.inputs[path]

    def finish(self, function: func.FuncOp, returned: Sequence[Value]) -> None:
        """End the function that is being built, whose type is only now known."""
        self.insert(func.ReturnOp(returned))
        taken, results = (tuple(v.type for v in each) for each in (function.parameters, returned))
        function.type = FunctionType(taken, results)

    # Errors

    @property
    def place(self) -> Place:
        at = self.location
        text = self.lines[at.line - 1] if 0 < at.line <= len(self.lines) else ""
        return Place(at.file, at.line, text, at.column)

    def refuse(self, cause: str, rewrite: str) -> NoReturn:
        raise UnsupportedError(cause, rewrite, self.place, self.caller)

    def fail(self, error: str | int, message: str, *details: Value) -> NoReturn:
        """Raise at run time whenever this point is reached."""
        self.check(self.boolean(False), error, message, *details)
        raise Diverges

    def ensure(self, condition: Value, error: str | int, message: str, *details: Value) -> None:
        """As `check`, but builds nothing for a condition that is known to hold."""
        if constant_of(condition) != 1:
            self.check(condition, error, message, *details)

    def check_or_run(
        self, condition: Value, error: str | int, source: str, *details: Value
    ) -> None:
        """Unless `condition` holds, have Python run `source`, which raises. See `lw.CheckOp`."""
        attributes: dict[str, Attribute] = {"error": error, "message": source, "code": UNIT}
        self.insert(lw.CheckOp([condition, *details], (), attributes))

    # Sizes and conditions, simplified as they are built

    def binary(self, kind: str, left: Operand, right: Operand) -> Value:
        return self._folded(super().binary(kind, left, right))

    def compare(self, predicate: str, left: Operand, right: Operand) -> Value:
        return self._folded(super().compare(predicate, left, right))

    def checked(self, kind: str, left: Operand, right: Operand) -> Value:
        if self.is_trusted and kind != "shli":
            operands = self._alike(left, right)
            attributes = {"overflowFlags": NO_SIGNED_WRAP}
            return self._folded(self.value(f"arith.{kind}", operands, operands[0].type, attributes))
        return self._folded(super().checked(kind, left, right))

    def product(self, sizes: Iterable[Value]) -> Value:
        return reduce(self.mul, sizes, self.constant(1))

    def range_length(self, start: Value, stop: Value, step: Value) -> Value:
        return self._folded(self.value("lw.range_length", (start, stop, step), INDEX))

    def select(self, condition: Value, if_true: Operand, if_false: Operand) -> Value:
        if (known := constant_of(condition)) is not None:
            return self._alike(if_true, if_false)[not known]
        return super().select(condition, if_true, if_false)

    def rarely(self, condition: Value, rare: Operand, usual: Operand) -> Value:
        build = super().rarely if constant_of(condition) is None else self.select
        return build(condition, rare, usual)

    def _folded(self, value: Value) -> Value:
        op = value.op
        assert op is not None
        if all(each.type == INDEX and constant_of(each) is not None for each in op.operands):
            numbers = [typed_number(constant_of(each) or 0, INDEX) for each in op.operands]
            if number := evaluate(op, numbers):
                op.erase()
                return self.constant(number.value, value.type)
        return value

    def invert(self, condition: Value) -> Value:
        if (known := constant_of(condition)) is not None:
            return self.boolean(not known)
        op = condition.op
        if op and op.name == "arith.xori" and constant_of(op.operands[1]) == 1:
            return op.operands[0]
        return self.negate(condition)

    def both(self, *conditions: Value) -> Value:
        if any(constant_of(condition) == 0 for condition in conditions):
            return self.boolean(False)
        return self.all_of([c for c in dict.fromkeys(conditions) if constant_of(c) is None])

    def either(self, *conditions: Value) -> Value:
        if any(constant_of(condition) == 1 for condition in conditions):
            return self.boolean(True)
        return self.any_of([c for c in dict.fromkeys(conditions) if constant_of(c) is None])

    def choose(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        """As `select`, but simplifies equal sides and constant truth values."""
        known = constant_of(condition)
        if known is not None or if_true is if_false:
            return if_true if known else if_false
        if if_true.type == I1:
            first, second = constant_of(if_true), constant_of(if_false)
            if first is not None and first == second:
                return if_true
            if first == 1:
                return self.either(condition, if_false)
            if first == 0:
                return self.both(self.invert(condition), if_false)
            if second == 1:
                return self.either(self.invert(condition), if_true)
            if second == 0:
                return self.both(condition, if_true)
        return self.select(condition, if_true, if_false)

    # Values

    def undefined(self, type_: Type) -> Value:
        return self.boolean(False) if type_ == I1 else self.value("lw.undefined", (), type_)

    def derived(self, value: Value, formula: Value) -> Value:
        """`value`, whose derivatives are those of `formula`, and not of the way it was found."""
        is_wanted = self.unit.is_differentiated
        return self.value("lw.derived", (value, formula), value.type) if is_wanted else value

    def libm(self, function: str, *operands: Value) -> Value:
        """The C library's `function` for the operands' precision."""
        suffix = "f" if str(operands[0].type) == "f32" else ""
        return self.value("lw.libm", operands, operands[0].type, {"function": function + suffix})

    def parts(self, scalar: Scalar) -> tuple[Value, ...]:
        """The machine values of a number. A long int raises `OverflowError` beyond 64 bits."""
        if scalar.is_long:
            return (self.fitted(self.long(scalar), INDEX),)
        if scalar.values:
            return scalar.values
        type_, carrier = part_type(scalar.kind), scalar.carrier
        if carrier and (scalar.constant is None or level(carrier.kind) == level(scalar.kind)):
            signed = category(carrier.kind) != "u"
            if type_ == I1 and part_type(carrier.kind) != I1:
                return (self.compare("ne", carrier.values[0], 0),)
            return tuple(self.convert(part, type_, signed=signed) for part in carrier.values)
        number = scalar.constant
        if is_complex(scalar.kind):
            return self.constant(number.real, type_), self.constant(number.imag, type_)
        return (self.constant(number, type_),)

    def single(self, scalar: Scalar) -> Value:
        (value,) = self.parts(scalar)
        return value

    def long(self, integer: Scalar) -> Value:
        """The exact value of any integer, as a long int."""
        if integer.constant is None:
            value = integer.values[0] if integer.is_long else self.single(integer)
            return self.convert(value, LONG, signed=category(integer.kind) != "u")
        number, half = int(integer.constant), 2 ** (LONG.width - 1)
        if not -half <= number < half:
            self.fail(TOO_WIDE, f"an integer does not fit in {LONG.width} bits")
        return self.constant(number, LONG)

    def force(self, item: Item) -> Item:
        """`item` with every array expression in it computed."""
        if isinstance(item, LazyArray):
            return item.force(self)
        if isinstance(item, Aggregate):
            items = tuple(map(self.force, item.items))
            return item if items == item.items else replace(item, items=items)
        return item

    def mark(self) -> tuple[Operation | None, int]:
        """The insertion point and the count of writes so far, for `force_at`."""
        return self.anchor.previous if self.anchor else self.block.last, self.writes

    def force_at(self, item: Item, mark: tuple[Operation | None, int]) -> Item:
        """If memory may have changed since `mark` was taken, `item` computed at that place."""
        last, writes = mark
        if writes == self.writes:
            return item
        saved, self.anchor = self.anchor, last.next if last else self.block.first
        try:
            return self.force(item)
        finally:
            self.anchor = saved

    def shape(self, array: Array | LazyArray) -> list[Value]:
        """The sizes of an array. Known ones are constants, so that broadcasting folds."""
        if isinstance(array, LazyArray):
            return array.sizes(self)
        return array.given_sizes or [
            self.constant(size) if size else self.dim(array.value, axis)
            for axis, size in enumerate(array.small or [0] * array.ndim)
        ]

    # Calls

    def inline(self, function: Callable[..., Any], *arguments: Item) -> Item:
        """Translate a function of `stdlib` here."""
        return self.unit.call(self, Constant(function), arguments, {}, in_place=True)


def escaped(text: str) -> str:
    """The user's `text` as part of a check's message template."""
    return text.replace("{", "{{").replace("}", "}}")
