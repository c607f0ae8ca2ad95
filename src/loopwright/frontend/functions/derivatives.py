"""The rules that ask for derivatives. The function becomes a helper, which a request names."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import numpy as np

from loopwright.frontend.arrays import elements, gufuncs, lazy, views
from loopwright.frontend.arrays.arguments import constant
from loopwright.frontend.arrays.type import ArrayType
from loopwright.frontend.containers.tuples import TupleType
from loopwright.frontend.scalars.type import ScalarType
from loopwright.frontend.types import casts, operations
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Slot, Type, type_name, type_of
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.unit import Outlined
from loopwright.frontend.types.values import Array, Item, Scalar, Tuple, is_number
from loopwright.ir import types as ir
from loopwright.ir.attributes import UNIT, Attribute, SymbolRef
from loopwright.ir.core import Value
from loopwright.ir.dialects import derivatives
from loopwright.stdlib.derivatives import primitives


@dataclass(frozen=True)
class TapeType(Type):
    """`inputs` are the types of the cotangents that come out, and `outputs` of those that go in."""

    kind: str
    inputs: tuple[Type, ...]
    outputs: tuple[Type, ...]

    @property
    def python_class(self) -> type:
        return Tape

    @property
    def slots(self) -> list[ir.Type]:
        return [ir.REF]

    def pack(self, b: Emitter, item: Tape) -> list[Slot]:
        return [item.value]

    def unpack(self, values: Iterator[Value]) -> Item:
        return Tape(next(values), self)


@dataclass(frozen=True, eq=False)
class Tape(Item):
    value: Value
    type: TapeType

    def machine_values(self) -> list[Value]:
        return [self.value]


type_of.register(Tape, lambda item: item.type)


def _load_formulas() -> None:
    """SciPy is optional, and slow to import: a function that calls it has done so already."""
    if "scipy.special" in sys.modules:
        importlib.import_module("loopwright.stdlib.derivatives.special")


class _Request:
    """A function whose first parameter and first result are tuples of leaves."""

    def __init__(self, b: Emitter, function: Item, arguments: Sequence[Item]) -> None:
        _load_formulas()
        with b.unit.differentiating():
            self.call: Outlined = b.unit.outline(b, function, arguments)
            level = b.unit.level
        self.inputs = [type_of(leaf) for leaf in arguments[0].parts]
        outputs = self.call.result.items[0] if isinstance(self.call.result, TupleType) else None
        if not isinstance(outputs, TupleType):
            cause = "The floats that this function returns are not always in the same places"
            b.refuse(cause, "give each `return` the same structure and the same numbers of axes")
        self.outputs = list(outputs.items)
        self.attributes: dict[str, Attribute] = {
            "function": SymbolRef(self.call.symbol),
            "arguments": len(self.call.operands),
            "inputs": len(self.inputs),
            "outputs": len(self.outputs),
            "level": level,
        }


def _of_derivative(type_: Type) -> Type:
    """A NumPy scalar, or an array that is laid out by its unit axis alone."""
    if not isinstance(type_, ArrayType):
        return ScalarType(np.dtype(type_.python_class).type)
    natural = tuple(range(type_.ndim))
    is_row_major = type_.unit_axis == type_.ndim - 1 and type_.order == natural
    return replace(type_, order=natural if is_row_major else None)


def _conformed(b: Emitter, given: Item, model: Type) -> Value:
    """A tangent or a cotangent, with the precision of its value."""
    given = b.force(given)
    if isinstance(model, ArrayType):
        if not (isinstance(given, Array) and given.ndim == model.ndim):
            _refuse_mismatch(b, given, f"an array of {model.ndim} axes")
        return views.in_memory(b, gufuncs.converted(b, given, model.dtype)).value
    if isinstance(given, Array) and not given.ndim:
        given = elements.load(b, given, [])
    if not is_number(given):
        _refuse_mismatch(b, given, "a number")
    number = dispatch(b, lambda x: casts.cast(b, x, model.python_class), given)
    assert isinstance(number, Scalar)
    return b.single(number)


def _refuse_mismatch(b: Emitter, given: Item, wanted: str) -> NoReturn:
    cause = f"A {type_name(given)} is given as the tangent or cotangent of {wanted}"
    b.refuse(cause, "give it the shape of its value")


def _unpacked(types: Sequence[Type], values: Iterator[Value]) -> Tuple:
    return Tuple(tuple(type_.unpack(values) for type_ in types))


@implements(primitives.record)
def _record(b: Emitter, is_kept: Item, function: Item, /, *arguments: Item) -> Item:
    request = _Request(b, function, arguments)
    call, kept = request.call, {"kept": UNIT} if constant(b, is_kept, "is_kept") else {}
    kind = ".".join([call.symbol, *kept])
    attributes = {**request.attributes, **kept, "tape": kind}
    op = b.insert(derivatives.RecordOp(call.operands, [*call.result.slots, ir.REF], attributes))
    type_ = TapeType(kind, tuple(map(_of_derivative, request.inputs)), tuple(request.outputs))
    return _unpacked([call.result, type_], iter(op.results))


@implements(primitives.pull_back)
def _pull_back(b: Emitter, tape: Tape, cotangents: Item, /) -> Item:
    type_ = tape.type
    seeds = map(partial(_conformed, b), cotangents.parts, type_.outputs)
    results = [slot for each in type_.inputs for slot in each.slots]
    op = b.insert(derivatives.PullbackOp([tape.value, *seeds], results, {"tape": type_.kind}))
    return _unpacked(type_.inputs, iter(op.results))


@implements(primitives.push_forward)
def _push_forward(b: Emitter, tangents: Item, function: Item, /, *arguments: Item) -> Item:
    request = _Request(b, function, arguments)
    call, changes = request.call, list(map(_of_derivative, request.outputs))
    operands = [*call.operands, *map(partial(_conformed, b), tangents.parts, request.inputs)]
    results = [slot for each in (call.result, *changes) for slot in each.slots]
    values = iter(b.insert(derivatives.JvpOp(operands, results, request.attributes)).results)
    return Tuple((call.result.unpack(values), _unpacked(changes, values)))


@implements(primitives.plainly)
def _plainly(b: Emitter, function: Item, /, *arguments: Item) -> Item:
    with b.unit.differentiating(0):
        return operations.call(b, function, arguments, {})


@implements(primitives.is_repeatable)
def _is_repeatable(b: Emitter, function: Item, /, *arguments: Item) -> Item:
    attributes = _Request(b, function, arguments).attributes | {"arguments": 0}
    return Scalar.of(bool, b.value("lw.repeatable", (), ir.I1, attributes))


@implements(primitives.call_with_keywords)
def _call_with_keywords(b: Emitter, function: Item, args: Item, names: Item, /) -> Item:
    keys = constant(b, names, "names")
    count = len(args.parts) - len(keys)
    keywords = dict(zip(keys, args.parts[count:], strict=True))
    return operations.call(b, function, args.parts[:count], keywords)


@implements(primitives.is_differentiated)
def _is_differentiated(b: Emitter, /) -> Item:
    return Scalar.literal(b.unit.is_differentiated)


@implements(primitives.with_derivatives)
def _with_derivatives(b: Emitter, value: Scalar, formula: Scalar, /) -> Item:
    parts = zip(b.parts(value), b.parts(casts.cast(b, formula, value.kind)), strict=True)
    return Scalar.of(value.kind, *(b.derived(*pair) for pair in parts))


@implements(primitives.follows_rules)
def _follows_rules(b: Emitter, /) -> Item:
    return Scalar.literal(b.unit.level > 0)


@implements(primitives.by_rule, takes_unions=True)
def _by_rule(b: Emitter, rule: Item, /, *arguments: Item) -> Item:
    with b.unit.differentiating(-1):
        return operations.call(b, rule, arguments, {})


@implements(primitives.with_tangent)
def _with_tangent(b: Emitter, value: Item, /, *terms: Item) -> Item:
    """An array is a copy, so nothing may write to it."""

    def element(first: Scalar, *others: Scalar) -> Scalar:
        operands = [b.single(casts.cast(b, each, first.kind)) for each in (first, *others)]
        level = {"level": b.unit.level}
        return Scalar.of(first.kind, b.value("lw.derived", operands, operands[0].type, level))

    value = b.force(value)
    if not isinstance(value, Array):
        if not all(isinstance(each, Scalar) for each in terms):
            _refuse_mismatch(b, terms[-1], "a number")
        return element(value, *terms)  # type: ignore[arg-type]
    made = lazy.mapped(b, element, [value, *terms], value.dtype).force(b)
    return made if terms else views.read_only(b, made)
