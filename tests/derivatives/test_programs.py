"""Derivatives through each kind of control flow and memory, in both modes."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from loopwright import grad, hessian, jacobian
from tests.support.data import array
from tests.support.differences import (
    LATE_PASSES,
    assert_close,
    check_both,
    check_gradient,
    check_tangent,
    differenced,
    unoptimized,
)

X, Y, A = array(6) / 4, array(6, seed=1) / 4, array(4, 4) / 4
ORDER = np.array([3, 0, 3, 5, 1])


def branches(x, y):
    total = 0.0
    for i in range(len(x)):
        if x[i] > 0.3:
            total += x[i] * y[i]
        elif y[i] > 0:
            continue
        else:
            total *= math.cos(x[i]) + max(x[i], y[i])
    return total


def leaves_early(x, y):
    total = 1.0
    for i in range(len(x)):
        for j in range(len(y)):
            if x[i] + y[j] > 0.9:
                break
            total = math.sin(total) + x[i] * y[j]
        if total < -0.4:
            return total * x[0]
    return total


def newton(a):
    root = a
    while abs(root * root - a) > 1e-14:
        root = 0.5 * (root + a / root)
    return root


def relaxes(x, y):
    steps = 0
    while steps < 5 and x[0] < 50:
        for i in range(1, len(x)):
            x[i] = 0.5 * x[i] * y[i] + math.sin(x[i - 1])
        x[0] += y[steps]
        steps += 1
    return (x * x).sum()


def swaps(x, y):
    u, v = x.copy(), np.zeros(len(x))
    for _ in range(5):
        for i in range(1, len(u) - 1):
            v[i] = u[i] + y[i] * (u[i - 1] * u[i + 1] - u[i])
        u, v = v, u
    return u @ u


def rebinds(x, y):
    for _ in range(5):
        x = np.tanh(x * y) + 0.1 * np.roll(x, 1)
    return np.sum(x * y)


def views(a):
    row, corner = a[1], a[::-2, 1:]
    row *= a[:, 2]
    corner += corner[0] * corner[1]
    return np.sum(a.T.reshape(-1) * np.arange(16.0)) + np.sum(a.ravel()[::3] ** 2)


def indirect(x, order):
    out = np.zeros(6)
    for k in range(len(order)):
        out[order[k]] += x[order[k - 1]] * x[k]
    x[order] = out[:5]
    return (x[x > 0] ** 2).sum() + out.prod() + out[3]


def steps_and_triangles(a):
    total = 0.0
    for i in range(3, -1, -1):
        for j in range(0, i + 1, 2):
            a[i, j] = a[i, j] * a[j, i] + total
            total += math.sin(a[i, j])
    return total


def ragged(x, order):
    total = 0.0
    for k in range(len(order)):
        product = 1.0
        for j in range(order[k]):
            product *= x[j] + product
        total += product
    return total


def tree(x, low, high):
    if high - low == 1:
        x[low] *= x[low]
        return x[low]
    middle = (low + high) // 2
    return math.sin(tree(x, low, middle)) * (1 + tree(x, middle, high))


def recursion(x):
    return tree(x, 0, len(x)) + x[2]


def halved(x, depth):
    return x if depth == 0 else np.sin(halved(x * x[0], depth - 1))


def recursion_on_arrays(x):
    return halved(x, 3).sum()


def lists(x, y):
    history, arrays = [x[0]], []
    for i in range(len(x)):
        history.append(history[-1] * y[i] + x[i])
        arrays.append(x * history[i // 2])
    history[1] = history.pop() ** 2
    return sum(sorted(history)[1:]) + sum(each @ y for each in arrays)


def dictionary(x, order):
    totals = {}
    for k in range(len(order)):
        totals[order[k]] = totals.get(order[k], 1.0) * x[k]
    return sum(value**2 for value in totals.values())


@dataclass
class Body:
    position: float
    speed: float

    def push(self, force):
        self.speed += force * math.cos(self.position)
        self.position += 0.1 * self.speed


def instances(x):
    bodies = [Body(x[0], x[1]), Body(x[2], 0.0)]
    for force in x:
        for body in bodies:
            body.push(force)
    return bodies[0].position * bodies[1].position


def pairs(x):
    for i in range(1, len(x)):
        yield x[i] * x[i - 1]


def generators(x):
    scale = x[0]
    return sum(math.exp(scale * each) for each in pairs(x))


def complex_numbers(x, y):
    z = x + 1j * y
    w = cmath.exp(z[0]) / z[1] + cmath.sqrt(z[2]) * z[3] ** 2 + cmath.log(complex(x[4], 0.5))
    return (
        abs(w) + np.sum(np.abs(np.exp(z) + np.sin(z)) ** 2) + np.angle(z[5]) + (z[0] ** z[1]).real
    )


def appends(x):
    grown = np.zeros(1)
    for each in x:
        grown = np.append(grown, grown[-1] * each + each)
    return grown.sum()


def catches(a):
    try:
        factor = np.linalg.cholesky(a @ a.T + a[0, 0] * np.eye(4))
    except np.linalg.LinAlgError:
        return a[1, 1] ** 2
    return factor.sum()


def equal_to_a_constant(a):
    return a * a if a == 1.5 else a * a + 0.0


def small_vectors(x):
    p, v = x[:3].copy(), x[3:].copy()
    for _ in range(5):
        v = v + 0.1 * np.cross(v, p)
        p = p + v / np.linalg.norm(v)
    return p[0] * p[2]


def parameters_in_an_array(x, y):
    total = 0.0
    for i in range(len(y)):
        total += (x[0] * math.exp(-x[1] * y[i]) - y[i]) ** 2
    for i in range(0):
        total += x[99]
    return total


def two_loops(x, y):
    """The second overwrites what the first must read again."""
    products = np.empty(len(x))
    for i in range(len(x)):
        products[i] = x[i] * y[i]
    for i in range(1, len(x)):
        x[i] *= products[i] + x[i - 1]
    return x[-1] + products[1]


def loop_in_a_branch(x, y):
    if x[0] < 9:
        for i in range(len(x)):
            x[i] *= y[i] + x[i - 1]
    return x[-1]


PROGRAMS = [
    *((each, X, Y) for each in (branches, leaves_early, relaxes, swaps, rebinds, lists)),
    *((each, X, Y) for each in (complex_numbers, parameters_in_an_array)),
    *((each, X) for each in (recursion, recursion_on_arrays, instances, generators, appends)),
    *((each, X, ORDER) for each in (indirect, ragged, dictionary)),
    *((each, A) for each in (views, steps_and_triangles)),
    (catches, np.abs(A)),
    (small_vectors, X),
    (views, np.asfortranarray(A)),
    (newton, 2.0),
    (equal_to_a_constant, 1.5),
]


@pytest.mark.parametrize("case", PROGRAMS, ids=lambda case: case[0].__name__)
def test_both_modes_agree_with_differences(case):
    """The loop optimizer gets the reverse sweep. A tangent's loops are the function's own."""
    check_tangent(*case)
    check_gradient(*case, disable=())


@pytest.mark.parametrize(
    "function",
    [swaps, rebinds, branches, two_loops, loop_in_a_branch],
    ids=lambda each: each.__name__,
)
def test_tiny_segments_and_tiles_give_the_same(function):
    check_gradient(function, X, Y, stress=True, disable=())


@pytest.mark.usefixtures("no_llvm_passes")
def test_a_try_that_has_failed_has_a_tangent_but_no_gradient():
    failing = A - 9 * np.diag([1, 0, 0, 0])
    failing[0, 1:], failing[1] = 0.0, 0.1
    check_tangent(catches, failing)
    with pytest.raises(NotImplementedError, match="failed"):
        check_gradient(catches, failing)


@pytest.mark.usefixtures("no_llvm_passes")
def test_helpers_that_stay_calls_give_the_same():
    check_both(views, A, disable=["inline", "fold", "objects", *LATE_PASSES])


def swapped_products(x):
    u, v = x, x * x
    for _ in range(len(x)):
        v *= u
        u, v = v, u
    return u[:2]


@pytest.mark.usefixtures("no_llvm_passes")
def test_second_derivatives_of_a_sweep_that_is_used_for_each_row():
    point, first = 1 + X[:3] / 9, jacobian(unoptimized(swapped_products))
    expected = differenced(first, [point], 0)
    assert_close(hessian(unoptimized(swapped_products))(point.copy()), expected)
    assert_close(grad(unoptimized(lambda x: first(x).sum()))(point.copy()), expected.sum((0, 1)))


@pytest.mark.usefixtures("no_llvm_passes")
def test_a_column_is_assigned_a_vector_unless_the_two_overlap():
    def function(a, x, is_row):
        a[:, 1] = a[0] if is_row else x[:4]
        return np.sum(a * a.T)

    derivative = check_both(function, A, X, False)
    with pytest.raises(ValueError, match="sides of this assignment overlap"):
        derivative(A.copy(), X, True)


def powers(a, depth):
    return a[0] * a[1] if depth == 0 else powers(a * a[1], depth - 1)


def constant(depth):
    return powers(np.ones(3), 2) if depth == 0 else constant(depth - 1)


@pytest.mark.usefixtures("no_llvm_passes")
def test_a_helper_without_active_values_calls_one_that_has_some_elsewhere():
    check_gradient(lambda x: powers(x, 2) if constant(2) > 0 else 0.0, X)


def carries_windows(x):
    windows = sliding_window_view(x * 2, 2)
    for _ in range(len(x)):
        new = np.zeros(len(x))
        for i in range(len(windows)):
            new[i] = math.sin(windows[i, 0] * windows[i, 1] + x[i])
        windows = sliding_window_view(new, 2)
    return windows.sum()


@pytest.mark.usefixtures("no_llvm_passes")
def test_segments_hand_on_a_view_that_shows_an_element_twice():
    check_gradient(carries_windows, X, stress=True)


@pytest.mark.usefixtures("no_llvm_passes")
def test_a_loop_reads_a_read_only_view_of_an_array_that_changes_afterwards():
    def function(x, y):
        first, second = y * 2, y * 3
        windows = sliding_window_view(first, 2) if x[0] < 9 else sliding_window_view(second, 2)
        u = x.copy()
        for _ in range(len(x)):
            for i in range(len(windows)):
                u[i] = math.sin(u[i] * windows[i, 1] + u[i - 1])
        first[:] = 3.0
        return u.sum() + first[0]

    check_gradient(function, X, Y, stress=True)


@pytest.mark.usefixtures("no_llvm_passes")
def test_a_strided_view_is_written_unless_it_overlaps_itself():
    def function(x, stride):
        y = x.copy()
        rows = as_strided(y, (3, 2), (stride, 8))
        for i in range(len(x) // 2):
            rows[i, 1] = rows[i, 0] * rows[i, 1] + x[i]
        return y.sum()

    derivative = check_gradient(function, X, 16)
    with pytest.raises(ValueError, match="overlaps itself"):
        derivative(X, 8)
