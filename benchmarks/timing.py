"""Time a function on fresh arguments, and check what it computed."""

import importlib.util
import math
import time
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from loopwright import jit

#: A function is run again until this many seconds are spent, copies of its arguments included.
_BUDGET = 0.7
_LEAST_RUNS, _MOST_RUNS = 3, 300
#: A run this long is steady enough by itself.
_LONG_RUN = 3.0


class MismatchError(Exception):
    """A kernel's result is not its baseline's."""


@dataclass(frozen=True)
class Timing:
    """`outputs` holds the result and then the arguments, as the last run left them."""

    seconds: float
    first_call: float
    outputs: tuple


def compiled(function, **options):
    """Loopwright's version of `function`. It is always compiled, so that can be timed too."""
    return jit(cache=False, **options)(function)


def imported(text, folder):
    """A module with this source. It is written to a file, where the compiler looks for it."""
    (path := Path(folder, "generated.py")).write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def copies(arguments):
    return [x.copy(order="K") if isinstance(x, np.ndarray) else deepcopy(x) for x in arguments]


def wait_until_idle():
    """Wait for the threads of OpenBLAS and Numba, which spin after a call, to go to sleep."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.002:
            return


def seconds_of(action, *arguments, **keywords):
    """The time of one call."""
    start = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - start


def _run(function, arguments):
    fresh = copies(arguments)
    start = time.perf_counter()
    result = function(*fresh)
    return time.perf_counter() - start, (result, *fresh)


def run_once(function, arguments):
    seconds, outputs = _run(function, arguments)
    return Timing(seconds, seconds, outputs)


def measure(function, arguments, small_arguments):
    """The best of a few runs. A call on `small_arguments` goes first, to compile."""
    first_call, _ = _run(function, small_arguments)
    wait_until_idle()
    best, deadline = math.inf, time.perf_counter() + _BUDGET
    for runs in range(1, _MOST_RUNS + 1):
        outputs = None  # Free the last run's arrays before the next ones are made.
        seconds, outputs = _run(function, arguments)
        best = min(best, seconds)
        if best > _LONG_RUN or (runs >= _LEAST_RUNS and time.perf_counter() > deadline):
            break
    return Timing(best, first_call, outputs)


def _agree(actual, expected, tolerance):
    if actual is None or expected is None:
        return actual is expected
    if isinstance(expected, np.random.Generator):
        return actual.bit_generator.state == expected.bit_generator.state
    if hasattr(expected, "__dict__"):
        return _agree(tuple(vars(actual).values()), tuple(vars(expected).values()), tolerance)
    if isinstance(expected, tuple):
        return all(_agree(*pair, tolerance) for pair in zip(actual, expected, strict=True))
    actual, expected = np.asarray(actual), np.asarray(expected)
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return False
    if tolerance and actual.dtype.kind in "fc":
        finite = np.isfinite(expected)
        if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
            return False
        actual, expected = actual[finite], expected[finite]
        largest = np.abs(expected).max(initial=0)
        return np.abs(actual - expected).max(initial=0) <= tolerance * largest
    return actual.tobytes() == expected.tobytes()


def check(actual, expected, tolerance=0.0):
    """Raise unless two timings left the same bits, or agree to `tolerance` of their largest."""
    for at, pair in enumerate(zip(actual.outputs, expected.outputs, strict=True)):
        if not _agree(*pair, tolerance):
            raise MismatchError(f"argument {at} differs" if at else "the result differs")
