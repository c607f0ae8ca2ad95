"""`random.Random`: the Mersenne Twister, stepped in the Python object's own memory."""

from __future__ import annotations

import bisect
import itertools
import math
import operator
from random import Random as Twister
from typing import Any, Generic

import numpy as np

from loopwright.stdlib import cpython
from loopwright.stdlib.containers.borrowed import Borrowed, addresses, reseed
from loopwright.stdlib.intrinsics import (
    box,
    by_python,
    cold,
    count_bits,
    external_status,
    peek,
    poke,
    refuse,
    seldom,
    trusted,
)
from loopwright.stdlib.models import K, T, models
from loopwright.stdlib.overloads import per_type

_WORDS, _LAG = 624, 397
_ONE = object()
#: A `RandomObject` has the position of the next word, and then the words.
_POSITION = object.__basicsize__
_FIRST = _POSITION + 4
#: Where a `float` has its value.
_VALUE = object.__basicsize__


def _made(seed: Any) -> Any:
    return addresses(Twister(seed))


@trusted
def _twist(first: int, start: int, stop: int, following: int, lag: int) -> None:
    """Renew these words, each from those that are `following` and `lag` places on."""
    for at in range(start, stop):
        place = 4 * at
        high, low = peek(np.uint32, first, place), peek(np.uint32, first, place + 4 * following)
        joined = high & 0x80000000 | low & 0x7FFFFFFF
        mixed = joined >> 1 ^ (joined & 1) * 0x9908B0DF
        poke(first, place, peek(np.uint32, first, place + 4 * lag) ^ mixed)


@cold
def _renew(first: int) -> None:
    _twist(first, 0, _WORDS - _LAG, 1, _LAG)
    _twist(first, _WORDS - _LAG, _WORDS - 1, 1, _LAG - _WORDS)
    _twist(first, _WORDS - 1, _WORDS, 1 - _WORDS, _LAG - _WORDS)


