"""The rule of each function, also where the function takes a shortcut or has a kink."""

import math

import numpy as np
import pytest
from scipy import special

from loopwright import UnsupportedError, grad, hessian, jacobian, jvp
from loopwright.stdlib.derivatives import slopes
from loopwright.stdlib.derivatives.special import SLOPES as SPECIAL
from tests.support.data import array
from tests.support.differences import (
    assert_close,
    check_both,
    check_tangent,
    differenced,
    unoptimized,
)

pytestmark = pytest.mark.usefixtures("no_llvm_passes")

X, A, B = array(6) / 4, array(4, 4) / 4 + 2 * np.eye(4), array(4, 3) / 4
WEIGHTS = array(64, seed=5)


def weighed(result):
    flat = np.ravel(result)
    return np.sum(flat.real * WEIGHTS[: len(flat)]) + np.sum(np.imag(flat) * WEIGHTS[-len(flat) :])


@pytest.mark.parametrize(
    ("module", "name"),
    [
        *((np, name) for name in slopes.SLOPES if hasattr(np, name)),
        *((special, x) for x in SPECIAL),
    ],
    ids=lambda each: getattr(each, "__name__", each),
)
def test_a_slope_in_the_tables_is_right(module, name):
    function = special.zeta if name == "_zeta" else getattr(module, name)
    rules = (slopes.SLOPES if module is np else SPECIAL)[name]
    point = {"arccosh": [1.7], "ldexp": [0.7, 3], "_zeta": [2.5, 0.7]}.get(name, [0.7, 0.4, 0.3])
    point = [np.float64(x) if isinstance(x, float) else x for x in point[: len(rules)]]
    for at, rule in enumerate(rules):
        if rule:
            assert_close(rule(*point, function(*point)), differenced(function, point, at))


def of_math(x):
    a, b = float(x[0]), float(x[1])
    return np.array(
        [
            *(math.sqrt(a), math.exp(a), math.log(a, 3.0 + b), math.tan(b), math.atan2(a, b)),
            *(math.hypot(a, b, 2.0), math.erf(b), math.gamma(a), math.lgamma(a), math.gamma(-b)),
            *(a**b, a**3, math.pow(a, 2.5), a % b, a // b, math.fmod(a, b), math.copysign(a, -b)),
            *(math.asinh(a), math.cbrt(a), math.ldexp(a, 3), math.modf(a + 0.5)[0], abs(-b)),
            *(math.fsum([a, a * b]), math.dist((a, 1.0), (b, a))),
        ]
    )


MATH = jacobian(unoptimized(of_math))


@pytest.mark.parametrize("point", [[1.3, 0.6], [2.0, 0.7], [1.0, 0.3]])
def test_the_math_module_also_where_it_takes_shortcuts(point):
    assert_close(MATH(np.array(point)), differenced(of_math, [np.array(point)], 0))


ARRAY_CASES = {
    "special": (lambda x: special.gammaln(x + 2) * special.expit(x) + special.i0(x), X),
    "logsumexp": (
        lambda a: (
            special.logsumexp(a, 1, a * a) * special.softmax(a, 0) + special.log_softmax(a[0])
        ),
        A,
    ),
    "reductions": (lambda a: a.max(axis=0) * a.min() + a.std(axis=1) + a.prod(axis=0), A),
    "running": (lambda x: np.cumsum(x) * np.cumprod(x) + np.diff(x)[0], X),
    "choices": (lambda x: np.where(x > 0, np.clip(x, -1, 0.5), np.minimum(x, x[::-1] ** 2)), X),
    "sort": (lambda a: np.sort(a, axis=0) * a + np.sort(a.ravel())[3], A),
    "median": (lambda x: np.array([np.median(x), np.percentile(x, 30.0)]), X),
    "interp": (lambda x: np.interp(x, np.cumsum(x * x + 0.3) - 1.2, np.sin(x)), X),
    "product": (lambda a, b: a @ b @ b.T + np.outer(a[0] @ b, b[1] @ b.T).sum(), A, B),
    "large product": (lambda a: (a @ np.sin(a))[3:7, :5], array(14, 14) / 9),
    "stacks": (lambda s, a: np.linalg.solve(s + a, s @ a), array(2, 4, 4) / 9, A),
    "solve": (lambda a, b: np.linalg.solve(a, b) * np.linalg.solve(a.T, b[:, 0])[1], A, B),
    "inverse": (lambda a: np.linalg.inv(a) * np.linalg.det(a) + np.linalg.slogdet(a)[1], A),
    "singular": (lambda a: np.linalg.det(a), np.array([[1.0, 2.0], [2.0, 4.0]])),
    "cholesky": (lambda a: np.linalg.cholesky(a) + np.linalg.cholesky(a, upper=True) ** 2, A),
    "complex solve": (lambda a, b: np.linalg.solve(a + 1j * a.T, b * (1 + 2j)), A, B),
    "fft": (lambda x: np.fft.fft(x, 8)[:6] * np.fft.ifft(x + 1j * x * x, norm="ortho"), X),
    "real fft": (lambda x: np.fft.irfft(np.fft.rfft(x) ** 2, 7) + np.fft.rfft(x, 5).real[1], X),
    "fft2": (lambda a: np.fft.fftshift(np.fft.fft2(a)) + np.fft.irfft2(np.fft.rfftn(a) ** 2), A),
    "fft twice": (lambda a: np.fft.fftn(a, axes=(1, 1)), B),
    "power by 2": (lambda x, p: (x + 2) ** p, X, 2.0),
    "power by a half": (lambda x, p: (x + 2) ** p + np.power(x + 2, p), X, 0.5),
    "joining": (lambda x: np.convolve(np.concatenate((x, x * x)), x[:3], "same"), X),
}


@pytest.mark.parametrize("name", ARRAY_CASES)
def test_numpy_in_both_modes(name):
    function, *arguments = ARRAY_CASES[name]
    check_both(lambda *given: weighed(function(*given)), *arguments)


@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (lambda x: np.maximum(x[0], 0.0) + np.log1p(np.exp(-abs(x[0]))), [0.0], [0.5]),
        (lambda x: max(x[0], x[1]) + np.sign(x[0] - 1.0), [1.0, 1.0], [1.0, 0.0]),
        (lambda x: x.max(), [1.0, 3.0, 3.0], [0.0, 0.5, 0.5]),
        (lambda x: np.where(x > 0, x * np.log(x), 0.0).sum(), [0.0, -1.0, 1.0], [0.0, 0.0, 1.0]),
        (lambda x: 0.0 * np.sqrt(x[0]) + x[1] % 2.0, [0.0, 4.0], [0.0, 1.0]),
    ],
)
def test_the_conventions_at_kinks(function, point, expected):
    assert grad(unoptimized(function))(np.array(point)).tolist() == expected


