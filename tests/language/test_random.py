"""Random numbers are the same stream as in Python, and leave the same state."""

import random

import numpy as np
import pytest

from tests.support.oracle import assert_same_outcome, compiled, outcome_of, state_of


def shared(r):
    v, items = np.arange(9.0), list(range(7))
    r.shuffle(v), r.shuffle(items)
    reals = r.random(), r.uniform(1, 4, (2, 3)), r.normal(1, 2), r.standard_normal(3), r.laplace()
    picks = r.choice(5), r.choice(v, 3), r.choice(3, p=[0.2, 0.5, 0.3]), r.choice(v, 2, p=v / 36)
    return (
        v,
        items,
        reals,
        picks,
        r.permutation(5),
        r.exponential(2),
        r.poisson(30.5, 2),
        r.poisson(),
    )


def modern(r):
    counts = r.integers(9), r.integers(-5, 2**40, 3), r.integers(1, 6, endpoint=True), r.integers(1)
    shapes = r.gamma(0.4, 2), r.standard_gamma(3), r.beta(2, 3), r.chisquare(3), r.standard_t(4)
    return (
        counts,
        shapes,
        r.lognormal(),
        r.standard_cauchy(),
        r.rayleigh(),
        r.standard_exponential(),
    )


def legacy(r):
    counts = r.randint(9), r.randint(-5, 2**40, 3), r.randint(1), r.randint(0, 2**32)
    return counts, r.rand(), r.rand(2, 2), r.randn(), r.randn(2), r.standard_exponential()


def pythons(r):
    items = list(range(7))
    r.shuffle(items)
    counts = r.randrange(9), r.randrange(3, 50, 7), r.randint(-5, 2**40), r.choice(items)
    counts += r.randint(0, 2**63 - 1), r.randint(-(2**62), 2**62), r.randrange(2**62, -(2**63), -3)
    reals = r.uniform(1, 4), r.gauss(0, 1), r.normalvariate(1, 2), r.expovariate(3)
    rarer = r.gammavariate(0.5, 1), r.betavariate(2, 3), r.vonmisesvariate(0, 2)
    return items, counts, reals, rarer, r.lognormvariate(0, 1), [r.random() for _ in range(400)]


def philox(seed):
    return np.random.Generator(np.random.Philox(seed))


@pytest.mark.parametrize(
    ("function", "makers"),
    [
        (shared, [np.random.default_rng, philox, np.random.RandomState]),
        (modern, [np.random.default_rng, philox]),
        (legacy, [np.random.RandomState]),
        (pythons, [random.Random]),
    ],
)
def test_a_generator_as_an_argument(function, makers):
    fast = compiled(function)
    for make in makers:
        ours, theirs = make(1), make(1)
        for _ in range(30):
            actual, expected = (
                outcome_of(lambda: fast(ours), ()),
                outcome_of(lambda: function(theirs), ()),
            )
            assert expected.error is None
            assert_same_outcome(actual, expected)
            assert state_of(ours) == state_of(theirs)


def modules(seed):
    before = np.random.randn(), random.gauss(0, 1)
    np.random.seed(seed), random.seed(seed)
    total = 0.0
    for _ in range(5):
        total += np.random.rand() + np.random.normal() + random.random() + random.gauss(0, 1)
    others = np.random.ranf(), np.random.sample(2), np.random.binomial(n=9, p=0.5)
    return before, total, np.random.randint(7), others, np.random.zipf(2)


def own_generators(seed):
    draws = [np.random.default_rng(seed).random() for _ in range(3)]
    rng = np.random.default_rng(seed)
    return draws, rng.normal(), np.random.RandomState(seed).rand(), random.Random(seed).random()


CASES = [modules, own_generators, lambda seed: np.random.normal(0, -seed)]
CASES += [lambda seed: np.random.randint(seed, seed), lambda seed: random.randrange(-seed)]


@pytest.mark.parametrize("function", CASES)
def test_the_modules_own_generators_and_new_ones(function):
    outcomes = []
    for each in (compiled(function), function):
        np.random.seed(0), random.seed(0)
        outcomes.append(outcome_of(lambda: (each(3), np.random.randn(), random.gauss(0, 1)), ()))
    assert_same_outcome(*outcomes)


def test_a_generator_is_returned_as_itself():
    def advanced(rng):
        rng.random()
        return rng, np.random.default_rng(4)

    rng = np.random.default_rng(0)
    same, new = compiled(advanced)(rng)
    assert same is rng and new.random() == np.random.default_rng(4).random()
