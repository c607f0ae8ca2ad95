"""DeLICM, forwarding and privatising: where each fires, and where it must not."""

import math

import numpy as np
import pytest

from benchmarks.kernels import gemm
from loopwright.polyhedral.model import sets
from tests.support.data import given
from tests.support.oracle import assert_agrees
from tests.support.remarks import checked_report, said, verdicts

PRODUCT = given([19], [19, 23], [23]), given([19], [19, 0], [0])


def accumulates(y, A, x):
    for i in range(len(y)):
        s = 0.0
        for j in range(len(x)):
            s += A[i, j] * x[j]
        y[i] = s


def starts_from_the_element(y, A, x):
    for i in range(len(y)):
        s = y[i]
        for j in range(len(x)):
            s += A[i, j] * x[j]
        y[i] = s


def stores_as_it_goes(y, A, x):
    for i in range(len(y)):
        s = 1.0
        for j in range(len(x)):
            s += A[i, j] * x[j]
            y[i] = s
        y[i] = 2 * s


def triangular(y, A, x):
    for i in range(len(y)):
        s = 0.0
        for j in range(min(i, len(x))):
            s += A[i, j] * x[j]
        y[i] = s


@pytest.mark.parametrize(
    "function", [accumulates, starts_from_the_element, stores_as_it_goes, triangular]
)
def test_an_accumulator_moves_into_the_output(function):
    report = checked_report(function, *PRODUCT)
    assert "`s` now lives in `y[i]`" in said(report, "delicm")
    assert "on threads" in verdicts(report, "for i")


def reads_the_element(y, A, x):
    for i in range(len(y)):
        s = 0.0
        for j in range(len(x)):
            s += A[i, j] * y[i]
        y[i] = s


def stores_conditionally(y, A, x):
    for i in range(len(y)):
        s = 0.0
        for j in range(len(x)):
            s += A[i, j] * x[j]
        if s > 0:
            y[i] = s


def may_raise(y, A, x):
    for i in range(len(y)):
        s = 0.0
        for j in range(len(x)):
            s += math.sqrt(A[i, j] + 3.99)
        y[i] = s


def may_raise_later(y, A, x):
    total = 0.0
    for i in range(len(y)):
        s = 0.0
        for j in range(len(x)):
            s += math.sqrt(A[i, j] + 3.99)
        y[i] = s
        total = max(total, A[i, 0])
    return total


def test_speculative_code_leaves_no_partial_sum_behind():
    def failing():
        y, A, x = given([99], [99, 23], [23])()
        A[50, 11] = -5.0
        return y, A, x

    report = checked_report(may_raise, given([99], [99, 23], [23]), failing)
    assert "`s` now lives in `y[i]`" in said(report, "delicm")


def test_a_value_and_the_total_that_it_starts_are_mapped_one_by_one():
    def chained(y, A, x):
        for i in range(len(y)):
            first = 0.0
            for j in range(len(x)):
                first += A[i, j]
            root = first / 3.0
            for j in range(len(x)):
                A[i, j] = x[j]
            second = root / 7.0
            for j in range(len(x)):
                second += A[i, j]
            y[i] = second

    words = said(checked_report(chained, *PRODUCT), "delicm")
    assert all(f"`{name}` now lives in `y[i]`" in words for name in ("first", "root", "second")), (
        words
    )


@pytest.mark.parametrize(("other", "is_mapped"), [(1.5, True), (2.5, False)])
def test_an_element_may_hold_the_same_invariant_as_the_scalar(other, is_mapped):
    def same(y, z, A):
        for i in range(len(y)):
            y[i] = other
            for j in range(A.shape[1]):
                z[i, j] = 0.0
            s = 1.5
            for j in range(A.shape[1]):
                if j == 0:
                    z[i, j] = y[i]
                s += A[i, j]
            y[i] = s

    report = checked_report(same, given([19], [19, 23], [19, 23]))
    assert bool(said(report, "delicm")) == is_mapped


@pytest.mark.parametrize(
    ("function", "arguments", "reason"),
    [
        (reads_the_element, PRODUCT[0], "still needed"),
        (stores_conditionally, PRODUCT[0], "not stored in every iteration"),
        (may_raise_later, given([99], [99, 23], [23]), "may raise"),
        (accumulates, given([19, np.float32], [19, 23], [23]), "types differ"),
    ],
)
def test_an_accumulator_stays_and_the_loop_still_goes_on_threads(function, arguments, reason):
    report = checked_report(function, arguments)
    assert not said(report, "delicm")
    assert reason in said(report, "delicm", applied=False)
    assert "on threads" in verdicts(report, "for i")


def test_a_scalar_that_escapes_keeps_its_last_value():
    def escapes(y, A, x):
        s = -1.0
        for i in range(len(y)):
            s = 0.0
            for j in range(len(x)):
                s += A[i, j] * x[j]
            y[i] = s
        return s

    checked_report(escapes, *PRODUCT, given([0], [0, 3], [3]))


