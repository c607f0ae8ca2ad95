"""A helper that stays a call computes only what its callers use, and still raises what it did."""

import math

import numpy as np

from tests.support.data import given
from tests.support.oracle import compiled
from tests.support.remarks import checked_report


def halves(x, low, high, scale):
    if high - low <= 4:
        return x[low:high].sum(), np.tanh(x[low:high] * scale)
    left, extra = halves(x, low, (low + high) // 2, scale)
    return left + halves(x, (low + high) // 2, high, scale)[0], extra


def roots(n, x):
    if n == 0:
        return 1.0, math.sqrt(x)
    first, second = roots(n - 1, x)
    return 2.0 * first, second


def test_a_result_that_no_caller_uses_is_not_computed():
    def total(x):
        return halves(x, 0, len(x), 0.5)[0]

    assert "math.tanh" not in checked_report(total, given([37])).mlir("rotations")
    kept = compiled(total, disable=["signatures"]).explain(np.ones(37))
    assert "math.tanh" in kept.mlir("rotations")


def test_a_result_that_one_caller_uses_stays():
    def both(x):
        return halves(x, 0, len(x), 0.5)[0], halves(x, 0, len(x), 2.0)[1]

    assert "math.tanh" in checked_report(both, given([37])).mlir("rotations")


def test_an_unused_result_still_raises():
    def first(n, x):
        return roots(n, x)[0]

    report = checked_report(first, lambda: (3, 4.0), lambda: (3, -4.0))
    assert "lw.check" in report.mlir("rotations")
