"""From the arguments of a call to one value, and one type, for each parameter."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType, FunctionType
from typing import Any, NoReturn

import numpy as np

from loopwright import source
from loopwright.errors import Place, UnsupportedError
from loopwright.runtime.boundary import BoundaryType, Constant
from loopwright.runtime.classify import Refusal, classify

#: A part of a split function is not offered again after so many refusals and no success.
MOST_REFUSALS = 8


def parameter_names(code: CodeType) -> tuple[str, ...]:
    """Positional parameters, keyword-only ones, then any `*` parameter."""
    starred = bool(code.co_flags & CO_VARARGS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def binder(function: FunctionType) -> Callable[..., tuple[object, ...]]:
    """A function with the parameters of `function` that returns their values.

    The interpreter does the binding, so a bad call gets Python's own `TypeError`.
    """
    code = function.__code__
    names = parameter_names(code)
    keywords_end = code.co_argcount + code.co_kwonlyargcount
    header = list(names[: code.co_argcount])
    if code.co_posonlyargcount:
        header.insert(code.co_posonlyargcount, "/")
    if code.co_flags & CO_VARARGS:
        header.append(f"*{names[keywords_end]}")
    elif code.co_kwonlyargcount:
        header.append("*")
    header += names[code.co_argcount : keywords_end]
    values = "(" + "".join(f"{name}, " for name in names) + ")"
    scope = {}
    if code.co_flags & CO_VARKEYWORDS:
        rest = code.co_varnames[len(names)]
        header.append(f"**{rest}")
        values = f"__refuse__({rest}) if {rest} else {values}"
        scope["__refuse__"] = partial(_refuse_keywords, function, rest)
    bind: Any = eval(f"lambda {', '.join(header)}: {values}", scope)
    bind.__qualname__ = function.__qualname__
    bind.__defaults__ = function.__defaults__
    bind.__kwdefaults__ = function.__kwdefaults__
    return bind  # type: ignore[no-any-return]


def call_plainly(function: Callable[..., Any], code: CodeType, arguments: Sequence[Any]) -> Any:
    """Call `function`, which has the parameters of `code`, with the values that `binder` gave."""
    count, end = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    keywords = dict(zip(code.co_varnames[count:end], arguments[count:end], strict=True))
    rest = arguments[end] if code.co_flags & CO_VARARGS else ()
    return function(*arguments[:count], *rest, **keywords)


def outline_of(value: Any) -> object:
    """Quick to find, and differs for most values that the compiler would treat differently."""
    kind = type(value)
    if kind is np.ndarray:
        return value.dtype, value.ndim
    if kind is list or kind is tuple:
        return kind, type(value[0] if value else None)
    return value.__code__ if kind is FunctionType else kind


def argument_types(
    function: FunctionType, arguments: Sequence[object], method: object
) -> tuple[BoundaryType, ...]:
    """The `self` of `method` is a constant, like a module: a place in which to find names."""
    types: list[BoundaryType] = []
    for name, value in zip(parameter_names(function.__code__), arguments, strict=True):
        try:
            types.append(classify(value, name))
        except Refusal as refusal:
            if types or not _has_method(value, method):
                place = _place_of(function, name)
                raise UnsupportedError(refusal.cause, refusal.rewrite, place) from None
            types.append(Constant(value))
    return tuple(types)


def _has_method(value: object, method: object) -> bool:
    return any(member is method for base in type(value).__mro__ for member in vars(base).values())


def _refuse_keywords(function: FunctionType, name: str, keywords: dict[str, object]) -> NoReturn:
    raise UnsupportedError(
        f"`**{name}` cannot take keywords from Python",
        f"make `{next(iter(keywords))}` a parameter of its own",
        _place_of(function, name),
    )


def _place_of(function: FunctionType, parameter: str) -> Place:
    """Where the parameter is declared, as far as a look at the text can tell."""
    code = function.__code__
    lines = source.capture(function).lines
    declaration = re.compile(rf"(?:^|[(,*]|\blambda)\s*({parameter})\s*(?:[,:=)#]|$)")
    for number, line in enumerate(lines[code.co_firstlineno - 1 :], code.co_firstlineno):
        if not line.lstrip().startswith("@") and (found := declaration.search(line)):
            return Place(code.co_filename, number, line, found.start(1))
    return Place(code.co_filename, code.co_firstlineno)
