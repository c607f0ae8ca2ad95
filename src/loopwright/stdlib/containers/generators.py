"""NumPy's random generators. Compiled code draws from the state of the Python object itself.

A `bitgen_t` is NumPy's C face of a bit generator: its state, and the functions that step it.
"""

from __future__ import annotations

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any, Generic

import numpy as np

from loopwright.stdlib import cpython
from loopwright.stdlib.arrays import require_writable
from loopwright.stdlib.containers.borrowed import Borrowed, addresses, reseed
from loopwright.stdlib.derivatives.primitives import is_differentiated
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
from loopwright.stdlib.models import T, models
from loopwright.stdlib.overloads import per_type, replaces

_STATE, _NEXT_64, _NEXT_32, _NEXT_DOUBLE = 0, 8, 16, 24
_PCG_HIGH, _PCG_LOW = np.uint64(2549297995355413924), np.uint64(4865540595714422341)
_MOST_32 = 2**32 - 1
_LARGEST_RATE = 2**63 - 1 - math.sqrt(2**63 - 1) * 10
_REALS = (int, float, np.integer, np.floating)
_IN_CALLER = "draw these in the caller, and pass the array"


def _spare_normal_offset() -> int:
    """Where a `RandomState` keeps the second normal of a pair. A flag is in the word before."""
    state = np.random.RandomState(0)
    state.standard_normal()
    words = (ctypes.c_double * (type(state).__basicsize__ // 8)).from_address(id(state))
    return 8 * list(words).index(state.get_state()[4])  # type: ignore[index]


_SPARE = _spare_normal_offset()
_HAS_SPARE = _SPARE - 8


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


@per_type
def _real(x: Any) -> float:
    if not isinstance(x, _REALS):
        refuse("A distribution's parameters must be single numbers", _IN_CALLER)
    return float(x)


@per_type
def _whole(x: Any) -> int:
    if not isinstance(x, _REALS):
        refuse("The bounds of random integers must be single numbers", _IN_CALLER)
    return int(x)


def _unsigned(x: Any) -> float:
    if math.copysign(1.0, _real(x)) < 0 and x == x:
        raise ValueError("a parameter of this distribution must not be negative")
    return float(x)


def _positive(x: Any) -> float:
    if _real(x) <= 0:
        raise ValueError("a parameter of this distribution must be positive")
    return float(x)


def _draws(size: Any, kind: Any, draw: Any) -> Any:
    if size is None:
        return draw()
    result = np.empty(size, kind)
    flat = result.reshape(-1)
    for at in range(len(flat)):
        flat[at] = draw()
    return result


def _routine(name: str, *checks: Any) -> Callable[..., Any]:
    """Draws with one of NumPy's C routines, whose real parameters must pass these checks."""

    def draws(source: Any, size: Any, *given: Any) -> Any:
        parameters = _checked(checks, given)
        return _draws(size, float, lambda: call_c(float, symbol, source._bits, *parameters))

    symbol = f"random:{name}"
    return draws


def _scalable(name: str, *checks: Any) -> Callable[..., Any]:
    """For a routine whose last parameter is a scale. One before that is a location.

    To be differentiated, it draws a standard number and then does the routine's own arithmetic.
    """

    def draws(source: Any, size: Any, *given: Any) -> Any:
        if not is_differentiated():
            return routine(source, size, *given)
        *others, scale = _checked(checks, given)
        if not others:
            return routine(source, size, 1.0) * scale
        return others[0] + routine(source, size, 0.0, 1.0) * scale

    routine = _routine(name, *checks)
    return draws


def _checked(checks: Any, given: Any) -> Any:
    return (checks[0](given[0]), *_checked(checks[1:], given[1:])) if given else ()


_uniform, _normal = _scalable("uniform", float, float), _scalable("normal", _real, _unsigned)
_standard_normal, _exponential = _routine("standard_normal"), _scalable("exponential", _unsigned)
_gamma, _beta = _routine("gamma", _unsigned, _unsigned), _routine("beta", _positive, _positive)
_lognormal, _laplace = (
    _routine("lognormal", _real, _unsigned),
    _scalable("laplace", _real, _unsigned),
)
_chisquare, _student = _routine("chisquare", _positive), _routine("standard_t", _positive)
_cauchy, _rayleigh = _routine("standard_cauchy"), _scalable("rayleigh", _unsigned)


class _Source(Borrowed, Generic[T]):
    """What `Generator` and `RandomState` do alike."""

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
        first, end = (0, _whole(low)) if high is None else (_whole(low), _whole(high))
        if size is not None and np.prod(size) == 0:
            return np.empty(size, np.int64)
        if end < first or (end == first and not endpoint):
            raise ValueError("low >= high")
        if first < -(2**63) or (last := end - (not endpoint)) >= 2**63:
            raise ValueError("low or high is out of bounds for int64")
        most = (np.int64(last) - np.int64(first)).astype(np.uint64)
        return _draws(size, np.int64, lambda: kind(self._up_to(most).astype(np.int64) + first))

    def _spread(self, low: Any, high: Any) -> float:
        if not math.isfinite(width := _real(high) - _real(low)):
            raise OverflowError("high - low range exceeds valid bounds")
        return width

    def random(self, size: Any = None) -> Any:
        return _draws(size, float, self._double)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        rate = _real(lam)
        if not 0 <= rate <= _LARGEST_RATE:
            raise ValueError("lam is negative, too large or NaN")
        return _draws(size, np.int64, lambda: call_c(int, "random:poisson", self._bits, rate))

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _laplace(self, size, loc, scale)

    def shuffle(self, x: Any) -> None:
        if not (isinstance(x, list) or (isinstance(x, np.ndarray) and x.ndim == 1)):
            refuse("Only a list or a vector can be shuffled", "shuffle its indices")
        if isinstance(x, np.ndarray):
            require_writable(x)
        for at in range(len(x) - 1, 0, -1):
            other = int(self._masked(np.uint64(at)).astype(np.int64))
            x[at], x[other] = x[other], x[at]

    def permutation(self, x: Any) -> Any:
        result = np.arange(x) if isinstance(x, (int, np.integer)) else np.array(x)
        self.shuffle(result)
        return result

    def choice(self: Any, a: Any, size: Any = None, *, p: Any = None) -> Any:
        items = np.asarray(a)
        if items.ndim > 1 or (not items.ndim and items.dtype.kind not in "iu"):
            refuse("A choice must be among the items of a vector", "choose an index")
        count = len(items) if items.ndim else operator.index(a)
        if count <= 0 and (size is None or np.prod(size) != 0):
            raise ValueError("there is nothing to choose from")
        if p is None:
            at = self._between(0, count, size, False, int)
        else:
            found = np.searchsorted(_cumulative(p, count), self.random(size), side="right")
            at = int(found) if size is None else found
        chosen = items[at] if items.ndim else at
        return chosen if size is None else np.asarray(chosen)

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


def _cumulative(p: Any, count: int) -> Any:
    given = np.asarray(p)
    shares, precision = (
        given.astype(float),
        np.finfo(given.dtype if given.dtype.kind == "f" else float),
    )
    if shares.ndim != 1 or len(shares) != count:
        raise ValueError("p must have one probability for each item")
    if np.any(shares < 0) or not abs(shares.sum() - 1) <= np.sqrt(precision.eps):
        raise ValueError("probabilities must not be negative, and must sum to 1")
    sums = np.cumsum(shares)
    return sums / sums[-1]


@models(np.random.Generator)
class Generator(_Source[T]):
    def __init__(self, bit_generator: Any, _maker: Any = np.random.Generator) -> None:
        self._make(_maker, bit_generator)

    def _up_to(self, most: Any) -> Any:
        return call_c(np.uint64, "random:bounded_uint64", self._bits, 0, most, 0, 0)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, *, endpoint: Any = False
    ) -> Any:
        return self._between(low, high, size, endpoint, np.int64)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _uniform(self, size, _real(low), _unsigned(self._spread(low, high)))

    def standard_normal(self, size: Any = None) -> Any:
        return _standard_normal(self, size)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _normal(self, size, loc, scale)

    def standard_exponential(self, size: Any = None) -> Any:
        return _exponential(self, size, 1.0)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return _exponential(self, size, scale)

    def standard_gamma(self, shape: Any, size: Any = None) -> Any:
        return _gamma(self, size, shape, 1.0)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        if is_differentiated():
            return _unsigned(scale) * _gamma(self, size, shape, 1.0)
        return _gamma(self, size, shape, scale)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        return _beta(self, size, a, b)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        if is_differentiated():
            return _draws(size, float, lambda: math.exp(_normal(self, None, mean, sigma)))
        return _lognormal(self, size, mean, sigma)

    def chisquare(self, df: Any, size: Any = None) -> Any:
        return _chisquare(self, size, df)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        return _student(self, size, df)

    def standard_cauchy(self, size: Any = None) -> Any:
        return _cauchy(self, size)

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> Any:
        return _rayleigh(self, size, scale)


@replaces(np.random.default_rng)
def _default_generator(seed: Any = None) -> Any:
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.Generator(seed, np.random.default_rng)  # type: ignore[call-arg]


@models(np.random.RandomState)
class RandomState(_Source[T]):
    """NumPy's legacy generator, whose frozen streams keep older methods for some distributions."""

    def __init__(self, seed: Any = None) -> None:
        self._make(np.random.RandomState, seed)

    _up_to = _Source._masked
    random_sample = _Source.random

    def seed(self, seed: Any = None) -> None:
        by_python(None, reseed, self, seed)

    def rand(self, *shape: Any) -> Any:
        return self.random(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None) -> Any:
        return self._between(low, high, size, False, int)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _uniform(self, size, _real(low), self._spread(low, high))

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
        return _draws(size, float, self._gauss)

    def randn(self, *shape: Any) -> Any:
        return self.standard_normal(shape or None)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        centre, spread = _real(loc), _unsigned(scale)
        return _draws(size, float, lambda: centre + spread * self._gauss())

    def standard_exponential(self, size: Any = None) -> Any:
        return self.exponential(1.0, size)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        mean = _unsigned(scale)
        return _draws(size, float, lambda: mean * -math.log(1 - self._double()))


def _seed_module(seed: Any) -> None:
    np.random.seed(seed)


@replaces(np.random.seed)
def _seed(seed: Any = None) -> None:
    by_python(None, _seed_module, seed)
