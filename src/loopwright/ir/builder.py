"""A cursor that creates operations, with a short method for each common one."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import TypeVar

from loopwright.ir.attributes import UNIT, Attribute, DenseArray, Number, SymbolRef, wrap_integer
from loopwright.ir.core import UNKNOWN_LOCATION, Block, Location, Operation, Region, Value
from loopwright.ir.dialects import arith, func, lw, memref, scf
from loopwright.ir.registry import operation_class
from loopwright.ir.types import (
    F32,
    I1,
    I64,
    INDEX,
    LONG,
    FloatType,
    IntegerType,
    Type,
    array_type,
    element_of,
    shaped_like,
)
from loopwright.runtime.code import TOO_WIDE

_Op = TypeVar("_Op", bound=Operation)

#: Where a method takes an `Operand`, a Python number becomes a constant of the other one's type.
Operand = Value | int | float


class Builder:
    """Inserts operations into `block`, before `anchor` or else at its end, at `location`."""

    def __init__(
        self, block: Block, anchor: Operation | None = None, location: Location = UNKNOWN_LOCATION
    ) -> None:
        self.block = block
        self.anchor = anchor
        self.location = location

    @classmethod
    def before(cls, op: Operation) -> Builder:
        return cls(op.block, op, op.location)

    @classmethod
    def after(cls, op: Operation) -> Builder:
        return cls(op.block, op.next, op.location)

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Insert at the end of `block` for a while, but before its terminator if it has one."""
        saved = self.block, self.anchor
        self.block = block
        self.anchor = block.last if block.last and block.last.IS_TERMINATOR else None
        try:
            yield
        finally:
            self.block, self.anchor = saved

    def insert(self, op: _Op) -> _Op:
        if op.location is UNKNOWN_LOCATION:
            op.location = self.location
        return self.block.insert(op, self.anchor)

    def value(
        self,
        name: str,
        operands: Sequence[Value],
        type_: Type,
        attributes: Mapping[str, Attribute] | None = None,
    ) -> Value:
        """The result of a new operation called `name`."""
        return self.insert(operation_class(name)(operands, [type_], attributes, name=name)).result

    # Arithmetic

    def constant(self, number: float, type_: Type = INDEX) -> Value:
        """`number`, wrapped or rounded to `type_`, in every lane if that is a vector."""
        element = element_of(type_)
        value = self.value("arith.constant", (), element, {"value": typed_number(number, element)})
        return value if element is type_ else self.value("lw.splat", [value], type_)

    def boolean(self, truth: bool) -> Value:
        return self.constant(int(truth), I1)

    def operand(self, operand: Operand, type_: Type = INDEX) -> Value:
        return operand if isinstance(operand, Value) else self.constant(operand, type_)

    def binary(self, kind: str, left: Operand, right: Operand) -> Value:
        """`arith.<kind>`."""
        operands = self._alike(left, right)
        return self.value(f"arith.{kind}", operands, operands[0].type)

    def add(self, left: Operand, right: Operand) -> Value:
        return self.binary("addi", left, right)

    def sub(self, left: Operand, right: Operand) -> Value:
        return self.binary("subi", left, right)

    def mul(self, left: Operand, right: Operand) -> Value:
        return self.binary("muli", left, right)

    def checked(self, kind: str, left: Operand, right: Operand) -> Value:
        """`lw.checked_<kind>`."""
        operands = self._alike(left, right)
        return self.value(f"lw.checked_{kind}", operands, operands[0].type)

    def fitted(self, value: Value, type_: IntegerType, *, signed: bool = True) -> Value:
        """The signed `value` in a shorter type. Raises `OverflowError` if it does not fit."""
        low = -(1 << type_.width - 1) if signed else 0
        tests = self.compare("sge", value, low), self.compare("slt", value, low + 2**type_.width)
        name = f"a {type_.width}-bit {'' if signed else 'unsigned '}integer"
        self.check(self.all_of(tests), TOO_WIDE, f"the result does not fit in {name}")
        return self.convert(value, type_)

    def math(self, kind: str, *operands: Value) -> Value:
        return self.value(f"math.{kind}", operands, operands[0].type)

    def compare(self, predicate: str, left: Operand, right: Operand) -> Value:
        """`arith.cmpi` or `arith.cmpf`, as the operands' type demands."""
        operands = self._alike(left, right)
        type_ = operands[0].type
        if isinstance(element_of(type_), FloatType):
            name, number = "arith.cmpf", arith.FLOAT_PREDICATES.index(predicate)
        else:
            name, number = "arith.cmpi", arith.INTEGER_PREDICATES.index(predicate)
        return self.value(name, operands, shaped_like(type_, I1), {"predicate": number})

    def negate(self, condition: Value) -> Value:
        return self.binary("xori", condition, 1)

    def all_of(self, conditions: Sequence[Value]) -> Value:
        """The conjunction, as a balanced tree: LLVM takes quadratic time over a long chain."""
        if len(conditions) < 2:
            return conditions[0] if conditions else self.boolean(True)
        half = (len(conditions) + 1) // 2
        return self.binary("andi", self.all_of(conditions[:half]), self.all_of(conditions[half:]))

    def any_of(self, conditions: Sequence[Value]) -> Value:
        if not conditions:
            return self.boolean(False)
        return reduce(lambda a, b: self.binary("ori", a, b), conditions)

    def select(self, condition: Value, if_true: Operand, if_false: Operand) -> Value:
        choices = self._alike(if_true, if_false)
        return self.value("arith.select", (condition, *choices), choices[0].type)

    def rarely(self, condition: Value, rare: Operand, usual: Operand) -> Value:
        """A select whose condition a guard may assume to be false."""
        choices = self._alike(rare, usual)
        return self.value(
            "arith.select", (condition, *choices), choices[0].type, {arith.RARE: UNIT}
        )

    def convert(self, value: Value, to: Type, *, signed: bool = True) -> Value:
        """The scalar `value` as another type. `signed` describes the integer side, or the source.

        A float that does not fit the integer type gives an unspecified value.
        """
        source = value.type
        if source == to:
            return value
        if INDEX in (source, to):
            if I64 in (source, to) or LONG in (source, to):
                return self.value("arith.index_cast", [value], to)
            return self.convert(self.convert(value, I64, signed=signed), to, signed=signed)
        return self.value(f"arith.{_cast_kind(source, to, signed and source != I1)}", [value], to)

    # Arrays and errors

    def dim(self, array: Value, axis: int) -> Value:
        return self.value("memref.dim", (array, self.constant(axis)), INDEX)

    def sizes(self, array: Value) -> list[Value]:
        return [self.dim(array, axis) for axis in range(memref.type_of(array).rank)]

    def load(self, array: Value, indices: Sequence[Value]) -> Value:
        return self.value("memref.load", (array, *indices), memref.type_of(array).element)

    def store(self, value: Value, array: Value, indices: Sequence[Value]) -> memref.StoreOp:
        return self.insert(memref.StoreOp((value, array, *indices)))

    def empty(
        self, sizes: Sequence[Value], element: Type, order: Sequence[int] | None = None
    ) -> Value:
        """A new array, row-major unless `order` lists its axes otherwise."""
        axes = tuple(range(len(sizes)) if order is None else order)
        type_ = array_type(len(sizes), element, axes[-1] if axes else None)
        return self.value("lw.empty", sizes, type_, {"order": DenseArray(I64, axes)})

    def view(
        self,
        base: Value,
        offsets: Sequence[Value],
        sizes: Sequence[Value],
        steps: Sequence[Value],
        axes: Sequence[int],
    ) -> Value:
        """See `lw.ViewOp`."""
        source = memref.type_of(base)
        unit_axes = (
            axis
            for axis, (along, step) in enumerate(zip(axes, steps, strict=True))
            if along == source.unit_axis and arith.constant_of(step) == 1
        )
        type_ = array_type(len(axes), source.element, next(unit_axes, None))
        operands = (base, *offsets, *sizes, *steps)
        return self.value("lw.view", operands, type_, {"axes": DenseArray(I64, tuple(axes))})

    def check(self, condition: Value, error: str | int, message: str, *details: Value) -> None:
        """Raise `error` unless `condition` holds. See `lw.CheckOp`."""
        self.insert(lw.CheckOp((condition, *details), (), {"error": error, "message": message}))

    # Control flow

    def call(self, callee: func.FuncOp, arguments: Sequence[Value]) -> list[Value]:
        attributes = {"callee": SymbolRef(callee.symbol)}
        return self.insert(func.CallOp(arguments, callee.type.results, attributes)).results

    def yield_(self, values: Sequence[Value] = ()) -> None:
        self.insert(scf.YieldOp(values))

    def for_(
        self,
        lower: Operand,
        upper: Operand,
        body: Callable[[Value, list[Value]], Sequence[Value] | None],
        inits: Sequence[Value] = (),
        step: Operand = 1,
    ) -> scf.ForOp:
        """A loop whose `body(index, carried)` builds one iteration and returns what it carries."""
        bounds = [self.operand(bound) for bound in (lower, upper, step)]
        types = [init.type for init in inits]
        block = Block([INDEX, *types])
        loop = self.insert(scf.ForOp((*bounds, *inits), types, regions=[Region([block])]))
        with self.inside(block):
            self.yield_(body(loop.induction_variable, loop.carried) or ())
        return loop

    def if_(
        self,
        condition: Value,
        then: Callable[[], Sequence[Value] | None],
        otherwise: Callable[[], Sequence[Value] | None] = lambda: None,
    ) -> scf.IfOp:
        """A branch. Each function builds one side and returns its results, if there are any."""
        op = self.insert(scf.IfOp([condition], regions=[Region([Block()]), Region([Block()])]))
        for region, build in zip(op.regions, (then, otherwise), strict=True):
            with self.inside(region.entry):
                self.yield_(build() or ())
        for value in op.then_block.terminator.operands:
            op.add_result(value.type)
        return op

    def while_(
        self,
        inits: Sequence[Value],
        test: Callable[[list[Value]], Value],
        body: Callable[[list[Value]], Sequence[Value]],
    ) -> scf.WhileOp:
        """`while test(carried): carried = body(carried)`."""
        types = [init.type for init in inits]
        regions = [Region([Block(types)]), Region([Block(types)])]
        loop = self.insert(scf.WhileOp(inits, types, regions=regions))
        with self.inside(loop.before):
            carried = loop.before.arguments
            self.insert(scf.ConditionOp((test(list(carried)), *carried)))
        with self.inside(loop.after):
            self.yield_(body(list(loop.after.arguments)))
        return loop

    def _alike(self, left: Operand, right: Operand) -> tuple[Value, Value]:
        type_ = next((side.type for side in (left, right) if isinstance(side, Value)), INDEX)
        return self.operand(left, type_), self.operand(right, type_)


def typed_number(number: float, type_: Type) -> Number:
    """`number` wrapped or rounded to a scalar type."""
    if isinstance(type_, IntegerType):
        return Number(wrap_integer(int(number), type_.width), type_)
    return Number(ctypes.c_float(number).value if type_ == F32 else float(number), type_)


def _cast_kind(source: Type, to: Type, signed: bool) -> str:
    assert isinstance(source, IntegerType | FloatType), source
    assert isinstance(to, IntegerType | FloatType), to
    if isinstance(source, FloatType) and isinstance(to, FloatType):
        return "extf" if to.width > source.width else "truncf"
    if isinstance(source, FloatType):
        return "fptosi" if signed else "fptoui"
    if isinstance(to, FloatType):
        return "sitofp" if signed else "uitofp"
    return "trunci" if to.width < source.width else "extsi" if signed else "extui"
