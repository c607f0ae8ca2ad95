"""An array's `.flags`: its contiguity, and whether it is writable."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from loopwright.frontend.arrays import elements, reshaping, shapes
from loopwright.frontend.arrays.arguments import constant, stored
from loopwright.frontend.types.aggregates import WrapperType
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import Array, Flags, Item, Scalar
from loopwright.ir.core import Value


def _is_column_major(b: Emitter, array: Array) -> Value:
    return reshaping.is_contiguous(b, stored(b, shapes.transpose(b, array)))


_TESTS: dict[str, Callable[[Emitter, Array], Value]] = {
    **dict.fromkeys(("c_contiguous", "contiguous"), reshaping.is_contiguous),
    **dict.fromkeys(("f_contiguous", "fortran"), _is_column_major),
    "writeable": elements.is_writable,
}
_KEYS = {name.upper(): name for name in _TESTS}
_KEYS |= {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}


class FlagsType(WrapperType, of=Flags, python=type(np.empty(0).flags)):
    def attribute(self, b: Emitter, item: Flags, name: str) -> Item:
        if name not in _TESTS:
            return super().attribute(b, item, name)
        return Scalar.of(bool, _TESTS[name](b, stored(b, item.items[0])))

    def subscript(self, b: Emitter, item: Flags, key: Item) -> Item:
        if (name := _KEYS.get(constant(b, key, "flag"))) is None:
            b.refuse("This flag is not supported", "read it in the caller")
        return self.attribute(b, item, name)

    def store(self, b: Emitter, item: Flags, key: Item, value: Item) -> None:
        b.refuse("A flag cannot be set", "set it in the caller")
