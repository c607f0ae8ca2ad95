"""Compiled functions have their names in cProfile and in the map that `perf` reads."""

import cProfile
import math
import pstats
import sys
from pathlib import Path

import numpy as np
import pytest

from loopwright import PerformanceWarning, jit
from tests.support.processes import output_of, write


def product(first, count):
    for i in range(1, count):
        first *= i
    return first


def calls_by_line(profile, name):
    stats = pstats.Stats(profile).stats
    return {key[1]: row[1] for key, row in stats.items() if (key[0], key[2]) == (__file__, name)}


def test_cprofile_counts_each_call_once_and_apart_from_the_plain_ones():
    fast, line = jit(product), product.__code__.co_firstlineno
    fast(1, 3), fast(1.0, 3)
    with cProfile.Profile() as profile:
        results = [fast(1, 5), fast(0.5, 5), fast(2, count=5), product(1, 5)]
    assert results == [24, 12.0, 48, 24]
    assert calls_by_line(profile, "product") == {line: 1, line + 1: 3}


def test_errors_and_repeated_calls_pass_through_the_profile():
    fast, last = jit(product), jit(lambda a: a[-1])
    with cProfile.Profile() as profile:
        with pytest.warns(PerformanceWarning):
            assert fast(1, 40) == math.factorial(39)
        with pytest.raises(IndexError):
            last(np.ones(0))
    assert list(calls_by_line(profile, "<lambda>").values()) == [1]


def test_there_is_no_frame_without_a_profiler():
    with pytest.raises(IndexError) as caught:
        jit(lambda a: a[-1])(np.ones(0))
    assert "<lambda>" not in [entry.name for entry in caught.traceback]


SCRIPT = """
    import os
    from loopwright import jit
    from loopwright.runtime.code import BOXING_SYMBOLS

    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    @jit
    def outer(n):
        return fibonacci(n) + 1

    outer(9)
    if not (child := os.fork()):
        os._exit(0)
    os.wait()
    library = outer._specialiser._loaded[0].native._library
    print(os.getpid(), child, library[BOXING_SYMBOLS[-1]])
"""


def maps_of(folder, *options, **variables):
    """The perf maps of the script and of its child, and the true address of one function."""
    script = write(folder, "script.py", SCRIPT)
    *processes, address = output_of(folder, *options, script, **variables).split()
    maps = []
    for path in (Path(f"/tmp/perf-{process}.map") for process in processes):
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        rows = (line.split() for line in lines if " loopwright::" in line)
        maps.append({name: int(start, 16) for start, _, name in rows})
    return *maps, int(address)


@pytest.mark.skipif(sys.platform != "linux", reason="perf is Linux's")
def test_the_map_for_perf_is_written_only_when_asked_for(tmp_path):
    assert maps_of(tmp_path, PYTHONPERFSUPPORT="0")[:2] == ({}, {})
    for options, variable in ((["-X", "perf"], None), ([], "1")):
        own, inherited, address = maps_of(tmp_path, *options, PYTHONPERFSUPPORT=variable)
        assert own["loopwright::outer:box_result"] == address
        assert {"loopwright::outer:fibonacci", "loopwright::runtime:enter"} <= own.keys()
        assert inherited == own