@pytest.mark.parametrize(
    "transform", [lambda a: np.fft.fftn(a, (2, 5), (1, 1)), lambda a: np.fft.rfft2(a, axes=(1, -1))]
)
def test_a_transform_that_resizes_a_repeated_axis_has_a_tangent_but_no_gradient(transform):
    def function(a):
        return weighed(transform(a))

    check_tangent(function, B)
    with pytest.raises(NotImplementedError, match="repeats"):
        grad(unoptimized(function))(B)


def test_the_logarithm_of_zero_has_no_share_in_a_sum():
    def function(x):
        never = np.logaddexp(x[0] - np.inf, x[1] - np.inf)
        return np.logaddexp(never, x[0])

    assert jvp(unoptimized(function), (X,), (X,)) == (X[0], X[0])


def test_a_term_without_weight_does_not_swamp_the_others_in_logsumexp():
    offsets, weights = np.array([1e4, 0.0, 0.0]), np.array([0.0, 1.0, 2.0])
    check_both(lambda x: special.logsumexp(x + offsets, b=weights), X[:3])
    check_both(lambda x, b: special.logsumexp(x, b=b), X[:3], weights)


def smooth_at_zero(x):
    squares = np.linalg.norm(x) ** 2 + abs(x[0]) ** 2 + np.abs(x[0] + 2j * x[1]) ** 2
    return squares + np.sinc(x[0]) + math.hypot(1.0, x[0], x[1])


def test_second_derivatives_at_zeros_that_are_no_kinks():
    found = hessian(unoptimized(smooth_at_zero))(np.zeros(2))
    assert_close(found, np.diag([7 - math.pi**2 / 3, 11]))


def test_the_mixed_derivative_of_a_power_of_zero():
    found = hessian(unoptimized(lambda p: p[0] ** p[1]))(np.array([0.0, 2.0]))
    assert found.tolist() == [[2.0, 0.0], [0.0, 0.0]]


