"""`np.random.Generator`, which draws with the C routines that NumPy exports."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from loopwright.stdlib.containers.distributions import (
    LARGEST_RATE,
    Sampler,
    binomial_routine,
    natural,
    positive,
    probability,
    real,
    require,
    routine,
    rows,
    scalable,
    unsigned,
    vector,
)
from loopwright.stdlib.containers.sources import Source, swap_down
from loopwright.stdlib.intrinsics import call_c
from loopwright.stdlib.models import T, models
from loopwright.stdlib.overloads import replaces

_SINGLE_UNIFORM = routine("standard_uniform_f", np.float32)
_SINGLE_NORMAL = routine("standard_normal_f", np.float32)
_DOUBLE_NORMAL = routine("standard_normal")


@models(np.random.Generator)
class Generator(Source[T]):
    def __init__(self, bit_generator: Any, _maker: Any = np.random.Generator) -> None:
        self._make(_maker, bit_generator)

    def _up_to(self, most: Any) -> Any:
        return call_c(np.uint64, "random:bounded_uint64", self._bits, 0, most, 0, 0)

    _normal = scalable(routine("normal"))
    _exponential, _rayleigh = scalable(routine("exponential")), scalable(routine("rayleigh"))
    _standard_gamma, _beta = routine("standard_gamma"), routine("beta")
    _chisquare, _noncentral_chisquare = routine("chisquare"), routine("noncentral_chisquare")
    _f, _noncentral_f = routine("f"), routine("noncentral_f")
    _standard_t, _standard_cauchy = routine("standard_t"), routine("standard_cauchy")
    _pareto, _power, _weibull = routine("pareto"), routine("power"), routine("weibull")
    _vonmises, _wald = routine("vonmises"), routine("wald")
    _geometric, _logseries = routine("geometric", int), routine("logseries", int)
    _zipf, _hypergeometric = routine("zipf", int), routine("hypergeometric", int)
    _negative_binomial = routine("negative_binomial", int)
    _successes = _multinomial_step = binomial_routine(np.random.default_rng(0))

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: Any = False,
    ) -> Any:
        return self._integers("integers", low, high, size, dtype, endpoint)

    def random(self, size: Any = None, dtype: Any = float) -> Any:
        return _in_precision(self, size, dtype, _SINGLE_UNIFORM, Source.random)

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Any:
        return _in_precision(self, size, dtype, _SINGLE_NORMAL, _DOUBLE_NORMAL)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self._uniform(size, real(low), unsigned(self._spread(low, high)))

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        count, chance = positive(n), positive(probability(p))
        likely_rate = (1 - chance) / chance * (count + 10 * math.sqrt(count))
        require(count == count and not likely_rate > LARGEST_RATE)
        return self._negative_binomial(size, count, chance)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        good, bad, taken = natural(ngood), natural(nbad), natural(nsample)
        require(max(good, bad) < 10**9 and taken <= good + bad)
        return self._hypergeometric(size, good, bad, taken)

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        orders = vector(alpha)
        require(not np.any(orders < 0))
        if np.all(orders < 0.1):
            return rows(size, len(orders), float, lambda row: self._break_stick(orders, row))
        return rows(size, len(orders), float, lambda row: self._normalised_gammas(orders, row))

    def _break_stick(self, alpha: Any, shares: Any) -> None:
        """A Dirichlet draw from beta variates, since all the gamma variates could underflow."""
        tails, rest = np.cumsum(alpha[::-1])[::-1], 1.0
        if not tails[0]:
            return
        for at in range(len(alpha) - 1):
            part = self._beta(None, alpha[at], tails[at + 1])
            shares[at] = rest * part
            rest *= 1 - part
            if not tails[at + 1]:
                break
        shares[-1] = rest

    def _distinct(self, count: int, wanted: int) -> Any:
        """A part of a shuffle if that is a good part of many, and else Floyd's algorithm."""
        if count > 10000 and wanted > count // 50:
            order = np.arange(count)
            swap_down(order, max(count - wanted, 1), self._up_to)
            return order[count - wanted :].copy()
        picks, seen = np.empty(wanted, int), set()
        for at, most in enumerate(range(count - wanted, count)):
            drawn = int(self._up_to(np.uint64(most)).astype(np.int64))
            picks[at] = pick = most if drawn in seen else drawn
            seen.add(pick)
        swap_down(picks, 1, self._up_to)
        return picks


def _in_precision(source: Any, size: Any, dtype: Any, single: Sampler, double: Sampler) -> Any:
    kind = np.dtype(dtype).type
    if kind is np.float64:
        return double(source, size)
    if kind is not np.float32:
        raise TypeError("the dtype must be float32 or float64")
    return float(single(source, None)) if size is None else single(source, size)


@replaces(np.random.default_rng)
def _default_generator(seed: Any = None) -> Any:
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.Generator(seed, np.random.default_rng)  # type: ignore[call-arg]
