"""Loops that go on threads although their bodies have calls, recursion or containers."""

import math

import numpy as np
import pytest

from tests.support.data import array, given
from tests.support.oracle import assert_agrees
from tests.support.remarks import checked_report, said, verdicts


def paths(n, weights):
    return 1.0 if n < 2 else weights[n] * paths(n - 1, weights) + paths(n - 2, weights)


def each_path(sizes, weights, out):
    for i in range(len(sizes)):
        out[i] += paths(sizes[i], weights)


def sizes_with(**changes):
    sizes = np.arange(900) % 9
    for place, size in changes.items():
        sizes[int(place[1:])] = size
    return sizes


def test_a_recursion_in_each_iteration():
    makers = (given(sizes, [200], [900]) for sizes in (sizes_with(), sizes_with(_700=200)))
    assert "on threads" in verdicts(checked_report(each_path, *makers), "for i")


@pytest.mark.parametrize(
    "places", [{"_3": 200, "_500": 199}, {"_440": 200, "_451": 199, "_899": 199}]
)
def test_an_iteration_that_python_never_reaches_may_be_endless(places):
    assert_agrees(each_path, given(sizes_with(**places), [200], [900]))


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)


def test_a_worker_has_pythons_limit_on_recursion():
    def depths(sizes, out):
        for i in range(len(sizes)):
            out[i] = depth(sizes[i])

    assert_agrees(depths, given(sizes_with(_800=5000), [900]))


def test_containers_that_each_iteration_makes_for_itself():
    def modes(rows, out):
        ties = 0
        for i in range(len(rows)):
            counts, kept = {}, []
            for x in rows[i]:
                counts[int(x)] = counts.get(int(x), 0) + 1
                if x > -3:
                    kept.append(x)
            kept.sort()
            out[i] = max(counts.values()) + math.sqrt(abs(kept[len(kept) // 2]))
            ties += len(kept) == len(counts)
        return ties

    lacking = array(400, 12)
    lacking[333] = -4
    report = checked_report(modes, given([400, 12], [400]), given(lacking, [400]))
    assert "on threads" in verdicts(report, "for i")


def test_a_container_that_the_iterations_share_keeps_them_in_order():
    def firsts(rows, out):
        seen = set()
        for i in range(len(rows)):
            out[i] = int(rows[i]) in seen
            seen.add(int(rows[i]))

    report = checked_report(firsts, given([99], [99]))
    assert "an object outlives the iteration" in said(report, "regions", applied=False)


def fill(n, out, at):
    if n:
        out[at] += n
        fill(n - 1, out, (at + 1) % len(out))


def running(n, out):
    return 0.0 if n < 0 else out[n] + running(n - 1, out)


def through_a_call(out):
    for i in range(len(out)):
        fill(3, out, i)


def reading_the_results(out):
    for i in range(len(out)):
        out[i] = 0.01 * running(i % 50, out)


def through_a_list(out):
    for i in range(len(out)):
        held = [out for _ in range(i % 3 + 1)]
        held[-1][i // 2] += i


@pytest.mark.parametrize("function", [through_a_call, reading_the_results, through_a_list])
def test_no_threads_if_a_changing_array_is_used_through_a_call_or_a_list(function):
    assert "on threads" not in verdicts(checked_report(function, given([300])), "for i")


def after_a_call(a, sizes):
    for i in range(len(a)):
        step = depth(sizes[i])
        for j in range(1, a.shape[1]):
            a[i, j] = a[i, j - 1] + step


def beside_a_temporary(a, sizes):
    for i in range(len(a)):
        steps = np.empty(sizes[i])
        steps[0] = math.sqrt(sizes[i])
        for j in range(1, a.shape[1]):
            a[i, j] = a[i, j - 1] + steps[0]


@pytest.mark.parametrize("function", [after_a_call, beside_a_temporary])
def test_a_loop_inside_one_statement_reads_back_what_it_stored(function):
    report = checked_report(function, given([99, 40], np.arange(1, 100)))
    assert "on threads" in verdicts(report, "for i")
