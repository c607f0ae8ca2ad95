"""Calls of ufuncs, and operators on arrays. NumPy itself says which types are used."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from loopwright import versions
from loopwright.frontend.arrays import assigning, elements, gufuncs, lazy, masks, powers, views
from loopwright.frontend.arrays.arguments import (
    array_like,
    constant,
    converted,
    kind_of,
    one_type,
    stored,
    supported,
)
from loopwright.frontend.arrays.elementwise import BINARY, RULES, power_or_root
from loopwright.frontend.arrays.lazy import Computed
from loopwright.frontend.interop import callouts
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.scalars.comparisons import COMPARISONS
from loopwright.frontend.scalars.ufunc_loops import UfuncLoop
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_inexact
from loopwright.frontend.types.merging import choose, dispatch
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    NONE,
    ZERO,
    Array,
    Item,
    LazyArray,
    Scalar,
    Tuple,
    Union,
    is_array,
    is_none,
    is_number,
    members_of,
)
from loopwright.ir.core import Value

_COMPARISONS = [BINARY[symbol] for symbol in COMPARISONS]


def operator(b: Emitter, symbol: str, left: Item, right: Item, out: Item = NONE) -> Item:
    if symbol == "**" and isinstance(left, Array | LazyArray) and is_number(right):
        return _power(b, left, right, out)
    return apply(b, BINARY[symbol], [left, right], out)


def _power(b: Emitter, base: Array | LazyArray, exponent: Item, out: Item) -> Item:
    def shortcuts(number: Item) -> Sequence[powers.Shortcut]:
        assert isinstance(number, Scalar)
        may_vary = b.unit.is_differentiated and is_inexact(number.kind) and number.constant is None
        return () if may_vary else powers.shortcuts(base.dtype, number.kind)

    def trying(left: Sequence[powers.Shortcut], number: Item) -> Item:
        if not left:
            return apply(b, np.power, [base, number], out)
        assert isinstance(number, Scalar)
        value, ufunc, others = left[0]
        return choose(
            b,
            casts.truth(b, arithmetic.binary(b, "==", number, Scalar.literal(value))),
            lambda: apply(b, ufunc, [base, *map(Scalar.literal, others)], out),
            lambda: trying(left[1:], number),
            flatten=False,
        )

    if any(map(shortcuts, members_of(exponent))):
        return dispatch(b, lambda number: trying(shortcuts(number), number), exponent)
    return trying((), exponent)


def call(b: Emitter, ufunc: np.ufunc, *items: Item, **keywords: Item) -> Item:
    out = keywords.pop("out", items[ufunc.nin] if len(items) == ufunc.nin + 1 else NONE)
    if keywords or not ufunc.nin <= len(items) <= ufunc.nin + 1:
        raise NotNative
    if isinstance(out, Tuple) and len(out.items) == 1:
        (out,) = out.items
    return dispatch(b, lambda target: apply(b, ufunc, items[: ufunc.nin], b.force(target)), out)


def apply(b: Emitter, ufunc: np.ufunc, items: Sequence[Item], out: Item = NONE) -> Item:
    try:
        return _apply(b, ufunc, items, out)
    except NotNative:
        keywords = {} if is_none(out) else {"out": out}
        return dispatch(b, lambda *given: callouts.call_out(b, ufunc, given, keywords), *items)


def _apply(b: Emitter, ufunc: np.ufunc, given: Sequence[Item], out: Item) -> Item:
    if not (is_none(out) or (isinstance(out, Array) and ufunc.nout == 1 and not ufunc.signature)):
        raise NotNative
    if any(isinstance(item, Union) and not is_number(item) for item in given):
        return dispatch(b, lambda *members: apply(b, ufunc, members, out), *given)
    if ufunc.signature:
        return gufuncs.call(b, ufunc, *given)
    items = [item if is_number(item) else array_like(b, item) for item in given]
    dtypes = one_type(items, partial(_resolved, ufunc, out))
    if dtypes is None or (ufunc in _COMPARISONS and _needs_members(items, dtypes)):
        return dispatch(b, lambda *members: apply(b, ufunc, members, out), *items)
    if not dtypes:
        raise NotNative
    if ufunc.nout > 1:
        return _several_results(b, UfuncLoop(ufunc, dtypes), items)
    categories, rule = RULES.get(ufunc, ("", None))
    if rule is None or supported(b, dtypes[0]).kind not in categories:
        rule = partial(UfuncLoop(ufunc, dtypes), strided=any(map(is_array, items)))
    elif ufunc is np.power and versions.POWER_TAKES_ROOTS and not getattr(items[1], "ndim", 0):
        rule = power_or_root
    *kinds, result = (kind_of(supported(b, dtype)) for dtype in dtypes)
    # Integers are compared as they are, whether or not one fits the other's type.
    as_given = ufunc in _COMPARISONS and not is_inexact(kinds[0])
    for at, (item, kind) in enumerate(zip(items, kinds, strict=True)):
        if is_number(item) and not as_given:
            items[at] = converted(b, item, kind, casts.operand)

    def element(*numbers: Scalar) -> Scalar:
        pairs = zip(numbers, kinds, strict=True)
        operands = numbers if as_given else [casts.cast(b, *pair) for pair in pairs]
        return casts.cast(b, rule(b, *operands), result)

    if isinstance(out, Array):
        elements.require_writable(b, out)
    exponent = getattr(items[-1], "constant", None)
    may_raise = ufunc is np.power and dtypes[0].kind == "i" and (exponent is None or exponent < 0)
    if may_raise and isinstance(out, Array) and is_array(items[-1]):
        raise NotNative  # What a negative exponent leaves behind is up to NumPy.
    if not may_raise and (chosen := masks.mapped(b, element, items, np.dtype(result))):
        return into(b, out, chosen)
    computed = lazy.mapped(b, element, items, np.dtype(result))
    computed.formula = ufunc, *map(lazy.formula_of, given)
    if may_raise and computed.ndim:
        return into(b, out, computed.force(b))
    return into(b, out, computed)


def _several_results(b: Emitter, loop: UfuncLoop, given: Sequence[Item]) -> Item:
    items = [
        converted(b, item, kind, casts.operand) if is_number(item) else item
        for item, kind in zip(given, loop.operands, strict=True)
    ]
    sizes, layout = lazy.common_shape(b, items), lazy.layout_of_ufunc(b, items)
    readers = [lazy.stretched(b, item, sizes)[1] for item in items]

    def compute(at: Sequence[Value]) -> list[Scalar]:
        pairs = zip(readers, loop.operands, strict=True)
        return loop.run(b, [casts.cast(b, read(at), kind) for read, kind in pairs], bool(sizes))

    if not sizes:
        return Tuple(tuple(compute([])))
    results = [lazy.allocate(b, sizes, np.dtype(kind), layout) for kind in loop.results]

    def store(at: Sequence[Value]) -> None:
        for result, number in zip(results, compute(at), strict=True):
            elements.store(b, result, at, number)

    lazy.for_each(b, sizes, layout.all_axes(len(sizes)), store)
    return Tuple(tuple(results))


def _needs_members(items: Sequence[Item], dtypes: Sequence[np.dtype[Any]]) -> bool:
    is_mixed = any(isinstance(item, Union) for item in items)
    return is_mixed and bool(dtypes) and dtypes[0].kind in "biu"


def _resolved(ufunc: np.ufunc, out: Item, *items: Item) -> tuple[np.dtype[Any], ...]:
    """Empty where NumPy raises."""
    types: list[Any] = []
    for item in items:
        if isinstance(item, Scalar):
            types.append(item.kind if item.kind in (int, float, complex) else np.dtype(item.kind))
        elif isinstance(item, Array | LazyArray):
            types.append(item.dtype)
    if all(isinstance(type_, type) for type_ in types):
        types = [np.dtype(type_) for type_ in types]
    try:
        outputs = [out.dtype] if isinstance(out, Array) else [None] * ufunc.nout
        return ufunc.resolve_dtypes((*types, *outputs))
    except TypeError:
        return ()


def into(b: Emitter, out: Item, result: Item) -> Item:
    """`result`, stored in `out` if that is given."""
    if is_none(out):
        return lazy.or_scalar(result) if isinstance(result, Computed) else result
    array = array_like(b, result)
    if not isinstance(out, Array) or not np.can_cast(array.dtype, out.dtype, "same_kind"):
        raise NotNative
    elements.require_writable(b, out)
    if array.ndim > out.ndim:
        b.fail("ValueError", "the output has fewer axes than the operands")
    assigning.assign(b, out, array)
    return out


def outer(b: Emitter, ufunc: np.ufunc, left: Item, right: Item) -> Item:
    first, second = stored(b, left), array_like(b, right)
    axes = views.whole_axes(b, first) + [views.new_axis(b)] * second.ndim
    return apply(b, ufunc, [views.view(b, first, axes), second])


@implements(np.round, np.around, method="round")
def _round(b: Emitter, a: Item, decimals: Item = ZERO) -> Item:
    dtype = np.dtype(a.kind) if isinstance(a, Scalar) else array_like(b, a).dtype
    if dtype.kind != "f" or getattr(decimals, "constant", None) not in range(23):
        raise NotNative
    scale = Scalar.literal(10.0 ** constant(b, decimals, "decimals"))
    if scale.constant == 1:
        return apply(b, np.rint, [a])
    if isinstance(a, Array | LazyArray) and not lazy.layout_of(b, a).is_row_major:
        raise NotNative  # Its layout follows a rule of its own.
    return apply(b, np.divide, [apply(b, np.rint, [apply(b, np.multiply, [a, scale])]), scale])


@implements(method="conj conjugate")
def _conjugate(b: Emitter, a: Item) -> Item:
    return apply(b, np.conjugate, [a]) if array_like(b, a).dtype.kind == "c" else a
