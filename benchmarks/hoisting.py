"""Loop-invariant code motion: a pure helper that the loop calls twice in every iteration."""

import numba
import numpy as np
from numba.extending import register_jitable

from benchmarks.table import Ratio, Table, milliseconds
from benchmarks.timing import check, compiled, measure

SIZE = 200_000


@register_jitable
def series(x):
    total = 0.0
    for k in range(400):
        total = total * 0.99 + x / (k + 1.0)
    return total


def add_twice(A, x):
    for i in range(len(A)):
        A[i] = A[i] + (series(x) + series(x))


def _cells(name):
    arguments, small = (np.zeros(SIZE), 0.3), (np.zeros(9), 0.3)
    ours, theirs = (
        measure(f, arguments, small) for f in (compiled(add_twice), numba.njit(add_twice))
    )
    check(ours, theirs)
    return (
        milliseconds(theirs.seconds),
        milliseconds(ours.seconds),
        Ratio(theirs.seconds / ours.seconds),
    )


def main():
    table = Table(
        f"A pure helper of 400 steps, {SIZE:,} elements",
        ("kernel", "njit, ms", "ours, ms", "vs njit"),
    )
    return 1 if table.fill(["add_twice"], _cells, summary=False).failures else 0
