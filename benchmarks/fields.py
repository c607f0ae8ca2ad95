"""A dozen kernels as people in other fields write them, with plain loops and no thought of tuning.

FIELDS has the format of LOOPS in kernels.py: name to (function, make_args, timed size, checked
size).
"""

import math

import numpy as np


def fir_filter(signal, taps):
    """Signal processing: a causal filter over float32 samples."""
    out = np.zeros_like(signal)
    for n in range(len(signal)):
        acc = np.float32(0.0)
        for k in range(min(n + 1, len(taps))):
            acc += taps[k] * signal[n - k]
        out[n] = acc
    return out


def blur(image, weights):
    """Image processing: convolve a float32 image, repeating its edge pixels."""
    height, width = image.shape
    radius = len(weights) // 2
    out = np.empty_like(image)
    for y in range(height):
        for x in range(width):
            total = 0.0
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    yy = min(max(y + dy, 0), height - 1)
                    xx = min(max(x + dx, 0), width - 1)
                    total += weights[dy + radius, dx + radius] * image[yy, xx]
            out[y, x] = total
    return out


def median_filter(image):
    """Image processing: the median of each 3 by 3 window of bytes, by insertion sort."""
    height, width = image.shape
    out = image.copy()
    window = np.empty(9, dtype=np.uint8)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            count = 0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    value = image[y + dy, x + dx]
                    at = count
                    while at > 0 and window[at - 1] > value:
                        window[at] = window[at - 1]
                        at -= 1
                    window[at] = value
                    count += 1
            out[y, x] = window[4]
    return out


def kmeans(points, centres, iterations):
    """Clustering: Lloyd's algorithm, until no point changes its cluster."""
    n, dims = points.shape
    k = len(centres)
    labels = np.full(n, -1, dtype=np.int32)
    for _ in range(iterations):
        changed = 0
        for i in range(n):
            best = np.inf
            nearest = 0
            for c in range(k):
                distance = 0.0
                for d in range(dims):
                    gap = points[i, d] - centres[c, d]
                    distance += gap * gap
                if distance < best:
                    best = distance
                    nearest = c
            if labels[i] != nearest:
                labels[i] = nearest
                changed += 1
        if changed == 0:
            break
        sums = np.zeros((k, dims))
        counts = np.zeros(k, dtype=np.int64)
        for i in range(n):
            counts[labels[i]] += 1
            for d in range(dims):
                sums[labels[i], d] += points[i, d]
        for c in range(k):
            if counts[c] > 0:
                for d in range(dims):
                    centres[c, d] = sums[c, d] / counts[c]
    return labels


def nbody(position, velocity, mass, dt, steps):
    """Particles: softened gravity between all pairs."""
    n = len(mass)
    for _ in range(steps):
        for i in range(n):
            ax = ay = az = 0.0
            for j in range(n):
                if i == j:
                    continue
                dx = position[j, 0] - position[i, 0]
                dy = position[j, 1] - position[i, 1]
                dz = position[j, 2] - position[i, 2]
                r2 = dx * dx + dy * dy + dz * dz + 1e-4
                pull = mass[j] / (r2 * math.sqrt(r2))
                ax += pull * dx
                ay += pull * dy
                az += pull * dz
            velocity[i, 0] += dt * ax
            velocity[i, 1] += dt * ay
            velocity[i, 2] += dt * az
        for i in range(n):
            for axis in range(3):
                position[i, axis] += dt * velocity[i, axis]


def edit_distance(a, b):
    """Dynamic programming: Levenshtein's distance between byte strings, in two swapped rows."""
    previous = np.arange(len(b) + 1)
    current = np.empty_like(previous)
    for i in range(1, len(a) + 1):
        current[0] = i
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            current[j] = min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + cost)
        previous, current = current, previous
    return previous[len(b)]


