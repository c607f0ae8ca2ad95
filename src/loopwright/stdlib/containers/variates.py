"""The algorithms behind `RandomState`'s distributions. Each makes one draw from a `source`.

Their order of operations is part of the stream. As in C, nothing here raises, so a divisor that
may be zero is an `np.float64`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from loopwright.stdlib.containers.distributions import c_exp, c_log
from loopwright.stdlib.intrinsics import c_pow, call_c, cold


def _ratio(x: float, y: float) -> float:
    return float(np.float64(x) / y)


def exponential(source: Any, scale: float = 1.0) -> float:
    return scale * -math.log(1 - source._double())


def rayleigh(source: Any, scale: float) -> float:
    return scale * math.sqrt(-2 * math.log1p(-source._double()))


@cold
def gamma(source: Any, shape: float) -> float:
    if shape == 0:
        return 0.0
    if shape == 1:
        return exponential(source)
    return _small_gamma(source, shape) if shape < 1 else _large_gamma(source, shape)


def _small_gamma(source: Any, shape: float) -> float:
    """Rejection from a power of a uniform variate, with an exponential tail."""
    while True:
        base, bound = source._double(), exponential(source)
        if base > 1 - shape:
            excess = -math.log((1 - base) / shape)
            base, bound = 1 - shape + shape * excess, bound + excess
        if (candidate := c_pow(base, 1 / shape)) <= bound:
            return candidate


def _large_gamma(source: Any, shape: float) -> float:
    """Marsaglia and Tsang's method: rejection from the cube of a normal variate."""
    centre = shape - 1 / 3
    spread = 1 / math.sqrt(9 * centre)
    while True:
        normal = source._gauss()
        if (root := 1 + spread * normal) <= 0:
            continue
        cube, square, level = float(root * root * root), normal * normal, source._double()
        is_squeezed = level < 1 - 0.0331 * square * square
        if is_squeezed or c_log(level) < 0.5 * square + centre * (1 - cube + c_log(cube)):
            return centre * cube


def beta(source: Any, a: float, b: float) -> float:
    if a <= 1 and b <= 1:
        return _small_beta(source, a, b)
    first = gamma(source, a)
    return _ratio(first, first + gamma(source, b))


@cold
def _small_beta(source: Any, a: float, b: float) -> float:
    """Jöhnk's method, in logarithms where both powers underflow."""
    u, v, first, total = 0.0, 0.0, 0.0, 2.0
    while total > 1:
        u, v = source._double(), source._double()
        first = c_pow(u, 1 / a)
        total = first + c_pow(v, 1 / b)
    if total:
        return first / total
    x, y = c_log(u) / a, c_log(v) / b
    x, y = x - max(x, y), y - max(x, y)
    return math.exp(x - math.log(math.exp(x) + math.exp(y)))


def chisquare(source: Any, df: float) -> float:
    return 2 * gamma(source, df / 2)


def f(source: Any, above: float, below: float) -> float:
    return _ratio(chisquare(source, above) * below, chisquare(source, below) * above)


def student(source: Any, df: float) -> float:
    return _ratio(math.sqrt(df / 2) * source._gauss(), math.sqrt(gamma(source, df / 2)))


def cauchy(source: Any) -> float:
    return _ratio(source._gauss(), source._gauss())


def pareto(source: Any, a: float) -> float:
    return c_exp(exponential(source) / a) - 1


def power(source: Any, a: float) -> float:
    return c_pow(1 - math.exp(-exponential(source)), 1 / a)


def weibull(source: Any, a: float) -> float:
    return c_pow(exponential(source), 1 / a) if a else 0.0


def geometric(source: Any, chance: float) -> Any:
    if chance >= 1 / 3:
        return call_c(int, "random:geometric_search", source._bits, chance)
    trials = np.ceil(_ratio(math.log1p(-source._double()), math.log(1 - chance)))
    return int(trials.astype(np.int64))


def negative_binomial(source: Any, count: float, chance: float) -> Any:
    return source._poisson(None, _ratio(1 - chance, chance) * gamma(source, count))
