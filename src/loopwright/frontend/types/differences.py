"""Notes on the lines of a user's code for which Numba's answer is not Python's.

The notes come from the operands' types alone, and change no code. A line gets one of each kind.
"""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from loopwright.analysis.context import Remark
from loopwright.frontend.types.kinds import (
    category,
    holds_number,
    is_float,
    is_inexact,
    is_integer,
    is_weak,
    promote,
)
from loopwright.frontend.types.values import Array, Constant, Item, LazyArray, Scalar, members_of
from loopwright.ir.core import Location

#: What these remarks have in place of a pass's name.
_NAME = "numba"
_WRAPS = "wraps"
_OVERFLOWING = ast.Add | ast.Sub | ast.Mult | ast.Pow | ast.LShift
#: The low bits of their results depend only on the low bits of their operands.
_MODULAR = ast.Add | ast.Sub | ast.Mult | ast.BitAnd | ast.BitOr | ast.BitXor
_DOUBLED: dict[type, type] = {np.float32: np.float64, np.complex64: np.complex128}
#: Adding no more than this to an `int32` is taken for a step of an index, which does not overflow.
_STEP = 16
#: The functions that give a `float` in Python, and a `float32` for a `float32` in Numba.
_KEEP_SINGLE = (
    *(float, math.sqrt, math.exp, math.expm1, math.log, math.log1p, math.log2, math.log10),
    *(math.sin, math.cos, math.tan, math.asin, math.acos, math.atan, math.sinh, math.cosh),
    *(math.tanh, math.asinh, math.acosh, math.atanh, math.erf, math.erfc, math.gamma, math.lgamma),
)


class _Operand(NamedTuple):
    kind: type
    is_array: bool = False
    constant: Any = None


class _Note(NamedTuple):
    """One difference from Numba. `result` is the type that Python computes in, if it wraps."""

    topic: str
    message: str
    advice: str
    result: type | None = None


class Differences:
    """Collects the notes of one function and its helpers, over all attempts at translating them."""

    def __init__(self) -> None:
        self._found: dict[tuple[Location, _Note], ast.AST] = {}

    def remarks(self) -> list[Remark]:
        first: dict[tuple[str, int, str], Remark] = {}
        for at, note in self._found:
            remark = Remark(_NAME, False, at, note.message, advice=note.advice)
            first.setdefault((at.file, at.line, note.topic), remark)
        return list(first.values())

    def visit(self, node: ast.AST, at: Location, items: Sequence[Item], function: ast.AST) -> None:
        """Look at a node of `function` that is about to be applied to `items`."""
        notes: list[_Note | None] = []
        match node, items:
            case ast.BinOp() | ast.AugAssign() as operation, [left, right]:
                notes = [_arithmetic(operation, *pair) for pair in _pairs(left, right)]
            case ast.Compare(), [left, right]:
                notes = [_comparison(*pair) for pair in _pairs(left, right)]
            case ast.UnaryOp(ast.Invert()), [item] if _has(item, bool):
                message = "`~` of a Python `bool` is -1 or -2, where Numba negates its truth"
                notes = [_Note("invert", message, _for_numba("`not x`"))]
            case ast.Slice(), bounds:
                notes = [_float_bound("A slice", bounds)]
            case ast.Subscript(), [Array(dtype=dtype)]:
                self._truncate(_stored(node, function), dtype.type)
            case ast.Call(args=[only]), [Constant() as head, _] if _is_cast(_callee(node, head)):
                self._truncate(only, _callee(node, head))
            case ast.Call(), [Constant() as head, *arguments]:
                notes = [_call(_callee(node, head), arguments)]
        self._found |= {(at, note): node for note in notes if note}

    def _truncate(self, value: ast.AST | None, kind: type) -> None:
        """A value that is cut down to the type in which it wrapped is the same in Numba."""
        nodes = set(_modular_part(value))
        self._found = {
            (at, note): node
            for (at, note), node in self._found.items()
            if node not in nodes or note.result is not kind
        }


def _operands(item: Item) -> Iterator[_Operand]:
    for member in members_of(item):
        if isinstance(member, Scalar):
            yield _Operand(member.kind, constant=member.constant)
        elif isinstance(member, Array | LazyArray) and member.dtype.kind in "biufc":
            yield _Operand(member.dtype.type, is_array=True)


def _pairs(left: Item, right: Item) -> Iterator[tuple[_Operand, _Operand]]:
    return itertools.product(_operands(left), _operands(right))


def _has(item: Item, kind: type) -> bool:
    return any(each.kind is kind and not each.is_array for each in _operands(item))


def _for_numba(spelling: str) -> str:
    return f"for Numba's answer, write {spelling}"


def _converting(wide: type, *operands: _Operand) -> str:
    """The advice to convert an operand, which may be an array."""
    is_array = any(each.is_array for each in operands)
    name = wide.__name__
    return _for_numba(f"`a.astype(np.{name})`" if is_array else f"`np.{name}(x)`")


def _arithmetic(node: ast.BinOp | ast.AugAssign, left: _Operand, right: _Operand) -> _Note | None:
    result = promote(left.kind, right.kind)
    if result in _DOUBLED:
        return _single_precision(node.op, left, right)
    if is_inexact(left.kind) or is_inexact(right.kind) or isinstance(node.op, ast.Div):
        return None
    if left.is_array or right.is_array:
        is_in_place = isinstance(node, ast.AugAssign) and left.is_array
        return None if is_in_place else _integer_array(node.op, left, right)
    exponent = node.right if isinstance(node, ast.BinOp) else node.value
    if isinstance(node.op, ast.Pow) and _is_negative(exponent, right):
        here = "gives a float" if result is int else "raises `ValueError`"
        message = f"An integer to a negative power {here}, where Numba gives an integer, mostly 0"
        return _Note("power", message, _for_numba("`int(float(x) ** n)`"))
    if np.uint64 in (left.kind, right.kind):
        return _mixed_signs(node.op, left, right)
    return _small_integers(node.op, left, right)


