"""The textbook matrix product beside OpenBLAS, on the same number of threads."""

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks.child import in_child
from benchmarks.kernels import LOOPS
from benchmarks.table import Table
from benchmarks.timing import check, compiled, measure, wait_until_idle

_MATMUL, _make_arguments, _TIMED, _CHECKED = LOOPS["matmul"]
SIZES = {f"n={size}": size for size in (_TIMED, 1024, 2000)}


def _library_product(C, A, B):
    np.matmul(A, B, out=C)


def _time_library(size):
    timing = measure(_library_product, _make_arguments(size), _make_arguments(_CHECKED))
    names = [
        f"{pool['internal_api']} {pool['version']} for {pool.get('architecture')} "
        f"on {pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    ]
    return timing.seconds, ", ".join(names)


def openblas(size):
    """The seconds that NumPy's BLAS takes for a product, and which library and kernel that is.

    The two variables can pin OpenBLAS to a slower kernel, so it is timed in a child without them.
    """
    wait_until_idle()
    return in_child(_time_library, size, OPENBLAS_CORETYPE=None, OPENBLAS_L2_SIZE=None)


def run(names):
    versions = compiled(_MATMUL), compiled(_MATMUL, fastmath=True)
    libraries = set()

    def cells(name):
        size = SIZES[name]
        arguments, small = _make_arguments(size), _make_arguments(_CHECKED)
        seconds, library = openblas(size)
        libraries.add(library)
        expected = measure(_library_product, arguments, small)
        row = [f"{2e-9 * size**3 / seconds:.0f}"]
        for version in versions:
            timing = measure(version, arguments, small)
            check(timing, expected, 1e-12)
            row += [f"{2e-9 * size**3 / timing.seconds:.0f}", f"{seconds / timing.seconds:.0%}"]
        return row

    columns = ("size", "OpenBLAS", "exact", "of OpenBLAS", "fastmath", "of OpenBLAS")
    table = Table("The matrix product, in GFLOP/s", columns).fill(names, cells, summary=False)
    print(f"\nThe library is {', '.join(libraries)}.")
    return table