def viterbi(start, transition, emission, observed):
    """Dynamic programming: the likeliest states of a hidden Markov model, from log weights."""
    length, states = len(observed), len(start)
    score = np.empty((length, states))
    came_from = np.zeros((length, states), dtype=np.int32)
    for s in range(states):
        score[0, s] = start[s] + emission[s, observed[0]]
    for t in range(1, length):
        for s in range(states):
            best = -np.inf
            for p in range(states):
                candidate = score[t - 1, p] + transition[p, s]
                if candidate > best:
                    best = candidate
                    came_from[t, s] = p
            score[t, s] = best + emission[s, observed[t]]
    path = np.empty(length, dtype=np.int32)
    path[-1] = np.argmax(score[-1])
    for t in range(length - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path


def poisson(u, source, tolerance, limit):
    """PDE solvers: Jacobi sweeps between swapped grids, until the largest change is small."""
    rows, columns = u.shape
    new = u.copy()
    for _ in range(limit):
        change = 0.0
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
                new[i, j] = 0.25 * (around - source[i, j])
                change = max(change, abs(new[i, j] - u[i, j]))
        u, new = new, u
        if change < tolerance:
            break
    return u


def implicit_diffusion(u, conductivity, steps):
    """PDE solvers: a tridiagonal solve along each row, by Thomas's algorithm."""
    rows, n = u.shape
    upper = np.empty(n)
    right = np.empty(n)
    for _ in range(steps):
        for i in range(rows):
            r = conductivity[i, 0]
            upper[0] = -r / (1.0 + 2.0 * r)
            right[0] = u[i, 0] / (1.0 + 2.0 * r)
            for j in range(1, n):
                r = conductivity[i, j]
                pivot = 1.0 + 2.0 * r + r * upper[j - 1]
                upper[j] = -r / pivot
                right[j] = (u[i, j] + r * right[j - 1]) / pivot
            u[i, n - 1] = right[n - 1]
            for j in range(n - 2, -1, -1):
                u[i, j] = right[j] - upper[j] * u[i, j + 1]


def pagerank(indptr, indices, weights, damping, iterations):
    """Sparse matrices: power iteration with a matrix in compressed rows."""
    n = len(indptr) - 1
    rank = np.full(n, 1.0 / n)
    following = np.empty(n)
    for _ in range(iterations):
        for row in range(n):
            total = 0.0
            for at in range(indptr[row], indptr[row + 1]):
                total += weights[at] * rank[indices[at]]
            following[row] = (1.0 - damping) / n + damping * total
        rank, following = following, rank
    return rank


def kendall_tau(x, y):
    """Statistics: rank correlation of integer scores, by counting pairs."""
    n = len(x)
    concordant = discordant = 0
    for i in range(n):
        for j in range(i + 1, n):
            agreement = (x[i] - x[j]) * (y[i] - y[j])
            if agreement > 0:
                concordant += 1
            elif agreement < 0:
                discordant += 1
    return (concordant - discordant) / (n * (n - 1) / 2)


def mandelbrot(counts, limit):
    """Dynamical systems: how long each point of a grid takes to escape."""
    height, width = counts.shape
    for row in range(height):
        for column in range(width):
            cx = -2.0 + 2.6 * column / width
            cy = -1.2 + 2.4 * row / height
            x = y = 0.0
            count = 0
            for _ in range(limit):
                if x * x + y * y > 4.0:
                    break
                x, y = x * x - y * y + cx, 2.0 * x * y + cy
                count += 1
            counts[row, column] = count


def _random(*shapes, dtype=np.float64):
    rng = np.random.default_rng(0)
    return tuple(rng.random(shape, dtype) for shape in shapes)


def _integers(limit, *shapes, dtype):
    rng = np.random.default_rng(1)
    return tuple(rng.integers(limit, size=shape, dtype=dtype) for shape in shapes)


def _image_and_weights(n):
    return *_random((n, n * 4 // 3), dtype=np.float32), *_random((5, 5))


def _hidden_markov_model(n, states=64, symbols=20):
    weights = _random(states, (states, states), (states, symbols))
    return *(np.log(each) for each in weights), *_integers(symbols, n, dtype=np.int32)


def _links(n):
    """Rows of uneven length, twelve entries on average."""
    rng = np.random.default_rng(0)
    indptr = np.zeros(n + 1, dtype=np.int32)
    indptr[1:] = np.cumsum(rng.geometric(1 / 13, n) - 1)
    indices = rng.integers(n, size=indptr[-1], dtype=np.int32)
    return indptr, indices, 1.0 / np.bincount(indices, minlength=n)[indices], 0.85, 30


FIELDS = {
    "fir_filter": (fir_filter, lambda n: _random(n, 101, dtype=np.float32), 2_000_000, 701),
    "blur": (blur, _image_and_weights, 1800, 37),
    "median_filter": (
        median_filter,
        lambda n: _integers(256, (n, n * 4 // 3), dtype=np.uint8),
        1000,
        37,
    ),
    "kmeans": (kmeans, lambda n: (*_random((n, 8), (24, 8)), 10), 100_000, 101),
    "nbody": (nbody, lambda n: (*_random((n, 3), (n, 3), n), 1e-3, 4), 3000, 67),
    "edit_distance": (edit_distance, lambda n: _integers(4, n, n + 9, dtype=np.uint8), 8000, 151),
    "viterbi": (viterbi, _hidden_markov_model, 25_000, 29),
    "poisson": (poisson, lambda n: (*_random((n, n), (n, n)), 1e-6, n // 5), 800, 45),
    "implicit_diffusion": (implicit_diffusion, lambda n: (*_random((n, n), (n, n)), 10), 1300, 45),
    "pagerank": (pagerank, _links, 200_000, 301),
    "kendall_tau": (kendall_tau, lambda n: _integers(1000, n, n, dtype=np.int32), 20_000, 301),
    "mandelbrot": (mandelbrot, lambda n: (np.zeros((n, n), dtype=np.int32), 200), 1000, 45),
}