def test_the_second_derivatives_of_a_determinant_that_only_rounding_keeps_from_zero():
    point, function = np.arange(1, 10).reshape(3, 3) / 10, unoptimized(lambda a: np.linalg.det(a))
    signs = np.cross(np.eye(3)[:, None], np.eye(3))
    assert_close(hessian(function)(point), np.einsum("ikm,jln,mn->ijkl", signs, signs, point))


def test_the_second_derivative_of_a_maximum_that_was_stored():
    def function(a):
        rows = a * a
        return np.sum((rows - rows.max(axis=1, keepdims=True)) ** 3)

    first = grad(unoptimized(function))
    assert_close(grad(unoptimized(lambda a: first(a)[0, 1]))(B), differenced(first, [B], 0)[0, 1])


def test_second_derivatives_go_through_the_rules():
    def function(a):
        spectrum = np.fft.rfft(a[0])
        own = special.gammaln(a[0, 0]) + math.lgamma(a[1, 1]) + (spectrum.real**3).sum()
        return own + np.linalg.solve(a, a[:, 0] ** 2).sum()

    first, point = grad(unoptimized(function)), A[:2, :2].copy()
    assert_close(hessian(unoptimized(function))(point), differenced(first, [point], 0))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.linalg.eigvalsh(np.outer(x, x)).sum(),
        lambda x: np.linalg.qr(x.reshape(3, 2), mode="r")[0, 1],
        lambda x: special.jv(x[0], 2.0),
        lambda x: np.polyfit(x, x * x, 1)[0],
        lambda x: (x.view(np.int64) + 1).view(np.float64).sum(),
        lambda x: float(f"{x[0]:.3f}"),
        lambda x: np.random.default_rng(0).beta(1.0 + x[0] ** 2, 2.0),
    ],
)
def test_an_active_value_without_a_rule_is_refused_at_its_line(function):
    with pytest.raises(UnsupportedError, match="no rule for the derivative") as caught:
        grad(unoptimized(function))(X)
    assert caught.value.place.line == function.__code__.co_firstlineno


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.partition(2),
        lambda x: np.copyto(x[:3], x[3:]),
        lambda x: np.place(x, x > 0, [1.0]),
    ],
)
def test_a_call_without_a_rule_that_changes_an_active_array_is_refused(change):
    def function(x):
        change(x)
        return weighed(x)

    with pytest.raises(UnsupportedError, match="no rule for the derivative"):
        grad(unoptimized(function))(X.copy())


def test_the_same_calls_need_no_rule_where_the_result_does_not_depend_on_them():
    def function(x, data):
        spread = np.linalg.eigvalsh(np.outer(data, data)).sum()
        return (x[0] * spread if special.jv(x[1], 2.0) > -9 else 0.0) + x[np.argsort(x)[0]]

    expected = differenced(function, [X, X.copy()], 0)
    assert_close(grad(unoptimized(function))(X, X), expected)


def test_location_and_scale_carry_through_random_draws():
    def function(mean, spread):
        rng = np.random.default_rng(3)
        draws = rng.normal(mean, spread, 3) * rng.uniform(mean, mean + spread)
        others = rng.exponential(spread) + rng.gamma(2.0, spread) + rng.lognormal(mean, spread)
        return draws.sum() + others * rng.laplace(mean, spread) + rng.beta(1.0, 2.0)

    check_both(function, 0.3, 0.8)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_scales_carry_through_draws_whose_shapes_are_constant(make):
    def function(mean, spread):
        rng = make(3)
        total = rng.gumbel(mean, spread) + rng.logistic(mean, spread) + rng.rayleigh(spread)
        return total * rng.vonmises(0.0, 1.0) + rng.gamma(0.5, spread) * rng.lognormal(mean, spread)

    check_both(function, 0.3, 0.8)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.random.gamma(a, 2.0),
        lambda a: np.random.vonmises(a, 1.0),
        lambda a: np.random.wald(a, 1.0, 3).sum(),
        lambda a: np.random.dirichlet(np.full(3, a))[0],
        lambda a: np.random.default_rng(0).triangular(0.0, a, 9.0),
    ],
)
def test_an_active_shape_of_a_distribution_is_refused(function):
    with pytest.raises(UnsupportedError, match="derivative"):
        grad(function)(1.5)
