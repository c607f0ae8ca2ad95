"""Elements chosen by a condition: `where`, `nonzero` and `clip`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from loopwright import versions
from loopwright.frontend.arrays import lazy, masks, ufuncs, views
from loopwright.frontend.arrays.arguments import array_like, kind_of, stored, supported
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_float, is_integer, limits
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import NONE, Item, Scalar, Tuple, is_none


@implements(np.nonzero, method="nonzero")
def nonzero(b: Emitter, a: Item) -> Item:
    array = stored(b, a)
    if not array.ndim:
        raise NotNative
    if array.ndim == 1:
        return Tuple(tuple(masks.true_places(b, array)))
    # As in NumPy, the results are the columns of one array.
    table = views.whole_axes(b, places := masks.true_rows(b, array))
    starts = ([b.constant(0), b.constant(axis)] for axis in range(array.ndim))
    return Tuple(tuple(views.view(b, places, table[:1], start) for start in starts))


def _common_dtype(b: Emitter, items: Sequence[Item]) -> np.dtype[Any]:
    weak = [x.kind(0) if isinstance(x, Scalar) else array_like(b, x).dtype for x in items]
    return supported(b, np.result_type(*weak))


def _operand(b: Emitter, item: Item) -> Item:
    return item if isinstance(item, Scalar) else array_like(b, item)


@implements(np.where)
def where(b: Emitter, condition: Item, x: Item | None = None, y: Item | None = None, /) -> Item:
    if x is None:
        return nonzero(b, condition)
    if y is None:
        raise NotNative
    items = [_operand(b, item) for item in (condition, x, y)]
    dtype = _common_dtype(b, items[1:])
    kind = kind_of(dtype)
    for at, side in enumerate(items[1:], 1):
        if isinstance(side, Scalar):
            items[at] = casts.copied(b, side, kind, checks_ints=versions.WHERE_CHECKS_INTS)

    def element(test: Scalar, *sides: Scalar) -> Scalar:
        truth, parts = casts.truth(b, test), [b.parts(casts.cast(b, side, kind)) for side in sides]
        return Scalar.of(kind, *(b.select(truth, *pair) for pair in zip(*parts, strict=True)))

    return lazy.mapped(b, element, items, dtype)


@implements(np.clip, method="clip")
def clip(
    b: Emitter,
    a: Item,
    a_min: Item = NONE,
    a_max: Item = NONE,
    out: Item = NONE,
    *,
    min: Item = NONE,
    max: Item = NONE,
) -> Item:
    array = (
        array_like(b, a) if not isinstance(a, Scalar) else casts.cast(b, a, np.dtype(a.kind).type)
    )
    given = [min if is_none(a_min) else a_min, max if is_none(a_max) else a_max]
    bounds = {at: _operand(b, bound) for at, bound in enumerate(given) if not is_none(bound)}
    dtype = _common_dtype(b, [array, *bounds.values()])
    kind = kind_of(dtype)
    if dtype.kind in "bc" or len(bounds) < 2:
        if len(bounds) != 1 or not is_float(kind):
            raise NotNative
        return ufuncs.apply(
            b, np.minimum if 1 in bounds else np.maximum, [array, *bounds.values()], out
        )
    for at, bound in bounds.items():
        if isinstance(bound, Scalar) and bound.kind is int and is_integer(kind):
            if not versions.CLIP_CHECKS_INTS:
                # A bound beyond the type's range on its own side has no effect.
                limit = limits(np.int64 if at and kind is np.uint64 else kind)[at]
                bound = Scalar.of(int, b.binary("minsi" if at else "maxsi", b.single(bound), limit))
            bounds[at] = casts.operand(b, bound, kind)
    keeps_ties = versions.CLIP_KEEPS_ZEROS and not any(
        getattr(x, "ndim", 0) for x in bounds.values()
    )

    def element(*numbers: Scalar) -> Scalar:
        x, low, high = (b.single(casts.cast(b, number, kind)) for number in numbers)
        if is_integer(kind):
            sign = "si" if dtype.kind == "i" else "ui"
            return Scalar.of(kind, b.binary(f"min{sign}", b.binary(f"max{sign}", x, low), high))
        for side, bound in (("l", low), ("g", high)):
            beyond = b.compare(f"o{side}{'t' if keeps_ties else 'e'}", x, bound)
            x = b.select(b.either(beyond, b.compare("uno", bound, bound)), bound, x)
        return Scalar.of(kind, x)

    return ufuncs.into(b, out, lazy.mapped(b, element, [array, *bounds.values()], dtype))
