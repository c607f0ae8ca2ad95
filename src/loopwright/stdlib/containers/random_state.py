"""`np.random.RandomState`, and so `np.random` itself. NumPy does not export its older routines."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from loopwright.stdlib.containers import variates
from loopwright.stdlib.containers.binomial import binomial
from loopwright.stdlib.containers.borrowed import reseed
from loopwright.stdlib.containers.distributions import (
    binomial_routine,
    by_own_method,
    delegated,
    draws,
    offset_of,
    positive,
    probability,
    real,
    repeated,
    require,
    rows,
    scalable,
    vector,
    whole,
)
from loopwright.stdlib.containers.sources import Source
from loopwright.stdlib.intrinsics import by_python, peek, poke
from loopwright.stdlib.models import T, models
from loopwright.stdlib.overloads import replaces


def _spare_normal_offset() -> int:
    """Where a `RandomState` keeps the second normal of a pair. A flag is in the word before."""
    state = np.random.RandomState(0)
    state.standard_normal()
    return offset_of(state.get_state()[4], state)  # type: ignore[index]


_SPARE = _spare_normal_offset()
_HAS_SPARE = _SPARE - 8
#: In older versions, `multinomial` draws with the `Generator`'s binomial.
_IS_MULTINOMIAL_FROZEN = np.lib.NumpyVersion(np.__version__) >= "2.5.0rc1"


@models(np.random.RandomState)
class RandomState(Source[T]):
    """NumPy's legacy generator, whose frozen streams keep older methods for some distributions."""

    def __init__(self, seed: Any = None) -> None:
        self._make(np.random.RandomState, seed)

    _up_to = Source._masked
    random_sample = Source.random

    _exponential = scalable(repeated(variates.exponential))
    _rayleigh = scalable(repeated(variates.rayleigh))
    _standard_gamma, _beta = repeated(variates.gamma), repeated(variates.beta)
    _chisquare, _f = repeated(variates.chisquare), repeated(variates.f)
    _standard_t, _standard_cauchy = repeated(variates.student), repeated(variates.cauchy)
    _pareto, _power = repeated(variates.pareto), repeated(variates.power)
    _weibull, _geometric = repeated(variates.weibull), repeated(variates.geometric, int)
    _negative_binomial = repeated(variates.negative_binomial, int)
    _noncentral_chisquare = delegated("noncentral_chisquare")
    _noncentral_f, _hypergeometric = delegated("noncentral_f"), delegated("hypergeometric", int)
    _vonmises, _wald = delegated("vonmises"), delegated("wald")
    _logseries, _zipf = delegated("logseries", int), delegated("zipf", int)
    _successes = binomial
    _multinomial_step = (
        binomial if _IS_MULTINOMIAL_FROZEN else binomial_routine(np.random.RandomState(0))
    )

    def seed(self, seed: Any = None) -> None:
        by_python(None, reseed, self, seed)

    def rand(self, *shape: Any) -> Any:
        return self.random(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self._integers("randint", low, high, size, dtype)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self._uniform(size, real(low), self._spread(low, high))

    def _gauss(self) -> Any:
        """Marsaglia's polar method, which makes two at a time."""
        if peek(np.int32, self._handle, _HAS_SPARE):
            spare = peek(float, self._handle, _SPARE)
            poke(self._handle, _HAS_SPARE, np.int32(0))
            poke(self._handle, _SPARE, 0.0)
            return spare
        x, y, square = 0.0, 0.0, 0.0
        while not 0 < square < 1:
            x, y = 2 * self._double() - 1, 2 * self._double() - 1
            square = x * x + y * y
        factor = math.sqrt(-2 * math.log(square) / square)
        poke(self._handle, _HAS_SPARE, np.int32(1))
        poke(self._handle, _SPARE, factor * x)
        return factor * y

    def standard_normal(self, size: Any = None) -> Any:
        return draws(size, float, self._gauss)

    def randn(self, *shape: Any) -> Any:
        return self.standard_normal(shape or None)

    def _normal(self, size: Any, centre: float, spread: float) -> Any:
        return draws(size, float, lambda: centre + spread * self._gauss())

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._negative_binomial(size, positive(n), probability(p))

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        return self._hypergeometric(size, whole(ngood), whole(nbad), whole(nsample))

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        orders = vector(alpha)
        require(not np.any(orders <= 0))
        return rows(size, len(orders), float, lambda row: self._normalised_gammas(orders, row))

    def _distinct(self, count: int, wanted: int) -> Any:
        return self._order(count)[:wanted]


def _seed_module(seed: Any) -> None:
    np.random.seed(seed)


@replaces(np.random.seed)
def _seed(seed: Any = None) -> None:
    by_python(None, _seed_module, seed)


@replaces(np.random.ranf)
@replaces(np.random.sample)
def _random_sample(size: Any = None) -> Any:
    return by_own_method(np.random, "random_sample", float, size, (), ())
