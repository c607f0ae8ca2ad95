"""Call-outs: the calls that compiled code leaves to Python, such as `np.fft.fft`.

A rule gives the type of the result, which is checked on every call. Where no rule does, CPython
runs the whole function.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np

from loopwright.errors import NotCompilable
from loopwright.frontend.interop import algebra_results, numpy_results, other_results  # noqa: F401
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.interop.operands import Untyped, forms_of, operand_of
from loopwright.frontend.interop.result_rules import RULES, Memory, Rule
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import canonical, is_overlaid
from loopwright.frontend.types.protocol import type_of
from loopwright.frontend.types.values import (
    NONE,
    Array,
    Constant,
    Item,
    LazyArray,
    Scalar,
    Tuple,
    is_ascending,
    is_none,
)
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType
from loopwright.runtime.callbacks import call_method
from loopwright.stdlib.kernels import Vectorized

_FOREIGN = ("numpy", "scipy", "math", "cmath", "random", "_random")
#: They touch files or the state of the process.
_NEVER = frozenset(
    {"load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "info", "show_config"}
    | {"save", "savetxt", "savez", "savez_compressed", "tofile", "dump", "show_runtime", "test"}
    | {"seterr", "seterrcall", "setbufsize", "set_printoptions", "resize", "setflags"}
)
#: The length of their tuple, or the rank of their array, follows the sizes of their arguments.
_DEPENDS_ON_SIZES = frozenset({"squeeze", "unstack", "real_if_close"})
#: With one of these, any function may change an argument or return it.
_SHARING = frozenset({"out", "copy", "overwrite_input", "overwrite_x"})
#: NumPy takes the unit from the values.
_WITHOUT_UNIT = (np.dtype("M8"), np.dtype("m8"))
#: The position of `out`, where it is often given without its name.
_PLACES_OF_OUT = {"round": 2, "around": 2, "dot": 2, "outer": 2, "cumsum": 3, "cumprod": 3}
#: The last four come from a rule that was given arguments which it does not know.
_NO_TYPE = (Untyped, TypeError, AttributeError, IndexError, ValueError)


def is_foreign(function: object) -> bool:
    module = _module_of(function).partition(".")[0]
    return callable(function) and module in _FOREIGN


def call_out(
    b: Emitter,
    function: Callable[..., object],
    arguments: Sequence[Item],
    keywords: Mapping[str, Item],
) -> Item:
    name = _name(function, arguments)
    _require_allowed(b, function, name)
    try:
        type_, memory = _typed(b, function, arguments, keywords)
    except other_results.Fails:
        raise_as_python(b, function, arguments, keywords)
    except _NO_TYPE:
        cause = f"The type of what `{name}` gives here is not known"
        rewrite = "call it outside the compiled function, and pass in its result"
        raise NotCompilable(cause, rewrite, b.place, b.caller) from None
    fresh = memory is not Memory.SHARED and _SHARING.isdisjoint(keywords)
    is_dense = memory is Memory.DENSE and all(map(_is_row_major, (*arguments, *keywords.values())))
    result = _laid_out(b, type_, fresh, is_dense)
    owner = getattr(arguments[1], "value", None) if function is call_method else function
    if is_users := isinstance(owner, Vectorized):
        # The result's type follows from its kernel, which the cache would not see change.
        globals_of(b).pinned(owner)
    return call_python(b, function, arguments, keywords, result, fresh, name, arbitrary=is_users)


def _typed(
    b: Emitter, function: Any, arguments: Sequence[Item], keywords: Mapping[str, Item]
) -> tuple[BoundaryType, Memory]:
    if not is_none(out := keywords.get("out") or _positional_out(function, arguments)):
        is_single = len(out.parts) == 1
        return type_of(out.parts[0] if is_single else out).boundary(b), Memory.SHARED
    rule, memory = _rule_for(function, [operand_of(item) for item in arguments])
    positional = arguments[function is call_method :]
    named, count = {key: item for key, item in keywords.items() if key != "out"}, len(positional)

    def typed(given: Sequence[Any]) -> BoundaryType:
        return rule(*given[:count], **dict(zip(named, given[count:], strict=True)))

    usual, *others = itertools.product(*map(forms_of, (*positional, *named.values())))
    types = {typed(usual)}
    for given in others:
        with suppress(other_results.Fails, *_NO_TYPE):
            types.add(typed(given))
    return boundary.any_of(types) if len(types) > 1 else types.pop(), memory


def _positional_out(function: Any, arguments: Sequence[Item]) -> Item:
    if isinstance(function, np.ufunc | Vectorized):
        outputs = tuple(arguments[function.nin :])
        is_complete = len(outputs) == function.nout > 0 and not any(map(is_none, outputs))
        return Tuple(outputs) if is_complete else NONE
    given = arguments[function is call_method :]
    is_last = _PLACES_OF_OUT.get(_name(function, arguments)) == len(given) - 1
    return given[-1] if is_last and not isinstance(given[0], Constant) else NONE


def _rule_for(function: Any, operands: Sequence[Any]) -> tuple[Rule, Memory]:
    if isinstance(function, Vectorized):
        return partial(other_results.of_vectorized, function), Memory.SHARED
    if function is call_method and isinstance(operands[1], Vectorized):
        return partial(other_results.of_vectorized_method, operands[0]), Memory.SHARED
    if isinstance(function, np.ufunc):
        return partial(other_results.of_ufunc, function), Memory.NEW
    if isinstance(function, np.poly1d):
        return partial(other_results.of_polynomial, function), Memory.NEW
    if function is call_method and isinstance(operands[1], np.ufunc):
        memory = Memory.SHARED if operands[0] == "at" else Memory.NEW
        return partial(other_results.of_ufunc_method, operands[0]), memory
    if function is call_method and issubclass(operands[1].kind, np.ndarray | np.generic):
        found = RULES.get(f"ndarray.{operands[0]}")
    else:
        found = _by_function().get(id(function))
    return found or (partial(other_results.of_number_function, function), Memory.NEW)


@cache
def _by_function() -> dict[int, tuple[Rule, Memory]]:
    """Without the functions that this version of NumPy lacks."""

    def find(name: str) -> object:
        found: object = np
        for member in name.split("."):
            found = getattr(found, member, None)
        return found

    return {id(found): row for name, row in RULES.items() if (found := find(name))}


def _laid_out(b: Emitter, type_: BoundaryType, fresh: bool, is_dense: bool) -> BoundaryType:
    match type_:
        case boundary.Tuple(parts):
            return replace(type_, items=tuple(_laid_out(b, x, fresh, is_dense) for x in parts))
        case boundary.Either(parts):
            return boundary.Either(tuple(_laid_out(b, x, fresh, is_dense) for x in parts))
        case boundary.Scalar(kind):
            return boundary.Scalar(_supported(b, kind))
        case boundary.Array(dtype, ndim) if is_overlaid(dtype) and dtype not in _WITHOUT_UNIT:
            return boundary.Array(dtype, ndim, None)
        case boundary.Array(dtype, ndim):
            dtype = np.dtype(_supported(b, dtype.type))
            if fresh and is_dense and ndim:
                return boundary.Array(dtype, ndim, ndim - 1, order=tuple(range(ndim)))
            return boundary.Array(dtype, ndim, None)
    return type_


def _supported(b: Emitter, kind: type) -> type:
    if (found := canonical(kind)) is None:
        cause = f"This gives a {kind.__name__}, which is not supported"
        b.refuse(cause, "convert the arguments first, as in `x.astype(np.float64)`")
    return found


def _module_of(function: object) -> str:
    """The name of its module, or `""` for the ufuncs that have none."""
    return str(getattr(function, "__module__", ""))


def _is_row_major(item: Item) -> bool:
    if item.parts:
        return all(map(_is_row_major, item.parts))
    if isinstance(item, Array):
        return item.ndim < 2 or is_ascending(item.order)
    return isinstance(item, Scalar | Constant) or (isinstance(item, LazyArray) and item.ndim < 2)


def raise_as_python(
    b: Emitter,
    function: Callable[..., object],
    arguments: Sequence[Item],
    keywords: Mapping[str, Item],
) -> NoReturn:
    """Have Python make a call that always fails for these types, to get the exact error."""
    call_python(b, function, arguments, keywords)
    b.fail("TypeError", f"{_name(function, arguments)} does not take these types")


def _name(function: Callable[..., object], arguments: Sequence[Item]) -> str:
    first = arguments[0] if function is call_method else None
    return str(first.value if isinstance(first, Constant) else getattr(function, "__name__", ""))


def _require_allowed(b: Emitter, function: object, name: str) -> None:
    module = _module_of(function)
    if "random" in module:
        rewrite = "draw them in the caller, as in `rng.random(n)`, and pass the array"
        b.refuse(f"The random numbers of `{name}` are not supported", rewrite)
    is_copying_resize = name == "resize" and function is not call_method
    if (name in _NEVER and not is_copying_resize) or "testing" in module:
        b.refuse(f"`{name}` is not supported", "call it outside the compiled function")
    if name in _DEPENDS_ON_SIZES:
        cause = f"The type of what `{name}` gives depends on the sizes of the array"
        b.refuse(cause, "index the array, as in `a[:, 0]`, or use `reshape`")