def _is_negative(node: ast.expr, exponent: _Operand) -> bool:
    if exponent.constant is not None:
        return bool(exponent.constant < 0)
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)


def _single_precision(op: ast.operator, left: _Operand, right: _Operand) -> _Note | None:
    single, other = (right, left) if is_weak(left.kind) else (left, right)
    if other.kind not in (int, float, complex):
        return None
    if other.kind is int and (single.is_array or (isinstance(op, ast.Pow) and other is right)):
        return None
    name, wide = single.kind.__name__, _DOUBLED[single.kind]
    message = (
        f"`{name}` with a Python `{other.kind.__name__}` is computed in single precision, "
        "and by Numba in double"
    )
    return _Note("single", message, _converting(wide, single))


def _comparison(left: _Operand, right: _Operand) -> _Note | None:
    single, other = (right, left) if is_weak(left.kind) else (left, right)
    if single.kind is not np.float32 or other.kind is not float:
        return None
    if other.constant is not None and holds_number(np.float32, other.constant):
        return None
    message = "A Python `float` is rounded to be compared with a `float32`, but not by Numba"
    return _Note("single", message, _converting(np.float64, single))


def _integer_array(op: ast.operator, left: _Operand, right: _Operand) -> _Note | None:
    array, other = (left, right) if left.is_array else (right, left)
    if other.kind is not int or not isinstance(op, _OVERFLOWING):
        return None
    if array.kind is np.uint64 and not isinstance(op, ast.LShift):
        message = "An array of `uint64` with a Python `int` stays one, where Numba's is `float64`"
        return _Note("unsigned", message, _converting(np.float64, array))
    return _small_integers(op, left, right)


def _mixed_signs(op: ast.operator, left: _Operand, right: _Operand) -> _Note | None:
    other = right if left.kind is np.uint64 else left
    if category(other.kind) != "i" or isinstance(op, ast.LShift | ast.RShift):
        return None
    is_bitwise = isinstance(op, ast.BitAnd | ast.BitOr | ast.BitXor)
    if other.kind is int:
        if isinstance(op, ast.BitAnd) and other.constant is not None and other.constant >= 0:
            return None
        here = "a Python `int` gives a `uint64`"
    else:
        outcome = "raises `TypeError`" if is_bitwise else "gives a `float64`"
        here = f"`{other.kind.__name__}` {outcome}"
    message = f"`uint64` with {here}, where Numba gives an `int64`"
    return _Note("unsigned", message, _converting(np.int64))


def _small_integers(op: ast.operator, left: _Operand, right: _Operand) -> _Note | None:
    result, sides = promote(left.kind, right.kind), (left, right)
    if result is np.bool_ and isinstance(op, ast.Add):
        message = "`+` of NumPy's truth values is their `or`, where Numba counts them"
        return _Note(_WRAPS, message, _converting(np.int64), result)
    if not is_integer(result) or np.dtype(result).itemsize == 8 or not isinstance(op, _OVERFLOWING):
        return None
    if result not in (left.kind, right.kind) and isinstance(op, _MODULAR):
        return None
    is_step = any(each.constant is not None and abs(each.constant) <= _STEP for each in sides)
    if result is np.int32 and is_step and isinstance(op, ast.Add | ast.Sub):
        return None
    wide = np.uint64 if all(category(each.kind) == "u" for each in sides) else np.int64
    message = f"Arithmetic on `{result.__name__}` wraps at that width, where Numba's has 64 bits"
    advice = _converting(wide, *sides) + (" for both operands" if wide is np.uint64 else "")
    return _Note(_WRAPS, message, advice, result)


def _float_bound(owner: str, bounds: Sequence[Item]) -> _Note | None:
    if not any(is_float(x.kind) and not x.is_array for each in bounds for x in _operands(each)):
        return None
    message = f"{owner} raises `TypeError` for a float, where Numba drops the fraction"
    return _Note("bound", message, _for_numba("`int(x)`"))


def _callee(node: ast.Call, head: Constant) -> Any:
    """`head` is the function, or the module of which it is an attribute."""
    if not isinstance(node.func, ast.Attribute):
        return head.value
    return vars(head.value).get(node.func.attr) if isinstance(head.value, ModuleType) else None


def _is_cast(function: object) -> bool:
    return isinstance(function, type) and issubclass(function, np.integer)


def _call(function: Any, arguments: Sequence[Item]) -> _Note | None:
    if isinstance(function, type) and function.__name__ in ("range", "prange"):
        return _float_bound("`range`", arguments)
    is_single = len(arguments) == 1 and _has(arguments[0], np.float32)
    if not is_single or not any(function is each for each in _KEEP_SINGLE):
        return None
    message = f"`{function.__name__}` of a `float32` gives a `float`, and in Numba a `float32`"
    return _Note("function", message, _for_numba("`np.float32(...)` around the call"))


def _stored(target: ast.AST, function: ast.AST) -> ast.AST | None:
    """What a statement computes only to store it in `target`."""
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and node.targets == [target]:
            return node.value
        if isinstance(node, ast.AugAssign) and node.target is target:
            return node
    return None


def _modular_part(node: ast.AST | None) -> Iterator[ast.AST]:
    """The operations at the top of an expression whose high bits do not reach its low ones."""
    pending = [node]
    while pending:
        match each := pending.pop():
            case ast.BinOp(left, op, right) | ast.AugAssign(left, op, right):
                if isinstance(op, _MODULAR | ast.LShift):
                    yield each
                    pending += [left] if isinstance(op, ast.LShift) else [left, right]
