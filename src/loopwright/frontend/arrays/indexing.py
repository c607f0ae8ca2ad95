"""Subscripts of arrays: integers, slices, new axes, index arrays and masks."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from loopwright.frontend.arrays import assigning, elements, layouts, lazy, masks, views
from loopwright.frontend.arrays.arguments import array_like, kind_of
from loopwright.frontend.arrays.lazy import Computed
from loopwright.frontend.arrays.slices import sliced
from loopwright.frontend.types import casts
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_bool
from loopwright.frontend.types.values import (
    Aggregate,
    Array,
    Constant,
    FixedSequence,
    Item,
    LazyArray,
    Range,
    Scalar,
    Slice,
    Tuple,
    is_none,
)
from loopwright.ir.core import Value
from loopwright.ir.patterns import are_apart
from loopwright.ir.types import I1

_INVALID = "only integers, slices, `...`, None and integer or boolean arrays are valid indices"


@dataclass
class _Selection:
    """A view, and for some of its axes, the arrays of indices that pick along them.

    The axes that the picks make stand at position `place` of the result.
    """

    offsets: list[Value] = field(default_factory=list)
    axes: list[views.Axis] = field(default_factory=list)
    picks: dict[int, Array] = field(default_factory=dict)
    place: int = 0
    is_element: bool = False


def read(b: Emitter, array: Array, keys: Sequence[Item]) -> Item:
    keys = _normalised(b, array, keys)
    if _is_whole_mask(array, keys):
        _check_mask(b, keys[0], b.shape(array))
        return masks.select(b, array, array_like(b, keys[0]))
    selection = _select(b, array, keys)
    if selection.is_element:
        return elements.load(b, array, selection.offsets)
    view = views.view(b, array, selection.axes, selection.offsets)
    if not selection.picks:
        return view
    sizes, place_of = _picked(b, view, selection)
    layout, sources = _layout(b, view, selection), (view.value,)
    result = Computed(
        array.dtype, sizes, lambda at: elements.load(b, view, place_of(at)), sources, layout
    )
    # With other axes, the indices are checked already, so that no element can raise.
    return result if len(selection.picks) < view.ndim else result.force(b)


def _layout(b: Emitter, view: Array, selection: _Selection) -> layouts.Layout:
    """The layout of a gather: the index arrays' axes come outermost, or alone follow those."""
    rest = [axis for axis in range(view.ndim) if axis not in selection.picks]
    if not rest:
        return lazy.layout_of_ufunc(b, list(selection.picks.values()))
    start, count = selection.place, max(pick.ndim for pick in selection.picks.values())
    places = {axis: at + count * (at >= start) for at, axis in enumerate(rest)}
    return layouts.rearranged(b, layouts.of_copy(b, view), places, range(start, start + count))


def write(b: Emitter, array: Array, keys: Sequence[Item], value: Item) -> None:
    """`array[keys] = value`. NumPy does it if the mask overlaps the array, as it may misread."""
    elements.require_writable(b, array)
    keys = _normalised(b, array, keys)
    mask = keys[0] if len(keys) == 1 and _is_mask(keys[0]) else None
    if not isinstance(mask, Array) or array.dtype.kind != "b" or are_apart(array.value, mask.value):
        _write(b, array, keys, value)
        return
    value = b.force(value)

    def by_numpy() -> None:
        call_python(b, operator.setitem, [array, mask, value], {})

    meet = b.value("lw.overlap", (array.value, mask.value), I1)
    b.if_(meet, by_numpy, lambda: _write(b, array, keys, value))


def _write(b: Emitter, array: Array, keys: Sequence[Item], value: Item) -> None:
    is_in_place = len(keys) == 1 and masks.is_chosen_by(b, value, keys[0])
    b.writes += 1
    if _is_whole_mask(array, keys):
        _check_mask(b, keys[0], b.shape(array))
        value = assigning.prepared(b, array, value, casts.constructed)
        value = value.whole if is_in_place and isinstance(value, masks.Selected) else value
        if is_in_place or isinstance(value, Scalar):
            masks.fill_where(b, array, array_like(b, keys[0]), value)
            return
        if isinstance(value, Array | LazyArray) and value.ndim > 1:
            b.fail("TypeError", "assignment through a mask needs a value of 0 or 1 dimensions")
    selection = _select(b, array, keys)
    if selection.is_element:
        _write_element(b, array, selection.offsets, value)
        return
    view = views.view(b, array, selection.axes, selection.offsets)
    if selection.picks:
        _scatter(b, view, selection, value)
    else:
        assigning.assign_to_slice(b, view, value)


