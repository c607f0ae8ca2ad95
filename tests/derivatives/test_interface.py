"""The transformations as users call them: their arguments, results, errors and compositions."""

import logging
import math
import pickle
import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from loopwright import (
    UnsupportedError,
    custom_jvp,
    grad,
    hessian,
    jacobian,
    jit,
    jvp,
    value_and_grad,
    vjp,
)
from loopwright.stdlib.hints import objmode
from tests.support.data import array
from tests.support.differences import LATE_PASSES, assert_close, differenced, unoptimized
from tests.support.oracle import assert_same

pytestmark = pytest.mark.usefixtures("no_llvm_passes")

X, Y = array(5) / 4, array(5, seed=1) / 4
LOG = logging.getLogger("tests.derivatives")


def cubic(x, scale=1.0, *, offset=0.0):
    return scale * x**3 + offset * x


def residuals(p, t):
    return p[0] * np.exp(-p[1] * t) - t


def rosenbrock(x):
    total = 0.0
    for i in range(len(x) - 1):
        total += 100.0 * (x[i + 1] - x[i] ** 2) ** 2 + (1.0 - x[i]) ** 2
    return total


def test_arguments_are_as_in_jax():
    assert_same(grad(cubic)(2.0), np.float64(12.0))
    assert_same(value_and_grad(cubic, (1, 0))(2.0, 0.5), (4.0, (np.float64(8), np.float64(6))))
    assert grad(cubic, -1)(2.0, 0.5) == 8.0
    assert grad(cubic)(2.0, offset=5.0, scale=2.0) == 29.0
    assert value_and_grad(lambda x: (x * x, (x, "a")), has_aux=True)(3.0) == ((9, (3, "a")), 6)
    assert grad(lambda x: (x * x, 7), has_aux=True)(3.0) == (6.0, 7)


def test_a_gradient_has_the_precision_and_shape_of_its_argument():
    gradient = grad(unoptimized(lambda a, unused: (a * a).sum()), (0, 1))
    single = array(3, 4, dtype=np.float32)[:, ::2]
    assert_same(gradient(single, np.float32(1)), (2 * single, np.float32(0)))
    assert_same(gradient(np.array(3.0), X[:0]), (np.array(6.0), X[:0]))


class Layer(NamedTuple):
    weights: np.ndarray
    bias: float


@dataclass(frozen=True)
class Model:
    layer: Layer
    rate: float
    steps: int = 2

    def decay(self):
        return self.rate**self.steps


def test_trees_of_tuples_and_dataclasses():
    def loss(model, x):
        return (model.layer.weights @ x + model.layer.bias) * model.decay()

    gradient = grad(unoptimized(loss))
    for rate in (0.5, 0.25, 2.0, 3.0):
        found = gradient(Model(Layer(X, 1.0), rate), Y)
        assert (type(found), type(found.layer), found.steps) == (Model, Layer, None)
        assert_close(found.layer.weights, Y * rate**2)
        assert_close([found.layer.bias, found.rate], [rate**2, 2 * rate * (X @ Y + 1)])


@dataclass
class Circle:
    radius: float

    def __post_init__(self):
        self.area = math.pi * self.radius**2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: grad(cubic)(2), "no floats"),
        (lambda: grad(cubic, 3)(2.0), "argnums"),
        (lambda: grad(cubic)(X), "one float"),
        (lambda: grad(cubic)(2j), "real numbers"),
        (lambda: grad(cubic, has_aux=True)(2.0), "pair"),
        (lambda: grad(lambda p: p["a"])({"a": 1.0}), "dict"),
        (lambda: grad(lambda circle: circle.area)(Circle(1.0)), "not a field"),
        (lambda: jvp(cubic, (X,), (1.0,)), "shape"),
    ],
)
def test_a_wrong_call_is_refused_in_the_users_terms(call, message):
    with pytest.raises(UnsupportedError, match=message) as caught:
        call()
    assert caught.value.place.file == __file__


