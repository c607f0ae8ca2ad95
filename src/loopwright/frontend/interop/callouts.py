"""Calls to the functions that we do not rewrite, such as `np.linalg.solve` and `np.sort`.

The type of the result is found by calling the function, when compiling, on small samples of the
arguments' types. It is checked again on every real call.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import canonical
from loopwright.frontend.types.values import Array, Constant, Item, LazyArray, Scalar, Tuple
from loopwright.ir.dialects.memref import type_of
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType
from loopwright.runtime.callbacks import call_method
from loopwright.runtime.classify import Refusal, classify

#: They touch files or the state of the process, so they cannot be tried out.
_NEVER = frozenset(
    {"load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "info", "show_config"}
    | {"save", "savetxt", "savez", "savez_compressed", "tofile", "dump", "show_runtime", "test"}
    | {"seterr", "seterrcall", "setbufsize", "set_printoptions", "resize", "setflags"}
)
#: The length of their tuple, or the rank of their array, follows the sizes of their arguments.
_DEPENDS_ON_SIZES = frozenset({"squeeze", "unstack", "tolist", "real_if_close"})
#: They write to no argument and return no view of one, unless they are given `out`.
_FRESH = frozenset(
    {"sort", "argsort", "searchsorted", "histogram", "bincount", "cov", "corrcoef", "unique"}
    | {"triu", "tril", "stack", "vstack", "hstack", "column_stack", "concatenate", "repeat"}
    | {"tile", "roll", "pad", "interp", "convolve", "correlate", "cross", "kron", "nonzero"}
    | {"norm", "solve", "inv", "det", "cholesky", "qr", "svd", "eigh", "eigvalsh", "lstsq"}
)
#: Their result is complex only if the data make it so.
_MAYBE_COMPLEX = frozenset({"eig", "eigvals", "roots"})
_SAMPLE_SIZE = 3


def is_foreign(function: object) -> bool:
    module = str(getattr(function, "__module__", "")).partition(".")[0]
    return callable(function) and module in ("numpy", "math", "cmath", "random", "_random")


def call_out(
    b: Emitter,
    function: Callable[..., object],
    arguments: Sequence[Item],
    keywords: Mapping[str, Item],
) -> Item:
    name = _name(function, arguments)
    _require_allowed(b, function, name)
    failure: Exception | None = None
    results = []
    for number in (1, 2, 0):
        try:
            results.append(_try_out(b, function, arguments, keywords, number))
        except (TypeError, np.exceptions.AxisError) as error:
            failure = failure or error
            raises_anyway = True
        except Exception as error:
            failure, raises_anyway = failure or error, False
        if results:
            break
    if not results:
        if raises_anyway:
            raise_as_python(b, function, arguments, keywords)
        b.refuse(
            f"The type of what `{name}` gives here cannot be worked out ({failure})",
            "call it outside the compiled function, and pass in its result",
        )
    type_ = _result_type(b, name, results[0])
    if name in _MAYBE_COMPLEX:
        type_ = _real_or_complex(type_)
    is_pure = name in _FRESH or function.__module__ in ("numpy.fft", "math", "cmath")
    fresh = is_pure and "out" not in keywords and function is not call_method
    result = b.callout(function, arguments, keywords, type_, fresh=fresh)
    if isinstance(result, Tuple) and hasattr(results[0], "_fields"):
        return Tuple(result.items, type(results[0]))
    return result


def raise_as_python(
    b: Emitter,
    function: Callable[..., object],
    arguments: Sequence[Item],
    keywords: Mapping[str, Item],
) -> NoReturn:
    """For a call that these types always make fail: only Python knows the error's exact class."""
    b.callout(function, arguments, keywords, boundary.Constant(None), fresh=False)
    b.fail("TypeError", f"{_name(function, arguments)} does not take these types")


def _name(function: Callable[..., object], arguments: Sequence[Item]) -> str:
    first = arguments[0] if function is call_method else None
    return str(first.value if isinstance(first, Constant) else getattr(function, "__name__", ""))