def test_only_the_first_of_two_scalars_gets_the_element():
    def two(y, A, x):
        for i in range(len(y)):
            y[i] = 0.0
            t = s = 0.0
            for j in range(len(x)):
                t += A[i, j] * A[i, j]
                s += A[i, j] + x[j]
            y[i] = t * s

    report = checked_report(two, *PRODUCT)
    assert said(report, "delicm").count("now lives") == 1
    assert "still needed" in said(report, "delicm", applied=False)


def test_a_sum_with_no_free_element_is_kept_per_tile():
    report = checked_report(gemm, given(1.5, 1.2, [13, 17], [13, 9], [9, 17]))
    assert not said(report, "delicm")
    assert {"on threads", "unrolled"} <= verdicts(report, "for i")


def test_a_value_that_was_hoisted_by_hand_is_forwarded():
    def scaled(B, y):
        for j in range(B.shape[1]):
            scale = 2.0 * y[j]
            for i in range(B.shape[0]):
                B[i, j] *= scale

    report = checked_report(scaled, given([9, 21], [21]))
    assert "`scale` is computed where it is used" in said(report, "forward")
    assert "interchanged" in verdicts(report, "for i")


def test_a_costly_value_is_reloaded_from_the_element_that_holds_it():
    def reloads(B, y):
        for j in range(B.shape[1]):
            y[j] = t = y[j] / 3.0
            for i in range(B.shape[0]):
                B[i, j] *= t

    report = checked_report(reloads, given([9, 21], [21]))
    assert "`t` is read from `y[j]` where it is used" in said(report, "forward")


@pytest.mark.parametrize(("overwritten", "is_reloaded"), [(False, True), (True, False)])
def test_a_total_is_reloaded_from_where_another_statement_stored_it(overwritten, is_reloaded):
    def shares(B, y):
        for j in range(B.shape[1]):
            s = 0.0
            for i in range(B.shape[0]):
                s += B[i, j]
            y[j] = s
            for i in range(B.shape[0]):
                B[i, j] /= s
                if overwritten:
                    y[j] = B[i, j]

    report = checked_report(shares, given([9, 21], [21]))
    assert ("`s` is read from `y[j]`" in said(report, "forward")) == is_reloaded


def test_a_long_formula_is_forwarded_only_into_a_longer_one():
    def into_long(B, y):
        for j in range(B.shape[1]):
            t = (((0.1 * y[j] + 0.2) * y[j] + 0.3) * y[j] + 0.4) * y[j]
            for i in range(B.shape[0]):
                x = B[i, j]
                B[i, j] = ((((t * x + 0.5) * x + 0.6) * x + 0.7) * x + 0.8) * x + 0.9

    def into_short(B, y):
        for j in range(B.shape[1]):
            t = (((0.1 * y[j] + 0.2) * y[j] + 0.3) * y[j] + 0.4) * y[j]
            for i in range(B.shape[0]):
                B[i, j] *= t

    assert "`t` is computed" in said(checked_report(into_long, given([9, 21], [21])), "forward")
    report = checked_report(into_short, given([9, 21], [21]))
    assert "costs more" in said(report, "forward", applied=False)


def test_a_value_whose_element_is_overwritten_is_not_forwarded():
    def normalised(B):
        for i in range(B.shape[0]):
            first = 2.0 * B[i, 0]
            for j in range(B.shape[1]):
                B[i, j] += first

    report = checked_report(normalised, given([9, 21]))
    assert not said(report, "forward")
    assert "may change" in said(report, "forward", applied=False)


@pytest.mark.parametrize(("start", "is_private"), [(0, True), (1, False)])
def test_a_scratch_row_is_private_only_if_each_iteration_fills_it(start, is_private):
    def reverses(A):
        n = A.shape[1]
        row = np.zeros(n)
        for i in range(len(A)):
            for j in range(start, n):
                row[j] = A[i, j]
            for j in range(n):
                A[i, j] = row[n - 1 - j]
            row[0] = A[i, 1]

    report = checked_report(reverses, given([9, 21]))
    assert bool(said(report, "privatise")) == is_private
    assert ("on threads" in verdicts(report, "for i")) == is_private


def test_past_its_budget_a_region_stays_as_written(monkeypatch):
    monkeypatch.setattr(sets, "BUDGET", 300)
    report = assert_agrees(accumulates, *PRODUCT).explain(*PRODUCT[0]())
    assert verdicts(report, "for i") == {"left alone"}
    assert "too complex" in str(report)


def test_a_store_that_puts_back_what_it_loaded_counts_if_the_arrays_overlap():
    def restores(a, b):
        for i in range(len(a)):
            old = a[i]
            b[i] = 1.0
            a[i] = old

    report = checked_report(restores, given([99], [99]), lambda: (np.arange(99.0),) * 2)
    assert "vectorised" in verdicts(report, "for i")