def test_errors_of_the_function_are_its_own():
    gradient = grad(unoptimized(lambda x, at: math.sqrt(x[at])))
    with pytest.raises(IndexError):
        gradient(X, 9)
    with pytest.raises(ValueError, match="domain"):
        gradient(-np.abs(X), 0)
    with pytest.raises(ValueError, match="tangent has length 4"):
        jvp(cubic, (X,), (Y[:4],))
    with np.errstate(all="raise"):
        assert gradient(np.array([4.0]), 0) == [0.25]


def test_overlapping_arguments_give_the_gradient_or_an_error():
    def changes(x, y):
        x *= 2.0
        return x @ y

    assert_close(grad(unoptimized(lambda x, y: x @ y), (0, 1))(X, X), (X, X))
    with pytest.raises(ValueError, match=r"overlaps.*test_interface\.py"):
        grad(unoptimized(changes))(shared := X.copy(), shared[::-1])


def test_two_lists_may_hold_one_array_but_may_not_be_one_list():
    def function(x, read, written):
        total = 0.0
        for i in range(len(x)):
            total += x[i] * read[0][i]
        written[0][:] = 0.0
        return total

    def hands_over(x, read, written):
        written[0] = x * x
        return read[0]

    assert_close(grad(unoptimized(function))(X, [shared := Y.copy()], [shared]), Y)
    with pytest.raises(ValueError, match="twice"):
        grad(unoptimized(hands_over))(1.0, numbers := [0.0], numbers)


def first_of_first(lists):
    return lists[0][0]


@pytest.mark.parametrize("disable", [(), ("inline",)])
def test_a_list_that_is_given_an_active_value_may_not_be_inside_another_argument(disable):
    def function(x, written, lists):
        written[0] = x * x
        return first_of_first(lists) * x

    gradient = grad(unoptimized(function, disable=[*disable, *LATE_PASSES]))
    assert gradient(1.0, [0.0], [[3.0]]) == 3.0
    with pytest.raises(ValueError, match="twice"):
        gradient(1.0, numbers := [0.0], [numbers])


def test_two_arguments_may_hold_one_list_so_an_active_value_in_it_is_refused():
    def function(x, written, read):
        written[0][0] = x * x
        return read[0][0] * x

    with pytest.raises(UnsupportedError, match="from outside"):
        grad(unoptimized(function))(1.0, [numbers := [0.0]], [numbers])


def test_two_functions_of_the_random_module_may_share_its_generator():
    assert grad(unoptimized(lambda x: random.random() + random.uniform(x, x + 1.0)))(2.0) == 1.0


def erase(arrays):
    arrays[0][:] = 0.0


def test_an_overlap_is_found_in_a_helper_that_stays_a_call():
    def function(x, arrays):
        total = x @ x
        erase(arrays)
        return total

    gradient = grad(unoptimized(function, disable=["inline", *LATE_PASSES]))
    assert_close(gradient(X, [Y.copy()]), 2 * X)
    with pytest.raises(ValueError, match="overlaps"):
        gradient(shared := X.copy(), [shared])


def test_jacobians_by_rows_and_by_columns():
    point = np.array([1.5, 0.3])
    both = jacobian(unoptimized(residuals), (0, 1))(point, X)
    for at in (0, 1):
        assert_close(both[at], differenced(residuals, [point, X], at))
    assert_close(jacobian(unoptimized(residuals))(point, X), both[0])
    found = jacobian(unoptimized(lambda x, s: (s * x[0], x * x)), (0, 1))(X, 2.0)
    assert_close(found[1][0], np.diag(2 * X))
    assert (found[0][1], found[1][1].shape) == (X[0], (5,))


@pytest.mark.parametrize("make", [lambda y: y, lambda y: np.fft.fftshift(y)])
def test_a_row_leaves_no_adjoint_in_a_work_array_for_the_next(make):
    def function(x, y):
        u, v = make(y), np.zeros(len(x))
        for _ in range(len(x) - 2):
            for i in range(len(x)):
                v[i] = u[i] * x[i] + u[i - 1]
            u, v = v, u
        return u[:2]

    assert_close(jacobian(unoptimized(function))(X, Y.copy()), differenced(function, [X, Y], 0))


