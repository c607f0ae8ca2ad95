"""Python ints past 64 bits: generators and hashes are exact, and nothing is silently wrong."""

import itertools
import math
import re

import numpy as np
import pytest

from loopwright import njit, pipeline
from loopwright.ir.dialects import lw, scf
from loopwright.ir.types import IntegerType, element_of
from loopwright.options import Options
from loopwright.runtime.classify import classify
from tests.support.oracle import assert_agrees, assert_same_outcome, compiled, outcome_of

MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15
PRIME = 2**64 - 59
SEEDS = (0, 42, -7, 2**63 - 1, -(2**63), 2**63, MASK)


def lcg(state, n):
    out = np.empty(n)
    for i in range(n):
        state = (state * 6364136223846793005 + 1442695040888963407) & ((1 << 64) - 1)
        out[i] = (state >> 11) / 2**53
    return out, state


def lcg_by_remainder(state, n):
    out = np.empty((n, 2))
    for i in range(n):
        state = (state * 2862933555777941757 + 3037000493) % 2**64
        out[i] = state / 2**64, state / MASK
    return out, state % 1000, float(state)


def xorshift(x, n):
    out = np.empty(n, np.uint64)
    for i in range(n):
        x ^= (x << 13) & 0xFFFFFFFFFFFFFFFF
        x ^= x >> 7
        x ^= (x << 17) & 0xFFFFFFFFFFFFFFFF
        out[i] = x * 0x2545F4914F6CDD1D & MASK
    return out, x % 1000


