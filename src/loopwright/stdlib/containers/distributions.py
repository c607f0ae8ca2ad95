"""What NumPy's distributions are made of: checks of their parameters, and ways to draw.

A *sampler* is a method that takes a `size` and then a distribution's checked parameters.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from loopwright.stdlib.derivatives.primitives import is_differentiated
from loopwright.stdlib.intrinsics import by_python, call_c, each, in_python, refuse
from loopwright.stdlib.overloads import per_type

Sampler = Callable[..., Any]
#: That of a Poisson distribution.
LARGEST_RATE = 2**63 - 1 - math.sqrt(2**63 - 1) * 10
_REALS = (int, float, np.integer, np.floating)
_IN_CALLER = "draw these in the caller, and pass the array"


def offset_of(number: float, generator: object) -> int:
    """Where this number lies in the Python object."""
    words = (ctypes.c_double * (type(generator).__basicsize__ // 8)).from_address(id(generator))
    return 8 * list(words).index(number)


@per_type
def real(x: Any) -> float:
    if not isinstance(x, _REALS):
        refuse("A distribution's parameters must be single numbers", _IN_CALLER)
    return float(x)


@per_type
def whole(x: Any) -> int:
    if not isinstance(x, _REALS):
        refuse("The bounds and counts of random integers must be single numbers", _IN_CALLER)
    return int(x)


def unsigned(x: Any) -> float:
    if math.copysign(1.0, real(x)) < 0 and x == x:
        raise ValueError("a parameter of this distribution must not be negative")
    return float(x)


def positive(x: Any) -> float:
    if real(x) <= 0:
        raise ValueError("a parameter of this distribution must be positive")
    return float(x)


def natural(x: Any) -> int:
    require(whole(x) >= 0)
    return int(x)


def probability(x: Any) -> float:
    require(0 <= real(x) <= 1)
    return float(x)


def require(is_valid: Any) -> None:
    if not is_valid:
        raise ValueError("a parameter of this distribution is out of its range")


def vector(x: Any) -> Any:
    """A copy of it, in floats."""
    if (given := np.asarray(x)).ndim != 1 or given.dtype.kind == "c":
        refuse("Probabilities and concentrations must be a vector of real numbers", _IN_CALLER)
    return given.astype(float)


def compensated_sum(numbers: Any) -> Any:
    """Kahan's, by which NumPy checks probabilities."""
    total, excess = np.float64(0), np.float64(0)
    for number in numbers:
        term = number - excess
        total, excess = total + term, total + term - total - term
    return total


def without_derivative(parameter: Any) -> Any:
    """The same number, through a call that differentiation refuses if the number is active.

    A rejection method's own derivative by its shape is not that of the distribution.
    """
    if is_differentiated() and isinstance(parameter, float):
        return in_python(float, abs, parameter)
    return parameter


def c_log(x: Any) -> float:
    """As C's, which does not raise at zero."""
    return math.log(x) if x else -math.inf


def c_exp(x: Any) -> float:
    """As C's, which does not raise when it overflows."""
    return math.inf if x > 709.782712893384 else math.exp(x)


def draws(size: Any, kind: Any, draw: Any) -> Any:
    if size is None:
        return draw()
    result = np.empty(size, kind)
    flat = result.reshape(-1)
    for at in range(len(flat)):
        flat[at] = draw()
    return result


def rows(size: Any, width: int, kind: Any, fill: Any) -> Any:
    """The draws of a distribution of vectors. `fill` is given each, as zeros."""
    outer = () if size is None else size if isinstance(size, tuple) else (size,)
    result = np.zeros((*outer, width), kind)
    flat = result.reshape(-1)
    for start in range(0, len(flat), max(width, 1)):
        fill(flat[start : start + width])
    return result


def routine(name: str, kind: type = float) -> Sampler:
    """Draws with one of NumPy's C routines."""

    def sampler(source: Any, size: Any, *parameters: Any) -> Any:
        return draws(size, kind, lambda: call_c(kind, symbol, source._bits, *parameters))

    symbol = f"random:{name}"
    return sampler


def repeated(algorithm: Callable[..., Any], kind: type = float) -> Sampler:
    """Draws with a function that makes one number. No parameter may be negative."""

    def sampler(source: Any, size: Any, *given: Any) -> Any:
        parameters = each(without_derivative, given)
        return draws(size, kind, lambda: algorithm(source, *parameters))

    return sampler


def delegated(name: str, kind: type = float) -> Sampler:
    """Has Python call the generator's own method."""

    def sampler(source: Any, size: Any, *parameters: Any) -> Any:
        return by_own_method(source, name, kind, size, parameters, ())

    return sampler


def by_own_method(source: Any, name: str, kind: Any, size: Any, before: Any, after: Any) -> Any:
    """The method takes some arguments `before` its size, and some `after`."""
    if size is None:
        return by_python(kind, _call, source, name, *before, None, *after)
    result = np.empty(size, kind)
    by_python(None, _fill, result, source, name, *before, result.shape, *after)
    return result


def _call(source: Any, name: str, *arguments: Any) -> Any:
    return getattr(source, name)(*arguments)


def _fill(result: Any, *call: Any) -> None:
    result[...] = _call(*call)


def scalable(standard: Sampler) -> Sampler:
    """For a sampler whose last parameter is a scale. One before that is a location.

    To be differentiated, it draws a standard number and then does the sampler's own arithmetic.
    """

    def sampler(source: Any, size: Any, *parameters: Any) -> Any:
        if not is_differentiated():
            return standard(source, size, *parameters)
        *others, scale = parameters
        if not others:
            return standard(source, size, 1.0) * scale
        return others[0] + standard(source, size, 0.0, 1.0) * scale

    return sampler


def binomial_routine(example: Any) -> Callable[..., Any]:
    """A method that makes one draw with NumPy's C routine, for generators of the example's class.

    The routine keeps its set-up in a record of the generator's, whose second word is the chance.
    """

    def successes(source: Any, trials: int, chance: float) -> Any:
        return call_c(int, "random:binomial", source._bits, chance, trials, source._handle + record)

    example.binomial(3, 0.375)
    record = offset_of(0.375, example) - 8
    return successes
