"""Compiles the methods with which models convert their objects from and to Python's.

The generated boxing code calls these functions, with the GIL held.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.frontend.containers import fields
from loopwright.frontend.containers.objects import Object, call_own
from loopwright.frontend.containers.shapes import Shape, shapes_of
from loopwright.frontend.types import operations
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import Constant, Scalar
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import UNKNOWN_LOCATION, Value
from loopwright.ir.dialects import func, lw, scf
from loopwright.ir.interfaces import Loop
from loopwright.ir.program import Boxer, Loader
from loopwright.ir.types import INDEX, REF, Type
from loopwright.runtime import boundary


class Converters:
    """`functions` holds those that `loaders` and `boxers` name."""

    def __init__(self, entry: Emitter) -> None:
        self._entry, self._shapes = entry, shapes_of(entry)
        self.functions: list[func.FuncOp] = []
        self.loaders: dict[boundary.Object, Loader] = {}
        self.boxers: dict[int, Boxer] = {}

    def build(self) -> Converters:
        """One converter may need others, for the objects inside its own."""
        self._entry.unit.is_converting = True
        try:
            while waiting := [t for t in self._shapes.incoming if t not in self.loaders]:
                self._add_loader(waiting[0])
            while shapes := [s for s in self._outgoing() if s.number not in self.boxers]:
                self._add_boxer(shapes[0])
        finally:
            self._entry.unit.is_converting = False
        return self

    def _outgoing(self) -> list[Shape]:
        incoming = {shape.root for shape in self._shapes.incoming.values()}
        return [s for s in self._shapes.roots() if s.is_boxed or (s.is_changed and s in incoming)]

    def _add_loader(self, type_: boundary.Object) -> None:
        shape = self._shapes.incoming[type_]

        def load(b: Emitter, source: Value) -> list[Value]:
            result = Object(fields.allocate(b, shape), shape)
            fits = call_own(b, result, "_load", Scalar.of(int, source), *map(Constant, type_.cells))
            return [operations.truth(b, fits), result.value]

        self.loaders[type_] = Loader(self._define("load", [INDEX], load), shape.root.number)

    def _add_boxer(self, shape: Shape) -> None:
        def create(b: Emitter, owner: Value) -> list[Value]:
            return call_own(b, Object(owner, shape), "_create").machine_values()

        def store(b: Emitter, owner: Value, target: Value) -> list[Value]:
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
