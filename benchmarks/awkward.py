"""Short kernels in spellings that are hard on an optimizer, one for each cause.

Both tables map a name to (function, make_args, timed size, checked size).
"""

import math

import numpy as np


def _rand(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def _definite(n):
    a = _rand(n, n)
    return a @ a.T + n * np.eye(n)


def flat_product(C, A, B, n):
    """Subscripts linearised by hand."""
    for i in range(n):
        for j in range(n):
            s = 0.0
            for k in range(n):
                s += A[i * n + k] * B[k * n + j]
            C[i * n + j] = s


def blocked_product(C, A, B, tile):
    """Tiled by hand, with a step known only at run time."""
    n = A.shape[0]
    for ii in range(0, n, tile):
        for jj in range(0, n, tile):
            for i in range(ii, min(ii + tile, n)):
                for j in range(jj, min(jj + tile, n)):
                    s = 0.0
                    for k in range(n):
                        s += A[i, k] * B[k, j]
                    C[i, j] = s


def every_nth_row(B, A, step):
    """The outer loop's step is known only at run time."""
    for i in range(0, A.shape[0], step):
        for j in range(A.shape[1]):
            B[i, j] = math.sqrt(abs(A[i, j]))


def window_minimum(a, radius):
    """Bounds clamped with `if`."""
    n, columns = a.shape
    out = np.empty((n, columns))
    for i in range(n):
        low, high = i - radius, i + radius + 1
        if low < 0:
            low = 0
        if high > n:
            high = n
        for c in range(columns):
            out[i, c] = np.min(a[low:high, c])
    return out


def cholesky(A):
    """A factorisation: it needs tiles across a triangular, partly sequential band."""
    for i in range(len(A)):
        for j in range(i):
            for k in range(j):
                A[i, j] -= A[i, k] * A[j, k]
            A[i, j] /= A[j, j]
        for k in range(i):
            A[i, i] -= A[i, k] * A[i, k]
        A[i, i] = math.sqrt(A[i, i])


def best_splits(table):
    """A dynamic programme over intervals, whose diagonals are parallel."""
    n = len(table)
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            for k in range(i + 1, j):
                table[i, j] = max(table[i, j], table[i, k] + table[k + 1, j])


def swapped_buffers(u, v, steps):
    """A stencil larger than the cache, which needs tiles in time."""
    for _ in range(steps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                v[i, j] = 0.2 * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, v = v, u
    return u


def complex_update(z, a, b, rounds):
    """The parts of complex numbers are interleaved."""
    for _ in range(rounds):
        for i in range(len(z)):
            z[i] = a[i] * z[i] + b[i]


def counted_while(A, B):
    i = 0
    while i < len(A):
        B[i] = math.sqrt(abs(A[i]))
        i += 1


def place_of_least(x):
    best = 0
    for i in range(len(x)):
        if x[i] < x[best]:
            best = i
    return best


def sparse_rows(y, starts, columns, values, x):
    """A temporary whose size depends on data."""
    for i in range(len(y)):
        low, high = starts[i], starts[i + 1]
        y[i] = np.sum(values[low:high] * x[columns[low:high]])


def few_moves(cost, moves):
    """An inner loop of three trips, which only the run knows."""
    total = np.full((cost.shape[0] + 1, cost.shape[1] + 1), np.inf)
    total[0, 0] = 0.0
    for i in range(1, total.shape[0]):
        for j in range(1, total.shape[1]):
            for m in range(len(moves)):
                candidate = total[i - moves[m, 0], j - moves[m, 1]] + cost[i - 1, j - 1]
                if candidate < total[i, j]:
                    total[i, j] = candidate
    return total[-1, -1]


def _sparse(n):
    columns = np.random.default_rng(0).integers(0, n, 8 * n)
    return np.zeros(n), np.arange(n + 1) * 8, columns, _rand(8 * n), _rand(n, seed=1)


NESTS = {
    "flat_product": (
        flat_product,
        lambda n: (np.zeros(n * n), _rand(n * n), _rand(n * n, seed=1), n),
        500,
        21,
    ),
    "blocked_product": (
        blocked_product,
        lambda n: (np.zeros((n, n)), _rand(n, n), _rand(n, n, seed=1), 32),
        500,
        37,
    ),
    "every_nth_row": (every_nth_row, lambda n: (np.ones((n, n)), _rand(n, n), 1), 2048, 40),
    "window_minimum": (window_minimum, lambda n: (_rand(n, 1), 10), 100_000, 200),
    "cholesky": (cholesky, lambda n: (_definite(n),), 900, 40),
    "best_splits": (best_splits, lambda n: ((_rand(n, n) * 9).astype(np.int64),), 700, 40),
    "swapped_buffers": (
        swapped_buffers,
        lambda n: (_rand(n, n), _rand(n, n), n // 60 + 3),
        2500,
        40,
    ),
    "complex_update": (
        complex_update,
        lambda n: (_rand(n) + 1j, 0.7 * np.exp(1j * _rand(n)), _rand(n) + 0j, n // 20),
        20_000,
        200,
    ),
    "counted_while": (counted_while, lambda n: (_rand(n), np.ones(n)), 4_000_000, 200),
    "place_of_least": (place_of_least, lambda n: (_rand(n),), 8_000_000, 200),
    "sparse_rows": (sparse_rows, _sparse, 300_000, 200),
    "few_moves": (few_moves, lambda n: (_rand(n, n), np.array([[1, 1], [0, 1], [1, 0]])), 1500, 30),
}


def place_of_largest(x):
    return np.argmax(x)


def places_by_row(A):
    return A.argmax(axis=1)


def times_vector(A, x):
    return A @ x


def both_ways(A, u, v):
    """One pass over A can serve both products."""
    return A @ u, v @ A


def ring_means(values, radii, rings):
    """Each ring reads all the data; blocks of the data can serve all rings."""
    out = np.empty(rings)
    for k in range(rings):
        out[k] = values[(radii >= k / rings) & (radii < (k + 1) / rings)].mean()
    return out


def masked_orbit(c, steps):
    z = np.zeros_like(c)
    for _ in range(steps):
        inside = np.abs(z) < 2.0
        z[inside] = z[inside] * z[inside] + c[inside]
    return z


def upper_gram(data):
    """A matrix product, spelled as one product with a vector for each row."""
    m = data.shape[1]
    out = np.zeros((m, m))
    for i in range(m):
        out[i, i:] = data[:, i] @ data[:, i:]
    return out


def weighted_bins(values, weights):
    return np.histogram(values, 500, weights=weights)[0]


def split_step(u, phase, steps):
    for _ in range(steps):
        u = np.fft.ifft(np.fft.fft(u) * phase) * np.exp(0.01j * np.abs(u) ** 2)
    return u


def mostly_empty(side):
    """NumPy's zeros cost nothing until they are touched."""
    out = np.zeros((side, side))
    out[0, 0] = 1.0
    return out


CALLS = {
    "place_of_largest": (place_of_largest, lambda n: (_rand(n).astype(np.float32),), 8_000_000, 99),
    "places_by_row": (places_by_row, lambda n: (_rand(n, n),), 2500, 33),
    "times_vector_float32": (
        times_vector,
        lambda n: (_rand(n, n).astype(np.float32), _rand(n).astype(np.float32)),
        4000,
        33,
    ),
    "times_vector_complex": (times_vector, lambda n: (_rand(n, n) + 1j, _rand(n) + 1j), 2000, 33),
    "both_ways": (both_ways, lambda n: (_rand(n, n), _rand(n), _rand(n, seed=1)), 6000, 33),
    "ring_means": (ring_means, lambda n: (_rand(n), _rand(n, seed=1), 100), 2_000_000, 5000),
    "masked_orbit": (
        masked_orbit,
        lambda n: (_rand(n, n) - 1 + 0.2j * _rand(n, n, seed=1), 30),
        500,
        20,
    ),
    "upper_gram": (upper_gram, lambda n: (_rand(n + 100, n),), 1000, 33),
    "weighted_bins": (weighted_bins, lambda n: (_rand(n), _rand(n, seed=1)), 4_000_000, 999),
    "split_step": (split_step, lambda n: (_rand(256) + 0j, np.exp(1j * _rand(256)), n), 1000, 5),
    "mostly_empty": (mostly_empty, lambda n: (n,), 4000, 20),
}
