"""How much arithmetic each kernel does, and how little memory traffic it can get by with."""

from bisect import bisect_left

import numpy as np

#: The arithmetic on data that the source spells out, at size n, to the leading term. A comparison,
#: a division or an `exp` counts as one, and a 32-bit operation as half, since twice as many fit in
#: a vector. The counts of median_filter and mandelbrot depend on the data and are typical ones.
OPERATIONS = {
    "matmul": lambda n: 2 * n**3,
    "gemm": lambda n: 2 * n**3,
    "two_mm": lambda n: 5 * n**3,
    "syrk": lambda n: 3 * n**2 / 2 * (n * 4 // 5),
    "syr2k": lambda n: 6 * n**2 / 2 * (n * 7 // 8),
    "trmm": lambda n: n**2 * (n * 5 // 4),
    "covariance": lambda n: n * (n * 9 // 10) ** 2,
    "doitgen": lambda n: 2 * (n - 10) * (n - 5) * n**2,
    "mvt": lambda n: 4 * n**2,
    "gemver": lambda n: 10 * n**2,
    "atax": lambda n: 4 * n**2,
    "lu": lambda n: 2 * n**3 / 3,
    "jacobi_2d": lambda n: 10 * (n // 13) * (n - 2) ** 2,
    "heat_3d": lambda n: 30 * (n // 2) * (n - 2) ** 3,
    "seidel_2d": lambda n: 90 * (n - 2) ** 2,
    "floyd_warshall": lambda n: 2 * n**3,
    "deriche": lambda n: 30 * n * (n * 9 // 17),
    "diffuse": lambda n: 140 * (n - 2) ** 2,
    "layer_norm": lambda n: 7 * 512 * n,
    "nearest_distance": lambda n: (3 * 16 + 2) * n**2,
    "two_way_smooth": lambda n: 7 * n**2,
    "mixture_density": lambda n: 7 * 32 * n,
    "gradient_descent": lambda n: 20 * 4 * 200 * n,
    "fir_filter": lambda n: 101 * n,
    "blur": lambda n: 50 * n * (n * 4 // 3),
    "median_filter": lambda n: 24 * n * (n * 4 // 3),
    "kmeans": lambda n: 10 * 24 * (3 * 8 + 1) * n,
    "nbody": lambda n: 4 * 18 * n**2,
    "edit_distance": lambda n: 6 * n**2,
    "viterbi": lambda n: 2 * 64**2 * n,
    "poisson": lambda n: 8 * (n // 5) * (n - 2) ** 2,
    "implicit_diffusion": lambda n: 110 * n**2,
    "pagerank": lambda n: 30 * (2 * 12 + 2) * n,
    "kendall_tau": lambda n: 5 / 2 * n**2 / 2,
    "mandelbrot": lambda n: 10 * 53 * n**2,
}

#: Kernels each of whose steps needs all of the step before it, and so reads the input again.
_PASSES = {"gradient_descent": 20}


def array_bytes(values):
    return sum(value.nbytes for value in values if isinstance(value, np.ndarray))


def least_traffic(name, arguments, outputs):
    """Bytes moved if the arguments are read once, and what changed or is returned written once."""
    result, *after = outputs
    changed = [new for old, new in zip(arguments, after, strict=True) if np.any(old != new)]
    return _PASSES.get(name, 1) * array_bytes(arguments) + array_bytes([result, *changed])


def size_with_work(name, size, factor):
    """The least size at which a kernel does `factor` times its work at `size`."""
    operations = OPERATIONS[name]
    sizes = range(size, size * factor * 2)
    return sizes[bisect_left(sizes, factor * operations(size), key=operations)]