def _require_allowed(b: Emitter, function: object, name: str) -> None:
    module = str(getattr(function, "__module__", None))
    if "random" in module:
        rewrite = "draw them in the caller, as in `rng.random(n)`, and pass the array"
        b.refuse("Random numbers are not supported", rewrite)
    is_array_resize = name == "resize" and function is call_method
    if (name in _NEVER and (name != "resize" or is_array_resize)) or "testing" in module:
        b.refuse(f"`{name}` is not supported", "call it outside the compiled function")
    if name in _DEPENDS_ON_SIZES:
        cause = f"The type of what `{name}` gives depends on the sizes of the array"
        b.refuse(cause, "index the array, as in `a[:, 0]`, or use `reshape`")


def _try_out(
    b: Emitter,
    function: Callable[..., object],
    arguments: Sequence[Item],
    keywords: Mapping[str, Item],
    number: int,
) -> object:
    samples = [_sample(b, item, number) for item in arguments]
    named = {name: _sample(b, item, number) for name, item in keywords.items()}
    for name in ("axis", "axes", "keepdims", "ndmin"):
        if name in keywords and _varies(keywords[name]) and name != "axis":
            b.refuse(f"`{name}` must be known when compiling", "write it as a constant")
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return function(*samples, **named)


def _varies(item: Item) -> bool:
    if isinstance(item, Tuple):
        return any(map(_varies, item.items))
    return not (isinstance(item, Constant) or getattr(item, "constant", None) is not None)


def _sample(b: Emitter, item: Item, number: int) -> Any:
    """Matrices are positive definite, and vectors rise and hold valid indices."""
    match item:
        case Scalar(kind, _, constant):
            return kind(number) if constant is None else constant
        case Array() | LazyArray():
            shape = (_SAMPLE_SIZE,) * min(item.ndim, 8) + (1,) * max(item.ndim - 8, 0)
            values = np.eye(shape[-1]) + 1 if 1 < item.ndim <= 8 else np.arange(_SAMPLE_SIZE)
            sample = np.resize(values, shape).astype(item.dtype)
            is_strided = isinstance(item, Array) and type_of(item.value).unit_axis is None
            return np.stack([sample, sample], -1)[..., 0] if is_strided else sample
        case Tuple(items, kind) if kind is list or (
            isinstance(kind, type) and issubclass(kind, tuple)
        ):
            return tuple(_sample(b, part, number) for part in items)
        case Constant(value) if value is None or value is ... or isinstance(value, _CONSTANTS):
            return value
        case Tuple(_, kind) if kind is range:
            b.refuse("A range cannot be passed to this function", "use `np.arange`")
    b.refuse(
        "Only numbers, arrays, tuples, strings and dtypes can be passed to this function",
        "write the loop out, or convert the argument with `float` or `np.asarray`",
    )


_CONSTANTS = (str, np.dtype, type, np.ufunc)


def _result_type(b: Emitter, name: str, sample: object) -> BoundaryType:
    if isinstance(sample, tuple | list):
        return boundary.Tuple(tuple(_result_type(b, name, part) for part in sample))
    try:
        type_ = classify(sample, f"the result of {name}")
    except Refusal as refusal:
        b.refuse(refusal.cause, "convert the arguments first, as in `x.astype(np.float64)`")
    if isinstance(type_, boundary.Scalar):
        return boundary.Scalar(canonical(type_.kind) or type_.kind)
    if isinstance(type_, boundary.Constant) and isinstance(sample, str):
        b.refuse(f"`{name}` gives a string", "return the numbers, and format them in the caller")
    if isinstance(type_, boundary.Array) and isinstance(sample, np.ndarray):
        is_plain = sample.flags.owndata and sample.ndim < 3
        type_ = replace(type_, single_axes=0, order=type_.order if is_plain else None)
        # A view must stay one, whatever its strides; a new array may be copied to this layout.
        return type_ if sample.flags.owndata or name in _FRESH else replace(type_, unit_axis=None)
    return type_


def _real_or_complex(type_: BoundaryType) -> BoundaryType:
    def with_kind(part: BoundaryType, convert: Callable[[Any], Any]) -> BoundaryType:
        if isinstance(part, boundary.Tuple):
            return boundary.Tuple(tuple(with_kind(item, convert) for item in part.items))
        assert isinstance(part, boundary.Array)
        return boundary.Array(convert(part.dtype), part.ndim, None)

    real = with_kind(type_, lambda dtype: np.finfo(dtype).dtype)
    return boundary.Either((real, with_kind(type_, lambda dtype: np.result_type(dtype, 1j))))
