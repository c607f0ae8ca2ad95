"""Ufuncs, `linalg` and sorts run NumPy's and SciPy's own C loops, and give their very bits."""

import math

import numpy as np
import pytest
from scipy import special

from loopwright.runtime import c_loops
from tests.support.oracle import assert_same_outcome, compiled, outcome_of
from tests.support.processes import output_of, write
from tests.support.remarks import checked_report, said, verdicts


def numbers(*shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape) * 3
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.normal(size=shape)
    return (np.abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def layouts(value):
    if isinstance(value, tuple):
        return [layouts(item) for item in value]
    if isinstance(value, np.ndarray) and value.size:
        return [step for step, size in zip(value.strides, value.shape, strict=True) if size > 1]
    return None


def assert_direct(function, *cases):
    """Each case has CPython's outcome and layout, and the code has no call into Python."""
    fast = compiled(function)
    for case in cases:
        copies = [[np.copy(x) if isinstance(x, np.ndarray) else x for x in case] for _ in "ab"]
        actual, expected = outcome_of(fast, copies[0]), outcome_of(function, copies[1])
        assert_same_outcome(actual, expected)
        assert layouts(actual.result) == layouts(expected.result)
        if isinstance(expected.error, np.linalg.LinAlgError):
            assert actual.error.args == expected.error.args
        assert "lw.callout" not in fast.explain(*case).mlir("fold")


# Ufuncs


def call(function, *arguments):
    return function(*arguments)


REALS = np.concatenate([numbers(37), [0.0, -0.0, np.inf, np.nan]])
POSITIVE = np.abs(numbers(41, seed=1))
COUNTS = np.arange(41) % 7
UFUNCS = [
    (special.erf, REALS),
    (special.gammaln, REALS.astype(np.float32)),
    (special.expit, COUNTS),
    (special.wofz, numbers(9, dtype=complex)),
    (special.kv, 1.5, POSITIVE),
    (special.jv, COUNTS[:3, None], POSITIVE),
    (special.eval_legendre, COUNTS, REALS),
    (special.hyp2f1, 0.5, 1, np.float32(2), POSITIVE / 9),
    (special.airy, REALS),
    (special.sici, numbers(2, 3, dtype=np.complex64)),
    (np.gcd, COUNTS, 12),
    (np.lcm, COUNTS.astype(np.uint8), COUNTS[::-1].astype(np.int8)),
    (np.ldexp, REALS, COUNTS.astype(np.int32)),
    (np.frexp, REALS),
    (np.modf, REALS.astype(np.float32)),
    (np.divmod, REALS, COUNTS),
    (np.spacing, REALS),
    (np.logaddexp2, REALS, POSITIVE),
    (np.fmod, COUNTS - 3, COUNTS[::-1]),
    (np.bitwise_count, COUNTS),
    (np.sqrt, numbers(9, dtype=complex)),
    (np.arctanh, numbers(9, dtype=np.complex64)),
    (np.maximum, numbers(9, dtype=complex), 1j),
]


@pytest.mark.parametrize("case", UFUNCS, ids=lambda case: case[0].__name__)
def test_a_ufunc_on_arrays_and_on_scalars(case):
    scalars = [x.flat[2] if isinstance(x, np.ndarray) else x for x in case]
    assert_direct(call, case, scalars)


def test_python_numbers_and_mismatched_shapes():
    assert_direct(call, (special.kv, 1, 2.5), (special.kv, POSITIVE, POSITIVE[:3]))


def test_out_is_the_result():
    def twice(a, out):
        result = special.erf(a, out=out)
        result *= 2

    assert_direct(twice, (REALS, np.zeros(41)), (REALS, np.zeros(41, np.float32)))


def test_every_loop_of_scipy_is_found_unless_it_may_raise():
    missing = {
        (ufunc.__name__, types)
        for ufunc in vars(special).values()
        for types in (ufunc.types if isinstance(ufunc, np.ufunc) else ())
        if not c_loops.loop_name(ufunc, [*map(np.dtype, types.replace("->", ""))])
    }
    assert {types for name, types in missing if name == "yn"} == {"ff->f", "dd->d"}
    raising = (
        "obl_",
        "pro_",
        "pb",
        "mathieu",
        "bdtr",
        "nbdtr",
        "pdtri",
        "expn",
        "kn",
        "yn",
        "smir",
    )
    assert all(name.startswith(raising) for name, _ in missing)


def test_a_ufunc_that_runs_python_is_not_called_directly():
    ufunc = np.frompyfunc(abs, 1, 1)
    assert c_loops.loop_name(ufunc, [np.dtype(object)] * 2) is None


def powers(a, exponent, out):
    for i in range(len(a)):
        out[i] = a[i] ** exponent


@pytest.mark.parametrize(
    ("dtype", "exponent"),
    [
        *((np.int64, 0.37), (np.uint8, 0.5), (np.int32, np.float32(1.7)), (np.uint64, np.int8(9))),
        *((np.float32, np.int64(7)), (np.float64, 0.37), (np.int16, np.float64(0.37))),
        *((np.float64, 1.5j), (np.complex128, 0.37), (np.complex128, 2.0), (np.complex64, -3)),
    ],
)
def test_a_scalar_power_has_numpys_bits_with_and_without_promotion(dtype, exponent):
    bases = np.arange(1, 2001).astype(dtype)
    assert_direct(powers, (bases, exponent, np.zeros(2000, complex)))


def matern(points, nu, length):
    n = len(points)
    K = np.eye(n)
    for i in range(n):
        for j in range(i):
            r = math.sqrt(2 * nu) * abs(points[i] - points[j]) / length
            K[i, j] = K[j, i] = 2 ** (1 - nu) / special.gamma(nu) * r**nu * special.kv(nu, r)
    return K


def test_a_loop_around_a_ufunc_runs_on_threads_and_is_hoisted_from():
    report = checked_report(matern, lambda: (numbers(120), 1.5, 0.7))
    assert "on threads" in verdicts(report, "for i in")
    assert "special.gamma(nu)` moved out" in said(report, "licm")


def test_a_ufunc_does_not_run_where_the_program_skips_it():
    def guarded(degree, a):
        for i in range(len(a)):
            if a[i] > 100:
                a[i] = special.eval_legendre(degree, 0.5)

    assert_direct(guarded, (2**62, numbers(100)))


def test_cached_code_finds_the_loops_in_another_process(tmp_path):
    script = """
        import sys
        import numpy as np
        from scipy import special
        from loopwright import njit

        def f(a):
            return special.erf(a[0, 0]) + np.linalg.det(a) + np.argsort(a[1])

        a = np.array([[0.5, 2.0], [4.0, 3.0]])
        assert (njit(f)(a) == f(a)).all()
        print("loopwright.pipeline" in sys.modules)
    """
    assert [output_of(tmp_path, write(tmp_path, "f.py", script)) for _ in "ab"] == ["True", "False"]


# Linear algebra


def definite(*shape, dtype=np.float64):
    a = numbers(*shape, dtype=dtype)
    return a @ a.conj().swapaxes(-1, -2) + np.eye(shape[-1], dtype=dtype)


def with_nan(a):
    a[0, -1] = a[-1, 0] = np.nan
    return a


MATRICES = [
    *(definite(n, n) for n in (4, 1, 0, 40)),
    *(numbers(3, 3), np.ones((3, 3)), numbers(5, 3), numbers(2, 6), with_nan(definite(3, 3))),
    definite(3, 3, 3, dtype=np.float32),
    definite(3, 3, dtype=np.complex64),
]
LINALG = {
    "inv": lambda a: np.linalg.inv(a),
    "det": lambda a: (np.linalg.det(a), np.linalg.slogdet(a).sign, np.linalg.slogdet(a)[1]),
    "cholesky": lambda a: (np.linalg.cholesky(a), np.linalg.cholesky(a, upper=True)),
    "eigh": lambda a: (*np.linalg.eigh(a), np.linalg.eigvalsh(a, "U")),
    "svd": lambda a: (*np.linalg.svd(a), np.linalg.svd(a, False).Vh, np.linalg.svdvals(a)),
    "qr": lambda a: (*np.linalg.qr(a), np.linalg.qr(a, mode="r")),
}
recent_numpy = pytest.mark.skipif(np.__version__ < "2.1", reason="its loops have other names")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[recent_numpy] * (n in ("svd", "qr"))) for n in LINALG]
)
def test_a_function_of_one_matrix(name):
    assert_direct(LINALG[name], *((matrix,) for matrix in MATRICES))


