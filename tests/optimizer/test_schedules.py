"""What happens to loops: order, threads, vectors, directions, fusion and speculation."""

import math

import numpy as np
import pytest

from benchmarks.fields import FIELDS
from benchmarks.kernels import ARRAYS, LOOPS, matmul
from benchmarks.spellings import SPELLINGS
from tests.support.data import array, given
from tests.support.oracle import assert_agrees, compiled
from tests.support.remarks import checked_report, said, verdicts


def report_on(kernel, **options):
    function, make_arguments, _, size = kernel
    return compiled(function, **options).explain(*make_arguments(size))


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_the_product_gets_register_tiles(name):
    assert {"on threads", "unrolled"} <= verdicts(report_on(SPELLINGS[name]), "for i")


@pytest.mark.parametrize(
    ("name", "line", "verdict"),
    [
        ("seidel_2d", "for j", "skewed"),
        ("floyd_warshall", "for i", "on threads"),
        ("trmm", "for j", "vectorised"),
        ("atax", "for i", "partly on threads"),
        ("pagerank", "for row", "on threads"),
        ("nbody", "for i", "vectorised"),
        ("mandelbrot", "for column", "vectorised"),
        ("kendall_tau", "for i", "on threads"),
        ("poisson", "for j", "vectorised"),
        ("edit_distance", "for j", "partly vectorised"),
        ("edit_distance", "for i", "tiled"),
        ("median_filter", "for y", "on threads"),
    ],
)
def test_verdicts_on_kernels(name, line, verdict):
    assert verdict in verdicts(report_on((LOOPS | FIELDS)[name]), line)


def test_the_guard_sends_odd_calls_to_the_loops_as_written():
    def aliased():
        a = array(67, 67)
        return a, a, array(67, 67, seed=1)

    def transposed():
        return array(67, 67).T, array(67, 67, seed=1).T, array(67, 67, seed=2)

    sizes = (given([n, n], [n, n], [n, n]) for n in (0, 1, 67))
    fast = assert_agrees(matmul, *sizes, aliased, given([9, 9], [9, 9], [8, 9]), transposed)
    assert [each["count"] for each in fast.explain(*aliased()).to_dict()["guard_failures"]] == [3]


def test_options_switch_things_off():
    assert verdicts(report_on(LOOPS["matmul"], disable=["schedule"]), "for i") == {"left alone"}
    assert "on threads" not in verdicts(report_on(LOOPS["matmul"], parallel=False), "for i")
    assert not said(report_on(LOOPS["matmul"], disable=["delicm"]), "delicm")


def total(a):
    s = 0.0
    for i in range(len(a)):
        s += a[i]
    return s


def test_a_float_sum_is_reordered_only_with_fastmath():
    assert verdicts(checked_report(total, given([999])), "for i") == {"left alone"}
    assert {"on threads", "vectorised"} == verdicts(
        checked_report(total, given([999]), fastmath=True, tolerance=1e-12), "for i"
    )


def test_a_maximum_on_threads_keeps_the_first_of_two_zeros():
    def largest(a):
        best = a[0]
        for i in range(len(a)):
            best = max(best, a[i])
        return best

    zeros = np.array([-1.0] * 40 + [-0.0] + [0.0] * 40 + [np.nan])
    assert "on threads" in verdicts(
        checked_report(largest, given(zeros), given(zeros[::-1].copy())), "for i"
    )


def test_clamped_and_periodic_indices_are_vectorised():
    def smooth(a, out):
        n = len(a)
        for i in range(n):
            out[i] = a[i - 1] + a[(i + 1) % n] + a[min(i + 2, n - 1)] * 0.5

    report = checked_report(smooth, given([50], [50]), given([1], [1]))
    assert {"on threads", "vectorised"} <= verdicts(report, "for i")
    assert "run again" not in said(report, "guard")


@pytest.mark.parametrize("shape", [[70, 150], [1, 1], [2, 3], [3, 65]])
def test_a_periodic_grid_with_conditional_stores_is_vectorised(shape):
    def step(old, new):
        n, m = old.shape
        for i in range(n):
            for j in range(m):
                around = old[(i - 1) % n, (j - 1) % m] + old[i, (j + 1) % m] + old[i, (j - 2) % m]
                if around > 0.1:
                    new[i, j] = around

    report = checked_report(step, given(shape, shape))
    assert "vectorised" in verdicts(report, "for j")
    assert "run again" not in said(report, "guard")


