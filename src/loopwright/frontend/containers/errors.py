"""An error that has been caught. It can be raised again, kept, or handed to Python."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Slot, Type, type_of
from loopwright.frontend.types.values import Item
from loopwright.ir import types as ir
from loopwright.ir.core import Value
from loopwright.ir.dialects import errors
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType


@dataclass(frozen=True, eq=False)
class Caught(Item):
    value: Value

    def machine_values(self) -> list[Value]:
        return [self.value]


@dataclass(frozen=True)
class CaughtType(Type):
    @property
    def python_class(self) -> type:
        return BaseException

    @property
    def slots(self) -> list[ir.Type]:
        return [ir.REF]

    def pack(self, b: Emitter, item: Caught) -> list[Slot]:
        return [item.value]

    def unpack(self, values: Iterator[Value]) -> Item:
        return Caught(next(values))

    def generalise(self, b: Emitter, item: Caught) -> Item:
        """Python makes its exception now, so that raising it again raises the one that is kept."""
        call_python(b, callable, [item], {}, boundary.Scalar(bool))
        return item

    def boundary(self, b: Emitter) -> BoundaryType:
        return boundary.Object(BaseException)

    def _refuse(self, b: Emitter, *_: object) -> NoReturn:
        b.refuse("The attributes of a caught error are not known", "use `str` of it")

    attribute = has_attribute = call_method = _refuse  # type: ignore[assignment]


type_of.register(Caught, lambda _: CaughtType())


def rethrow(b: Emitter, error: Caught) -> NoReturn:
    b.insert(errors.RethrowOp([error.value]))
    b.fail("SystemError", "the statement did not raise")