def _splitmix(state):
    state = (state + GOLDEN) & MASK
    z = ((state ^ (state >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & MASK
    return state, z ^ (z >> 31)


def splitmix(state, n):
    out = np.empty(n, np.uint64)
    for i in range(n):
        state, out[i] = _splitmix(state)
    return out, state


def hashed_indices(seed, n):
    out = np.empty(n)
    for i in range(n):
        out[i] = (_splitmix(seed + i * GOLDEN)[1] >> 11) * 2.0**-53
    return out


def pcg32(seed, n):
    state, out = seed & MASK, np.empty(n, np.uint32)
    for i in range(n):
        old, state = state, (state * 6364136223846793005 + 1) & MASK
        word, turn = (((old >> 18) ^ old) >> 27) & 0xFFFFFFFF, old >> 59
        out[i] = ((word >> turn) | (word << (-turn & 31))) & 0xFFFFFFFF
    return out


def _rotated(x, k):
    return ((x << k) | (x >> (64 - k))) & MASK


def xoroshiro_in_an_array(seed, n):
    state, counts = np.array([seed & MASK, GOLDEN], dtype=np.uint64), np.zeros(8, np.int64)
    for i in range(n):
        first, second = int(state[0]), int(state[1]) ^ int(state[0])
        counts[_rotated(first, i % 63 + 1) >> 61] += 1
        state[0] = _rotated(first, 24) ^ second ^ ((second << 16) & MASK)
        state[1] = _rotated(second, 37)
    return state, counts


def fnv(seed, n):
    h = 0xCBF29CE484222325
    for i in range(n):
        h ^= (seed >> i % 64) & 0xFF
        h *= 0x100000001B3
        h &= MASK
    return h, h.bit_length(), h.bit_count()


def pcg64(state, n):
    total = 0
    for _ in range(n):
        state = (state * 0x2360ED051FC65DA44385DF649FCCF645 + 1) % 2**128
        total += _rotated(((state >> 64) ^ state) & MASK, 64 - (state >> 122))
    return state, total


def high_products(x, n):
    counts = np.zeros(10, np.int64)
    for _ in range(n):
        x = (x + GOLDEN) & MASK
        product = x * (x ^ 0xE7037ED1A0B428DB)
        mixed = (product >> 64) ^ (product & MASK)
        counts[(mixed * len(counts)) >> 64] += 1
    return counts


def modular_products(x, n):
    for _ in range(n):
        x = (x * x + 1) % PRIME
    return x, pow(x, PRIME - 2, PRIME), divmod(x, 10**9)


def _depth_first(state, n):
    return state if n == 0 else _depth_first(_splitmix(state)[1], n - 1)


def recursive(seed, n):
    return _depth_first(seed, n)


def least_draw(state, n):
    least = 1 << 64
    for _ in range(n):
        state, draw = _splitmix(state)
        if draw < 0.001 * 2**64:
            return draw
        least = min(least, draw)
    return least


def rolling_hash(seed, n):
    h = seed & 0xFFFF
    for i in range(n):
        h = (h * 131 + i) % (2**61 - 1)
    return h


IN_ONE_WORD = (lcg, xorshift, splitmix, hashed_indices, pcg32, xoroshiro_in_an_array, fnv)
GENERATORS = (
    *(*IN_ONE_WORD, lcg_by_remainder, pcg64, high_products, modular_products),
    *(recursive, least_draw, rolling_hash),
)


@pytest.mark.parametrize("function", GENERATORS, ids=lambda function: function.__name__)
def test_generators_and_hashes_give_pythons_answer(function):
    fast = compiled(function)
    for seed, n in itertools.product(SEEDS, (0, 300)):
        expected = outcome_of(function, (seed, n))
        assert expected.error is None
        assert_same_outcome(outcome_of(fast, (seed, n)), expected)


def _narrowed_ops(function, *arguments):
    types = tuple(map(classify, arguments))
    stages = pipeline.optimize(function, types, Options(verify=True), keep_stages=True).stages
    module = next(stage.module for stage in stages if stage.name == "regions")
    return [op for op in module.walk() if op.is_inside(scf.ForOp)]


def _widest(ops):
    types = [element_of(value.type) for op in ops for value in op.results]
    return max(type_.width for type_ in types if isinstance(type_, IntegerType))


@pytest.mark.parametrize("function", IN_ONE_WORD, ids=lambda function: function.__name__)
def test_a_masked_value_is_one_unchecked_word(function):
    ops = _narrowed_ops(function, MASK, 10)
    assert _widest(ops) == 64
    assert not any(op.name == "lw.checked_muli" for op in ops)


def test_a_high_product_takes_two_words():
    assert _widest(_narrowed_ops(high_products, MASK, 10)) == 128


def test_subscripts_are_not_widened():
    def ring(a, n, k):
        for i in range(n):
            a[(2 * i + k) % len(a)] += ((i + k) // 2 >> k) & 1

    ops = _narrowed_ops(ring, np.zeros(3), 10, 1)
    assert _widest(ops) == 64
    assert any(isinstance(op, lw.CheckedOp) for op in ops)


def _compared_then_reduced(a, b):
    product = a * b
    return -1 if product >= 2**63 else product % 1000003


def _product(a, b):
    return a * b


PRODUCTS = (
    lambda a, b: (a * b) >> 64,
    lambda a, b: (a * b) >> (64 + (b & 7)),
    lambda a, b: ((a * b) >> 70) & 1,
    lambda a, b: a * b // 10**19,
    lambda a, b: a * b % 10**19,
    lambda a, b: _product(a, b) % 1000003,
    lambda a, b: ((a * b) >> 32) & MASK,
    lambda a, b: (a * b < 10**100, a * b == -(2**70), a * b & 255),
    lambda a, b: ((a << 32) | b) % 2**64,
    _compared_then_reduced,
)


@pytest.mark.parametrize("function", PRODUCTS)
def test_a_product_of_short_ints_keeps_its_high_bits(function):
    pairs = itertools.product((2**62 + 12345, 10**18, -(2**40), 3), (1000, 2**40, -(2**30)))
    assert_agrees(function, *(lambda pair=pair: pair for pair in pairs))


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: ((a * b >> 32) * b >> 32) * a >> 32,
        lambda a, b: a * b // 10**9 * b // 10**9,
        lambda a, b: ((a & 0xFFFFFFFF) * b >> 32) * (2**31 - 1) % 1000003,
    ],
)
def test_a_reduced_product_may_be_a_factor_of_the_next(function):
    assert_agrees(function, lambda: (3 << 31, 5 << 31), lambda: (-(7 << 30), 5 << 31))


def test_a_mask_may_be_made_of_the_high_bits_of_a_product():
    def masked(a, b, c):
        high = (a & 0xFFFFFF) * b >> 40
        return (c * b >> 30) & (high + 2**23)

    assert_agrees(masked, lambda: (2**23 + 5, 2**62 + 12345, 10**17 + 7))


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c: (c * b & (a * b + 2**63)) >> 64,
        lambda a, b, c: (c * b & (b + b + b + b + 2**63)) >> 64,
        lambda a, b, c: c * b >> 30 & (a * b + 2**64) >> 60,
    ],
)
def test_a_mask_may_be_made_of_an_overflow_that_meets_a_long_int(function):
    assert_agrees(function, lambda: (2**45 + 3, 2**62 + 12345, 10**17 + 7))


