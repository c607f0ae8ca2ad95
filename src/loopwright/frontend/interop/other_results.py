"""The types of what ufuncs and Python's own functions of numbers give, when Python calls them."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from loopwright.frontend.interop.operands import (
    Operand,
    Untyped,
    array,
    chosen,
    known,
    rank,
    reduced,
    several,
    summed,
    value,
)
from loopwright.frontend.interop.subscripts import absent_dimensions, core_dimensions
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType
from loopwright.stdlib.kernels import Vectorized

_BOOL, _INT, _FLOAT, _COMPLEX = map(boundary.Scalar, (bool, int, float, complex))
_TESTS = ("isclose", "isfinite", "isinf", "isnan")
_INTEGERS = ("ceil", "comb", "factorial", "floor", "gcd", "isqrt", "lcm", "perm", "trunc")
_PAIRS = {
    "frexp": several(_FLOAT, _INT),
    "modf": several(_FLOAT, _FLOAT),
    "polar": several(_FLOAT, _FLOAT),
}
#: The ufuncs that have an answer for `None`.
_TAKE_NONE = (np.equal, np.not_equal, np.logical_and, np.logical_or, np.logical_not)


class Fails(Exception):
    """Arguments of these types always make the call raise."""


def of_number_function(function: Any, *operands: Any, **_: Any) -> BoundaryType:
    """The result type for `math`, `cmath`, and the built-in functions that give numbers."""
    name = function.__name__
    if function is round:
        number, *digits = operands
        if number.ndim or number.dtype.kind == "c" or number.kind is np.bool_:
            raise Fails
        return boundary.Scalar(number.kind) if digits and number.kind is not bool else _INT
    if function in (int, float, complex):
        return boundary.Scalar(function)
    if name in ("prod", "sumprod") or not any(
        getattr(m, name, None) is function for m in (math, cmath)
    ):
        raise Untyped
    if name in (*_TESTS, *_INTEGERS, *_PAIRS):
        return _PAIRS.get(name, _BOOL if name in _TESTS else _INT)
    return _FLOAT if function is getattr(math, name, None) or name == "phase" else _COMPLEX


def _resolved(ufunc: np.ufunc, operands: tuple[Any, ...], **how: Any) -> list[np.dtype[Any]]:
    """The dtypes of the results."""
    is_weak = not all(each.kind in (int, float, complex) for each in operands)
    types = [x.kind if is_weak and x.kind in (int, float, complex) else x.dtype for x in operands]
    try:
        return [*ufunc.resolve_dtypes((*types, *[None] * ufunc.nout), **how)[ufunc.nin :]]
    except TypeError:
        raise Fails from None


def of_ufunc(
    ufunc: np.ufunc, *operands: Any, dtype: Any = None, where: Any = None, **rest: Any
) -> BoundaryType:
    """The type of a call of a ufunc without `out=`."""
    if len(operands) != ufunc.nin or not rest.keys() <= {"casting", "order", "axis"}:
        raise Untyped
    has_axes = any(getattr(each, "ndim", 0) for each in operands)
    if any(each is None for each in operands) and ufunc not in _TAKE_NONE and not has_axes:
        raise Fails
    dtypes = _resolved(ufunc, operands) if dtype is None else [dtype] * ufunc.nout
    ranks = [rank(*operands, where)] * ufunc.nout
    if ufunc.signature:
        cores = core_dimensions(ufunc.signature)
        pairs = list(zip(cores, operands, strict=False))
        absent = absent_dimensions(cores, [x.ndim for x in operands])
        stack = max(x.ndim - len(set(core) - absent if absent else core) for core, x in pairs)
        ranks = [stack + sum(name not in absent for name in core) for core in cores[ufunc.nin :]]
    results = [value(*pair) for pair in zip(dtypes, ranks, strict=True)]
    return several(*results) if results[1:] else results[0]


def of_ufunc_method(name: str, ufunc: np.ufunc, *operands: Any, **named: Any) -> BoundaryType:
    if name == "at":
        return boundary.Constant(None)
    first, *others = operands
    if name == "outer":
        strong = tuple(Operand(np.ndarray, each.dtype, each.ndim) for each in operands)
        return value(
            chosen(named.get("dtype"), *_resolved(ufunc, strong)), sum(x.ndim for x in operands)
        )
    if name not in ("reduce", "accumulate", "reduceat") or others[1 + (name == "reduceat") :]:
        raise Untyped
    own = summed(first.dtype) if ufunc in (np.add, np.multiply) else first.dtype
    dtype = chosen(named.get("dtype"), *_resolved(ufunc, (Operand(np.ndarray, own, 1),) * 2))
    if name != "reduce":
        return array(dtype, first.ndim)
    axis = others[0] if others else named.get("axis", Operand(int, np.dtype(int), 0))
    return value(dtype, reduced(first, axis, known(named.get("keepdims", False))))


def of_vectorized(function: Vectorized, *operands: Any, **named: Any) -> BoundaryType:
    ufunc = function.ufunc_for("__call__", _samples(operands))
    return of_ufunc(ufunc, *operands, **named) if ufunc.nout else several()


def of_vectorized_method(
    name: str, function: Vectorized, *operands: Any, **named: Any
) -> BoundaryType:
    if name == "at":
        return boundary.Constant(None)
    return of_ufunc_method(name, function.ufunc_for(name, _samples(operands)), *operands, **named)


def _samples(operands: Sequence[Any]) -> list[Any]:
    return [np.empty(0, each.dtype) for each in operands if each is not None]


def of_polynomial(polynomial: np.poly1d, x: Operand) -> BoundaryType:
    return value(np.result_type(polynomial.coeffs, x.dtype), x.ndim)
