"""Forward-mode derivatives in CPython, by dual numbers. Nothing here comes from the compiler.

The parts of a dual number may be dual numbers in turn, which gives second derivatives.
"""

import math
import operator
from types import FunctionType, SimpleNamespace

import numpy as np


def _operator(rule):
    """A method and its reflection. Arrays apply them to each of their elements."""

    def method(first, second):
        if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
            return NotImplemented
        return Dual(*rule(*parts(first), *parts(second)))

    return method, lambda second, first: method(first, second)


def _comparison(test):
    return lambda x, y: NotImplemented if isinstance(y, np.ndarray) else test(plain(x), plain(y))


class Dual:
    def __init__(self, value, change):
        self.value, self.change = value, change

    __add__, __radd__ = _operator(lambda x, dx, y, dy: (x + y, dx + dy))
    __sub__, __rsub__ = _operator(lambda x, dx, y, dy: (x - y, dx - dy))
    __mul__, __rmul__ = _operator(lambda x, dx, y, dy: (x * y, dx * y + x * dy))
    __truediv__, __rtruediv__ = _operator(lambda x, dx, y, dy: (x / y, (dx - x / y * dy) / y))
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __neg__(self):
        return -1.0 * self

    def __abs__(self):
        return ((self > 0) - (self < 0)) * self

    def __pow__(self, power):
        return Dual(self.value**power, power * self.value ** (power - 1) * self.change)


def parts(number):
    return (number.value, number.change) if isinstance(number, Dual) else (number, 0.0)


def plain(number):
    return plain(number.value) if isinstance(number, Dual) else float(number)


def _function(of_float, slope):
    def function(x):
        if isinstance(x, Dual):
            return Dual(function(x.value), slope(x.value) * x.change)
        return of_float(x)

    return function


_MATH = SimpleNamespace(
    sin=_function(math.sin, lambda x: _MATH.cos(x)),
    cos=_function(math.cos, lambda x: -_MATH.sin(x)),
    tanh=_function(math.tanh, lambda x: 1.0 - _MATH.tanh(x) ** 2),
    sqrt=_function(math.sqrt, lambda x: 0.5 / _MATH.sqrt(x)),
)
_SAME = ("where", "roll", "cumsum", "outer", "concatenate")
_NUMPY = SimpleNamespace(
    zeros=lambda shape: np.full(shape, 0.0, object),
    empty=lambda shape: np.empty(shape, object),
    sort=lambda array: np.sort(array, kind="stable"),
    maximum=np.frompyfunc(lambda x, y: x if x > y else y if y > x else 0.5 * (x + y), 2, 1),
    **{name: getattr(np, name) for name in _SAME},
    **{name: np.frompyfunc(function, 1, 1) for name, function in vars(_MATH).items()},
)


def on_duals(function):
    """The function, and those beside it, with a `math` and an `np` that take dual numbers."""
    names = function.__globals__ | {"math": _MATH, "np": _NUMPY}
    for name, each in function.__globals__.items():
        if getattr(each, "__globals__", None) is function.__globals__:
            names[name] = FunctionType(each.__code__, names)
    return names[function.__name__]


def moving(value, direction):
    """A number or an array, as it moves along a direction. For `None`, it stays still."""
    if direction is None:
        is_real = isinstance(value, np.ndarray) and value.dtype.kind == "f"
        return value.astype(object) if is_real else value
    return np.frompyfunc(Dual, 2, 1)(value, direction)


def change_of(value):
    """The tangent part of a dual number, or of each in an array."""
    return np.frompyfunc(lambda each: parts(each)[1], 1, 1)(value)
