"""How a loop is spelled does not decide what is done with it."""

import numpy as np
import pytest

from loopwright import UnsupportedError
from tests.support.data import given
from tests.support.oracle import assert_agrees, compiled
from tests.support.remarks import checked_report, said, verdicts

WIDTH = 40


def is_in_lanes(report, text):
    return "vectorised" in verdicts(report, text)


def flat_product(C, A, B, n):
    for i in range(n):
        for j in range(n):
            s = 0.0
            for k in range(n):
                s += A[i * n + k] * B[k * n + j]
            C[i * n + j] = s


def flat_stencil(v, u, n):
    for i in range(1, n - 1):
        for j in range(1, n - 1):
            at = i * n + j
            v[at] = u[at - n] + u[at + n] + u[at - 1] + u[at + 1]


def flat_box(v, u, n):
    for h in range(3, n // 5):
        for i in range(n // 8):
            for j in range(n):
                v[(h * (n // 8) + i) * n + j] = 2 * u[h * (n // 8) * n + i * n + j]


def fixed_width(v, u, n):
    for j in range(WIDTH):
        for i in range(1, n):
            v[i * WIDTH + j] = v[i * WIDTH + j - WIDTH] + u[i * WIDTH + j]


def kept_by_hand(v, u, n):
    at = 0
    for i in range(n):
        for j in range(n):
            v[at] = u[i] * u[j]
            at += 1
    return at


def frames(v, u, n):
    for i in range(n):
        for j in range(n):
            v[i * n + j] = u[i * (n // 8) + j]


def sizes(count, n=40):
    """Arrays that fit, that are too long, that are one short, and no iterations."""
    shapes = ((n * n, n), (n * n + 7, n), (n * n - 1, n), (n * n, 0), (n * n, -1), (1, 1))
    return [given(*[[size]] * count, side) for size, side in shapes]


def test_a_flat_product_is_tiled_like_any_other():
    report = checked_report(flat_product, *sizes(3, 21))
    assert {"tiled", "vectorised"} <= verdicts(report, "for j")


@pytest.mark.parametrize("function", [flat_stencil, flat_box, fixed_width, kept_by_hand, frames])
def test_a_computed_index_gets_axes_and_its_guard_holds(function):
    report = checked_report(function, *sizes(2))
    assert is_in_lanes(report, "for j")
    assert "each part of a computed index" in str(report)
    assert fails_no_guard(function, sizes(2)[0])


def blocks_by_min(v, u):
    n = len(v)
    for i in range((n + 63) // 64):
        for j in range(min(64, n - 64 * i)):
            v[64 * i + j] += u[i]


def blocks_by_test(v, u):
    n = len(v)
    for i in range((n + 63) // 64):
        for j in range(64 if 64 * (i + 1) <= n else n - 64 * i):
            v[64 * i + j] += u[i]


@pytest.mark.parametrize("function", [blocks_by_min, blocks_by_test])
def test_a_short_last_block_keeps_the_guard_and_the_order_of_the_loops(function):
    makers = [given([size], [20]) for size in (1003, 128, 5, 0, 1300)]
    report = checked_report(function, *makers)
    assert "on threads" in verdicts(report, "for i")
    assert is_in_lanes(report, "for j")
    assert fails_no_guard(function, makers[0])


@pytest.mark.parametrize("length", [30, 300])
def test_the_guard_of_a_search_in_each_row_holds(length):
    def places(out, a):
        for i in range(len(a)):
            out[i] = np.argmin(a[i])

    assert fails_no_guard(places, given([9], [9, length]))


def test_rows_that_overlap_are_written_in_order():
    def overlap_add(v, u, hop):
        for i in range(30):
            for j in range(len(u)):
                v[i * hop + j] = 0.5 * v[i * hop + j] + u[j]

    checked_report(overlap_add, *[given([999], [20], hop) for hop in (20, 7, 0, -3, 40)])


def test_an_index_that_leaves_its_row_is_left_as_it_is():
    def shifted(v, u, n):
        for i in range(n):
            for j in range(n):
                v[i * n + j] = u[i * n + j - 1]

    checked_report(shifted, *sizes(2))


def test_a_step_that_only_the_run_knows_keeps_the_rows_outermost():
    def every_nth(B, A, start, step):
        for i in range(start, len(A), step):
            for j in range(A.shape[1]):
                B[i, j] = 2 * A[i, j]

    steps = (1, 3), (0, 1), (5, 100), (-4, 2), (9, -1), (0, 0)
    report = checked_report(every_nth, *[given([50, 30], [50, 30], *each) for each in steps])
    assert "on threads" in verdicts(report, "for i")
    assert is_in_lanes(report, "for j")


def upwards(a, b):
    i = 0
    while i < len(a):
        b[i] = 2 * a[i]
        i += 1
    return i


def downwards(a, b):
    i = len(a) - 1
    while i >= 0:
        b[i] = 2 * a[i]
        i -= 3
    return i


@pytest.mark.parametrize("function", [upwards, downwards])
def test_a_while_that_only_counts_is_a_for(function):
    report = checked_report(function, given([99], [99]), given([0], [0]), given([99], [50]))
    assert "taken as a `for`" in said(report, "counters")


def test_a_while_whose_bound_or_step_changes_stays():
    def closing_in(a):
        low, high = 0, len(a)
        while low < high:
            high -= a[low] > 0
            low += 1
        while high < len(a):
            high += 1 + (a[high] > 0)
        return low, high

    assert not said(checked_report(closing_in, given([99])), "counters")


def test_loops_over_offsets_are_not_written_out():
    def walk(links, n):
        total = 0
        for di in (-1, 0, 1):
            for dj in (-1, 0, 1):
                at = (n + di) * 3 + dj
                while at > 0:
                    total, at = total + links[at], at // 2
        return total, di

    assert checked_report(walk, given([99], 9)).mlir("frontend").count("scf.while") == 1


def test_zeros_that_are_hardly_written_are_cleared_by_the_system():
    def sparse(n):
        out = np.zeros((n, n))
        for i in range(n):
            out[i, i // 2] = 1.0
        return out

    assert said(checked_report(sparse, given(5), given(0)), "zeros")
    fast = compiled(sparse)
    for _ in range(2):
        result = fast(2101)
        assert result.sum() == 2101
        result[:] = 7.0
        del result


def test_zeros_that_a_loop_goes_over_and_negative_ones_are_stored():
    def dense(n):
        out = np.zeros(n)
        for i in range(1, n):
            out[i] += out[i - 1] + 1
        return out, np.full(n, -0.0)

    assert not said(checked_report(dense, given(50)), "zeros")


def fails_no_guard(function, make):
    fast = compiled(function)
    fast(*make())
    return fast.explain(*make()).to_dict()["guard_failures"] == []


def test_an_increment_may_be_negative_or_zero():
    def axpy(y, x, start, step):
        for i in range(len(y)):
            y[i] += 2 * x[start + i * step]

    fitting = [given([40], [99], *each) for each in ((78, -2), (5, 0), (20, 2))]
    others = [given([40], [99], *each) for each in ((77, -2), (99, 0), (99, -1), (21, 2), (0, -3))]
    assert is_in_lanes(checked_report(axpy, *fitting, *others), "for i")
    assert all(fails_no_guard(axpy, make) for make in fitting)


def test_a_short_last_block_fails_no_guard():
    def blocks(out, a, size):
        for i in range((len(a) + size - 1) // size):
            for j in range(size):
                if i * size + j < len(a):
                    out[i * size + j] = 2 * a[i * size + j]

    checked_report(blocks, make := given([1003], [1003], 10))
    assert fails_no_guard(blocks, make)


def test_a_while_may_have_the_largest_bound():
    def fill(a, at, last):
        while at <= last:
            a[at % 4] = 1.0
            at += 1
        return at

    checked_report(fill, given([3], 0, 2**63 - 1), given([4], 2**63 - 9, 2**63 - 2))
    with pytest.raises(OverflowError):
        compiled(fill)(np.ones(4), 2**63 - 3, 2**63 - 1)


def test_a_loop_over_offsets_is_written_out_where_it_must_be():
    def sums(a):
        found = ()
        for shift in (0, 1):
            axis, total = 1 - shift, 0.0
            for j in range(2):
                total += np.moveaxis(a, axis, 0)[0, j + shift]
            found = (*found, total)
        return found

    checked_report(sums, given([3, 3]))


def test_an_index_that_creeps_in_the_view_may_jump_in_the_array():
    def repeated(out, a, step):
        for i in range(len(out)):
            out[i] = (a[i // 2 * step] + 1) * (out[i] - 3) / (2 + out[i] * out[i])

    makers = (given([64], [999], step) for step in (3, 2, 15, 1))
    assert is_in_lanes(checked_report(repeated, *makers), "for i")


def test_a_fixed_element_of_a_strided_array_may_be_tested_outside_the_loop_too():
    def spread(a, step):
        first = a[step]
        for i in range(2, 40):
            a[i * step] = a[step] + first

    checked_report(spread, given([999], 3), given([999], 0), given([50], 3))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_a_comprehension_for_numpy_fills_an_array(dtype):
    def norms(rows):
        return np.array([(row * row).max() + i for i, row in enumerate(rows)])

    report = checked_report(
        norms, given([50, 9, dtype]), given([0, 9, dtype]), given([2, 0, dtype])
    )
    assert "on threads" in verdicts(report, "np.array")


def test_a_comprehension_of_unknown_length_or_of_mixed_items_agrees_with_python():
    def others(a):
        return np.sum([x for x in a if x > 0]), np.array([x if x > 0 else 1 for x in a])

    checked_report(others, given([9]), given(-np.ones(3)), tolerance=1e-12)


def test_a_comprehension_over_a_number_still_raises():
    def total(a, is_summed):
        if is_summed:
            return np.sum([2 * x for x in a])
        return 7.0

    assert_agrees(total, given(2.5, True), given(2.5, False))


def test_none_among_the_items_does_not_become_nan():
    def positives(a):
        return np.array([x if x > 0 else None for x in a])

    with pytest.raises(UnsupportedError):
        compiled(positives)(np.array([1.0, -1.0]))
