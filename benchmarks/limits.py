"""What this machine can do at best, and the share of that which a kernel reaches."""

from dataclasses import dataclass
from functools import cache

import numba
import numpy as np

from benchmarks.blas import openblas
from benchmarks.timing import seconds_of, wait_until_idle

#: Well beyond the last level of cache.
_STREAMED_BYTES = 2**29
_PRODUCT_SIZE = 2000


@dataclass(frozen=True)
class Limits:
    operations_per_second: float
    bytes_per_second: float

    def __str__(self):
        return (
            f"{self.operations_per_second / 1e9:.0f} GFLOP/s (OpenBLAS on float64 matrices of "
            f"order {_PRODUCT_SIZE}) and {self.bytes_per_second / 1e9:.0f} GB/s (streaming)"
        )

    def share(self, operations, traffic, seconds):
        """The share of whichever limit binds the kernel, as text."""
        least, limit = max(
            (operations / self.operations_per_second, "compute"),
            (traffic / self.bytes_per_second, "memory"),
        )
        return f"{least / seconds:.0%} of {limit}"


@numba.njit(parallel=True, fastmath=True)
def _read(values):
    total = 0.0
    for i in numba.prange(len(values)):
        total += values[i]
    return total


@numba.njit(parallel=True, fastmath=True)
def _read_and_write(values):
    for i in numba.prange(len(values)):
        values[i] += 1.0


def _bandwidth():
    values = np.ones(_STREAMED_BYTES // 8)
    wait_until_idle()
    streams = [(_read, 1), (_read_and_write, 2)] * 5
    return max(passes * values.nbytes / seconds_of(stream, values) for stream, passes in streams)


@cache
def machine_limits():
    seconds, _ = openblas(_PRODUCT_SIZE)
    return Limits(2 * _PRODUCT_SIZE**3 / seconds, _bandwidth())
