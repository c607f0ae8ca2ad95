"""What NumPy's generators share. Compiled code draws from the state of the Python object itself.

A `bitgen_t` is NumPy's C face of a bit generator: its state, and the functions that step it.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, Generic

import numpy as np

from loopwright.stdlib import cpython
from loopwright.stdlib.arrays import require_writable
from loopwright.stdlib.containers.borrowed import Borrowed, addresses
from loopwright.stdlib.containers.distributions import (
    LARGEST_RATE,
    by_own_method,
    c_exp,
    compensated_sum,
    draws,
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
    whole,
)
from loopwright.stdlib.intrinsics import (
    by_python,
    c_address,
    call_c,
    external,
    high_product,
    peek,
    poke,
    refuse,
    seldom,
)
from loopwright.stdlib.models import T

_STATE, _NEXT_64, _NEXT_32, _NEXT_DOUBLE = 0, 8, 16, 24
_PCG_HIGH, _PCG_LOW = np.uint64(2549297995355413924), np.uint64(4865540595714422341)
_MOST_32 = 2**32 - 1


def _step_pcg64(state: int) -> Any:
    """NumPy's default generator. At the address are its state and its increment, of 128 bits."""
    low, high = peek(np.uint64, state, 0), peek(np.uint64, state, 8)
    high = high_product(low, _PCG_LOW) + low * _PCG_HIGH + high * _PCG_LOW
    added = peek(np.uint64, state, 16)
    low = low * _PCG_LOW + added
    high += peek(np.uint64, state, 24) + np.uint64(low < added)
    poke(state, 0, low)
    poke(state, 8, high)
    mixed, turns = high ^ low, high >> np.uint64(58)
    return mixed >> turns | mixed << (-turns & np.uint64(63))


def _made(maker: Callable[[Any], Any], seed: Any) -> Any:
    generator = maker(seed)
    return addresses(generator, generator._bit_generator.ctypes.bit_generator.value)


