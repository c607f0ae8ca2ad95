"""Speed beside Numba away from the timed size, and on Fortran-ordered arrays."""

import math
import os

import numba
import numpy as np

from benchmarks.fields import FIELDS
from benchmarks.kernels import LOOPS
from benchmarks.table import Ratio, Table
from benchmarks.timing import check, compiled, measure
from benchmarks.work import array_bytes, size_with_work

KERNELS = LOOPS | FIELDS

#: The arguments, a copy for each side and the comparison, with some room to spare.
_COPIES = 5
_MORE_WORK = 10


def _fortran(arguments):
    return [np.asfortranarray(x) if isinstance(x, np.ndarray) else x for x in arguments]


def _nearest_power_of_two(size):
    below = 2 ** int(math.log2(size))
    return min(below, 2 * below, key=lambda power: abs(power - size))


def _cells(name):
    function, make_arguments, timed, checked = KERNELS[name]
    versions = compiled(function), numba.njit(function)

    def speed_up(size, arrange=list):
        arguments, small = arrange(make_arguments(size)), arrange(make_arguments(checked))
        ours, theirs = (measure(version, arguments, small) for version in versions)
        check(ours, theirs)
        return Ratio(theirs.seconds / ours.seconds)

    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    fits = _COPIES * _MORE_WORK * array_bytes(make_arguments(timed)) < memory
    return (
        speed_up(checked),
        speed_up(timed // 4),
        speed_up(_nearest_power_of_two(timed)),
        speed_up(size_with_work(name, timed, _MORE_WORK)) if fits else None,
        speed_up(timed, _fortran),
    )


def run(names):
    columns = ("kernel", "checked size", "quarter size", "power of two", "10x the work", "Fortran")
    return Table("Speed-up over @njit at other sizes and layouts", columns).fill(names, _cells)
