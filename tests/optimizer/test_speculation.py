"""Optimized loops store only where Python does, and speculation costs no more than the work."""

import math

import numpy as np
import pytest

from tests.support.data import array, given
from tests.support.oracle import assert_agrees, compiled, outcome_of
from tests.support.processes import output_of, write
from tests.support.remarks import checked_report, said, verdicts

SIZE = 2**16


def pages_stored_to(function, folder, dtype, *others):
    """Which pages of its first argument a call stores to, even if only what was there.

    The array is a private mapping of a file. Only the pages never stored to follow the file.
    """
    file = np.memmap(folder / "pages", dtype, "w+", shape=SIZE)
    private = np.memmap(folder / "pages", dtype, "c", shape=SIZE)
    outcome = outcome_of(function, (np.asarray(private), *others))
    file[:] = 77
    return (private != 77).tolist(), type(outcome.error)


def conditional(out, x, at):
    for i in range(len(out)):
        if x[i] > 0:
            out[i] += 1


def through_a_mask(out, x, at):
    out[x > 0] = 3


def conditional_in_an_inner_loop(out, x, at):
    for i in range(len(out)):
        for k in range(40):
            if x[i] * k > out[i]:
                out[i] = k


def conditional_in_a_sequential_loop(out, x, at):
    level = 0.0
    for i in range(len(out)):
        for k in range(12):
            level = 0.5 * level + math.sin(x[i] + k)
            if x[i] * k > 1:
                out[i] += level


def counts(out, x, at):
    for _ in range(4):
        for i in range(len(at)):
            out[at[i]] += 1


def dense_until_it_raises(out, x, at):
    for i in range(len(out)):
        out[i] = math.sqrt(x[i])


def in_place_until_it_raises(out, x, at):
    for i in range(len(out)):
        out[i] += math.sqrt(x[i])


def conditional_until_it_raises(out, x, at):
    for i in range(len(out) - 1, -1, -1):
        if x[i] > 0:
            out[i] = math.sqrt(i - 100.0)


def scattered_until_it_raises(out, x, at):
    for i in range(len(x)):
        out[at[i]] += math.sqrt(x[i]) / (1.0 + x[i] * x[i])


def before_a_loop_that_never_runs(out, x, at):
    roots = np.empty(len(x))
    for i in range(len(x)):
        roots[i] = math.sqrt(x[i])
    for i in range(len(out)):
        out[i] = roots[i]


