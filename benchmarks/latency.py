"""The time to call, to start from the cache and to compile, beside Numba."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
import warnings
from inspect import getsource
from pathlib import Path

import numba
import numpy as np

import loopwright
from benchmarks.kernels import LOOPS, hand_tuned, matmul
from benchmarks.spellings import accumulator
from benchmarks.table import Cost, Table
from benchmarks.timing import compiled, seconds_of

_SCRIPT = """
import numpy as np
from {package} import njit

@njit(cache=True)
{function}
accumulator(*np.ones((3, 8, 8)))
"""


def _one_addition(C, A, B):
    C[0, 0] = A[0, 0] + B[0, 0]


def _calls(function):
    """Nanoseconds a call, Numba's and ours. They take turns, so a slow spell meets both."""
    C, A, B = np.ones((3, 2, 2))
    functions = numba.njit(function), compiled(function)
    timers = [
        timeit.Timer("f(C, A, B)", globals={"f": f, "C": C, "A": A, "B": B}) for f in functions
    ]
    rounds = [[timer.timeit(20_000) / 20_000 for timer in timers] for _ in range(40)]
    return [1e9 * min(times) for times in zip(*rounds, strict=True)]


def _cached_process(package):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "once.py")
        script.write_text(_SCRIPT.format(package=package.__name__, function=getsource(accumulator)))
        variables = os.environ | {"LOOPWRIGHT_CACHE_DIR": folder, "NUMBA_CACHE_DIR": folder}
        runs = [
            seconds_of(subprocess.run, [sys.executable, script], env=variables, check=True)
            for _ in range(6)
        ]
    return min(runs[1:])


def _compile_times():
    """Numba's seconds for each kernel, and ours. A first one, left out, pays for the imports."""
    pairs = []
    for function, make_arguments, _, size in (LOOPS["matmul"], *LOOPS.values()):
        pairs.append(
            [seconds_of(how(function), *make_arguments(size)) for how in (hand_tuned, compiled)]
        )
    return list(zip(*pairs[1:], strict=True))


def main():
    warnings.simplefilter("ignore", numba.NumbaPerformanceWarning)
    for folder in (Path(loopwright.__file__).parent, Path(numba.__file__).parents[1]):
        compileall.compile_dir(folder, quiet=2)
    compiles = _compile_times()
    rows = {
        "a call with three arrays and one addition, ns": _calls(_one_addition),
        "a call of matmul on 2 by 2 arrays, ns": _calls(matmul),
        "a process that calls a cached matmul, ms": [
            1e3 * _cached_process(p) for p in (numba, loopwright)
        ],
        "median first compile, parallel=True, ms": [
            1e3 * statistics.median(side) for side in compiles
        ],
        "longest first compile, ms": [1e3 * max(side) for side in compiles],
    }

    def cells(name):
        theirs, ours = rows[name]
        return f"{theirs:.0f}", f"{ours:.0f}", Cost(ours / theirs)

    Table("Latency", ("what", "Numba", "ours", "ours / Numba's")).fill(
        list(rows), cells, summary=False
    )
