"""Compare compiled code with CPython: result, arguments afterwards, and exception type."""

import random
import warnings
from collections import deque
from dataclasses import dataclass

import numpy as np

from loopwright.dispatch.dispatcher import Dispatcher
from loopwright.options import Options
from loopwright.runtime.classes import declared_names, is_plain_class

#: Whether `compiled` verifies the IR after every pass. `conftest.py` clears it for most tests.
VERIFIES = True


@dataclass
class Outcome:
    result: object
    error: BaseException | None
    arguments: tuple


def compiled(function, **options):
    """`function` compiled without the disk cache, and without falling back to CPython."""
    options["disable"] = frozenset(options.get("disable", ()))
    options = {"verify": VERIFIES, "fall_back": False, **options}
    return Dispatcher(function, Options(**options), cache=False)


def outcome_of(function, arguments):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            return Outcome(function(*arguments), None, arguments)
        except Exception as error:
            return Outcome(None, error, arguments)


def state_of(r):
    """That of a random generator."""
    if isinstance(r, random.Random):
        return r.getstate()
    return repr(r.get_state(False) if hasattr(r, "get_state") else r.bit_generator.state)


def assert_same(actual, expected, tolerance=0.0):
    """Same types, shapes and bits, except that any NaN equals any other."""
    assert type(actual) is type(expected), f"{actual!r} is not of the type of {expected!r}"
    if isinstance(expected, np.random.Generator):
        assert repr(actual.bit_generator.state) == repr(expected.bit_generator.state)
    elif isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()), tolerance)
    elif isinstance(expected, set | frozenset) and str in map(type, expected):
        assert actual == expected
    elif isinstance(expected, tuple | list | deque | set | frozenset):
        assert len(actual) == len(expected)
        for left, right in zip(actual, expected, strict=True):
            assert_same(left, right, tolerance)
    elif isinstance(expected, np.ndarray | np.generic | float | complex):
        _assert_same_numbers(np.asarray(actual), np.asarray(expected), tolerance)
    elif is_plain_class(type(expected)):
        names = {*getattr(expected, "__dict__", ()), *getattr(actual, "__dict__", ())}
        for name in names.union(declared_names(type(expected))):
            assert_same(getattr(actual, name, ...), getattr(expected, name, ...), tolerance)
    else:
        assert actual == expected, f"{actual!r} is not {expected!r}"


def _assert_same_numbers(actual, expected, tolerance):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "c" and not tolerance:
        _assert_same_numbers(actual.real, expected.real, 0.0)
        _assert_same_numbers(actual.imag, expected.imag, 0.0)
    elif expected.dtype.kind in "fc" and tolerance:
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0.0)
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * scale)
    else:
        np.testing.assert_array_equal(actual, expected)
        if expected.dtype.kind == "f":
            numbers = ~np.isnan(expected)
            np.testing.assert_array_equal(
                np.signbit(actual)[numbers], np.signbit(expected)[numbers]
            )


def assert_agrees(function, *make_arguments, tolerance=0.0, **options):
    """Compile `function` once and compare it with CPython on what each maker returns."""
    fast = compiled(function, **options)
    for make in make_arguments:
        assert_same_outcome(outcome_of(fast, make()), outcome_of(function, make()), tolerance)
    return fast


def assert_same_outcome(actual, expected, tolerance=0.0):
    if actual.error is not None and type(actual.error) is not type(expected.error):
        raise AssertionError(f"CPython gave {expected.error or 'no error'!r}") from actual.error
    assert type(actual.error) is type(expected.error), f"did not raise {expected.error!r}"
    assert_same(actual.result, expected.result, tolerance)
    assert_same(tuple(actual.arguments), tuple(expected.arguments), tolerance)


def _arrays_in(value):
    if isinstance(value, tuple | list):
        return [array for item in value for array in _arrays_in(item)]
    return [value] if isinstance(value, np.ndarray) else []


def _layouts(outcome):
    given = _arrays_in(outcome.arguments)
    return [
        [array.flags[name] for name in "CFW"] + [np.shares_memory(array, each) for each in given]
        for array in _arrays_in(outcome.result)
    ]


def assert_same_layout(actual, expected):
    """Each array in the result is as contiguous and writable, and lies in the same arguments."""
    assert _layouts(actual) == _layouts(expected), f"{_layouts(actual)} != {_layouts(expected)}"
