"""The conversions that a signature or `locals=` asks for.

Declared types are plain data, so that they are constants of the code and part of its cache key.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from loopwright.stdlib import types
from loopwright.stdlib.type_names import evaluate

#: The dtype of a number, that of an array with `[]` after it, a tuple, or `None` for all else.
Declared: TypeAlias = "str | tuple[Declared, ...] | None"
#: The parameters, then the result.
Row: TypeAlias = tuple[Declared, ...]

#: A number is promoted to a wider type of its own kind.
_EXACT, _PROMOTED, _SAFE, _UNSAFE, _IMPOSSIBLE = range(5)
_NUMBERS = {each.name for each in vars(types).values() if isinstance(each, types.Scalar)}
_PYTHONS = {"bool": bool, "float64": float, "complex128": complex}


def declared_by(type_: Any) -> Declared:
    """A type as plain data. It may be text, one of our types or one of Numba's."""
    if isinstance(type_, str):
        return declared_by(evaluate(type_))
    if str(type_) in _NUMBERS:
        return str(type_)
    if hasattr(type_, "ndim") and str(type_.dtype) in _NUMBERS:
        return f"{type_.dtype}[]"
    if hasattr(type_, "types"):
        return tuple(map(declared_by, type_.types))
    return declared_by(type_.type) if type(type_).__name__ == "Optional" else None


def suits_python(declared: Declared) -> bool:
    """Whether Python's numbers can hold it: a float would adapt to any float32 that it meets."""
    return not any(name in repr(declared) for name in ("float32", "complex64"))


def is_number(declared: Declared) -> bool:
    return isinstance(declared, str) and not declared.endswith("[]")


def converts(declared: Declared) -> bool:
    return any(map(converts, declared)) if isinstance(declared, tuple) else is_number(declared)


def holder(dtype: str, by_python: bool) -> type:
    """What a converted number is kept as. Integers have 64 bits, so that sums do not wrap early."""
    if np.dtype(dtype).kind in "iu" and dtype != "uint64":
        return int if by_python else np.int64
    kind: type = np.dtype(dtype).type
    return _PYTHONS.get(dtype, kind) if by_python else kind


def converted(value: Any, declared: Declared, by_python: bool = False) -> Any:
    """Numbers are converted, also in tuples. `by_python` gives Python's own where they can be."""
    if isinstance(value, tuple) and isinstance(declared, tuple) and len(value) == len(declared):
        items = (converted(x, each, by_python) for x, each in zip(value, declared, strict=True))
        return tuple.__new__(type(value), items)
    if isinstance(types.typeof(value), types.Scalar) and is_number(declared):
        return holder(str(declared), by_python)(types.cast(value, str(declared)))
    return value


def chosen(rows: tuple[Row, ...], *values: Any) -> Row:
    """The signature that these arguments fit best."""
    return best(rows, [types.typeof(value) for value in values])


def best(rows: Sequence[Row], given: Sequence[types.Type]) -> Row:
    def costs(row: Row) -> list[int]:
        return sorted(map(_cost, given, row), reverse=True)

    return min(rows, key=costs)


def loop_for(rows: tuple[Row, ...], *values: Any) -> Row:
    """The loop of a ufunc for these operands."""
    return first_safe(
        rows, [type(x) if np.isscalar(x) else np.asarray(x).dtype.type for x in values]
    )


def first_safe(rows: Sequence[Row], kinds: Sequence[type]) -> Row:
    """The ufunc loop that NumPy would choose: one that fits exactly, or else the first safe one.

    Python's numbers are weak beside other operands, and then fit no loop exactly.
    """
    scalars = [*map(types.number, kinds)]
    is_weak = [kind in (int, float, complex) and len(kinds) > 1 for kind in kinds]
    strong = [each.dtype for each, weak in zip(scalars, is_weak, strict=True) if not weak]
    # Beside floats, a complex number is weak too.
    level = max((_level(np.result_type(x, 1j) if x.kind == "f" else x) for x in strong), default=-1)

    def cost(scalar: types.Scalar, weak: bool, dtype: Declared) -> int:
        if weak and _level(scalar.dtype) <= min(level, _level(np.dtype(str(dtype)))):
            return _SAFE
        found = _cost(scalar, dtype)
        return found if found == _EXACT and not weak else max(found, _SAFE)

    worst = [max(map(cost, scalars, is_weak, row)) for row in rows]
    if min(worst) > _SAFE:
        raise TypeError(f"no signature takes ({', '.join(map(str, scalars))}) without loss")
    return rows[worst.index(min(worst))]


def _level(dtype: np.dtype[Any]) -> int:
    return "bifc".index(dtype.kind.replace("u", "i"))


def _cost(given: types.Type, declared: Declared) -> int:
    match given, declared:
        case types.Scalar(dtype), str(name) if is_number(name):
            if not np.can_cast(dtype, name):
                return _UNSAFE
            is_alike = _level(dtype) == _level(np.dtype(name))
            return _EXACT if dtype == name else _PROMOTED if is_alike else _SAFE
        case types.Array(element), str(name):
            return _EXACT if name == f"{element}[]" else _IMPOSSIBLE
        case types.BaseTuple(items), tuple(parts) if len(items) == len(parts):
            return max(map(_cost, items, parts), default=_EXACT)
        case types.NoneType(), _:
            return _EXACT if declared is None else _SAFE
        case types.Scalar() | types.Array(), None:
            return _UNSAFE
    return _EXACT if declared is None else _IMPOSSIBLE