def test_a_remainder_by_a_wide_product_is_not_cut_short():
    remainder = njit(lambda x, p, q: x % (p * q))
    assert remainder(2**80 + 5, 2**40, 2**30) == 5
    with pytest.raises(OverflowError):
        remainder(2**80 + 2**65 + 5, 2**40, 2**30)


def test_numpy_still_refuses_what_does_not_fit():
    def store(a, x):
        a[0] = (x * GOLDEN) & MASK
        a[1] = x * GOLDEN

    for dtype in (np.int64, np.uint64, np.uint8, np.float32):
        assert_agrees(store, *(lambda x=x, d=dtype: (np.zeros(2, d), x) for x in (0, 1, 2, -1)))
    assert_agrees(lambda a, b: int(np.int64(a * b)) & 255, lambda: (2**40, 2**40), lambda: (3, 4))


def test_a_long_int_meets_floats_and_numpys_numbers():
    def meet(x, real, word):
        return x < real, x == real, real >= x, x < word, word == x, x * 0.5, math.sqrt(abs(x))

    longs = (2**63, 2**63 + 1, MASK, 2**64, -(2**63) - 1, 2**200 + 2**147 + 1, 2**255 - 1)
    cases = [(x, float(y), np.uint64(MASK)) for x in longs for y in (*longs, math.nan, math.inf)]
    assert_agrees(meet, *(lambda case=case: case for case in cases))


def test_a_modulus_may_be_an_argument():
    def draw(state, modulus=2**64):
        for _ in range(10):
            state = (state * 6364136223846793005 + 1) % modulus
        return state

    assert_agrees(draw, lambda: (1,), lambda: (1, PRIME), lambda: (1, -(2**70)), lambda: (1, 2**63))


def test_a_long_int_is_printed_whole(capsys):
    compiled(lambda x: print(x * GOLDEN))(-GOLDEN)
    assert capsys.readouterr().out == f"{-GOLDEN * GOLDEN}\n"


@pytest.mark.parametrize(
    ("function", "x"),
    [
        *((lambda x: x**5, MASK), (lambda x: x << 200, MASK), (lambda x: x + x, 2**255 - 1)),
        *((lambda x: x // -1, -(2**255)), (lambda x: x + 2**300, 1), (lambda x: x, 2**255)),
        (lambda x: (x**5 < 2**300, x**5 & 1), MASK),
    ],
)
def test_an_int_that_leaves_256_bits_raises(function, x):
    with pytest.raises(OverflowError, match=re.escape("256")):
        compiled(function)(x)


@pytest.mark.parametrize("divisor", [-4, -(2**64), -3, 2**70])
def test_division_of_a_long_int_by_a_constant(divisor):
    numbers = (2**127 + 3, -(2**200) - 1, 2**100, -(2**130))
    assert_agrees(lambda a: (a // divisor, a % divisor), *(lambda a=a: (a,) for a in numbers))


def test_long_ints_meet_floats():
    def both(a, x):
        return float(a), np.float32(a * 1.0), a < x, a == x, -a >= -x

    numbers = [2**k + d for k in (64, 117, 200) for d in (0, 1, -1, 2 ** (k - 53), 3 << k - 53)]
    assert_agrees(both, *(lambda a=s * a: (a, float(a)) for a in numbers for s in (1, -1)))


def test_the_length_of_a_range_may_not_fit():
    bounds = [(0, 2**63 - 1), (-1, 2**63 - 1), (2**63 - 1, 5), (3, 9)]
    assert_agrees(lambda start, stop: len(range(start, stop)), *(lambda b=b: b for b in bounds))


def test_a_small_multiple_is_reduced_exactly_wherever_the_state_comes_from():
    def lehmer(seed, skipped, n):
        state = seed
        for i in range(n):
            if i < skipped:
                state = state * 48271 % 2147483647
            state = state * 48271 % 2147483647
        return state, seed * 16807 % 2147483647

    assert_agrees(lehmer, *(lambda k=k: (88172645463325252, k, 3) for k in (0, 1)))