def test_a_domain_in_several_pieces_runs_each_point_in_one_task_only():
    def gaps(at, out):
        for i in range(0, len(at), 2):
            if 2 <= i < 11:
                continue
            for j in range(i + 1):
                out[at[i], j] -= 0.5

    report = checked_report(gaps, given(np.arange(29) % 7, [29, 29]))
    assert "on threads" in verdicts(report, "for j")


def test_sums_of_unequal_length_run_side_by_side():
    def autocorrelation(x, out):
        for lag in range(len(out)):
            s = 0.0
            for t in range(len(x) - lag):
                s += x[t] * x[t + lag]
            out[lag] = s

    report = checked_report(autocorrelation, given([90], [37]), given([20], [37]), given([0], [3]))
    assert "lw.iota" in report.mlir("vectorize"), "the lanes that are done are masked"


def test_a_later_nest_may_use_the_sizes_that_an_earlier_one_computes():
    def two_parts(a, b, out, grid):
        part = (a[2:] - a[1:-1]) * b[1:-1]
        out[:-2] = part + a[1:-1]
        low = grid[:-2, ::-1] * 2.0
        high = (low - np.abs(low).max(axis=0, keepdims=True)) + grid[2:, ::-1]
        wide = (high - np.abs(high).max(axis=1, keepdims=True)) + grid[2:, ::-1]
        return (wide - np.abs(wide).min(axis=1, keepdims=True)) + a[2:, None]

    checked_report(two_parts, given([27], [27], [27], [27, 27]))


def two_sweeps(x):
    n = len(x)
    drive, ahead, behind = np.empty(n), np.zeros(n), np.zeros(n)
    for i in range(n):
        drive[i] = x[i] * x[i] + 0.5
    for j in range(1, n):
        ahead[j] = 0.9 * ahead[j - 1] + drive[j]
    for k in range(n - 2, -1, -1):
        behind[k] = 0.9 * behind[k + 1] + drive[k]
    return ahead + behind


def test_a_temporary_of_two_sweeps_is_recomputed_and_never_stored():
    report = checked_report(two_sweeps, given([50]), given([2]), given([1]))
    assert "`drive` is computed once for the forward and once" in said(report, "directions")
    assert "`drive` is never stored" in said(report, "fuse")
    without = checked_report(two_sweeps, given([50]), disable=["directions"])
    assert "`drive`" not in said(without, "fuse")


def test_no_producer_turns_round_for_a_sweep_that_it_cannot_join():
    def in_a_time_loop(x, out):
        squares = x * x
        for _ in range(len(x)):
            for k in range(len(x) - 2, -1, -1):
                out[k] = 0.9 * out[k + 1] + squares[k]

    def costly(x, out):
        waves = np.sin(x) * np.cos(x)
        for k in range(len(x) - 2, -1, -1):
            out[k] = 0.9 * out[k + 1] + waves[k]

    for function in (in_a_time_loop, costly):
        assert not said(checked_report(function, given([50], [50])), "directions")


def test_a_clone_keeps_the_conflicts_of_its_original():
    def overwrites_the_source(x):
        n = len(x)
        drive, ahead, behind = np.empty(n), np.zeros(n), np.zeros(n)
        for i in range(n):
            drive[i] = x[i] * x[i] + 0.5
        for j in range(1, n):
            ahead[j] = 0.9 * ahead[j - 1] + drive[j]
            x[j - 1] = ahead[j]
        for k in range(n - 2, -1, -1):
            behind[k] = 0.9 * behind[k + 1] + drive[k]
        return behind

    report = checked_report(overwrites_the_source, given([50]), given([2]))
    assert "`drive` is computed once for the forward" in said(report, "directions")


