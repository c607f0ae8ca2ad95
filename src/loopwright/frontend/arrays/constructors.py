"""New arrays and copies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from loopwright import versions
from loopwright.frontend.arrays import assigning, lazy, reshaping
from loopwright.frontend.arrays.arguments import (
    Dtype,
    array_like,
    constant,
    dtype_of,
    kind_of,
    shape_of,
)
from loopwright.frontend.arrays.layouts import Layout
from loopwright.frontend.arrays.lazy import ArrayLike, Computed
from loopwright.frontend.types import casts, operations
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose, dispatch
from loopwright.frontend.types.protocol import type_of
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    NONE,
    ONE,
    TRUE,
    ZERO,
    Array,
    Constant,
    FixedSequence,
    Item,
    LazyArray,
    Scalar,
    Tuple,
    Union,
    is_array,
    is_none,
)
from loopwright.ir.core import Value

_C, _K = Constant("C"), Constant("K")


def _layout(b: Emitter, order: Item, ndim: int, model: ArrayLike | None = None) -> Layout:
    letter, axes = constant(b, order, "order"), tuple(range(ndim))
    if letter not in (("C", "F", "K") if model else ("C", "F")):
        raise NotNative
    if letter == "K" and model and model.ndim == ndim:
        return lazy.layout_of_copy(b, model)
    return Layout(axes[::-1] if letter == "F" else axes)


def _filled(
    b: Emitter, sizes: Sequence[Value], dtype: Dtype, layout: Layout, value: Item | None
) -> Array:
    result = lazy.allocate(b, sizes, dtype, layout)
    if isinstance(value, Scalar):
        number = casts.copied(b, value, kind_of(dtype), checks_ints=versions.FULL_CHECKS_INTS)
        lazy.fill(b, result, lambda _: number)
    elif value:
        assigning.assign(b, result, array_like(b, value))
    return result


def _new(
    b: Emitter, shape: Item, dtype: Item = NONE, order: Item = _C, *, value: Item | None
) -> Item:
    type_, sizes = dtype_of(b, dtype), shape_of(b, shape)
    return _filled(b, sizes, type_, _layout(b, order, len(sizes)), value)


def _like(
    b: Emitter,
    a: Item,
    dtype: Item = NONE,
    order: Item = _K,
    *,
    shape: Item = NONE,
    value: Item | None,
) -> Item:
    model = array_like(b, a)
    type_ = dtype_of(b, dtype, model.dtype)
    sizes = b.shape(model) if is_none(shape) else shape_of(b, shape)
    return _filled(b, sizes, type_, _layout(b, order, len(sizes), model), value)


for _name, _value in (("empty", None), ("zeros", ZERO), ("ones", ONE)):
    implements(getattr(np, _name))(partial(_new, value=_value))
    implements(getattr(np, f"{_name}_like"))(partial(_like, value=_value))


@implements(np.ndarray)
def _ndarray(b: Emitter, shape: Item, dtype: Item = NONE, *, order: Item = _C) -> Item:
    return _new(b, shape, dtype, order, value=None)


@implements(np.full)
def _full(b: Emitter, shape: Item, fill_value: Item, dtype: Item = NONE, order: Item = _C) -> Item:
    if is_none(dtype) and isinstance(fill_value, Scalar):
        dtype = Constant(fill_value.kind)
    elif is_none(dtype):
        dtype = Constant(array_like(b, fill_value).dtype)
    return _new(b, shape, dtype, order, value=fill_value)


@implements(np.full_like)
def _full_like(
    b: Emitter,
    a: Item,
    fill_value: Item,
    dtype: Item = NONE,
    order: Item = _K,
    *,
    shape: Item = NONE,
) -> Item:
    return _like(b, a, dtype, order, shape=shape, value=fill_value)


@implements(np.eye)
def _eye(b: Emitter, N: Item, M: Item = NONE, k: Item = ZERO, dtype: Item = NONE) -> Item:
    type_, shift = dtype_of(b, dtype), b.single(as_int(b, k))
    sizes = shape_of(b, Tuple((N, N if is_none(M) else M)))

    def element(at: Sequence[Value]) -> Scalar:
        on_diagonal = Scalar.of(bool, b.compare("eq", b.sub(at[1], at[0]), shift))
        return casts.cast(b, on_diagonal, kind_of(type_))

    return Computed(type_, sizes, element)


implements(np.identity)(lambda b, n, dtype=NONE: _eye(b, n, dtype=dtype))


def _copied(b: Emitter, array: ArrayLike, dtype: Dtype, order: Item) -> Computed:
    layout = _layout(b, order, array.ndim, array)
    result = lazy.mapped(b, lambda x: casts.cast(b, x, kind_of(dtype)), [array], dtype)
    result.layout = layout
    return result


def _is_one_of_arrays(item: Item) -> bool:
    return isinstance(item, Union) and all(map(is_array, item.members))


@implements(np.array)
def _array(
    b: Emitter, object: Item, dtype: Item = NONE, *, copy: Item = TRUE, order: Item = _K
) -> Item:
    if constant(b, copy, "copy") is not True or (order is not _K and not is_array(object)):
        raise NotNative
    if isinstance(object, FixedSequence) and any(map(_is_one_of_arrays, object.items)):
        again = partial(operations.call, b, Constant(np.array), keywords={})
        return dispatch(b, lambda *rows: again([Tuple(rows), dtype]), *object.items)
    wanted = None if is_none(dtype) else dtype_of(b, dtype)
    if converted := type_of(object).as_array(b, object, wanted):
        return converted
    array = array_like(b, object, wanted)
    return _copied(b, array, dtype_of(b, dtype, array.dtype), order) if array is object else array


@implements(np.asarray, np.asanyarray)
def asarray(b: Emitter, a: Item, dtype: Item = NONE) -> Item:
    if isinstance(a, Array | LazyArray) and dtype_of(b, dtype, a.dtype) == a.dtype:
        return a
    return _array(b, a, dtype)


@implements(np.ascontiguousarray)
def _contiguous(b: Emitter, a: Item, dtype: Item = NONE) -> Item:
    wanted = None if is_none(dtype) else dtype_of(b, dtype)
    if converted := type_of(a).as_array(b, a, wanted):
        return dispatch(b, partial(_contiguous, b), converted)
    array = array_like(b, a, wanted)
    type_ = dtype_of(b, dtype, array.dtype)
    if not array.ndim:
        raise NotNative
    if not isinstance(array, Array) or type_ != array.dtype:
        return _copied(b, array, type_, _C)
    same = replace(array, order=tuple(range(array.ndim)))
    return choose(
        b, reshaping.is_contiguous(b, array), lambda: same, lambda: _copied(b, array, type_, _C)
    )


@implements(np.copy)
def _copy(b: Emitter, a: Item, order: Item = _K) -> Item:
    array = array_like(b, a)
    return _copied(b, array, array.dtype, order)


@implements(method="copy")
def _copy_method(b: Emitter, a: Item, order: Item = _C) -> Item:
    return a if isinstance(a, Scalar) else _copy(b, a, order)


@implements(np.astype, method="astype")
def _astype(b: Emitter, a: Item, dtype: Item, order: Item = _K, *, copy: Item = TRUE) -> Item:
    type_ = dtype_of(b, dtype)
    if isinstance(a, Scalar):
        return casts.cast(b, a, kind_of(type_))
    array = array_like(b, a)
    if not constant(b, copy, "copy") and type_ == array.dtype and order is _K:
        return array
    return _copied(b, array, type_, order)
