"""The table of suites."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from benchmarks import ablation, blas, cliffs, library, passes, speed
from benchmarks.awkward import CALLS, NESTS
from benchmarks.fields import FIELDS
from benchmarks.kernels import ARRAYS, LOOPS
from benchmarks.programs import PROGRAMS
from benchmarks.spellings import SPELLINGS
from benchmarks.table import Table


@dataclass(frozen=True)
class Suite:
    """`run` prints and returns the table for some of `kernels`."""

    run: Callable[[list[str]], Table]
    kernels: Iterable[str]


SUITES = {
    "loops": Suite(speed.loops, LOOPS),
    "fields": Suite(speed.fields, FIELDS),
    "arrays": Suite(speed.arrays, ARRAYS),
    "programs": Suite(speed.programs, PROGRAMS),
    "nests": Suite(partial(speed.awkward, NESTS, "njit"), NESTS),
    "calls": Suite(partial(speed.awkward, CALLS, "NumPy"), CALLS),
    "spellings": Suite(speed.spellings, SPELLINGS),
    "ablation": Suite(ablation.run, ablation.KERNELS),
    "passes": Suite(passes.run, passes.KERNELS),
    "cliffs": Suite(cliffs.run, cliffs.KERNELS),
    "library": Suite(library.run, library.CALLS),
    "blas": Suite(blas.run, blas.SIZES),
}