def _write_element(b: Emitter, array: Array, at: list[Value], value: Item) -> None:
    if isinstance(value, Array) and not value.ndim:
        value = views.only_element(b, value)
    if isinstance(value, Array | LazyArray | Aggregate | Constant):
        key = Tuple.of_ints(at)
        call_python(b, operator.setitem, [array, key, value], {})
        return
    number = assigning.prepared(b, array, value)
    assert isinstance(number, Scalar)
    elements.store(b, array, at, number)


def _scatter(b: Emitter, view: Array, selection: _Selection, value: Item) -> None:
    """Store through index arrays. All indices are checked first; of equal ones the last wins."""
    value = assigning.prepared(b, view, value, casts.constructed)
    sizes, place_of = _picked(b, view, selection, copy=True, value=value)
    if isinstance(value, Array | LazyArray):
        value = Computed(value.dtype, b.shape(value), lazy.reader(b, value)).force(b)
    _, element = lazy.stretched(b, value, sizes)

    def store(at: list[Value]) -> None:
        elements.store(b, view, place_of(at), casts.cast(b, element(at), kind_of(view.dtype)))

    lazy.for_each(b, sizes, range(len(sizes)), store)


def _picked(
    b: Emitter, view: Array, selection: _Selection, copy: bool = False, value: Item | None = None
) -> tuple[list[Value], Callable[[Sequence[Value]], list[Value]]]:
    """The shape of the result, and for each of its elements, its place in `view`."""
    sizes, picks = b.shape(view), dict(selection.picks)
    common = lazy.common_shape(b, list(picks.values()), "IndexError")
    rest = [axis for axis in range(view.ndim) if axis not in picks]
    start, stop = selection.place, selection.place + len(common)
    shape = [sizes[axis] for axis in rest]
    shape[start:start] = common
    if isinstance(value, Array | LazyArray):
        lazy.require_stretches(b, value, shape)

    def position(axis: int, index: Scalar) -> Value:
        return elements.position(b, _as_offset(b, index), sizes[axis], selection.axes[axis].along)

    readers = {axis: lazy.stretched(b, pick, common)[1] for axis, pick in picks.items()}
    # A gather meets every index by itself, unless the other axes are empty.
    if copy or rest:
        for axis, read in readers.items():

            def checked(at: Sequence[Value], axis: int = axis, read: lazy.Reader = read) -> Scalar:
                return casts.cast(b, Scalar.of(int, position(axis, read(at))), np.int64)

            readers[axis] = lazy.reader(b, Computed(np.dtype(int), common, checked).force(b))

    def place_of(at: Sequence[Value]) -> list[Value]:
        places = dict(zip(rest, [*at[:start], *at[stop:]], strict=True))
        for axis, read in readers.items():
            index = read(at[start:stop])
            places[axis] = _as_offset(b, index) if copy or rest else position(axis, index)
        return [places[axis] for axis in range(view.ndim)]

    return shape, place_of


def _as_offset(b: Emitter, index: Scalar) -> Value:
    """An element of an index array, which wraps to 64 signed bits as in NumPy."""
    return b.single(casts.cast(b, casts.cast(b, index, np.int64), int))


def _is_whole_mask(array: Array, keys: Sequence[Item]) -> bool:
    """Whether the subscript is one mask over all axes."""
    return len(keys) == 1 and _is_mask(keys[0]) and _covers(keys[0]) == array.ndim


def _is_mask(key: Item) -> bool:
    return isinstance(key, Array | LazyArray) and key.dtype.kind == "b"


def _is_single(key: Item) -> bool:
    return isinstance(key, Scalar) or (isinstance(key, Array | LazyArray) and not key.ndim)


