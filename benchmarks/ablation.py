"""What each pass is worth: the time and memory of a kernel with it and without it."""

import numpy as np

from benchmarks.kernels import ARRAYS
from benchmarks.memory import peak_megabytes
from benchmarks.speed import ARRAY_TOLERANCE
from benchmarks.spellings import SPELLINGS
from benchmarks.table import Ratio, Table, megabytes, milliseconds
from benchmarks.timing import check, compiled, measure


def harmonic(order):
    total = 0.0
    for k in range(1, order + 1):
        total += 1.0 / k
    return total


def rescale(x, order):
    for i in range(len(x)):
        x[i] = 1.0 / harmonic(order) * x[i]


def bisected(x, low, high, order):
    """The total of a range, and a measure of its spread."""
    if high - low <= 64:
        part = x[low:high]
        return part.sum(), np.abs(part - part[0]) ** order
    middle = (low + high) // 2
    left, spread = bisected(x, low, middle, order)
    right, _ = bisected(x, middle, high, order)
    return left + right, spread


def tree_sum(x):
    return bisected(x, 0, len(x), 1.5)[0]


def advantages(reward, value, out):
    delta = reward + 0.99 * value - 0.5
    running = 0.0
    for t in range(len(delta) - 1, -1, -1):
        running = delta[t] + 0.95 * running
        out[t] = running


def relax(u, sweeps):
    """The field, and how it got there."""
    history = np.empty((sweeps, len(u)))
    for sweep in range(sweeps):
        for i in range(1, len(u) - 1, 2):
            u[i] = 0.5 * (u[i - 1] + u[i + 1])
        for i in range(2, len(u) - 1, 2):
            u[i] = 0.5 * (u[i - 1] + u[i + 1])
        history[sweep] = u
        if abs(u[1] - u[0]) < 1e-14:
            break
    return u, history


def final_field(u):
    return relax(u, 200)[0]


def doolittle(A):
    n = len(A)
    for i in range(n):
        for j in range(i):
            s = A[i, j]
            for k in range(j):
                s -= A[i, k] * A[k, j]
            A[i, j] = s / A[j, j]
        for j in range(i, n):
            s = A[i, j]
            for k in range(i):
                s -= A[i, k] * A[k, j]
            A[i, j] = s


def _dominant(n):
    return (np.random.default_rng(0).random((n, n)) + n * np.eye(n),)


#: For each pass, a kernel of the kind that it is there for, in the format of LOOPS.
KERNELS = {
    "licm": (rescale, lambda n: (np.linspace(0.0, 1.0, n), 50), 2_000_000, 101),
    "arrays": (final_field, lambda n: (np.linspace(0.0, 1.0, n) ** 2,), 100_000, 101),
    "signatures": (tree_sum, lambda n: (np.linspace(0.0, 1.0, n),), 2_000_000, 301),
    "forward": SPELLINGS["hoisted_operand"],
    "delicm": (doolittle, _dominant, 1500, 41),
    "directions": (
        advantages,
        lambda n: (*np.random.default_rng(0).random((3, n)),),
        20_000_000,
        99,
    ),
    "fuse": ARRAYS["layer_norm"],
    "schedule": SPELLINGS["in_place_jki"],
}


def _cells(name):
    function, make_arguments, timed, checked = KERNELS[name]
    arguments, small = make_arguments(timed), make_arguments(checked)
    settings = {}, {"disable": [name]}
    versions = [compiled(function, **options) for options in settings]
    enabled, disabled = (measure(version, arguments, small) for version in versions)
    check(enabled, disabled, ARRAY_TOLERANCE if name in ("fuse", "signatures") else 0.0)
    remarks = versions[0].explain(*small).to_dict()["remarks"]
    applied = any(remark["pass"] == name and remark["applied"] for remark in remarks)
    return (
        function.__name__,
        "yes" if applied else "no",
        milliseconds(enabled.seconds),
        milliseconds(disabled.seconds),
        Ratio(disabled.seconds / enabled.seconds),
        *(megabytes(peak_megabytes(f"{__name__}.KERNELS", name, each)) for each in settings),
    )


def run(names):
    times, peaks = ("with, ms", "without, ms", "gain"), ("peak with, MB", "peak without, MB")
    table = Table("Each pass switched off", ("pass", "kernel", "applied", *times, *peaks))
    return table.fill(names, _cells, summary=False)
