"""A ufunc's own C loop, applied to one element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import canonical
from loopwright.frontend.types.table import NotNative
from loopwright.frontend.types.values import Scalar
from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.dialects.c_loops import UfuncOp
from loopwright.ir.program import machine_types
from loopwright.runtime import boundary
from loopwright.runtime.c_loops import loop_name


class UfuncLoop:
    """The loop for these operands and results. Raises `NotNative` if we cannot call it."""

    def __init__(self, ufunc: np.ufunc, dtypes: Sequence[np.dtype[Any]]) -> None:
        kinds = [kind for dtype in dtypes if (kind := canonical(dtype.type))]
        name = loop_name(ufunc, dtypes) if len(kinds) == ufunc.nargs else None
        if name is None:
            raise NotNative
        self.name, self.operands, self.results = name, kinds[: ufunc.nin], kinds[ufunc.nin :]

    def __call__(self, b: Emitter, *operands: Scalar, strided: bool = False) -> Scalar:
        (result,) = self.run(b, operands, strided)
        return result

    def run(self, b: Emitter, operands: Sequence[Scalar], strided: bool = False) -> list[Scalar]:
        """The operands have the loop's types. See `UfuncOp` for `strided`."""
        attributes: dict[str, Attribute] = {"function": self.name}
        if strided:
            attributes["strided"] = UNIT
        types = [machine_types(boundary.Scalar(kind)) for kind in self.results]
        parts = [part for operand in operands for part in b.parts(operand)]
        op = b.insert(UfuncOp(parts, [part for some in types for part in some], attributes))
        values = iter(op.results)
        pairs = zip(self.results, types, strict=True)
        return [Scalar.of(kind, *(next(values) for _ in some)) for kind, some in pairs]


def power(b: Emitter, base: Scalar, exponent: Scalar, *, strided: bool = False) -> Scalar:
    """`np.power`'s loop, which has shortcuts for a few exponents unless it is `strided`."""
    return UfuncLoop(np.power, [np.dtype(base.kind)] * 3)(b, base, exponent, strided=strided)
