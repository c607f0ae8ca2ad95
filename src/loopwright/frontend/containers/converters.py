"""Compiles the methods with which models convert their objects from and to Python's.

The generated boxing code calls these functions, with the GIL held.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from loopwright.frontend.containers import fields, instances
from loopwright.frontend.containers.objects import Object, call_own
from loopwright.frontend.containers.shapes import Shape, shapes_of
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.types import operations
from loopwright.frontend.types.crossing import receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import Constant, Item, Scalar
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import UNKNOWN_LOCATION, Value
from loopwright.ir.dialects import func, lw, scf
from loopwright.ir.interfaces import Loop
from loopwright.ir.program import Boxer, Loader
from loopwright.ir.types import INDEX, REF, Type
from loopwright.runtime import boundary
from loopwright.runtime.boundary import Path
from loopwright.stdlib import models


@receive.register(boundary.Object)
def _receive(type_: boundary.Object, b: Emitter, values: Iterator[Value], _: Path | None) -> Item:
    """Receive an object. Building its loader aside infers what it holds, without another pass."""
    shapes, model = shapes_of(b), models.model_of(type_.kind)
    b.unit.table(instances.Outside).add(b, type_.attributes)
    if model is None:
        globals_of(b).move_to_heap(type_.kind)
        shape = shapes.incoming.setdefault(type_, instances.shape_of(b, type_.kind))
        return instances.Instance(next(values), shape)
    if type_ not in shapes.incoming:
        shapes.incoming[type_], known = shapes.at(type_, model), len(b.unit.converted)
        with b.aside(), b.unit.converting():
            _load(type_, b, b.undefined(INDEX))
        del b.unit.converted[known:]
    return Object(next(values), shapes.incoming[type_])


def _load(type_: boundary.Object, b: Emitter, source: Value) -> list[Value]:
    """Convert a Python object. An instance is filled later, so that links need no recursion."""
    shape = shapes_of(b).incoming[type_]
    result = Object(fields.allocate(b, shape), shape)
    if shape.model.is_open:
        return [b.boolean(True), result.value]
    fits = call_own(b, result, "_load", Scalar.of(int, source), *map(Constant, type_.cells))
    return [operations.truth(b, fits), result.value]


class Converters:
    """The conversion functions of a unit, which `fillers`, `loaders` and `boxers` name."""

    def __init__(self, entry: Emitter) -> None:
        self._entry, self._shapes = entry, shapes_of(entry)
        self.functions: list[func.FuncOp] = []
        self.fillers: dict[int, str] = {}
        self.loaders: dict[boundary.Object, Loader] = {}
        self.boxers: dict[int, Boxer] = {}

    def build(self) -> Converters:
        """Build all converters, including those that others need for nested objects."""
        with self._entry.unit.converting():
            while waiting := [t for t in self._shapes.incoming if t not in self.loaders]:
                self._add_loader(waiting[0])
            while shapes := [s for s in self._outgoing() if s.number not in self.boxers]:
                self._add_boxer(shapes[0])
        return self

    def _outgoing(self) -> list[Shape]:
        incoming = {shape.root for shape in self._shapes.incoming.values()}
        return [s for s in self._shapes.roots() if s.is_boxed or (s.is_changed and s in incoming)]

    def _add_loader(self, type_: boundary.Object) -> None:
        shape = self._shapes.incoming[type_].root

        def fill(b: Emitter, owner: Value, source: Value) -> list[Value]:
            return instances.fill(b, shape, owner, Scalar.of(int, source)).machine_values()

        symbol = self._define("load", [INDEX], partial(_load, type_))
        self.loaders[type_] = Loader(symbol, shape.number)
        if shape.model.is_open:
            self.fillers[shape.number] = self._define("fill", [REF, INDEX], fill)

    def _add_boxer(self, shape: Shape) -> None:
        def create(b: Emitter, owner: Value) -> list[Value]:
            if shape.model.is_open:
                return instances.create(b, shape, owner).machine_values()
            return call_own(b, Object(owner, shape), "_create").machine_values()

        def store(b: Emitter, owner: Value, target: Value) -> list[Value]:
            if shape.model.is_open:
                instances.store(b, shape, owner, Scalar.of(int, target))
            else:
                call_own(b, Object(owner, shape), "_store", Scalar.of(int, target))
            return []

        symbols = self._define("create", [REF], create), self._define("store", [REF, INDEX], store)
        self.boxers[shape.number] = Boxer(*symbols, shape.is_changed)

    def _define(self, name: str, taken: Sequence[Type], body: Callable[..., list[Value]]) -> str:
        op = func.FuncOp.define(f"lw.{name}.{len(self.functions)}", taken)
        del op.attributes["sym_visibility"]
        op.attributes |= {lw.LIBRARY: UNIT, lw.HOLDS_GIL: UNIT}
        b = Emitter(self._entry.unit, op.entry)
        b.location = UNKNOWN_LOCATION
        b.finish(op, body(b, *op.parameters))
        for loop in (each for each in op.walk() if isinstance(each, Loop)):
            loop.attributes[scf.PLAIN] = UNIT
        self.functions.append(op)
        return op.symbol
