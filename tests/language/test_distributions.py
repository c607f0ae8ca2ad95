"""Each distribution gives Python's values, types and errors, and leaves Python's state."""

import itertools
import math
import random

import numpy as np
import pytest

from tests.support.oracle import assert_same_outcome, compiled, outcome_of, state_of

NUMPY = [np.random.default_rng, np.random.RandomState]
REALS = [-1.0, -0.0, 0.0, 1e-3, 0.3, 0.9, 1.0, 2.5, 800.0, math.nan]
CHANCES = [-0.1, 0.0, 1e-9, 0.02, 0.3, 0.5, 0.7, 0.99, 1.0, 1.1, math.nan]
HUGE = [(10**17, 1e-15), (2**63 - 1, 0.5)]
VECTORS = [[], [1.0], [0.0, 0.0], [0.2, 0.0, 0.5, 0.3], [0.5, 0.5, 0.0], [0.7, 0.6, 0.1]]
VECTORS += [[0.01, 0.05, 0.0, 0.0], [0.02, 0.003], [2.5, 1.0, 0.4], [-0.1, 1.1], [math.nan, 0.5]]


def tried(draw, *arguments):
    try:
        return draw(*arguments)
    except ValueError:
        return None


def of_one_real(r, a):
    return (
        (tried(r.standard_gamma, a), tried(r.chisquare, a), tried(r.standard_t, a, 2)),
        (tried(r.pareto, a), tried(r.power, a), tried(r.weibull, a), tried(r.rayleigh, a)),
        (tried(r.geometric, a), tried(r.logseries, a), tried(r.zipf, a, 2), r.standard_cauchy()),
    )


def of_two_reals(r, a, b):
    return (
        (tried(r.gamma, a, b), tried(r.beta, a, b, 3), tried(r.f, a, b), tried(r.wald, a, b)),
        (tried(r.gumbel, a, b), tried(r.logistic, a, b), tried(r.lognormal, a, b)),
        (tried(r.vonmises, a, b, (1, 2)), tried(r.triangular, a, 0.9, b)),
        (tried(r.noncentral_chisquare, a, b), tried(r.noncentral_f, a, 2, b)),
        tried(r.negative_binomial, a, b),
    )


def of_counts(r, n, p):
    urns = tried(r.hypergeometric, n, 20, 15), tried(r.hypergeometric, 4, 3, n)
    return tried(r.binomial, n, p), tried(r.binomial, n, p, 2000), urns


def of_vectors(r, n, v):
    return tried(r.multinomial, n, v), tried(r.multinomial, n, v, (2, 1)), tried(r.dirichlet, v, 2)


def choices(r, n, size, replace):
    p = np.arange(n) % 3 / max((np.arange(n) % 3).sum(), 1)
    return tried(r.choice, n, size, replace), tried(r.choice, p, size, replace, p)


def rearranged(r, rows, columns):
    matrix = np.arange(rows * columns).reshape(rows, columns)
    r.shuffle(matrix)
    return matrix, r.permutation(matrix), tried(r.choice, rows, None, False)


def modern_dtypes(r, high):
    narrow = tried(r.integers, 0, high, 5, np.int8), r.integers(high, dtype="u4", endpoint=True)
    singles = r.random(3, np.float32), r.standard_normal(dtype=np.float32)
    return narrow, singles, r.integers(high, dtype=int), r.integers(2, dtype=bool)


def legacy_dtypes(r, high):
    return tried(r.randint, 0, high, (2, 2), np.uint8), r.randint(high, dtype=np.int64)


def pythons(r, n, k):
    reals = r.triangular(1, n, k), r.triangular(), r.paretovariate(2), r.weibullvariate(1, 0.5)
    weighted = r.choices("abc", [1, n, 0.5], k=k), r.choices([1, 2], cum_weights=[1, n])
    others = r.getrandbits(n % 64), r.choices(range(n), k=k)
    return reals, weighted, others, tried(r.sample, range(n), k)


def grid(*axes):
    return list(itertools.product(*axes))


CASES = [
    (of_one_real, NUMPY, grid(REALS * 20)),
    (of_two_reals, NUMPY, grid(REALS * 2, REALS)),
    (of_counts, NUMPY, grid([-1, 0, 1, 7, 70, 500, 10**5, 10**12], CHANCES) + HUGE),
    (of_vectors, NUMPY, grid([-1, 0, 1, 9, 900], map(np.array, VECTORS))),
    (choices, NUMPY, grid([0, 1, 9, 10050], [0, 1, 6, 9, 201, 202], [False, True])),
    (rearranged, NUMPY, grid([0, 1, 6], [0, 3])),
    (modern_dtypes, [np.random.default_rng], grid([1, 100, 300])),
    (legacy_dtypes, [np.random.RandomState], grid([1, 100, 300])),
    (pythons, [random.Random], grid([1, 21, 22, 64, 85, 86, 127], [-1, 0, 1, 5, 6, 21, 22])),
]


@pytest.mark.parametrize(
    ("function", "make", "rows"),
    [
        pytest.param(function, make, rows, id=f"{function.__name__}-{make.__name__}")
        for function, makers, rows in CASES
        for make in makers
    ],
)
def test_draws_agree_with_python(function, make, rows):
    fast, ours, theirs = compiled(function), make(1), make(1)
    for row in rows:
        actual = outcome_of(lambda: fast(ours, *row), ())
        expected = outcome_of(lambda: function(theirs, *row), ())
        assert expected.error is None
        assert_same_outcome(actual, expected)
        assert state_of(ours) == state_of(theirs), row
