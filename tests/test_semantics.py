"""Every case of semantics_cases.py gives CPython's outcome, on one thread and on two."""

import pytest

from loopwright import UnsupportedError
from loopwright.runtime.threads import set_thread_count, thread_count
from tests.semantics_cases import CASES, MAY_REFUSE, ROUNDED
from tests.support.oracle import assert_same_outcome, compiled, outcome_of


@pytest.fixture(autouse=True)
def same_threads_afterwards():
    before = thread_count()
    yield
    set_thread_count(before)


@pytest.mark.parametrize("stress", [False, True], ids=["default", "stress"])
@pytest.mark.parametrize("name", CASES)
def test_case(name, stress):
    function, make_arguments = CASES[name]
    expected, fast = outcome_of(function, make_arguments()), compiled(function, stress=stress)
    for threads in (1, 2):
        set_thread_count(threads)
        actual = outcome_of(fast, make_arguments())
        if name in MAY_REFUSE and isinstance(actual.error, UnsupportedError | OverflowError):
            assert "line" in str(actual.error)
        else:
            assert_same_outcome(actual, expected, ROUNDED.get(name, 0.0))
