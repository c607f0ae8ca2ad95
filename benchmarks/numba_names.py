"""`vectorize`, `guvectorize`, `stencil` and `cfunc`, each beside Numba's own."""

import math
import sys
import timeit
from functools import partial

import numba
import numpy as np
import scipy.integrate
import scipy.ndimage

import loopwright
from benchmarks.table import Ratio, Table
from benchmarks.timing import MismatchError, wait_until_idle

#: Elements in a small call and in a large one.
SIZES = 36, 4_000_000


def relative(x, y):
    return 2 * (x - y) / (abs(x) + abs(y))


def logistic(x):
    return 1 / (1 + math.exp(-x))


def clipped(x, limit):
    if x > limit:
        return limit
    return x if x > -limit else -limit


def greater(x, y):
    return x if x > y else y


def moving_mean(a, width, out):
    total = 0.0
    for i in range(len(a)):
        total += a[i]
        if i >= width:
            total -= a[i - width]
        out[i] = total / min(i + 1, width)


def distance(a, b, out):
    total = 0.0
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    out[0] = math.sqrt(total)


def laplacian(a):
    return a[0, 1] + a[1, 0] + a[0, -1] + a[-1, 0] - 4 * a[0, 0]


def box(a):
    total = 0.0
    for i in range(-2, 3):
        for j in range(-2, 3):
            total += a[i, j]
    return total / 25


def wave(x):
    return math.exp(-x * x) * math.cos(40 * x)


def _filtered(nb):
    def spread(values, count, result, data):
        window = nb.carray(values, (count,))
        result[0] = window.max() - window.min()
        return 1

    pointer = nb.types.CPointer(nb.float64)
    callback = nb.cfunc(nb.intc(pointer, nb.intp, pointer, nb.types.voidptr))(spread)
    low = scipy.LowLevelCallable(
        callback.ctypes, signature="int (double *, npy_intp, double *, void *)"
    )
    return lambda a, b, kept=callback: scipy.ndimage.generic_filter(a, low, 3)


def _integral(nb):
    callback = nb.cfunc("f8(f8)")(wave)
    low = scipy.LowLevelCallable(callback.ctypes)
    return lambda a, b, kept=callback: scipy.integrate.quad(low, 0, len(a) ** 0.25, limit=999)[0]


def _in_compiled_code(nb):
    kernel = nb.stencil(neighborhood=((-2, 2), (-2, 2)))(box)
    return nb.njit(lambda a, b: kernel(a))


def _called(function, call):
    return partial(call, function)


#: Each takes the module, and gives a function of two square matrices.
CASES = {
    "vectorize": lambda nb: nb.vectorize(["f8(f8, f8)"])(relative),
    "vectorize, exp": lambda nb: _called(nb.vectorize(["f8(f8)"])(logistic), lambda f, a, b: f(a)),
    "vectorize, any types": lambda nb: _called(nb.vectorize(clipped), lambda f, a, b: f(a, 0.5)),
    "vectorize, out=": lambda nb: _called(
        nb.vectorize(["f8(f8, f8)"])(greater), lambda f, a, b: f(a, 0.5, out=b)
    ),
    "vectorize, reduce": lambda nb: _called(
        nb.vectorize(["f8(f8, f8)"])(greater), lambda f, a, b: f.reduce(a, axis=0)
    ),
    "guvectorize, rows": lambda nb: _called(
        nb.guvectorize(["(f8[:], i8, f8[:])"], "(n),()->(n)")(moving_mean), lambda f, a, b: f(a, 3)
    ),
    "guvectorize, axis=0": lambda nb: _called(
        nb.guvectorize(["(f8[:], f8[:], f8[:])"], "(n),(n)->()")(distance),
        lambda f, a, b: f(a, b, axis=0),
    ),
    "stencil": lambda nb: _called(nb.stencil(laplacian), lambda f, a, b: f(a)),
    "stencil, in njit": _in_compiled_code,
    "cfunc, quad": _integral,
    "cfunc, generic_filter": _filtered,
}


def _seconds(function, a, b):
    wait_until_idle()
    timer = timeit.Timer(lambda: function(a, b))
    count = max(1, int(0.02 / timer.timeit(1)))
    return min(timer.repeat(7, count)) / count


def _cells(name):
    ours, theirs = CASES[name](loopwright), CASES[name](numba)
    cells = []
    for size in SIZES:
        a, b = np.random.default_rng(0).standard_normal((2, *[math.isqrt(size)] * 2))
        if not np.allclose(ours(a, b.copy()), theirs(a, b.copy()), rtol=1e-12):
            raise MismatchError("the result differs")
        cells.append(Ratio(_seconds(theirs, a, b) / _seconds(ours, a, b)))
    return cells


def main():
    columns = ("call", *(f"{size:,} elements" for size in SIZES))
    table = Table("Speed over Numba's own", columns).fill(sys.argv[1:] or CASES, _cells)
    return 1 if table.failures else 0