def test_derivatives_compose():
    assert grad(grad(grad(cubic)))(2.0) == 6.0
    assert jvp(grad(cubic), (2.0,), (1.0,)) == (12.0, 12.0)
    first, second = grad(unoptimized(rosenbrock)), hessian(unoptimized(rosenbrock))
    for point in (X, np.ones(5)):
        assert_close(second(point), differenced(first, [point], 0))
    assert_close(grad(unoptimized(lambda x: first(x) @ Y))(X), second(X) @ Y)


def test_an_inner_derivative_does_not_confuse_its_variable_with_an_outer_one():
    assert grad(unoptimized(lambda x: x * grad(lambda y: x + y)(1.0)))(1.0) == 1.0


def test_compiled_code_can_ask_for_derivatives():
    gradient = grad(rosenbrock)

    def descend(x):
        for _ in range(3):
            x = x - 1e-3 * gradient(x) - 1e-3 * value_and_grad(rosenbrock)(x)[1]
        return x, jvp(cubic, (x[0],), (1.0,))[1]

    found, expected = unoptimized(descend)(X), descend(X)
    assert_same(found, expected, tolerance=1e-12)


def squares_in_place(x):
    x *= x
    return x[::-1] * x


def pulls_twice(x, first, second):
    out, pullback = vjp(squares_in_place, x)
    x[:] = out[:] = 0.0
    return pullback(first)[0], pullback(second)[0]


@pytest.mark.parametrize("run", [pulls_twice, unoptimized(pulls_twice)], ids=["python", "compiled"])
def test_a_pullback_outlasts_changes_to_the_arrays(run):
    matrix = differenced(squares_in_place, [X], 0)
    assert_close(run(X.copy(), Y, X), (Y @ matrix, X @ matrix))


def test_a_pullback_notices_a_change_that_leaves_the_value_as_it_was():
    data, scale = np.ones(6), 1.0
    _, pullback = vjp(lambda x: scale * (x @ data), np.zeros(6))
    assert pullback(1.0)[0].tolist() == [1] * 6
    scale = 2.0
    with pytest.raises(RuntimeError, match="has changed"):
        pullback(1.0)


def test_a_pullback_notices_that_a_captured_array_has_changed():
    data = Y.copy()
    _, pullback = vjp(lambda x: x * data, X)
    data *= 2
    with pytest.raises(RuntimeError, match="has changed"):
        pullback(Y)


def test_effects_happen_once_and_need_no_rule(caplog, capsys):
    history = [0.0]

    def noisy(x):
        out = np.sin(x) * x[0]
        print(f"{out[0]:.2f}")
        LOG.warning("%s at %s", out.sum(), x)
        history.append(out[1])
        return out

    expected = np.diag(np.cos(X) * X[0]) + np.outer(np.sin(X), np.eye(5)[0])
    assert_close(jacobian(unoptimized(noisy))(X), expected)
    assert_close(vjp(unoptimized(noisy), X)[1](Y)[0], Y @ expected)
    hessian(unoptimized(lambda x: noisy(x).sum()))(X)
    assert len(caplog.records) == len(capsys.readouterr().out.split()) == len(history) - 1 == 3


SHARED, STACK = np.ones(5), []


def share(value):
    SHARED[:] = value


def test_a_block_in_python_may_overwrite_an_array_that_was_read():
    def function(x):
        total = 0.0
        for k in range(3):
            with objmode():
                share(k + 1.0)
            for i in range(len(x)):
                total += math.sin(x[i] * SHARED[i])
        return total

    assert_close(grad(unoptimized(function))(X), differenced(function, [X], 0))


def through_a_global(x):
    with objmode():
        share(x)
    return SHARED[0] * x