def test_a_producer_turns_round_for_its_sweep_unless_it_is_a_recurrence():
    def backward(x, out):
        squares = x * x
        for k in range(len(x) - 2, -1, -1):
            out[k] = 0.9 * out[k + 1] + squares[k]

    def pinned(x, out):
        sums = np.cumsum(x)
        for k in range(len(x) - 2, -1, -1):
            out[k] = 0.9 * out[k + 1] + sums[k]

    assert "reversed" in verdicts(checked_report(backward, given([50], [50])), "squares =")
    assert not said(checked_report(pinned, given([50], [50])), "directions")
    assert not said(checked_report(backward, given([50, 40], [50, 40])), "directions")
    assert not said(report_on(ARRAYS["two_way_smooth"]), "directions")


@pytest.mark.parametrize(
    ("name", "temporary"),
    [
        ("layer_norm", "centred"),
        ("two_way_smooth", "drive"),
        ("diffuse", "around"),
        ("mixture_density", "z"),
    ],
)
def test_temporaries_of_array_code_shrink(name, temporary):
    assert f"`{temporary}` is " in said(report_on(ARRAYS[name]), "fuse")


def test_loops_over_lengths_that_are_asserted_equal_fuse_and_lose_their_checks():
    def both(a, b):
        assert len(a) == len(b)
        for i in range(len(a)):
            a[i] += 1.0
        for j in range(len(b)):
            b[j] *= a[j]

    report = checked_report(both, given([40], [40]), given([40], [41]))
    assert "fused" in verdicts(report, "for j")
    assert "IndexError" not in report.mlir()


def test_loops_are_not_fused_where_the_second_reads_ahead():
    def ahead(a, b):
        for i in range(len(a) - 1):
            a[i] += 1.0
        for j in range(len(a) - 1):
            b[j] = a[j] + a[j + 1]

    assert "fused" not in verdicts(checked_report(ahead, given([40], [40])), "for j")


def test_an_array_that_nothing_needs_is_not_filled():
    def wasteful(a):
        first = a * 2.0
        second = first + 1.0
        return a[0]

    assert "lw.empty" not in checked_report(wasteful, given([40])).mlir()


def roots(a, out):
    for i in range(len(a)):
        out[i] += math.sqrt(a[i])