class Source(Borrowed, Generic[T]):
    """What `Generator` and `RandomState` do alike.

    A public method checks the parameters, and a sampler of the same name draws. Those that differ
    are in the two subclasses.
    """

    #: The address of its `bitgen_t`.
    _bits: int
    _keeper: T

    def _make(self: Any, maker: Any, seed: Any) -> None:
        self._keeper = words = by_python(np.ndarray, _made, maker, seed)
        self._handle, self._bits = int(words[0]), int(words[1])

    def _step(self, kind: Any, function: int) -> Any:
        return call_c(kind, peek(int, self._bits, function), peek(int, self._bits, _STATE))

    def _double(self) -> Any:
        if seldom(peek(int, self._bits, _NEXT_DOUBLE) != c_address("pcg64:next_double")):
            return self._step(float, _NEXT_DOUBLE)
        word = _step_pcg64(peek(int, peek(int, self._bits, _STATE), 0))
        return float((word >> np.uint64(11)).astype(np.int64)) * 2.0**-53

    def _masked(self, most: Any) -> Any:
        """A number from 0 to an unsigned `most`, by masked rejection sampling."""
        mask = most
        for shift in (1, 2, 4, 8, 16, 32):
            mask |= mask >> shift
        number = np.uint64(0)
        while most:
            is_short = most <= _MOST_32
            bits = self._step(np.uint32, _NEXT_32) if is_short else self._step(np.uint64, _NEXT_64)
            if (number := np.uint64(bits) & mask) <= most:
                break
        return number

    def _between(self: Any, low: Any, high: Any, size: Any, endpoint: Any, kind: Any) -> Any:
        first, end = (0, whole(low)) if high is None else (whole(low), whole(high))
        if size is not None and np.prod(size) == 0:
            return np.empty(size, np.int64)
        if end < first or (end == first and not endpoint):
            raise ValueError("low >= high")
        if first < -(2**63) or (last := end - (not endpoint)) >= 2**63:
            raise ValueError("low or high is out of bounds for int64")
        most = (np.int64(last) - np.int64(first)).astype(np.uint64)
        return draws(size, np.int64, lambda: kind(self._up_to(most).astype(np.int64) + first))

    def _integers(
        self, name: str, low: Any, high: Any, size: Any, dtype: Any, *endpoint: Any
    ) -> Any:
        """`name` is the method's. Only a `Generator` has an `endpoint`."""
        kind = dtype if dtype is int or dtype is bool else np.dtype(dtype).type
        if kind is int or kind is np.int64:
            return self._between(low, high, size, bool(endpoint) and endpoint[0], kind)
        bounds = whole(low), None if high is None else whole(high)
        return by_own_method(self, name, kind, size, bounds, (kind, *endpoint))

    def _spread(self, low: Any, high: Any) -> float:
        if not math.isfinite(width := real(high) - real(low)):
            raise OverflowError("high - low range exceeds valid bounds")
        return width

    def random(self, size: Any = None) -> Any:
        return draws(size, float, self._double)

    _uniform, _laplace = scalable(routine("uniform")), scalable(routine("laplace"))
    _gumbel, _logistic = scalable(routine("gumbel")), scalable(routine("logistic"))
    _poisson, _triangular = routine("poisson", int), routine("triangular")

    def normal(self: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._normal(size, real(loc), unsigned(scale))

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._laplace(size, real(loc), unsigned(scale))

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._gumbel(size, real(loc), unsigned(scale))

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._logistic(size, real(loc), unsigned(scale))

    def exponential(self: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return self._exponential(size, unsigned(scale))

    def rayleigh(self: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return self._rayleigh(size, unsigned(scale))

    def standard_gamma(self: Any, shape: Any, size: Any = None) -> Any:
        return self._standard_gamma(size, unsigned(shape))

    def beta(self: Any, a: Any, b: Any, size: Any = None) -> Any:
        return self._beta(size, positive(a), positive(b))

    def chisquare(self: Any, df: Any, size: Any = None) -> Any:
        return self._chisquare(size, positive(df))

    def noncentral_chisquare(self: Any, df: Any, nonc: Any, size: Any = None) -> Any:
        return self._noncentral_chisquare(size, positive(df), unsigned(nonc))

    def f(self: Any, dfnum: Any, dfden: Any, size: Any = None) -> Any:
        return self._f(size, positive(dfnum), positive(dfden))

    def noncentral_f(self: Any, dfnum: Any, dfden: Any, nonc: Any, size: Any = None) -> Any:
        return self._noncentral_f(size, positive(dfnum), positive(dfden), unsigned(nonc))

    def standard_t(self: Any, df: Any, size: Any = None) -> Any:
        return self._standard_t(size, positive(df))

    def standard_cauchy(self: Any, size: Any = None) -> Any:
        return self._standard_cauchy(size)

    def pareto(self: Any, a: Any, size: Any = None) -> Any:
        return self._pareto(size, positive(a))

    def power(self: Any, a: Any, size: Any = None) -> Any:
        return self._power(size, positive(a))

    def weibull(self: Any, a: Any, size: Any = None) -> Any:
        return self._weibull(size, unsigned(a))

    def vonmises(self: Any, mu: Any, kappa: Any, size: Any = None) -> Any:
        return self._vonmises(size, real(mu), unsigned(kappa))

    def wald(self: Any, mean: Any, scale: Any, size: Any = None) -> Any:
        return self._wald(size, positive(mean), positive(scale))

    def standard_exponential(self, size: Any = None) -> Any:
        return self.exponential(1.0, size)

    def gamma(self: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        order, factor = unsigned(shape), unsigned(scale)
        return draws(size, float, lambda: factor * self._standard_gamma(None, order))

    def lognormal(self: Any, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        centre, spread = real(mean), unsigned(sigma)
        return draws(size, float, lambda: c_exp(self._normal(None, centre, spread)))

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
        low, peak, high = real(left), real(mode), real(right)
        require(not (low > peak or peak > high or low == high))
        return self._triangular(size, low, peak, high)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        if not 0 <= (rate := real(lam)) <= LARGEST_RATE:
            raise ValueError("lam is negative, too large or NaN")
        return self._poisson(size, rate)

    def binomial(self: Any, n: Any, p: Any, size: Any = None) -> Any:
        trials, chance = natural(n), probability(p)
        return draws(size, int, lambda: self._successes(trials, chance))

    def geometric(self: Any, p: Any, size: Any = None) -> Any:
        return self._geometric(size, positive(probability(p)))

    def logseries(self: Any, p: Any, size: Any = None) -> Any:
        require(probability(p) < 1)
        return self._logseries(size, real(p))

    def zipf(self: Any, a: Any, size: Any = None) -> Any:
        require(real(a) > 1)
        return self._zipf(size, real(a))

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        trials, shares = natural(n), vector(pvals)
        require(np.all((shares >= 0) & (shares <= 1)) and compensated_sum(shares[:-1]) <= 1 + 1e-12)
        require(len(shares) or isinstance(self, np.random.RandomState))
        return rows(size, len(shares), int, lambda row: self._deal(trials, shares, row))

    def _deal(self: Any, trials: int, shares: Any, counts: Any) -> None:
        """Fill `counts` with a multinomial draw. Each is binomial among the trials that remain."""
        rest = np.float64(1)
        for at in range(len(shares) - 1):
            counts[at] = count = self._multinomial_step(trials, float(shares[at] / rest))
            trials, rest = trials - count, rest - shares[at]
            if trials <= 0:
                return
        counts[-1] = trials

    def _normalised_gammas(self: Any, alpha: Any, shares: Any) -> None:
        """Fill `shares` with a draw of the Dirichlet distribution."""
        total = np.float64(0)
        for at in range(len(alpha)):
            shares[at] = self._standard_gamma(None, float(alpha[at]))
            total += shares[at]
        shares *= 1 / total

    def shuffle(self, x: Any) -> None:
        if not (isinstance(x, list) or (isinstance(x, np.ndarray) and x.ndim)):
            refuse("Only a list or an array can be shuffled", "shuffle its indices")
        if isinstance(x, np.ndarray):
            require_writable(x)
        if isinstance(x, list) or x.ndim == 1:
            swap_down(x, 1, self._masked)
        elif x.size:
            x[:] = x[self._order(len(x))]

    def _order(self, count: Any) -> Any:
        order = np.arange(count)
        swap_down(order, 1, self._masked)
        return order

    def permutation(self, x: Any) -> Any:
        if isinstance(x, (int, np.integer)):
            return self._order(x)
        if (result := np.array(x)).ndim > 1:
            return result[self._order(len(result))]
        self.shuffle(result)
        return result

    def choice(self: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        items = np.asarray(a)
        if items.ndim > 1 or (not items.ndim and items.dtype.kind not in "iu"):
            refuse("A choice must be among the items of a vector", "choose an index")
        count = len(items) if items.ndim else operator.index(a)
        if count <= 0 and (size is None or np.prod(size) != 0):
            raise ValueError("there is nothing to choose from")
        if not replace:
            wanted = 1 if size is None else int(np.prod(size))
            if not 0 <= wanted <= count:
                raise ValueError("without replacement, the size must be from 0 to the population's")
            if p is None:
                picks = self._distinct(count, wanted)
            else:
                picks = self._distinct_weighted(_shares(p, count), wanted)
            at = int(picks[0]) if size is None else picks.reshape(size)
        elif p is None:
            at = self._between(0, count, size, False, int)
        else:
            found = self._weighted(_shares(p, count), size)
            at = int(found) if size is None else found
        chosen = items[at] if items.ndim else at
        return chosen if size is None else np.asarray(chosen)

    def _weighted(self, shares: Any, size: Any) -> Any:
        sums = np.cumsum(shares)
        return np.searchsorted(sums / sums[-1], self.random(size), side="right")

    def _distinct_weighted(self, shares: Any, wanted: int) -> Any:
        """Draws as many as are missing, drops the repeats, and so on. It spends `shares`."""
        if np.count_nonzero(shares) < wanted:
            raise ValueError("too few probabilities are above zero")
        picks, found = np.empty(wanted, int), 0
        while found < wanted:
            for at in self._weighted(shares, wanted - found):
                if shares[at]:
                    picks[found], shares[at] = at, 0.0
                    found += 1
        return picks

    def _load(self, source: int) -> bool:
        inner = cpython.attribute(source, "_bit_generator")
        capsule = cpython.attribute(inner, "capsule")
        name = external("PyCapsule_GetName", capsule)
        self._handle, self._bits = source, external("PyCapsule_GetPointer", capsule, name)
        cpython.release(capsule)
        cpython.release(inner)
        return True

    def _store(self, target: int) -> None:
        """All its state is in the Python object already."""


def swap_down(items: Any, first: int, up_to: Any) -> None:
    """The Fisher-Yates shuffle, from the last place down to `first`."""
    for at in range(len(items) - 1, first - 1, -1):
        other = int(up_to(np.uint64(at)).astype(np.int64))
        items[at], items[other] = items[other], items[at]


def _shares(p: Any, count: int) -> Any:
    given = np.asarray(p)
    shares, precision = vector(given), np.finfo(given.dtype if given.dtype.kind == "f" else float)
    if len(shares) != count:
        raise ValueError("p must have one probability for each item")
    if np.any(shares < 0) or not abs(shares.sum() - 1) <= np.sqrt(precision.eps):
        raise ValueError("probabilities must not be negative, and must sum to 1")
    return shares