def through_a_list(x):
    with objmode():
        STACK.append(x)
    with objmode(found="float64"):
        found = STACK.pop()
    return found * x


@pytest.mark.parametrize("function", [through_a_global, through_a_list])
def test_a_block_in_python_cannot_pass_on_an_active_value(function):
    with pytest.raises(UnsupportedError, match="no rule"):
        grad(unoptimized(function))(2.0)


@custom_jvp
def bisected_root(a):
    low, high = 0.0, a + 1.0
    for _ in range(60):
        middle = 0.5 * (low + high)
        low, high = (middle, high) if math.floor(middle * middle / a) < 1 else (low, middle)
    return np.floor(low * 2.0**50) / 2.0**50


@bisected_root.defjvp
def _(primals, tangents):
    root = bisected_root(*primals)
    return root, 0.5 * tangents[0] / root


def test_a_function_with_its_own_rule():
    assert_close(bisected_root(4.0), 2.0)
    assert_close(jit(lambda a: bisected_root(a) + 1)(4.0), 3.0)
    assert_close(value_and_grad(lambda a: a * bisected_root(a))(4.0), (8.0, 3.0))
    assert_close(jvp(bisected_root, (4.0,), (2.0,)), (2.0, 0.5))
    assert_close(grad(grad(bisected_root))(4.0), -1 / 32)


@custom_jvp
def quotient(b, a):
    return b / a


@quotient.defjvp
def _(primals, tangents):
    x = quotient(*primals)
    return x, quotient(tangents[0] - x * tangents[1], primals[1])


def slope_of(function):
    return lambda a: jvp(function, (a,), (1.0,))[1]


@pytest.mark.parametrize(("outer", "inner"), [(grad, grad), (grad, slope_of), (slope_of, grad)])
def test_a_rule_that_sends_its_tangents_through_a_function_with_a_rule(outer, inner):
    assert_close(outer(inner(lambda a: quotient(a * a * a + 1.0, a)))(2.0), 2.25)


def test_a_rule_for_arrays_with_an_argument_that_is_not_differentiated():
    rounded = custom_jvp(lambda digits, x: np.round(x, digits), nondiff_argnums=(0,))
    rounded.defjvp(lambda digits, primals, tangents: (rounded(digits, *primals), tangents[0]))
    assert_close(grad(unoptimized(lambda x: rounded(1, x) @ Y))(X), Y)


def scaled_with_fixed(positions):
    scaled = custom_jvp(lambda a, x, b: a * x + b, nondiff_argnums=positions)

    @scaled.defjvp
    def _(a, b, primals, tangents):
        (x,), (change,) = primals, tangents
        return a * x + b, a * change

    return grad(unoptimized(lambda x: scaled(3.0, x, 5.0)))


@pytest.mark.parametrize("positions", [(0, -1), (2, -3)])
def test_the_arguments_that_are_not_differentiated_may_count_from_the_end(positions):
    assert scaled_with_fixed(positions)(2.0) == 3.0


@pytest.mark.parametrize("positions", [(0, 3), (2, -1)])
def test_such_an_argument_must_exist_and_be_named_once(positions):
    with pytest.raises(UnsupportedError, match="nondiff_argnums"):
        scaled_with_fixed(positions)(2.0)


@pytest.mark.parametrize("make", [grad, hessian, lambda f: grad(jit(f, parallel=False))])
def test_a_derivative_pickles(make):
    derivative = make(lambda a: cubic(a, 2.0) + bisected_root(a))
    assert pickle.loads(pickle.dumps(derivative))(4.0) == derivative(4.0)


def test_a_derivative_is_cached_and_follows_its_function(monkeypatch):
    from loopwright import pipeline

    assert grad(cubic)(3.0) == 27.0
    monkeypatch.setattr(cubic, "__defaults__", (2.0,))
    assert grad(cubic)(3.0) == 54.0
    monkeypatch.undo()
    monkeypatch.setattr(pipeline, "optimize", None)
    assert grad(cubic)(1.0) == 3.0