def test_solve():
    assert_direct(
        lambda a, b: np.linalg.solve(a, b),
        *((a, numbers(3)) for a in (numbers(3, 3), np.ones((3, 3)), numbers(4, 4), numbers(3, 4))),
        (numbers(3, 3, dtype=np.int8), numbers(3, 2, dtype=np.complex64)),
        *((numbers(k, 3, 3), numbers(n, 3, 2)) for k, n in ((5, 5), (1, 5), (5, 2), (0, 0))),
        (numbers(5, 3, 3, dtype=np.float32), numbers(3, dtype=np.float32)),
    )


@recent_numpy
def test_least_squares():
    shapes = ((9, 3), (3, 9), (0, 2), (4, 0))
    assert_direct(
        lambda a, b: np.linalg.lstsq(a, b),
        *((numbers(m, n), numbers(m, seed=1)) for m, n in shapes),
        *((np.ones((5, 2)), numbers(5)), (numbers(5, 2), numbers(4))),
        *((numbers(6, 2, dtype=np.complex64), numbers(6, k, dtype=np.float32)) for k in (3, 0)),
    )
    assert_direct(lambda a, b: np.linalg.lstsq(a, b, rcond=0.9)[0], (numbers(9, 3), numbers(9)))


def test_an_earlier_invalid_operation_is_no_failure():
    assert_direct(lambda a, x: (x - x, np.linalg.inv(a)), (numbers(2, 2), np.float64(np.inf)))


