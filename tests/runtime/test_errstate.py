"""NumPy's floating-point errors are raised or reported where the user asks for that."""

import threading

import numpy as np
import pytest
from scipy import special

from loopwright import UnsupportedError
from tests.support.oracle import compiled

pytestmark = pytest.mark.filterwarnings("error")


def invert(a, /, *rest, numerator=1.0):
    for i in range(len(a)):
        a[i] = numerator / a[i] + len(rest)


def assert_runs_compiled(fast):
    """CPython would warn of the division, which is an error here. Compiled code does not."""
    with np.errstate(divide="warn"):
        fast(a := np.zeros(1))
    assert a[0] == np.inf


@pytest.mark.parametrize("warm", [False, True])
def test_around_the_call(warm):
    fast, a = compiled(invert), np.array([2.0, 0.0, 4.0])
    if warm:
        assert_runs_compiled(fast)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        fast(a, None, numerator=4.0)
    assert a.tolist() == [3.0, 0.0, 4.0]
    assert_runs_compiled(fast)


def test_seterr_and_a_handler():
    fast, seen = compiled(lambda x: x * x), []
    assert fast(np.float64(1e200)) == np.inf
    with np.errstate():
        np.seterr(over="raise")
        with pytest.raises(FloatingPointError):
            fast(np.float64(1e200))
    with np.errstate(over="call", call=lambda error, flag: seen.append(error)):
        assert fast(np.float64(1e200)) == np.inf
    assert seen == ["overflow"]


def test_each_thread_has_its_own_settings():
    fast, results = compiled(lambda x: 1 / x), []
    thread = threading.Thread(target=lambda: results.append(fast(np.float64(0))))
    with np.errstate(all="raise"):
        thread.start()
        thread.join()
        with pytest.raises(FloatingPointError):
            fast(np.float64(0))
    assert results == [np.inf]


def in_a_block(a):
    with np.errstate(divide="raise"):
        return 1.0 / a


def by_a_variable(a, mode="raise"):
    with np.errstate(all=mode):
        return 1.0 / a


def by_seterr(a):
    np.seterr(divide="raise")
    return 1.0 / a


@np.errstate(divide="raise")
def decorated(a):
    return 1.0 / a


@pytest.mark.parametrize("function", [in_a_block, by_a_variable, by_seterr, decorated])
def test_inside_the_function_or_a_helper(function):
    for fast in (compiled(function), compiled(lambda a: function(a))):
        with np.errstate():
            assert fast(np.array([2.0])) == 0.5
        with np.errstate(), pytest.raises(FloatingPointError):
            fast(np.zeros(1))
        with pytest.raises(UnsupportedError, match="runs in CPython"):
            fast.explain(np.zeros(1))


@pytest.mark.parametrize("warm", [False, True])
def test_scipys_own_settings(warm):
    def log_gammas(x, out):
        for i in range(len(x)):
            out[i] = special.gammaln(x[i])

    fast, x, out = compiled(log_gammas), np.array([3.0, 0.0, 3.0]), np.zeros(3)
    if warm:
        fast(x, np.zeros(3))
    with special.errstate(singular="raise"), pytest.raises(special.SpecialFunctionError):
        fast(x, out)
    assert out.tolist() == [special.gammaln(3.0), 0, 0]


@pytest.mark.parametrize(
    ("function", "order", "error"),
    [(special.yn, 2.5, RuntimeWarning), (special.pbdv, 1e300, special.SpecialFunctionError)],
)
def test_what_a_loop_of_scipys_raises_by_itself(function, order, error):
    with pytest.raises(error):
        compiled(lambda order: function(order, -2.5))(order)
