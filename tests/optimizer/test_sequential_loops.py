"""What is done for loops that carry something: running ahead, histograms, stacks and skewing."""

import math
import random
import runpy

import numpy as np
import pytest

from tests.support.data import array, given
from tests.support.oracle import assert_agrees
from tests.support.remarks import checked_report, said, verdicts


def integers(size, low, high, dtype=np.int64):
    return np.random.default_rng(size).integers(low, high, size).astype(dtype)


def test_the_terms_of_a_sum_run_ahead_and_the_advice_stays():
    def arc_length(slope):
        total = 0.0
        for i in range(len(slope)):
            total += math.sqrt(1.0 + slope[i] * slope[i]) / (i + 1)
        return total

    report = checked_report(arc_length, given([999]), given([3]), given([0]))
    assert "partly vectorised" in verdicts(report, "for i")
    assert "the rest runs in order: `total` passes" in said(report, "schedule", applied=False)
    assert "fastmath=True" in str(report)


def test_nothing_runs_ahead_that_needs_the_last_iteration():
    def chained(a):
        for i in range(1, len(a)):
            a[i] = math.sqrt(1.0 + a[i - 1] * a[i - 1]) / (2.0 + abs(a[i - 1]))

    assert verdicts(checked_report(chained, given([999])), "for i") == {"left alone"}


def test_a_read_stays_behind_the_check_that_makes_it_safe():
    def walk(table, steps):
        at, total = 0, 0.0
        for i in range(len(steps)):
            at += int(steps[i])
            total += table[at] + math.sqrt(abs(table[steps[i]])) / (i + 1.0)
        return total

    wild = integers(500, 0, 2)
    wild[400] = 2**40
    checked_report(walk, given([600], integers(500, 0, 2)), given([600], wild))


def test_a_table_of_integers_waits_only_for_its_left_neighbour():
    def alignment(a, b, score):
        for i in range(1, len(a)):
            for j in range(1, len(b)):
                gain = 2 if a[i] == b[j] else -1
                score[i, j] = max(
                    0, score[i, j - 1] - 1, score[i - 1, j - 1] + gain, score[i - 1, j] - 1
                )

    maker = given(integers(40, 0, 4), integers(150, 0, 4), [40, 150, np.int32])
    assert "partly vectorised" in verdicts(checked_report(alignment, maker), "for j")


