"""NumPy's functions: called in a loop beside Numba, and once on a large array beside NumPy."""

import math
import re
import tempfile

import numba
import numpy as np

from benchmarks.table import Ratio, Table
from benchmarks.timing import check, compiled, imported, measure

#: `v` and `w` are vectors, `g` has gaps (NaNs), `s` is sorted, `i` has indices, and `A` is square.
CALLS = {
    "searchsorted": "np.searchsorted(s, v)",
    "digitize": "np.digitize(v, s)",
    "interp": "np.interp(v, s, w)",
    "median": "np.median(v)",
    "percentile": "np.percentile(v, 30.0)",
    "quantile": "np.quantile(v, np.array([0.25, 0.75]))",
    "nanmedian": "np.nanmedian(g)",
    "nansum": "np.nansum(g)",
    "nanmean": "np.nanmean(g)",
    "nanstd": "np.nanstd(g)",
    "nanmax": "np.nanmax(g)",
    "nanargmax": "np.nanargmax(g)",
    "nancumsum": "np.nancumsum(g)",
    "argmin": "np.argmin(v)",
    "average": "np.average(v, weights=w)",
    "ptp": "np.ptp(v)",
    "cov": "np.cov(v, w)",
    "corrcoef": "np.corrcoef(A)",
    "cross": "np.cross(P, P[::-1])",
    "trace": "np.trace(A)",
    "diag": "np.diag(A[0])",
    "norm": "np.linalg.norm(v)",
    "norm 1": "np.linalg.norm(v, 1)",
    "inner": "np.inner(v, w)",
    "kron": "np.kron(A, A[:2, :2].copy())",
    "tril": "np.tril(A)",
    "concatenate": "np.concatenate((v, w))",
    "vstack": "np.vstack((v, w))",
    "column_stack": "np.column_stack((v, w))",
    "append": "np.append(v, w[0])",
    "insert": "np.insert(v, 1, w[0])",
    "delete": "np.delete(v, 1)",
    "repeat": "np.repeat(v, 3)",
    "tile": "np.tile(v, 3)",
    "pad": "np.pad(v, 2, mode='edge')",
    "split": "np.array_split(v, 3)[1]",
    "nonzero": "np.nonzero(v > v[0] - 0.1)[0]",
    "argwhere": "np.argwhere(A > A[0, 0] - 0.1)",
    "take": "np.take(v, i)",
    "put": "r = v.copy(); np.put(r, i, w); r",
    "take_along_axis": "np.take_along_axis(v, i, 0)",
    "sort": "np.sort(v)",
    "argsort": "np.argsort(v)",
    "unique": "np.unique(i)",
    "isin": "np.isin(v, w)",
    "isin ints": "np.isin(i, i[::2])",
    "bincount": "np.bincount(i)",
    "histogram": "np.histogram(v, 10)[0]",
    "isclose": "np.isclose(v, w)",
    "allclose": "np.allclose(v, v)",
    "array_equal": "np.array_equal(v, v)",
    "array_equal not": "np.array_equal(v, w)",
    "convolve": "np.convolve(v, w[:7])",
    "correlate": "np.correlate(v, w[:3])",
    "polyval": "np.polyval(w[:5], v)",
    "trapezoid": "np.trapezoid(v, s)",
    "add.at": "r = v.copy(); np.add.at(r, i, w); r",
    "maximum.reduce": "np.maximum.reduce(v)",
    "maximum.accumulate": "np.maximum.accumulate(v)",
    "einsum": "np.einsum('ij,j->i', A, A[0])",
    "sliding windows": "sliding_window_view(v, 3).sum(axis=1)",
    "solve": "np.linalg.solve(A, A[0])",
}
LENGTHS, LARGE = (3, 30, 3000), 1_000_000
#: About how many elements all the iterations of a loop have together.
_ELEMENTS = 300_000
_SOURCE = """\
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

def once({names}):
    {steps}
    return {result}

def in_loop(out, {stacks}):
    for n in range(len(out)):
        {rows}
        {steps}
        r = {result}
        out[n] = {digest}
"""


def arguments(text, count, length):
    """For each name in `text`, a stack of `count` arrays."""
    rng, side = np.random.default_rng(0), max(round(math.sqrt(length)), 3)
    makers = {
        "v": lambda: rng.random((count, length)),
        "w": lambda: rng.random((count, length)),
        "g": lambda: np.where(np.arange(length) % 7 == 1, np.nan, rng.random((count, length))),
        "s": lambda: np.sort(rng.random((count, length))),
        "i": lambda: rng.integers(0, length, (count, length)),
        "A": lambda: rng.random((count, side, side)) + np.eye(side),
        "P": lambda: rng.random((count, length // 3, 3)),
    }
    used = re.findall(r"\w+", re.sub("'.*'", "", text))
    return {name: make() for name, make in makers.items() if name in used}


def module_of(text, folder):
    """A module that makes the call `once`, and `in_loop`, which keeps each result's two ends."""
    *steps, result = text.split("; ")
    given = arguments(text, 1, 9)
    parts = {"steps": "; ".join(steps), "result": result, "names": ", ".join(given)}
    parts["stacks"] = ", ".join(f"all_{name}" for name in given)
    parts["rows"] = "; ".join(f"{name} = all_{name}[n]" for name in given)
    scope = {}
    exec(_SOURCE.format(**parts, digest=0), scope)
    ndim = np.ndim(scope["once"](*(stack[0] for stack in given.values())))
    digest = f"1.0 * r[{'0, ' * ndim}] + r[{'-1, ' * ndim}]" if ndim else "r"
    return imported(_SOURCE.format(**parts, digest=digest), folder)


def in_loop(function, text, length):
    count = _ELEMENTS // length
    given = [np.zeros(count), *arguments(text, count, length).values()]
    return measure(function, given, given)


def on_large(function, text):
    given = [stack[0] for stack in arguments(text, 1, LARGE).values()]
    return measure(function, given, given)


def _ratio(ours, theirs):
    check(ours, theirs, 1e-7)
    return Ratio(theirs.seconds / ours.seconds)


def _cells(name):
    text = CALLS[name]
    with tempfile.TemporaryDirectory() as folder:
        module = module_of(text, folder)
        ours, theirs = compiled(module.in_loop), numba.njit(module.in_loop)
        try:
            cells = [_ratio(*(in_loop(f, text, n) for f in (ours, theirs))) for n in LENGTHS]
        except numba.TypingError:
            cells = [None] * len(LENGTHS)
        return *cells, _ratio(*(on_large(f, text) for f in (compiled(module.once), module.once)))


def run(names):
    columns = ("function", *(f"{n} vs njit" for n in LENGTHS), f"{LARGE:,} vs NumPy")
    return Table("NumPy's functions", columns).fill(names, _cells)
