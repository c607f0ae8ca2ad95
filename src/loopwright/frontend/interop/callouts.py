"""Calls to the functions that we do not rewrite, such as `np.linalg.solve` and `np.sort`.

The type of the result is found by calling the function, when compiling, on small samples of the
arguments' types. It is checked again on every real call.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import canonical
from loopwright.frontend.types.protocol import type_of
from loopwright.frontend.types.values import (
    Array,
    Constant,
    Item,
    LazyArray,
    NamedTuple,
    Scalar,
    Tuple,
)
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
#: They give a list whose length follows from their arguments' types. It becomes a tuple.
_FIXED_LISTS = frozenset({"meshgrid", "gradient", "broadcast_arrays", "histogramdd"})
#: The lengths of the samples. A call may name a position that the first does not have.
_SAMPLE_SIZES = (3, 24, 1024)


def is_foreign(function: object) -> bool:
    module = _module_of(function).partition(".")[0]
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
    for size, number in itertools.product(_SAMPLE_SIZES, (1, 2, 0)):
        try:
            results.append(_try_out(b, function, arguments, keywords, size, number))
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
    sample, given = results[0]
    is_pure = name in _FRESH or _module_of(function) in ("numpy.fft", "math", "cmath")
    is_aliased = any(np.may_share_memory(x, y) for x in _arrays(sample) for y in _arrays(given))
    fresh = is_pure and not is_aliased and function is not call_method
    is_laid_out = fresh and all(map(_is_row_major, (*arguments, *keywords.values())))
    type_ = _result_type(b, name, sample, is_laid_out)
    if name in _MAYBE_COMPLEX or _module_of(function) == "numpy.lib.scimath":
        type_ = _real_or_complex(type_)
    result = call_python(b, function, arguments, keywords, type_, fresh)
    if isinstance(result, Tuple) and hasattr(sample, "_fields"):
        return NamedTuple(result.items, type(sample))
    return result


def _module_of(function: object) -> str:
    """Some ufuncs do not say."""
    return str(getattr(function, "__module__", ""))


def _arrays(value: object) -> list[object]:
    if isinstance(value, tuple | list):
        return [array for item in value for array in _arrays(item)]
    return [value] if isinstance(value, np.ndarray) else []


def _is_row_major(item: Item) -> bool:
    if item.parts:
        return all(map(_is_row_major, item.parts))
    if isinstance(item, Array):
        return item.order is not None and list(item.order) == sorted(item.order)
    return isinstance(item, Scalar | Constant) or (isinstance(item, LazyArray) and item.ndim < 2)


def raise_as_python(
    b: Emitter,
    function: Callable[..., object],
    arguments: Sequence[Item],
    keywords: Mapping[str, Item],
) -> NoReturn:
    """For a call that these types always make fail: only Python knows the error's exact class."""
    call_python(b, function, arguments, keywords)
    b.fail("TypeError", f"{_name(function, arguments)} does not take these types")


def _name(function: Callable[..., object], arguments: Sequence[Item]) -> str:
    first = arguments[0] if function is call_method else None
    return str(first.value if isinstance(first, Constant) else getattr(function, "__name__", ""))


def _require_allowed(b: Emitter, function: object, name: str) -> None:
    module = _module_of(function)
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
    size: int,
    number: int,
) -> tuple[object, object]:
    """The result, and the samples that gave it."""
    samples = [type_of(item).sample(b, size, number) for item in arguments]
    named = {name: type_of(item).sample(b, size, number) for name, item in keywords.items()}
    for name in ("axis", "axes", "keepdims", "ndmin"):
        if name in keywords and _varies(keywords[name]) and name != "axis":
            b.refuse(f"`{name}` must be known when compiling", "write it as a constant")
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return function(*samples, **named), [*samples, *named.values()]


def _varies(item: Item) -> bool:
    if item.parts:
        return any(map(_varies, item.parts))
    return not (isinstance(item, Constant) or getattr(item, "constant", None) is not None)


def _result_type(b: Emitter, name: str, sample: object, is_laid_out: bool) -> BoundaryType:
    """With `is_laid_out`, a new array is taken to be row-major if the sample is."""
    if isinstance(sample, list) and name not in _FIXED_LISTS:
        cause = f"`{name}` gives a list whose length only NumPy knows"
        b.refuse(cause, "take slices of the array in a loop")
    if isinstance(sample, tuple | list):
        return boundary.Tuple(tuple(_result_type(b, name, part, is_laid_out) for part in sample))
    try:
        type_ = classify(sample, f"the result of {name}")
    except Refusal as refusal:
        b.refuse(refusal.cause, "convert the arguments first, as in `x.astype(np.float64)`")
    if isinstance(type_, boundary.Scalar):
        return boundary.Scalar(canonical(type_.kind) or type_.kind)
    if isinstance(type_, boundary.Constant) and isinstance(sample, str):
        b.refuse(f"`{name}` gives a string", "return the numbers, and format them in the caller")
    if isinstance(type_, boundary.Array) and isinstance(sample, np.ndarray):
        if is_laid_out and sample.flags.c_contiguous:
            return replace(type_, single_axes=0)
        return boundary.Array(type_.dtype, type_.ndim, None)
    return type_


def _real_or_complex(type_: BoundaryType) -> BoundaryType:
    def with_kind(part: BoundaryType, convert: Callable[[Any], Any]) -> BoundaryType:
        if isinstance(part, boundary.Tuple):
            return boundary.Tuple(tuple(with_kind(item, convert) for item in part.items))
        if isinstance(part, boundary.Scalar):
            return boundary.Scalar(convert(np.dtype(part.kind)).type)
        assert isinstance(part, boundary.Array)
        return boundary.Array(convert(part.dtype), part.ndim, None)

    real = with_kind(type_, lambda dtype: np.finfo(dtype).dtype)
    return boundary.Either((real, with_kind(type_, lambda dtype: np.result_type(dtype, 1j))))