def steps_to_one(a, out):
    for i in range(len(a)):
        n, count = int(a[i]), 0
        while n != 1:
            n, count = (n // 2 if n % 2 == 0 else 3 * n + 1), count + 1
        out[i] = 1000 // (count - 7)


def compressed_rows(starts, columns, x, out):
    for i in range(len(out)):
        for at in range(starts[i], starts[i + 1]):
            out[i] += x[columns[at]]


def with_one(a, at, value):
    a[at] = value
    return a


@pytest.mark.parametrize(
    "case",
    [
        (roots, given(np.arange(99.0), [99]), given(with_one(np.arange(99.0), 60, -1), [99])),
        # 3 takes seven steps, so Python raises before it meets the 0, which would never end.
        (
            steps_to_one,
            given(np.arange(200, 260), [60]),
            given(np.array([4, 5, 3, *[0] * 40]), [43]),
        ),
        (
            compressed_rows,
            *(
                given(np.arange(41) * 2, with_one(np.arange(80) % 9, 50, k), [9], [40])
                for k in (-1, 9)
            ),
        ),
    ],
    ids=lambda case: case[0].__name__,
)
def test_what_may_raise_goes_on_threads_and_still_fails_as_python_does(case):
    report = checked_report(*case)
    assert "on threads" in verdicts(report, "for i")
    assert "run again" in said(report, "guard")


def test_a_deep_nest():
    def deep(a):
        for i in range(a.shape[0]):
            for j in range(a.shape[1]):
                for k in range(a.shape[2]):
                    for m in range(a.shape[3]):
                        s = 0
                        for n in range(a.shape[4]):
                            for p in range(a.shape[5]):
                                for q in range(a.shape[6]):
                                    for r in range(a.shape[7]):
                                        s += a[i, j, k, m, n, p, q, r]
                        a[i, j, k, m, 0, 0, 0, 0] = s

    assert "on threads" in verdicts(checked_report(deep, given([2] * 8)), "for i")


def two_pivots_in_a_row(P):
    for k in range(len(P)):
        for i in range(len(P)):
            for j in range(len(P)):
                P[i, j] = 0.3 * P[i, k] + 0.2 * P[i, i] + 0.1 * P[i, j]


def pivot_in_a_split_loop(P):
    for k in range(len(P)):
        for i in range(len(P)):
            for j in range(len(P)):
                P[i, j] = 0.3 * P[k, j] + 0.2 * P[i, i] + 0.1 * P[i, j]


@pytest.mark.parametrize("function", [two_pivots_in_a_row, pivot_in_a_split_loop])
def test_two_pivots_may_involve_the_same_loop(function):
    checked_report(function, given([20, 20]))


def test_a_repeated_producer_inside_a_backward_sweep_still_fills_its_own_array():
    def nested(x, y, behind, ahead):
        n = len(x)
        drive, doubled = np.empty(n), np.empty(n)
        for i in range(n):
            doubled[i] = y[i] * 2
        for i in range(n - 2, -1, -1):
            y[i] = 0.5 * y[i + 1] + doubled[i]
            for j in range(n):
                drive[j] = x[j] * y[i]
            for j in range(n - 2, -1, -1):
                behind[j] = 0.5 * behind[j + 1] + drive[j]
        for _ in range(n):
            for j in range(1, n):
                ahead[j] = 0.5 * ahead[j - 1] + drive[j]

    report = checked_report(nested, given([30], [30], [30], [30]))
    assert "`drive` is computed once for the forward" in said(report, "directions")


@pytest.mark.parametrize("is_clamped", [True, False])
def test_an_index_that_is_simple_in_one_branch_need_not_be_in_the_other(is_clamped):
    def lookup(a, b, out):
        for i in range(len(out)):
            at = np.minimum(np.int64(i), np.int64(10)) if is_clamped else np.int64(i) & np.int64(7)
            if i < 5:
                out[i] = a[at]
            else:
                out[i] = b[at]

    checked_report(lookup, given([99], [99], [50]))


def test_a_written_sum_keeps_its_order_beside_one_of_numpys():
    def both(a, out):
        doubled = a * 2.0
        total, written = doubled.sum(), 0.0
        for i in range(len(doubled)):
            written += doubled[i]
        for i in range(len(out)):
            out[i] = min(total, -1e9)
        return written

    checked_report(both, given([5000], [50]))


def test_a_scratch_array_does_not_interchange_loops_that_are_split_at_a_pivot():
    def relax(grid, size):
        for k in range(len(grid)):
            for i in range(1, len(grid)):
                for j in range(len(grid) - 1):
                    work = np.empty(size)
                    total = grid[i, j] + grid[k, j] + grid[i - 1, j + 1]
                    work[0] = total
                    work[size - 1] = total * 0.5
                    grid[i, j] = work[0] * 0.25 + total * 0.1

    checked_report(relax, given([20, 20], 3), given([20, 20], 1))


def test_tasks_that_take_turns_do_nothing_for_an_empty_range():
    def projects(matrix, x, z, first, end):
        for i in range(first, end):
            total = 0.0
            for j in range(matrix.shape[1]):
                total += matrix[i, j] * x[j]
            if i == first:
                for j in range(matrix.shape[1]):
                    z[j] = total
            for j in range(matrix.shape[1]):
                z[j] += matrix[i, j] * total

    ranges = (2, 15), (5, 5), (7, 5)
    checked_report(projects, *(given([20, 30], [30], [30], *ends) for ends in ranges))


def test_a_task_in_its_turn_puts_back_no_element_that_a_later_task_writes():
    def feeds_back(matrix, x, y, row):
        total = 0.0
        for i in range(len(matrix)):
            product = 0.0
            for j in range(matrix.shape[1]):
                product += matrix[i, j] * x[j]
            y[i] = product
            for j in range(matrix.shape[1]):
                total += matrix[i, j] * product
            if i >= row:
                y[row] += total * 1e-9
                total += y[row]
        return total

    matrix, x = array(12, 3000), array(3000)
    fast = compiled(feeds_back, stress=True)
    for row in (3, 6, 9):
        expected = feeds_back(matrix, x, np.zeros(12, np.float32), row)
        results = {fast(matrix, x, np.zeros(12, np.float32), row) for _ in range(500)}
        assert results == {expected}
