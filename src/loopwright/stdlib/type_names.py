"""Reads types and signatures from text, such as `float64(float64[:, ::1], int64)`."""

from __future__ import annotations

import ast
from typing import Any

from loopwright.stdlib import types

#: A longer tuple cannot be passed to compiled code anyway.
_LONGEST_TUPLE = 1000


def evaluate(text: str) -> Any:
    """The type or signature in `text`. Only names from `types` are known, and no code is run."""
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise TypeError(f"cannot read the signature {text!r}: {reason}") from None


def _value(node: ast.expr | None) -> Any:
    match node:
        case None:
            return None
        case ast.Name(name) | ast.Attribute(_, name):
            found = getattr(types, {"bool": "boolean"}.get(name, name), None)
            if isinstance(found, types.Type) or types.is_constructor(found):
                return found
        case ast.Call(head, arguments, keywords):
            named = {str(each.arg): _value(each.value) for each in keywords}
            maker, given = _value(head), [_value(each) for each in arguments]
            if isinstance(maker, types.Type):
                return types.Signature(maker, tuple(given))
            return maker(*given, **named)
        case ast.Subscript(element, axes):
            return _value(element)[_value(axes)]
        case ast.Slice(lower, upper, step):
            return slice(_value(lower), _value(upper), _value(step))
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(_value, items))
        case ast.Constant(value):
            return min(value, _LONGEST_TUPLE) if type(value) is int else value
    raise ValueError(f"`{ast.unparse(node)}` is not a supported type")