@pytest.mark.parametrize("parallel", [True, False])
def test_lanes_share_no_accumulator_when_their_loop_runs_ahead(parallel):
    def extremes(a, out):
        for i in range(len(a)):
            most = 0.0
            for j in range(i, a.shape[1]):
                most = max(most, abs(a[i, j]))
            out[i // 2] += most

    report = checked_report(extremes, given([35, 67], [35]), parallel=parallel)
    assert "vectorised" in verdicts(report, "for j")


def histogram(labels, counts):
    for i in range(len(labels)):
        counts[labels[i]] += 1


def test_each_task_counts_in_a_copy_of_its_own():
    wild = integers(90_000, -9, 9)
    wild[70_000] = 9
    labels = (integers(300_000, -9, 9), wild, integers(5, 0, 9))
    makers = [given(each, [9, np.int64]) for each in labels]
    assert "on threads" in verdicts(checked_report(histogram, *makers), "for i")


def test_floats_are_counted_in_order_unless_fastmath_allows_otherwise():
    maker = given(integers(999, 0, 9), [9])
    assert verdicts(checked_report(histogram, maker), "for i") == {"left alone"}
    loose = checked_report(histogram, maker, fastmath=True, tolerance=1e-12)
    assert "on threads" in verdicts(loose, "for i")


def test_counts_that_are_read_on_the_way_are_no_array_reduction():
    def ranks(labels, counts, out):
        for i in range(len(labels)):
            counts[labels[i]] += 1
            out[i] = counts[labels[i]]

    report = checked_report(ranks, given(integers(999, 0, 9), [9, np.int64], [999, np.int64]))
    assert verdicts(report, "for i") == {"left alone"}


def test_a_count_that_is_added_to_itself_is_no_array_reduction():
    def doubled(labels, counts, seen):
        for i in range(len(labels)):
            k = labels[i]
            old = counts[k]
            seen[i] = 1.0
            counts[k] = old + counts[k]
            counts[k - 1] = 5

    checked_report(doubled, given(integers(999, 0, 9), [9, np.int64], [999]))


def middle_positive(a, out, least):
    kept = np.zeros(a.shape[1])
    for i in range(len(a)):
        top = 0
        for j in range(a.shape[1]):
            if a[i, j] > 0:
                kept[top] = a[i, j]
                top += 1
        if top >= least:
            out[i] = kept[top // 2]


def test_a_stack_is_private_unless_an_iteration_reads_what_another_left():
    stale = array(60, 9)
    stale[40] = -1
    report = checked_report(middle_positive, given([60, 9], [60], 1), given(stale, [60], 0))
    assert "on threads" in verdicts(report, "for i")


def test_marks_that_outlive_an_iteration_are_not_private():
    def last_seen(labels, out):
        seen = np.zeros(9, dtype=np.int64)
        for i in range(len(labels)):
            out[i] = seen[labels[i]]
            seen[labels[i]] = i

    report = checked_report(last_seen, given(integers(999, 0, 9), [999, np.int64]))
    assert not said(report, "privatise")


def largest_change(u):
    change = 0.0
    for i in range(1, len(u) - 1):
        for j in range(1, u.shape[1] - 1):
            step = 0.25 * (u[i - 1, j] + u[i, j - 1] + u[i + 1, j] + u[i, j + 1]) - u[i, j]
            u[i, j] += step
            change = max(change, abs(step))
    return change


def total_change(u):
    change = 0.0
    for i in range(1, len(u) - 1):
        for j in range(1, u.shape[1] - 1):
            step = 0.25 * (u[i - 1, j] + u[i, j - 1] + u[i + 1, j] + u[i, j + 1]) - u[i, j]
            u[i, j] += step
            change += step * step
    return change


def damped_by_change(u):
    change = 0.0
    for i in range(1, len(u) - 1):
        for j in range(1, u.shape[1] - 1):
            step = 0.25 * (u[i - 1, j] + u[i, j - 1]) - u[i, j]
            u[i, j] += step / (1.0 + change)
            change += step * step
    return change


def summed_area(u):
    for i in range(1, len(u)):
        for j in range(1, u.shape[1]):
            u[i, j] = u[i, j] + u[i - 1, j] - u[i - 1, j - 1] + u[i, j - 1]


def total_of_paths(u):
    total = 0.0
    for i in range(1, len(u)):
        for j in range(1, u.shape[1]):
            u[i, j] += min(u[i - 1, j], u[i, j - 1], u[i - 1, j - 1])
            total += u[i, j]
    return total


@pytest.mark.parametrize(
    ("sweep", "is_skewed"),
    [
        *((largest_change, True), (total_change, True), (damped_by_change, False)),
        *((summed_area, False), (total_of_paths, False)),
    ],
)
def test_a_sweep_is_skewed_if_each_element_waits_long_for_its_neighbour(sweep, is_skewed):
    report = checked_report(sweep, given([37, 41]), given([3, 3]))
    assert ("skewed" in verdicts(report, "for j")) == is_skewed


def test_an_offset_from_an_array_is_read_once_unless_the_loop_may_change_it():
    def knapsack(weights, best):
        for i in range(len(weights)):
            for room in range(len(best) - 1, weights[i] - 1, -1):
                best[room] = max(best[room], best[room - weights[i]] + 1)

    def same_memory():
        best = integers(40, 1, 5)
        return best[30:], best

    report = checked_report(knapsack, given(integers(9, 0, 30), integers(99, 0, 5)), same_memory)
    assert [each["count"] for each in report.to_dict()["guard_failures"]] == [10]


def test_a_total_is_not_cut_off_from_its_update_by_a_loop_in_between():
    def scale_and_count(weights, grid, scale):
        total = np.int64(0)
        for j in range(len(weights)):
            total += weights[j]
            for i in range(len(grid)):
                grid[i, j] *= scale[i]
        return total

    def with_indirection(weights, at, grid, scale):
        total = np.int64(0)
        for j in range(len(at)):
            total += weights[at[j]]
            grid[:-1, (j + 1) % len(at)] *= scale[1:]
        return total

    checked_report(scale_and_count, given(integers(29, 1, 9), [29, 29], [29]))
    checked_report(with_indirection, given(integers(29, 1, 9), integers(29, 0, 29), [29, 29], [29]))


def place_of_least(x):
    best = 0
    for i in range(len(x)):
        if x[i] < x[best]:
            best = i
    return best


def least(x):
    low = math.inf
    for value in x:
        if value < low:
            low = value
    return low


def first_above(x):
    i = -1
    for i in range(len(x)):
        if x[i] > 3.99:
            break
    return i


def peaks(x):
    found = []
    for i in range(len(x)):
        if round(x[i] * 100) == 399:
            found.append(i)
    return found


def spiked(size, at, value):
    x = np.zeros(size)
    x[at:][:1] = value
    return given(x)


@pytest.mark.parametrize("function", [place_of_least, least, first_above, peaks])
def test_iterations_that_do_nothing_are_skipped(function):
    spikes = [
        spiked(200, at, x) for at in (0, 32, 63, 64, 199, 200) for x in (-0.0, -1, 3.991, np.nan)
    ]
    report = checked_report(function, given([5000]), given([0]), given(-np.arange(999.0)), *spikes)
    assert "skipped if they do nothing" in said(report, "skim")


def test_a_probe_reads_nothing_out_of_bounds_and_hides_no_error():
    def search(x, n):
        for i in range(n):
            if x[i] > 9:
                return i
        return -1

    assert said(checked_report(search, given([500], 10**9), given([500], 500)), "skim")


def test_a_loop_whose_test_stores_is_not_probed():
    def tick(steps):
        steps[0] += 1
        return True

    def counted_least(x, steps):
        i, n, best = 0, len(x), 5.0
        while i < n and tick(steps):
            if x[i] < best:
                best = x[i]
            i += 1
        return best

    report = checked_report(counted_least, given(np.arange(999.0), np.zeros(1, np.int64)))
    assert not said(report, "skim")


def test_a_loop_whose_every_iteration_does_something_is_not_probed():
    def smooth(x):
        level = top = 0.0
        for i in range(len(x)):
            level = 0.5 * level + x[i]
            if level > top:
                top = level
        return top

    assert not said(checked_report(smooth, given([999])), "skim")


def test_a_recurrence_runs_ahead_of_the_function_that_it_feeds():
    def exponent(n, feedback):
        x, total = 0.3, 0.0
        for _ in range(n):
            x = 3.9 * x * (1 - x) if feedback is None else 0.5 + 0.1 * math.sin(total)
            total += math.log(abs(3.9 - 7.8 * x) + 1)
        return x, total

    free = checked_report(exponent, given(999, None), given(3, None), given(0, None))
    assert "partly vectorised" in verdicts(free, "for _")
    assert verdicts(checked_report(exponent, given(999, 1)), "for _") == {"left alone"}


def test_nothing_need_be_left_behind_the_function():
    def store(rain, out, floor):
        level = 0.0
        for t in range(len(rain)):
            level = 0.9 * level + abs(rain[t])
            out[t] = math.log(level - floor)

    report = checked_report(store, given([999], [999], -1.0), given([999], [999], 2.5))
    assert "partly vectorised" in verdicts(report, "for t")


@pytest.mark.parametrize(
    ("start", "dtype"), [(0, np.int64), (0.0, np.float64), (np.nan, np.float64)]
)
def test_an_extreme_that_begins_as_a_python_number_is_reduced_and_has_the_right_type(start, dtype):
    def extremes(a, start):
        most = least = start
        for i in range(len(a)):
            for j in range(a.shape[1]):
                most = max(most, a[i, j])
                if a[i, j] < least:
                    least = a[i, j]
        return most, least

    zeros, rising = np.zeros((9, 20), dtype), np.arange(180, dtype=dtype).reshape(9, 20)
    makers = (given(a, start) for a in (rising - 90, zeros, rising, -rising, zeros[:0]))
    assert "on threads" in verdicts(checked_report(extremes, *makers), "for i")


def test_a_flag_of_another_test_than_the_extremes_is_not_taken_for_it():
    def reached(a):
        most, is_reached = a[0], False
        for x in a[1:]:
            is_reached |= x >= most
            most = max(most, x)
        return most, is_reached

    checked_report(reached, given(np.zeros(40, int)), given(-np.arange(40)))


@pytest.mark.parametrize("is_used_outside", [False, True])
def test_squares_are_exact_only_near_a_cutoff_unless_they_are_used_beyond_it(is_used_outside):
    def chase(x, y, links, limit):
        at, total = 0, 0.0
        while at >= 0:
            r = np.sqrt(x[at] ** 2 + y[at] ** 2)
            if r <= limit:
                x[at] = r
            if is_used_outside:
                total -= 0.5 * r
            at = links[at]
        return total

    angles = np.linspace(0, 6, 3000)
    links = np.append(np.arange(1, 3000), -1)
    makers = [
        given(size * np.cos(angles), size * np.sin(angles), links, limit)
        for size, limit in ((1.7, 1.7), (1e-160, 1e-160), (1e154, 1e154), (1, -2.0), (1, np.nan))
    ]
    assert bool(said(checked_report(chase, *makers), "cutoffs")) != is_used_outside


def test_a_cutoff_may_square_one_of_its_own_terms():
    def inside(x, limit):
        total = 0.0
        for i in range(len(x)):
            square = x[i] ** 2
            if square**2 + square < limit:
                total = total * 0.5 + math.sin(x[i])
        return total

    checked_report(inside, given([100], 2.0))


@pytest.mark.parametrize(("step", "count"), [("a += 1.5", 1100), ("a += b; b += a", 40)])
def test_a_long_chain_of_sums_may_lead_to_a_test(step, count, tmp_path):
    lines = ["def f(x, a, b):", *[step] * count, "if a < 5.0: x[0] = b"]
    path = tmp_path / "sums.py"
    path.write_text("\n    ".join(lines))
    assert_agrees(runpy.run_path(str(path))["f"], given([3], 1.0, 2.0), given([3], -2e3, 2.0))


def test_a_total_that_passes_between_the_stages_of_a_strip_is_kept_for_each_step():
    def stages(rows, weights, terms, out, n):
        for i in range(1, n):
            for j in range(2, n - 1):
                rows[j - 2, :] *= weights[j, :]
                total = 0.0
                for k in range(1, n):
                    total += terms[j, k] - 0.5 * total / (1.5 + abs(terms[i, k - 1]))
                for k in range(1, len(weights) - 1):
                    out[i, j, k - 1] -= max(total, terms[i, j]) * math.sqrt(k) / (k + 0.5)
                    out[i, j, k + 1] = total - k
                rows[i, j] = total + total

    checked_report(stages, given([16, 16], [16, 16], [16, 16], [16, 16, 16], 16))


#: A cheap recurrence, costly functions of its state, and plain uses of that state.
_STEPS = (
    *("s = 0.9 * s + x[i]", "w[0] = 0.5 * w[0] + s", "t, s = s, 0.5 * t + x[i]", "w[i] = s"),
    *("out[i, 0] = s", "out[i, 0] = w[0]", "out[i, 0] += t * w[i - 1]", "x[i] = t"),
    *("out[i, 1] = s * math.sin(x[i] + s)", "out[i, 1] = w[0] * math.cos(w[0]) + t"),
)


@pytest.mark.parametrize("seed", range(6))
def test_a_recurrence_that_runs_ahead_leaves_its_earlier_states_to_the_rest(seed, tmp_path):
    rng = random.Random(seed)
    steps = [_STEPS[0], rng.choice(_STEPS[-2:]), *rng.sample(_STEPS, 3)]
    rng.shuffle(steps)
    lines = ["import math", "def f(x, out, w):", "    s = t = 0.5", "    for i in range(len(x)):"]
    path = tmp_path / "steps.py"
    path.write_text("\n".join([*lines, *(f"        {step}" for step in steps)]))
    checked_report(runpy.run_path(str(path))["f"], given([300], [300, 2], [300]))


def test_the_state_before_a_step_is_stored_beside_a_costly_function_of_it():
    def trace(x, out):
        s = 0.5
        for i in range(len(x)):
            out[i, 0] = s
            out[i, 1] = math.sin(s) * x[i]
            s = 0.9 * s + x[i]

    report = checked_report(trace, given([999], [999, 2]))
    assert "partly vectorised" in verdicts(report, "for i")
