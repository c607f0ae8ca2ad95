"""The Python functions that the native runtime calls: to raise, and to call out."""

from __future__ import annotations

import builtins
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from loopwright.runtime.boundary import Array, BoundaryType, Callout, Either, Scalar, Tuple
from loopwright.runtime.code import MachineCode, Site


@dataclass(frozen=True)
class Callbacks:
    code: MachineCode
    callouts: Sequence[Callout]
    exceptions: Sequence[type[BaseException]]

    def raise_failure(self, number: int, details: bytes) -> NoReturn:
        __tracebackhide__ = True
        failure = self.code.failures[number]
        error = failure.error
        kind = getattr(builtins, error) if isinstance(error, str) else self.exceptions[error]
        message = failure.message.format(*struct.unpack_from(failure.details, details))
        raise kind(_placed(message, failure.site))

    def call_out(self, number: int, site_number: int, arguments: tuple[object, ...]) -> object:
        """The call's result, in a form that passes the guard of its type."""
        callout, site = self.callouts[number], self.code.callouts[site_number]
        positional = len(arguments) - len(callout.keywords)
        keywords = dict(zip(callout.keywords, arguments[positional:], strict=True))
        try:
            result = callout.function(*arguments[:positional], **keywords)
        except Exception as error:
            if len(error.args) == 1 and str(error) == error.args[0]:
                error.args = (_placed(error.args[0], site),)
            else:
                error.add_note(_placed("raised by compiled code", site))
            raise
        if not _has_type(result, callout.result):
            name = getattr(callout.function, "__name__", "the call")
            message = f"{name} returned {_describe(result)}, which compiled code cannot take here"
            raise TypeError(_placed(message, site))
        return _conformed(result, callout.result)


def call_method(name: str, receiver: object, /, *arguments: object, **keywords: object) -> object:
    """How a call-out reaches a method, since only functions pickle by name."""
    return getattr(receiver, name)(*arguments, **keywords)


def _placed(message: str, site: Site) -> str:
    return f"{message} ({site.file}, line {site.line})".lstrip()


def _has_type(value: object, type_: BoundaryType) -> bool:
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
                and all(map(_has_type, value, items))
            )
        case Either(members):
            return any(_has_type(value, member) for member in members)
    return type(value) is type(type_.value) and value == type_.value


def _conformed(value: object, type_: BoundaryType) -> object:
    match type_, value:
        case Scalar(), int(number) if not -(2**63) <= number < 2**63:
            raise OverflowError("the result does not fit in a 64-bit integer")
        case Scalar(kind), _:
            return kind(value)
        case Array(_, _, unit_axis), np.ndarray() as array:
            if unit_axis is not None and _lacks_unit_stride(array, unit_axis):
                array = np.moveaxis(np.moveaxis(array, unit_axis, -1).copy(), -1, unit_axis)
            return np.asarray(array)
        case Tuple(items), tuple() | list() as values:
            return tuple(map(_conformed, values, items))
        case Either(members), _:
            return _conformed(value, next(one for one in members if _has_type(value, one)))
    return value


def _lacks_unit_stride(array: np.ndarray, axis: int) -> bool:
    return array.size > 0 and array.shape[axis] > 1 and array.strides[axis] != array.itemsize


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"a {value.ndim}-dimensional {value.dtype} array"
    if isinstance(value, tuple):
        return f"({', '.join(map(_describe, value))})"
    return f"a {type(value).__name__}"
