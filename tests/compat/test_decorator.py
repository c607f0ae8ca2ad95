"""Code written for Numba runs once its import is changed."""

import numba
import numpy as np
import pytest

from loopwright import UnsupportedError, jit, njit, prange
from tests.support.remarks import said


def test_options_and_signatures():
    @njit(
        "float64(float64[::1], int64)",
        cache=True,
        parallel=True,
        fastmath=False,
        nogil=True,
        nopython=True,
        inline="always",
        boundscheck=False,
        error_model="numpy",
    )
    def head(a, n):
        s = 0.0
        for i in prange(n):
            s += a[i]
        return s

    a = np.arange(5.0)
    assert head(a, 4) == head.py_func(a, 4) == 6.0
    with pytest.raises(IndexError):
        head(a, 6)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"paralel": True}, TypeError),
        ({"error_model": "c"}, ValueError),
        ({"disable": ["x"]}, ValueError),
    ],
)
def test_an_unknown_option_is_an_error(options, error):
    with pytest.raises(error):
        jit(**options)


def test_a_racy_prange_runs_in_order_and_says_why():
    @njit(parallel=True)
    def running(a):
        for i in prange(1, len(a)):
            a[i] += a[i - 1]

    a = np.ones(1_000_000)
    running(a)
    np.testing.assert_array_equal(a, np.arange(1, len(a) + 1))
    assert "`a[i - 1]`" in said(running.explain(a), "schedule", applied=False)


def test_both_compilers_share_a_process():
    @numba.njit
    def theirs(x):
        return x * 2.0

    @jit
    def ours(a):
        for i in numba.prange(len(a)):
            a[i] = theirs(a[i])
        return a

    assert theirs(1.0) == 2.0
    assert ours(np.ones(100)).sum() == 200
    assert theirs(np.float32(3)) == 6.0


def test_the_stub_of_an_overload_is_refused_and_a_real_body_is_not():
    def stub(x):
        """Only for compiled code."""

    def real(x):
        return x + 1

    for function in (stub, real):
        numba.extending.overload(function)(lambda x: lambda x: x + 1)
    with pytest.raises(UnsupportedError, match=r"`stub` is a stub.*Numba's `@overload`"):
        njit(lambda x: stub(x))(1)
    assert njit(lambda x: real(x))(1) == 2


@pytest.mark.filterwarnings("ignore::loopwright.PerformanceWarning")
def test_python_can_loop_over_a_generator_under_njit():
    @njit
    def rows(a):
        for i in range(len(a)):
            total = 0.0
            for j in range(a.shape[1]):
                total += a[i, j]
            yield total

    assert list(rows(np.ones((2, 3)))) == [3, 3]