def _is_ellipsis(key: Item) -> bool:
    return isinstance(key, Constant) and key.value is ...


def _covers(key: Item) -> int:
    """How many axes of the array the key stands for."""
    if isinstance(key, Array | LazyArray) and _is_mask(key):
        return key.ndim
    return 0 if isinstance(key, Constant) else 1


def _normalised(b: Emitter, array: Array, keys: Sequence[Item]) -> list[Item]:
    """The keys, checked and converted to ints, slices, arrays, `None` and `...`.

    An array without axes stands for its number, unless that would make the result a view.
    """
    result: list[Item] = []
    is_element = len(keys) == array.ndim and all(map(_is_single, keys))
    for key in keys:
        if isinstance(key, FixedSequence | Range):
            key = array_like(b, key, None if key.items else np.dtype(int))
        if isinstance(key, Array | LazyArray) and not key.ndim and (is_element or _is_mask(key)):
            key = views.only_element(b, key)
        if isinstance(key, Scalar) and is_bool(key.kind):
            b.refuse("A single truth value as an index adds an axis", "write `int(flag)`")
        if isinstance(key, Array | LazyArray) and key.dtype.kind not in "biu":
            b.fail("IndexError", "arrays used as indices must be of integer (or boolean) type")
        is_marker = is_none(key) or _is_ellipsis(key)
        if isinstance(key, Constant) and not (is_marker or isinstance(key.value, str)):
            b.refuse(f"A {type(key.value).__name__} cannot be an index", "use an int or an array")
        if not (is_marker or isinstance(key, Scalar | Slice | Array | LazyArray)):
            b.fail("IndexError", _INVALID)
        result.append(as_int(b, key, "IndexError") if isinstance(key, Scalar) else key)
    if sum(map(_is_ellipsis, result)) > 1:
        b.fail("IndexError", "an index can only have a single ellipsis ('...')")
    if sum(map(_covers, result)) > array.ndim:
        b.fail("IndexError", f"too many indices for a {array.ndim}-dimensional array")
    return result


def _check_mask(b: Emitter, mask: Item, sizes: Sequence[Value]) -> None:
    assert isinstance(mask, Array | LazyArray)
    for own, size in zip(b.shape(mask), sizes, strict=False):
        message = "boolean index did not match: an axis has size {}, but the mask's has {}"
        b.check(b.compare("eq", own, size), "IndexError", message, size, own)


def _select(b: Emitter, array: Array, keys: Sequence[Item]) -> _Selection:
    result, whole = _Selection(), views.whole_axes(b, array)
    spare = array.ndim - sum(map(_covers, keys))
    result.is_element = not spare and all(isinstance(key, Scalar) for key in keys)
    advanced = [at for at, key in enumerate(keys) if isinstance(key, Scalar | Array | LazyArray)]

    def keep(count: int) -> None:
        for _ in range(count):
            result.axes.append(whole[len(result.offsets)])
            result.offsets.append(b.constant(0))

    for at, key in enumerate(keys):
        axis = len(result.offsets)
        if advanced and at == advanced[0] and advanced[-1] - at + 1 == len(advanced):
            result.place = len(result.axes)
        if isinstance(key, Scalar) and b.is_trusted and (key.constant or 0) >= 0:
            result.offsets.append(b.single(key))
        elif isinstance(key, Scalar):
            result.offsets.append(elements.position(b, b.single(key), whole[axis].size, axis))
        elif isinstance(key, Slice):
            start, length, step = sliced(b, key.items, whole[axis].size)
            result.offsets.append(start)
            result.axes.append(views.Axis(axis, length, step))
        elif isinstance(key, Array | LazyArray):
            picks = [views.in_memory(b, key)]
            if _is_mask(key):
                _check_mask(b, key, [each.size for each in whole[axis:]])
                picks = masks.true_places(b, picks[0])
            result.picks.update(enumerate(picks, len(result.axes)))
            keep(len(picks))
        elif is_none(key):
            result.axes.append(views.new_axis(b))
        else:
            keep(spare)
    keep(array.ndim - len(result.offsets))
    return result
