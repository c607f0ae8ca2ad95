"""Tiles across dependences: stencils in time, recurrences over grids, and triangular nests."""

import math

import numpy as np
import pytest

from benchmarks.awkward import NESTS
from benchmarks.kernels import LOOPS
from tests.support.data import array, given
from tests.support.remarks import checked_report, said, verdicts


def is_tiled(report, line):
    return "tiled" in verdicts(report, line)


@pytest.mark.parametrize(("reach", "fits"), [(1, True), (2, True), (14, False)])
def test_a_stencil_is_tiled_in_time_if_it_reaches_only_a_few_rows(reach, fits):
    def relax(A, B, steps):
        n, m = A.shape
        for _ in range(steps):
            for i in range(reach, n - reach):
                for j in range(m):
                    B[i, j] = A[i - reach, j] * 0.5 + A[i + reach, j]
            for y in range(1, n - 1):
                for x in range(m):
                    A[y, x] = 0.3 * (B[y + 1, x] - B[y - 1, x])

    calls = ([100, 19], 9), ([33, 9], 1), ([4, 4], 5), ([130, 700], 3)
    report = checked_report(relax, *(given(shape, shape, steps) for shape, steps in calls))
    assert is_tiled(report, "for _") == fits
    assert "on threads" in verdicts(report, "for y")


def test_two_sweeps_without_a_loop_around_them_share_tiles():
    def blur(a, rows, out):
        n, m = a.shape
        for i in range(n):
            for j in range(1, m):
                rows[i, j] = a[i, j - 1] + a[i, j]
        for y in range(1, n - 1):
            for x in range(m):
                out[y, x] = rows[y - 1, x] + rows[y + 1, x]

    report = checked_report(blur, given(*[[50, 9]] * 3), given(*[[2, 2]] * 3))
    assert {"fused", "tiled"} <= verdicts(report, "for y")


@pytest.mark.parametrize(("source", "fits"), [(1, True), (-2, False)])
def test_a_boundary_joins_the_tiles_unless_it_wraps_round(source, fits):
    def rod(u, steps):
        for _ in range(steps):
            old = u.copy()
            for i in range(1, len(u) - 1):
                u[i] = old[i] + 0.2 * (old[i + 1] - 2 * old[i] + old[i - 1])
            u[0] = u[source]

    assert is_tiled(checked_report(rod, given([70], 23), given([3], 2)), "for _") == fits


def wave(before, now, after, steps):
    for _ in range(steps):
        for i in range(1, len(now) - 1):
            after[i] = 2 * now[i] - before[i] + 0.3 * (now[i + 1] - 2 * now[i] + now[i - 1])
        before, now, after = now, after, before
    return now


def test_buffers_that_take_turns_are_tiled_and_end_up_in_the_right_hands():
    makers = [given([40], [40], [40], steps) for steps in (20, -1, 0, 1, 2, 3)]
    report = checked_report(wave, *makers, given([40], [40], [30], 4))
    assert "3 steps run as one" in said(report, "rotations")
    assert is_tiled(report, "for _")


def test_buffers_of_a_periodic_grid_are_not_worth_copies_of_the_loop():
    def ring(u, v, steps):
        for _ in range(steps):
            for i in range(len(u)):
                v[i] = u[(i + 1) % len(u)] - u[i]
            u, v = v, u

    assert not said(checked_report(ring, given([9], [9], 3)), "rotations")


def alignment(a, b, table):
    best = 0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            match = 2 if a[i - 1] == b[j - 1] else -1
            table[i, j] = max(table[i - 1, j - 1] + match, table[i - 1, j], table[i, j - 1] - 1)
            best = max(best, table[i, j])
    return best


def test_a_recurrence_over_a_grid_goes_on_threads_a_diagonal_of_tiles_at_a_time():
    makers = (
        given([n, np.int8], [m, np.int8], [n + 1, m + 1, np.int64])
        for n, m in ((40, 50), (200, 900), (1, 1))
    )
    report = checked_report(alignment, *makers)
    assert is_tiled(report, "for i")
    assert "on threads" in " ".join(verdicts(report, "for j"))
    alone = checked_report(
        alignment, given([4, np.int8], [5, np.int8], [5, 6, np.int64]), parallel=False
    )
    assert not is_tiled(alone, "for i")


def test_a_recurrence_that_adds_up_floats_on_the_way_stays_on_one_thread():
    def relax(a):
        total = 0.0
        for i in range(1, len(a)):
            for j in range(1, a.shape[1]):
                a[i, j] = 0.5 * (a[i - 1, j] + a[i, j - 1])
                total += a[i, j]
        return total

    assert "on threads" not in " ".join(verdicts(checked_report(relax, given([30, 30])), "for j"))


def definite(n):
    a = array(n, n)
    return a @ a.T + n * np.eye(n)


def cholesky(A):
    L = np.zeros_like(A)
    for i in range(len(A)):
        for j in range(i + 1):
            s = 0.0
            for k in range(j):
                s += L[i, k] * L[j, k]
            L[i, j] = math.sqrt(A[i, i] - s) if i == j else (A[i, j] - s) / L[j, j]
    return L