@models(Twister)
class Random(Borrowed, Generic[K, T]):
    _keeper: K
    gauss_next: T

    def __init__(self: Any, x: Any = None) -> None:
        self._keeper = words = by_python(np.ndarray, _made, x)
        self._handle, self.gauss_next = int(words[0]), None

    @trusted
    def _word(self) -> int:
        first, at = self._handle + _FIRST, int(peek(np.uint32, self._handle, _POSITION))
        if seldom(at >= _WORDS):
            _renew(first)
            at = 0
        poke(self._handle, _POSITION, np.int32(at + 1))
        word = peek(np.uint32, first, 4 * at)
        word ^= word >> 11
        word ^= word << 7 & 0x9D2C5680
        word ^= word << 15 & 0xEFC60000
        return int(word ^ word >> 18)

    @trusted
    def random(self) -> float:
        return ((self._word() >> 5) * 2**26 + (self._word() >> 6)) * 2.0**-53

    def _bits(self, count: int) -> Any:
        """An unsigned number of `count` random bits, from 1 to 64."""
        if count <= 32:
            return np.uint64(self._word() >> (32 - count))
        return np.uint64(self._word()) | np.uint64(self._word() >> (64 - count)) << 32

    def _below(self, limit: Any) -> Any:
        """A random number below an unsigned `limit`, reinterpreted as an `int64`."""
        count = 64 - count_bits("ctlz", limit)
        number = self._bits(count)
        while number >= limit:
            number = self._bits(count)
        return number.astype(np.int64)

    def _randbelow(self, n: int) -> int:
        return int(self._below(np.uint64(n)))

    def seed(self: Any, a: Any = None) -> None:
        self.gauss_next = None
        by_python(None, reseed, self, a)

    def randrange(self, start: Any, stop: Any = None, step: Any = _ONE) -> int:
        if stop is None and step is not _ONE:
            refuse("A step without a stop depends on the version of Python", "give a start too")
        first, end = (0, _integer(start)) if stop is None else (_integer(start), _integer(stop))
        stride = 1 if step is _ONE else _integer(step)
        if not (first < end if stride > 0 else first > end) or not stride:
            raise ValueError("empty range for randrange()")
        last = end - 1 if stride > 0 else end + 1
        return self._among(first, _distance(min(first, last), max(first, last)), stride)

    def randint(self, a: Any, b: Any) -> int:
        first, last = _integer(a), _integer(b)
        if last < first:
            raise ValueError("empty range for randint()")
        return self._among(first, _distance(first, last), 1)

    def _among(self, first: int, distance: Any, stride: int) -> int:
        """`first` plus a random multiple of `stride`, at most an unsigned `distance` away."""
        if not (count := distance // abs(stride) + 1):
            raise OverflowError("the range has over 64 bits")
        return int(self._below(count) * stride + first)

    def getrandbits(self, k: Any, /) -> int:
        if (count := operator.index(k)) < 0:
            raise ValueError("the number of bits must not be negative")
        if count > 64:
            raise OverflowError("the result may have over 64 bits")
        return int(self._bits(count)) if count else 0

    def sample(self, population: Any, k: Any) -> Any:
        if not isinstance(population, (list, tuple, range, str, bytes)):
            refuse("A sample must be from a list, a tuple, a range or a string", "use `list(x)`")
        return [population[at] for at in self._distinct(len(population), operator.index(k))]

    def _distinct(self, count: int, wanted: int) -> list[int]:
        """Like CPython, it draws again on a repeat only if a set is smaller than the whole pool."""
        if not 0 <= wanted <= count:
            raise ValueError("Sample larger than population or is negative")
        picks = []
        if count <= 21 + (4 ** math.ceil(math.log(3 * wanted, 4)) if wanted > 5 else 0):
            pool = list(range(count))
            for left in range(count, count - wanted, -1):
                picks.append(pool[at := self._randbelow(left)])
                pool[at] = pool[left - 1]
            return picks
        seen = set()
        while len(picks) < wanted:
            if (at := self._randbelow(count)) not in seen:
                seen.add(at)
                picks.append(at)
        return picks

    def choices(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: Any = 1
    ) -> Any:
        count = len(population)
        if weights is None and cum_weights is None:
            return [population[int(self.random() * count)] for _ in range(k)]
        if weights is not None and cum_weights is not None:
            raise TypeError("Cannot specify both weights and cumulative weights")
        sums = cum_weights if weights is None else list(itertools.accumulate(weights))
        if len(sums) != count or not 0 < (total := sums[-1] + 0.0) < math.inf:
            raise ValueError("each item needs a weight, and their sum must be positive and finite")
        levels = [self.random() * total for _ in range(k)]
        return [population[bisect.bisect(sums, level, 0, count - 1)] for level in levels]

    # The running Python has these in Python, so they are compiled from its own text.
    choice, shuffle, uniform = Twister.choice, Twister.shuffle, Twister.uniform
    gauss, normalvariate = Twister.gauss, Twister.normalvariate
    expovariate, lognormvariate = Twister.expovariate, Twister.lognormvariate
    gammavariate, betavariate = Twister.gammavariate, Twister.betavariate
    vonmisesvariate, triangular = Twister.vonmisesvariate, Twister.triangular
    paretovariate, weibullvariate = Twister.paretovariate, Twister.weibullvariate

    def _load(self: Any, source: int) -> bool:
        spare = cpython.attribute(source, "gauss_next")
        has_spare = not external_status("Py_IsNone", spare)
        self._handle, self.gauss_next = source, peek(float, spare, _VALUE) if has_spare else None
        cpython.release(spare)
        return True

    def _store(self, target: int) -> None:
        name, spare = box("gauss_next"), cpython.checked(box(self.gauss_next))
        external_status("PyObject_SetAttr", target, name, spare)
        cpython.release(name)
        cpython.release(spare)


def _distance(low: int, high: int) -> Any:
    return (np.int64(high) - np.int64(low)).astype(np.uint64)


@per_type
def _integer(x: Any) -> int:
    if isinstance(x, (float, np.floating)):
        refuse("A float as a bound depends on the version of Python", "write `int(x)`")
    return operator.index(x)
