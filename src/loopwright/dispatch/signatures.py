"""Numba's signature strings, read as declarations.

They convert nothing, since the answer must be Python's. Where Numba would have converted a value
with loss, a warning says so.
"""

from __future__ import annotations

import ast
import re
import warnings
from dataclasses import dataclass
from types import FunctionType

import numpy as np

from loopwright.dispatch.binding import parameter_names
from loopwright.runtime.boundary import BoundaryType, Either, Scalar, Tuple
from loopwright.runtime.classify import MAX_TUPLE_VALUES

#: Numba's names for numbers that NumPy spells differently, or that mean something else to it.
_NUMBERS = {
    "boolean": "bool",
    "bool_": "bool",
    "byte": "uint8",
    "char": "int8",
    "uchar": "uint8",
    "long_": "long",
    "size_t": "uintp",
    "ssize_t": "intp",
}
_SAME_AS_NUMPY = re.compile(
    r"u?int(8|16|32|64|p|c)?|int_|float(32|64)|complex(64|128)|[iu][1248]|f[48]|c(8|16)|b1"
    r"|bool|double|u?short|ulong|u?longlong"
)
_OTHERS = ("void", "none", "string", "unicode_type")
_CONSTRUCTORS = ("Array", "Tuple", "UniTuple", "optional", "Optional", "Omitted")

#: The dtype of a number, a tuple of these, or `None` where Numba would convert nothing.
Declared = str | tuple["Declared", ...] | None


@dataclass(frozen=True)
class Signature:
    text: str
    parameters: tuple[Declared, ...]
    result: Declared


def parse(text: str, function: FunctionType) -> Signature:
    """Reads `float64(float64[:, ::1], int64)`, or parameters alone. Nothing is evaluated."""
    try:
        node = ast.parse(text.strip(), mode="eval").body
        result = None
        if isinstance(node, ast.Call) and _name(node.func) not in _CONSTRUCTORS:
            result, parameters = _declared(node.func), node.args
        else:
            parameters = node.elts if isinstance(node, ast.Tuple) else [node]
        signature = Signature(text, tuple(map(_declared, parameters)), result)
    except (SyntaxError, ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise TypeError(f"cannot read the signature {text!r}: {reason}") from None
    count = len(parameter_names(function.__code__))
    if len(parameters) != count:
        raise TypeError(
            f"the signature {text!r} has {len(parameters)} parameters, "
            f"but {function.__qualname__} has {count}"
        )
    return signature


def _name(node: ast.expr) -> str | None:
    """The last part of `float64` or `types.float64`."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", None)


def _declared(node: ast.expr) -> Declared:
    name = _name(node)
    if name and (name in _NUMBERS or _SAME_AS_NUMPY.fullmatch(name)):
        return np.dtype(_NUMBERS.get(name, name)).name
    if name in _OTHERS:
        return None
    match node:
        case ast.Subscript(element, _):
            _declared(element)
            return None
        case ast.Call(head, [ast.Tuple(items) | ast.List(items)]) if _name(head) == "Tuple":
            return tuple(map(_declared, items))
        case ast.Call(head, [item, ast.Constant(int(count))]) if _name(head) == "UniTuple":
            return (_declared(item),) * min(count, MAX_TUPLE_VALUES)
        case ast.Call(head, [element, *_]) if _name(head) in ("optional", "Optional"):
            return _declared(element)
        case ast.Call(head, _) if _name(head) in ("Array", "Omitted"):
            return None
    raise ValueError(f"`{ast.unparse(node)}` is not a supported type")


def warn_of_conversions(
    function: FunctionType,
    signatures: tuple[Signature, ...],
    parameters: tuple[BoundaryType, ...],
    result: BoundaryType,
) -> None:
    actual = Tuple((*parameters, result))
    if not any(_keeps(actual, (*each.parameters, each.result)) for each in signatures):
        warnings.warn_explicit(
            f"the signature {signatures[0].text!r} of {function.__qualname__} would narrow an "
            "argument or the result, but signatures convert nothing here; "
            "write the conversion out, as in `int(x)` or `np.float32(x)`",
            UserWarning,
            function.__code__.co_filename,
            function.__code__.co_firstlineno,
        )


def _keeps(actual: BoundaryType, declared: Declared) -> bool:
    """Whether the declared type can hold the actual one. A Python `int` fits any integer type."""
    match actual, declared:
        case Scalar(kind), str(dtype):
            return np.can_cast(kind, dtype) or (kind is int and np.dtype(dtype).kind != "b")
        case Tuple(items), tuple(parts):
            return all(map(_keeps, items, parts))
        case Either(members), _:
            return all(_keeps(member, declared) for member in members)
    return True