@pytest.mark.parametrize("stress", [False, True], ids=["default", "stress"])
@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (conditional, np.float64),
        (conditional, np.int8),
        (through_a_mask, np.float32),
        (conditional_in_an_inner_loop, np.float64),
        (conditional_in_a_sequential_loop, np.float64),
        (counts, np.int64),
        (dense_until_it_raises, np.float64),
        (in_place_until_it_raises, np.float64),
        (conditional_until_it_raises, np.float64),
        (scattered_until_it_raises, np.float64),
        (before_a_loop_that_never_runs, np.float64),
    ],
    ids=lambda each: each.__name__,
)
def test_no_element_is_stored_to_that_python_leaves_alone(function, dtype, stress, tmp_path):
    x, at = np.where(np.arange(SIZE) < SIZE // 8, 2.0, -1.0), np.arange(SIZE) % 1000
    expected = pages_stored_to(function, tmp_path, dtype, x, at)
    assert not all(expected[0])
    fast = compiled(function, stress=stress, disable=["inspect"])
    assert pages_stored_to(fast, tmp_path, dtype, x, at) == expected


def both_ways(x, out):
    for i in range(len(x)):
        if x[i] > 0:
            out[i] = x[i] / 3.0
        else:
            out[i] -= 1.0


def one_way(x, out):
    for i in range(len(x)):
        if x[i] > 0:
            out[i] = x[i] / 3.0


def into_its_own(x, model):
    out = np.zeros(len(x))
    for i in range(len(x)):
        if x[i] > 0:
            out[i] = x[i] / 3.0
    return out


@pytest.mark.parametrize(
    ("function", "is_blended"), [(both_ways, True), (into_its_own, True), (one_way, False)]
)
def test_a_conditional_store_is_blended_only_into_an_element_that_is_ours(function, is_blended):
    report = checked_report(function, given([99], [99]))
    assert "vectorised" in verdicts(report, "for i")
    stores = [line for line in report.mlir("guard").splitlines() if "memref.store" in line]
    assert any("lw.speculatable" in line for line in stores) == is_blended


def roots(x, out):
    for i in range(len(x)):
        out[i] = math.sqrt(x[i])


def roots_in_place(x, out):
    for i in range(len(x)):
        out[i] += math.sqrt(x[i])
        x[i] += out[i]


def roots_counted(x, out):
    count = 0
    for i in range(len(x)):
        out[i] += math.sqrt(x[i])
        count += x[i] > 1
    return count


def roots_backwards(x, out):
    for i in range(len(x)):
        if x[i] < 3:
            out[len(x) - 1 - i] -= math.sqrt(x[i])


def roots_shifted(x, out):
    for i in range(len(x) - 1):
        out[i] = out[i + 1] + math.sqrt(x[i])


def roots_between_passes(x, out):
    for i in range(len(x)):
        out[i] *= 2.0
    for i in range(0, len(x), 2):
        out[i] += math.sqrt(x[i])
    for i in range(len(x)):
        x[i] = out[len(x) - 1 - i]


def roots_over_time(x, out):
    for t in range(30):
        for i in range(len(x)):
            out[i] += math.sqrt(x[i] + 0.5 - t * (x[i] < 0))


@pytest.mark.parametrize(
    "function",
    [
        roots,
        roots_in_place,
        roots_counted,
        roots_backwards,
        roots_shifted,
        roots_between_passes,
        roots_over_time,
    ],
)
def test_an_error_in_any_strip_leaves_the_arrays_as_python_does(function):
    def negative_at(place):
        x = np.abs(array(60))
        x[place : place + 1] = -0.25
        return given(x, [60])

    report = checked_report(function, *map(negative_at, (60, 0, 22, 58)), disable=["inspect"])
    assert "run again" in said(report, "guard")
    assert not report.to_dict()["guard_failures"]


def test_a_long_loop_commits_several_strips_before_it_raises():
    x = np.arange(600_000.0)
    x[-9] = -1
    assert_agrees(roots_in_place, given(x, x), disable=["inspect"])


def scattered(table, at):
    for i in range(len(at)):
        table[at[i]] += 1


def strided(table, at):
    for i in range(len(at)):
        table[1000 * i] = math.sqrt(at[i])


def seldom(table, at):
    for i in range(len(at)):
        if at[i] == 5:
            for j in range(1000):
                table[1000 * i + j] = int(math.sqrt(j))


@pytest.mark.parametrize("function", [scattered, strided, seldom])
def test_an_array_that_is_barely_touched_is_not_copied(function):
    maker = given(np.zeros(10**6, np.int64), np.arange(999))
    report = assert_agrees(function, maker, disable=["inspect"]).explain(*maker())
    assert "run again" not in said(report, "guard") or report.to_dict()["guard_failures"]


def test_a_table_that_is_small_beside_the_work_is_counted_speculatively():
    maker = given(np.zeros(999, np.int64), np.arange(9999) % 999)
    report = assert_agrees(scattered, maker).explain(*maker())
    assert "run again" in said(report, "guard")
    assert not report.to_dict()["guard_failures"]


LARGE_FILE = """
    import math, resource
    import numpy as np
    from loopwright import jit

    @jit
    def count(table, labels):
        for i in range(len(labels)):
            table[labels[i]] += 1

    @jit
    def update(table, labels):
        for i in range(len(table)):
            table[i] += math.sqrt(labels[0] + 10**6 - i)

    labels = np.arange(100) * 7
    for function in (count, update):
        function(np.zeros(10**6, np.int64), labels)
    table = np.asarray(np.memmap("table", np.int64, "w+", shape=2**28))
    with open("/proc/self/statm") as statm:
        limit = int(statm.read().split()[0]) * resource.getpagesize() + 2**27
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    count(table, labels)
    try:
        update(table, labels)
    except ValueError:
        print(table[0], table[10**6 - 1], table[10**6 + 1])
"""


def test_a_file_larger_than_the_memory_is_updated_in_place(tmp_path):
    assert output_of(tmp_path, write(tmp_path, "large.py", LARGE_FILE)) == "1001 1 0"


ENDLESS = """
    import math
    import signal
    import numpy as np
    from loopwright import jit

    def interchanged(total, a, steps):
        for _ in range(steps):
            for i in range(len(a)):
                total[i] += math.sqrt(a[i])

    def into_its_own(total, a, steps):
        own = np.zeros(len(a))
        for _ in range(steps):
            for i in range(len(a)):
                own[i] += math.sqrt(a[i])
        return own.sum()

    def distributed(total, a, steps):
        level = 0.0
        for _ in range(steps):
            level = math.sin(level + 1.0)
            for i in range(len(a)):
                total[i] += math.sqrt(a[i])
        return level

    def after_a_set_up(total, a, steps):
        for i in range(len(a)):
            total[i] = math.sqrt(a[i])
        for i in range(len(a)):
            for _ in range(steps):
                total[i] = 0.5 * total[i] + 1.0

    def in_an_ensemble(total, a, steps):
        grid = np.zeros((len(total) // 100, len(a)))
        for member in range(len(grid)):
            for _ in range(steps):
                for i in range(len(a)):
                    grid[member, i] += math.sqrt(a[i])
        return grid

    def beside_other_tasks(total, a, steps):
        for i in range(len(a)):
            for _ in range(steps):
                total[i] += math.sqrt(a[len(a) - 1 - i] + 0.0 * total[i])

    def in_a_long_sum(total, a, steps):
        count = np.int64(0)
        for t in range(steps):
            count += math.sqrt(t - 1.0 if t < 3 else 9.0) > 2
        return count

    for function in (
        interchanged, into_its_own, distributed, after_a_set_up, in_an_ensemble,
        beside_other_tasks, in_a_long_sum,
    ):
        signal.alarm(30)
        try:
            jit(function)(np.zeros(3001), np.r_[np.zeros(3000), -1.0], 10**12)
        except ValueError:
            print("raised", flush=True)
"""


def test_an_error_in_the_first_step_does_not_wait_for_the_others(tmp_path):
    assert output_of(tmp_path, write(tmp_path, "endless.py", ENDLESS)).split() == ["raised"] * 7


def wrapped(out, table, shifts, n):
    for i in range(len(out)):
        out[i] += table[(i + shifts[i]) % n] * 0.5


def clamped(out, table, shifts, n):
    for i in range(len(out)):
        at = min(max(int(shifts[i]), 0), n - 2)
        out[i] += table[at] - table[at + 1]


def half_clamped(out, table, shifts, n):
    for i in range(len(out)):
        out[i] += table[min(int(shifts[i]), n - 1)] * 0.5


@pytest.mark.parametrize("function", [wrapped, clamped, half_clamped])
def test_the_guard_stands_in_for_the_check_of_an_index_that_is_kept_in_range(function):
    shifts = np.random.default_rng(0).integers(-40, 90, 300)
    makers = [given([300], [50], shifts, n) for n in (50, 20, 51, 1, 0, -7)]
    report = checked_report(function, *makers, given([300], [50], shifts * 2, 50))
    assert ("depends on data" in str(report)) == (function is half_clamped)


def test_loops_too_short_to_gain_run_as_written_and_that_is_no_failure():
    def roots(a, out):
        for i in range(len(a)):
            out[i] += math.sqrt(a[i])

    fast = assert_agrees(roots, given(np.arange(5.0), [5]), given(np.arange(50.0), [50]))
    report = fast.explain(np.ones(5), np.ones(5))
    assert "arith.cmpf oge" in report.mlir("guard")
    assert not report.to_dict()["guard_failures"]


@pytest.mark.parametrize("is_quotient", [True, False])
def test_a_large_multiple_of_a_divided_counter_keeps_its_overflow_check(is_quotient):
    def multiples(out):
        for i in range(len(out)):
            out[i] = (i // 3 if is_quotient else i % 40) * 2**59

    assert_agrees(multiples, given([9, np.int64]), given([99, np.int64]))


def test_a_copy_that_an_error_keeps_from_being_overwritten_has_the_old_values():
    def with_backup(a, backup, x):
        for i in range(len(x)):
            backup[i] = a[i]
        for i in range(len(x)):
            a[i] = math.sqrt(x[i])
        for i in range(len(x)):
            backup[i] = 0.0

    checked_report(with_backup, *(given([60], [60], last - np.arange(60.0)) for last in (60, 50)))


def test_a_store_in_a_branch_that_is_always_out_of_bounds_raises():
    def spreads(a):
        out = np.zeros(100)
        for i in range(50):
            if i > 0:
                total = out[i]
                for j in range(40):
                    total += a[i, j]
                out[i * 10**6] = total
        return out

    checked_report(spreads, given([50, 50]))


def test_no_element_is_committed_for_an_iteration_that_the_loop_never_reaches():
    def marks(a, x, y, count, chosen):
        for i in range(count):
            y[i] = math.sqrt(x[i])
            if i == chosen:
                a[i] = x[i]
        for i in range(count):
            x[i] = math.sqrt(a[i])

    positive = np.arange(30.0)
    checked_report(marks, *(given(positive, positive, [30], 10, chosen) for chosen in (3, 15, -2)))


def test_a_replay_resumes_no_earlier_than_the_loop_begins():
    def marks(a, b, x, first, p, q):
        for i in range(first, len(x)):
            b[i] += math.sqrt(x[i])
            if (i == p or i == q) and x[i] > 0:
                a[i] += 1

    checked_report(marks, given([200], [200], 103.5 - np.arange(200.0), 103, 7, 9))


FAR = 10**11


def test_an_index_that_only_a_slice_bounds_is_not_loaded_ahead_of_its_check():
    def adds(a, x, count, k):
        for i in range(len(x)):
            row = a[: count[i]]
            row[k] += x[i] * x[i] / (1 + x[i] * x[i]) + 2 * x[i]

    count = np.full(200, 4)
    report = checked_report(adds, *(given([5], [200], count, k) for k in (2, 4, FAR)))
    assert "in vectors" in said(report, "schedule")


def test_a_scratch_array_gets_no_room_for_an_index_that_is_never_reached():
    def total(x, k):
        t = np.zeros(50)
        for i in range(len(x)):
            x[i] *= 2
            if x[i] > 0 and 0 <= k < 50:
                t[k] += x[i]
        s = 0.0
        for i in range(50):
            s += t[i]
        return s

    checked_report(total, *(given([200], k) for k in (2, FAR, -FAR)))