def test_products_of_large_and_of_stacked_matrices():
    assert_direct(
        lambda a, b: a @ b,
        (numbers(40, 30), numbers(30, 20)),
        (numbers(30, 40).T, numbers(30, 20, dtype=np.complex64)),
        *((numbers(k, 8, 9), numbers(n, 9, 7)) for k, n in ((5, 5), (1, 5), (2, 5))),
        *((numbers(5, 3, 4, dtype=int), numbers(n, dtype=int)) for n in (4, 3)),
        (numbers(3), numbers(5, 3, 4)),
    )
    assert_direct(lambda a, b: np.vecdot(a, b), (numbers(5, 3), numbers(3)), (REALS, REALS))


def solve_each(matrices, sides, out):
    for i in range(len(matrices)):
        out[i] = np.linalg.solve(matrices[i], sides[i])


def test_a_loop_of_solves_stops_where_python_does():
    def problems(singular=None):
        matrices = numbers(3000, 3, 3)
        if singular:
            matrices[singular] = 1
        return matrices, numbers(3000, 3, seed=1), np.zeros((3000, 3))

    assert_direct(solve_each, problems(), problems(1700))


def test_a_loop_whose_solves_feed_each_other_stays_in_order():
    def chained(matrices, x):
        for i in range(1, len(x)):
            x[i] = np.linalg.solve(matrices[i], x[i - 1])

    report = checked_report(chained, lambda: (definite(200, 3, 3), numbers(200, 3)))
    assert "on threads" not in verdicts(report, "for i in")


# Sorting


def ties(*shape, dtype=np.float64):
    values = np.round(numbers(*shape, dtype=dtype))
    if values.dtype.kind in "fc":
        values.flat[::7] = np.nan
    return values.astype(dtype)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float32, float, complex])
def test_sorts_have_numpys_order_of_ties(dtype):
    def sorts(a):
        # On Arm the default sort draws its pivots at random, and so its order of 0.0 and -0.0.
        plain = np.sort(a) + a.dtype.type(0)
        return plain, a.argsort(), np.argsort(a, kind="stable"), np.sort(a[::-2], stable=True)

    assert_direct(sorts, *((ties(n, dtype=dtype),) for n in (0, 1, 20, 1000)))


def test_sorts_along_axes():
    def sorts(a):
        return np.sort(a), np.sort(a, 0), np.argsort(a, axis=-2), np.argsort(a, axis=None)

    assert_direct(sorts, (ties(30, 21),), (ties(30, 21).T,), (ties(3, 0, 2),), (ties(3, 20, 2),))


def test_sorts_in_place():
    def sorts(vector, matrix):
        before = vector + 1
        vector.sort()
        matrix[::2, 1].sort()
        matrix[:, 2:].sort(axis=0)
        return before

    assert_direct(sorts, (ties(50), ties(9, 5)))
    with pytest.raises(ValueError, match="read-only"):
        compiled(sorts)(np.broadcast_to(ties(50), 50), ties(9, 5))


def test_a_loop_of_sorts():
    def medians(a, out):
        for i in range(len(a)):
            out[i] = np.sort(a[i])[a.shape[1] // 2] + np.argsort(a[i])[0]

    assert_direct(medians, (ties(2000, 21), np.zeros(2000)))
