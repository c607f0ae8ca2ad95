"""`container[key]`, read and written."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from loopwright.frontend.arrays import elements, grids, indexing
from loopwright.frontend.syntax.refusals import refuse_list
from loopwright.frontend.types.emitter import Emitter, escaped
from loopwright.frontend.types.iteration import Steps, as_int, from_zero, pick, steps_of
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.values import (
    NONE,
    Array,
    Constant,
    Item,
    LazyArray,
    Tuple,
    Union,
    integer_constant,
    is_none,
    is_number,
    type_name,
)


def read(b: Emitter, container: Item, key: Item) -> Item:
    def one(base: Item, *keys: Item) -> Item:
        if isinstance(base, Array):
            return indexing.read(b, base, keys)
        if isinstance(base, Tuple) and base.kind not in (slice, enumerate, zip, reversed):
            return _from_tuple(b, base, keys[0] if len(keys) == 1 else key)
        if isinstance(base, Constant) and base.value is np.mgrid:
            return _grid(b, keys, stacked=_is_tuple(key))
        if isinstance(base, Constant) and base.value is not None:
            b.refuse(f"A {type_name(base)} cannot be indexed", "use an array or a tuple")
        b.fail("TypeError", f"'{type_name(base)}' object is not subscriptable")

    return dispatch(b, one, b.force(container), *_keys(b, key))


def write(b: Emitter, container: Item, key: Item, value: Item) -> None:
    def one(base: Item, item: Item, *keys: Item) -> Item:
        if isinstance(base, Tuple) and base.kind is list:
            refuse_list(b)
        if not isinstance(base, Array):
            b.fail("TypeError", escaped(f"'{type_name(base)}' does not support item assignment"))
        indexing.write(b, base, keys, value if is_number(value) else item)
        return NONE

    dispatch(b, one, b.force(container), NONE if is_number(value) else value, *_keys(b, key))


def gives_view(container: Item, key: Item) -> bool:
    """Whether `container[key]`, if it is an array, shares the container's memory."""
    parts = key.items if isinstance(key, Tuple) and _is_tuple(key) else (key,)
    return isinstance(container, Array) and not any(
        isinstance(part, Array | LazyArray) or (isinstance(part, Tuple) and part.kind is not slice)
        for part in parts
    )


def _is_tuple(key: Item) -> bool:
    return isinstance(key, Tuple) and isinstance(key.kind, type) and issubclass(key.kind, tuple)


def _keys(b: Emitter, key: Item) -> list[Item]:
    """An integer whose type is decided at run time becomes a plain one, so one access serves."""
    parts = key.items if isinstance(key, Tuple) and _is_tuple(key) else (key,)
    return [
        as_int(b, part, "IndexError") if isinstance(part, Union) and is_number(part) else part
        for part in parts
    ]


def _grid(b: Emitter, keys: Sequence[Item], stacked: bool) -> Item:
    """A bound such as `2**k` is an int or a float, as only the run decides."""
    slices = [key for key in keys if isinstance(key, Tuple) and key.kind is slice]
    if len(slices) < len(keys):
        return grids.dense_grid(b, keys, stacked)

    def with_bounds(*bounds: Item) -> Item:
        chosen = [Tuple(bounds[at : at + 3], slice) for at in range(0, len(bounds), 3)]
        return grids.dense_grid(b, chosen, stacked)

    return dispatch(b, with_bounds, *(bound for key in slices for bound in key.items))


def _from_tuple(b: Emitter, base: Tuple, key: Item) -> Item:
    if isinstance(key, Tuple) and key.kind is slice:
        bounds = [integer_constant(bound) for bound in key.items]
        is_open = [is_none(bound) for bound in key.items]
        if base.kind is range or bounds.count(None) != sum(is_open) or bounds[2] == 0:
            b.refuse("Only a tuple with constant bounds can be sliced", "use an array")
        return Tuple(base.items[slice(*bounds)], list if base.kind is list else tuple)
    index, steps = as_int(b, key), steps_of(b, base)
    if not isinstance(steps, Steps) and index.constant is not None:
        if not -len(steps) <= index.constant < len(steps):
            b.fail("IndexError", "tuple index out of range")
        return steps[int(index.constant)]
    counted = from_zero(b, steps)
    at = elements.wrapped(b, b.single(index), counted.upper)
    b.check(b.compare("ult", at, counted.upper), "IndexError", "index out of range")
    return counted.item(at) if isinstance(steps, Steps) else pick(b, steps, at)
