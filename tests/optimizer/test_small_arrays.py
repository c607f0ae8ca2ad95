"""Small arrays as scalars or on the stack, temporaries on threads, and arrays that grow."""

import numpy as np
import pytest

from tests.support.data import given
from tests.support.loads import observe
from tests.support.oracle import assert_agrees, compiled
from tests.support.remarks import checked_report, verdicts


def report_of(function, maker, **options):
    return assert_agrees(function, maker, **options).explain(*maker())


def push(x, v, B, steps):
    for p in range(len(x)):
        speed = v[p].copy()
        for _ in range(steps):
            speed = speed + np.cross(speed, B[p]) * 0.125
        x[p] += speed


def test_vectors_become_scalars_and_their_loop_gets_lanes_and_threads():
    report = report_of(push, given([99, 3], [99, 3], [99, 3], 4))
    assert "lw.empty" not in report.mlir("sroa")
    assert {"on threads", "vectorised"} <= verdicts(report, "for p")


def changed_through_an_alias(a, n):
    first = current = np.zeros(3)
    for i in range(n):
        current[0] += 1
        if a[i] > 0:
            current = current * 2
    return first[0], current[0]


def returned_twice(a, n):
    old = new = np.zeros(3)
    for i in range(n):
        old, new = new, new + a[i]
    old_is_new = old, new
    return old_is_new


def indexed_by_data(a, n):
    total = 0.0
    for i in range(n):
        weights = np.array([a[i], 1.0, 2.0])
        total += weights[int(abs(a[i])) % 3]
    return total


def test_an_array_that_changes_after_it_is_handed_on_stays_one():
    assert "lw.empty" in report_of(changed_through_an_alias, given([9], 9)).mlir("sroa")
    assert_agrees(returned_twice, given([9], 9))
    assert np.shares_memory(*compiled(returned_twice)(np.ones(9), 0))


def test_a_small_array_that_data_index_goes_on_the_stack():
    report = report_of(indexed_by_data, given([9], 9), disable=["regions"])
    assert ("lw.empty" in report.mlir("sroa"), "lw.empty" in report.mlir("stack")) == (True, False)


def norms(points, out):
    for i in range(len(points)):
        out[i] = (points[i] * 2).max()


def row_maxima(points, out):
    for i in range(len(points)):
        for k in range(points.shape[1]):
            out[i] = max(out[i], points[i, k])


@pytest.mark.parametrize(
    ("function", "shapes", "loads"),
    [
        (norms, [(4, 3), (99, 3), (5, 3)], 1),
        (norms, [(99, 8), (99, 3), (99, 9), (99, 3)], 2),
        (norms, [(9, n) for n in (2, 3, 4, 5, 6, 7, 1, 2)], 5),
        (row_maxima, [(2, 2), (3, 4), (99, 99)], 1),
        (row_maxima, [(99, 99), (99, 3), (2, 3)], 2),
    ],
)
def test_code_is_compiled_anew_only_for_a_small_axis_that_matters(function, shapes, loads):
    with observe() as uses:
        assert_agrees(function, *(given([*shape], [shape[0]]) for shape in shapes))
    assert len(uses) == loads


BODIES = {
    "a sort": lambda row, A: np.sort(row)[1],
    "a median": lambda row, A: np.median(row),
    "a mask": lambda row, A: len(np.unique(row[row > 0])),
    "a solution": lambda row, A: np.linalg.solve(A, row)[0],
    "a large product": lambda row, A: (A @ (A * row))[0, 1],
}


@pytest.mark.parametrize("name", BODIES)
def test_a_loop_goes_on_threads_around_a_call_with_temporaries(name):
    body = BODIES[name]

    def each_row(rows, A, out):
        for i in range(len(rows)):
            out[i] = body(rows[i], A)

    report = report_of(each_row, given([50, 20], [20, 20], [50]), stress=True)
    assert "on threads" in verdicts(report, "for i")


def test_no_threads_if_a_c_loop_reads_what_the_loop_writes():
    def feedback(stack, out):
        for i in range(len(stack)):
            out[i] = (stack[i] @ stack[0])[0] / 99

    def overlapping():
        (stack,) = given([30, 20, 20])()
        return stack, stack.reshape(-1, 20)[:30]

    def itself(stack):
        for i in range(len(stack)):
            stack[i, 0] = (stack[i] @ stack[0])[0] / 99

    assert_agrees(feedback, overlapping, stress=True)
    assert "on threads" not in verdicts(
        report_of(itself, given([30, 20, 20]), stress=True), "for i"
    )


def test_appending_grows_in_place_unless_the_old_array_lives_on():
    def grows(x):
        out = np.empty(0)
        for value in x:
            out = np.append(out, value)
        return out

    def keeps(x):
        out, history = np.empty((0, 2)), []
        for value in x:
            history.append(out)
            out = np.vstack((out, (value, 1)))
            out[0] += 1
        return history

    assert "consumes" in report_of(grows, given([500])).mlir("ownership")
    assert_agrees(keeps, given([50]))


def test_a_short_table_of_offsets_is_compiled_in():
    def cheapest(cost, moves):
        for i in range(1, len(cost)):
            for j in range(1, cost.shape[1]):
                for m in range(len(moves)):
                    cost[i, j] = min(cost[i, j], cost[i - moves[m, 0], j - moves[m, 1]] + 1)

    moves = np.array([[1, 1], [0, 1], [1, 0]])
    makers = (given([20, 20], each) for each in (moves, moves[:2], moves * 2, -moves))
    assert verdicts(checked_report(cheapest, *makers), "for m") == {"unrolled"}
