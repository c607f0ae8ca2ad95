"""The Python functions that the native runtime calls: to raise, and to call out."""

from __future__ import annotations

import builtins
import pkgutil
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from loopwright.runtime.boundary import (
    Array,
    BoundaryType,
    Callout,
    Constant,
    Either,
    Scalar,
    Text,
    Time,
    Tuple,
)
from loopwright.runtime.code import SITE_SHIFT, TOO_WIDE, UNCATCHABLE, Failure, MachineCode, Site


@dataclass(frozen=True)
class Callbacks:
    code: MachineCode
    callouts: Sequence[Callout]
    exceptions: Sequence[type[BaseException]]
    can_repeat: bool

    def raise_failure(self, number: int, details: bytes | BaseException) -> None:
        """Raise the failure with this number; or return, if CPython should repeat the call."""
        __tracebackhide__ = True
        if isinstance(details, BaseException):
            _note(details, self.code.sites[-2 - number])
            raise details
        failure, site = self._failure(number)
        if self.can_repeat and failure.error == TOO_WIDE:
            return
        if failure.is_code:
            raise self.build_error(number, details)
        raise self._error(failure, _placed(_message(failure, details), site))

    def build_error(self, number: int, details: bytes) -> BaseException:
        """The exception, with its place in a note, so that its text is what the program gave it."""
        failure, site = self._failure(number)
        try:
            if not failure.is_code:
                raise self._error(failure, _message(failure, details))
            numbers = struct.unpack_from(failure.details, details)
            kind = error_class(failure.error, self.exceptions)
            exec(_compiled(failure.message), {"error": kind, "details": numbers, "np": np})
        except BaseException as raised:
            _note(raised, site)
            return raised.with_traceback(None)
        raise AssertionError(failure)

    def _failure(self, number: int) -> tuple[Failure, Site]:
        caller, position = divmod(number, 1 << SITE_SHIFT)
        failure = self.code.failures[position]
        return failure, self.code.sites[caller - 1] if caller else failure.site

    def _error(self, failure: Failure, message: str) -> BaseException:
        error: BaseException = error_class(failure.error, self.exceptions)(message)
        return error

    def conform(self, number: int, result: object) -> object:
        """A call-out's result that did not pass the guard of its type, in a form that does."""
        callout = self.callouts[number]
        if not has_type(result, callout.result):
            name = getattr(callout.function, "__name__", "the call")
            raise TypeError(
                f"{name} returned {_describe(result)}, which compiled code cannot take here"
            )
        return _conformed(result, callout.result)


def _message(failure: Failure, details: bytes) -> str:
    return failure.message.format(*struct.unpack_from(failure.details, details))


def error_class(error: str | int, exceptions: Sequence[Any]) -> Any:
    """The class that a `Failure` names."""
    if isinstance(error, int):
        return exceptions[error]
    name = error.removeprefix(UNCATCHABLE)
    return pkgutil.resolve_name(name) if "." in name else getattr(builtins, name)


def by_position(callout: Callout) -> Callable[..., object]:
    """A call-out's function, taking the values of the keywords as its last arguments."""
    function, names = callout.function, callout.keywords
    count = len(callout.arguments) - len(names)

    def call(*values: object) -> object:
        return function(*values[:count], **dict(zip(names, values[count:], strict=True)))

    return call if names else function


def call_method(name: str, receiver: object, /, *arguments: object, **keywords: object) -> object:
    """Call a method by name, for a call-out, whose own function must pickle by name."""
    return getattr(receiver, name)(*arguments, **keywords)


def strides_of_view(array: Any, shape: tuple[int, ...]) -> Any:
    """The strides of the reshaped array; none if that is a copy."""
    reshaped = np.reshape(array, shape)
    return np.array(reshaped.strides * bool(np.may_share_memory(reshaped, array)), np.int64)


def run_raise(statement: str, /, *values: object) -> None:
    """Run the source of a `raise` statement, which refers to `values`."""
    exec(_compiled(statement), {"values": values})


def run_block(owner: FunctionType, text: str, wanted: Tuple, /, *values: object) -> object:
    """Run the function that `text` defines, with the globals of `owner`."""
    code = next(each for each in _compiled(text).co_consts if isinstance(each, CodeType))
    return _as_declared(FunctionType(code, owner.__globals__)(*values), wanted)


def _as_declared(value: Any, type_: BoundaryType) -> object:
    if isinstance(type_, Tuple) and isinstance(value, tuple) and len(value) == len(type_.items):
        return tuple(map(_as_declared, value, type_.items))
    return type_.kind(value) if isinstance(type_, Scalar) else value


@lru_cache(maxsize=256)
def _compiled(statement: str) -> CodeType:
    return compile(statement, "<string>", "exec")


def _note(error: BaseException, site: Site) -> None:
    """Name the user's line in a note, so that the exception's arguments stay as they are."""
    note = _placed("raised by compiled code", site)
    if note not in getattr(error, "__notes__", ()):
        vars(error).setdefault("__notes__", []).append(note)


def _placed(message: str, site: Site) -> str:
    return f"{message} ({site.file}, line {site.line})".lstrip()


def has_type(value: object, type_: BoundaryType) -> bool:
    match type_:
        case Scalar(kind):
            return type(value) is kind or (
                isinstance(value, np.generic)
                and issubclass(kind, np.generic)
                and value.dtype == kind
            )
        case Array(dtype, ndim):
            return isinstance(value, np.ndarray) and (value.dtype, value.ndim) == (dtype, ndim)
        case Tuple(items):
            return (
                isinstance(value, tuple | list)
                and len(value) == len(items)
                and all(map(has_type, value, items))
            )
        case Time(dtype):
            return isinstance(value, np.generic) and value.dtype == dtype
        case Text(kind):
            return type(value) is kind
        case Either(members):
            return any(has_type(value, member) for member in members)
    assert isinstance(type_, Constant)
    return type(value) is type(type_.value) and value == type_.value


def _conformed(value: object, type_: BoundaryType) -> object:
    match type_, value:
        case Scalar(), int(number) if not -(2**63) <= number < 2**63:
            raise OverflowError("the result does not fit in a 64-bit integer")
        case Scalar(kind), _:
            return kind(value)
        case Array(_, _, unit_axis), np.ndarray() as array:
            return np.asarray(array, order="K" if unit_axis is None else "C")
        case Tuple(items, kind), tuple() | list() as values:
            return tuple.__new__(kind, map(_conformed, values, items))
        case Either(members), _:
            return _conformed(value, next(one for one in members if has_type(value, one)))
    return value


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"a {value.ndim}-dimensional {value.dtype} array"
    if isinstance(value, tuple):
        return f"({', '.join(map(_describe, value))})"
    return f"a {type(value).__name__}"