def elimination(A):
    n = len(A)
    for k in range(n):
        for i in range(k + 1, n):
            factor = A[i, k] / A[k, k]
            for j in range(k, n):
                A[i, j] -= factor * A[k, j]


@pytest.mark.parametrize("function", [LOOPS["lu"][0], NESTS["cholesky"][0], elimination])
def test_a_factorisation_becomes_products_of_blocks(function):
    indefinite = definite(40) - np.diag(np.arange(40) == 35) * 1e4
    makers = [given(each) for each in (definite(75), definite(32), definite(1), indefinite)]
    report = checked_report(function, *makers)
    assert is_tiled(report, "for k")
    assert "keeps several of its iterations in registers" in said(report, "schedule")


def test_a_factorisation_whose_sums_are_in_a_variable_is_blocked():
    assert is_tiled(checked_report(cholesky, given(definite(70)), given([9, 9])), "for k")


@pytest.mark.parametrize("is_oldest_first", [True, False])
def test_a_sum_over_all_earlier_results_is_blocked_if_it_begins_with_the_oldest(is_oldest_first):
    def renewal(weights, x):
        for t in range(1, len(x)):
            total = 0.0
            for s in range(t):
                total += x[s if is_oldest_first else t - 1 - s] * weights[t - s]
            x[t] = 0.01 * total

    report = checked_report(renewal, given([150], [150]), given([3], [3]))
    assert is_tiled(report, "for t") == is_oldest_first


def test_the_loops_of_a_table_of_intervals_swap_to_free_the_rows():
    report = checked_report(NESTS["best_splits"][0], given([37, 37, np.int64]))
    assert "vectorised" in verdicts(report, "for j")
    assert "interchanged" in verdicts(report, "for k")


def test_a_nest_that_is_tiled_by_hand_has_each_block_optimised():
    makers = (given([37, 37], [37, 37], [37, 37], tile) for tile in (16, 50, -1))
    assert "vectorised" in verdicts(
        checked_report(NESTS["blocked_product"][0], *makers), "for j in"
    )


def test_no_tiles_that_would_keep_each_steps_own_row():
    def smoothed(a, b, out):
        for i in range(len(a)):
            row = np.empty(len(b))
            for j in range(len(b)):
                row[j] = a[i] * b[j] + out[j] + (row[j - 1] if j else 0.0)
                out[j] = 0.1 * row[j]

    assert "on threads" not in said(checked_report(smoothed, given([30], [40], [40])), "schedule")


def test_a_sum_for_each_element_is_not_taken_for_a_total_of_the_tiles():
    def windows(table):
        best = np.int64(0)
        for i in range(1, len(table)):
            for j in range(1, table.shape[1]):
                total = np.int64(0)
                for k in range(max(0, j - 3), j):
                    left = table[i, k]
                    table[i, j] ^= left
                    total += left
                table[i, j] = (total + table[i - 1, j]) & 63
                best = max(best, np.int64(table[i, j]))
        return best

    assert is_tiled(checked_report(windows, given([40, 50, np.int32])), "for i")


def test_a_total_that_passes_through_several_stages_of_a_row_loses_no_terms():
    def bordered(table):
        total = np.int64(0)
        for i in range(1, len(table)):
            table[i, 0] = first = table[i - 1, 0] + 1
            total += first
            for j in range(1, 1999):
                table[i, j] = cell = (table[i - 1, j] + table[i, j - 1]) & 255
                total += cell
            table[i, 1999] = last = table[i, 1998] + 1
            total += last
        return total

    checked_report(bordered, given([200, 2000, np.int64]))


def test_a_stencil_beside_a_triangle_reads_the_scalar_of_its_own_step():
    def coupled(lower, x, rates, a, b):
        for i in range(len(x)):
            decay = math.exp(-abs(rates[i]))
            for j in range(i):
                x[i] -= lower[i, j] * x[j] * decay * 0.125 + lower[i, j] / 7
            for k in range(1, len(a) - 1):
                b[k] = decay * (a[k - 1] + a[k + 1])
            for k in range(1, len(a) - 1):
                a[k] = decay * (b[k - 1] + b[k + 1])

    assert is_tiled(checked_report(coupled, given([30, 30], [30], [30], [50], [50])), "for k")


def test_a_sum_over_several_stages_stays_whole_beside_a_true_total():
    def two_sums(table):
        edges = cells = np.int64(0)
        for i in range(1, len(table)):
            table[i, 0] = first = (table[i - 1, 0] + table[i - 1, 9]) & 255
            edges += first
            for j in range(1, table.shape[1]):
                table[i, j] = cell = (table[i - 1, j] + table[i, j - 1]) & 255
                cells += cell
            table[i, 9] = ninth = (table[i, 9] + 1) & 255
            edges += ninth
        return edges, cells

    assert is_tiled(checked_report(two_sums, given([200, 2000, np.int64])), "for i")
