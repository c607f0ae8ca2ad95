"""The arrays that generated programs are called with. The scripts import these."""

import math

import numpy as np

#: Elements on each side of an array, which are compared too, so that a stray write shows.
_FENCE = 16


def _fenced(values):
    buffer = np.full(values.size + 2 * _FENCE, 77, values.dtype)
    array = buffer[_FENCE:-_FENCE].reshape(values.shape)
    array[...] = values
    return array


def data(shape, dtype, seed):
    """Floats within (-1, 1), or small integers."""
    rng = np.random.default_rng(seed)
    if dtype.startswith("float"):
        return _fenced(rng.uniform(-1, 1, shape).astype(dtype))
    return _fenced(rng.integers(0 if dtype.startswith("u") else -9, 11, shape, dtype))


def positions(shape, dtype, seed, low, high):
    return _fenced(np.random.default_rng(seed).integers(low, max(high, low + 1), shape, dtype))


def special(array):
    """`array` with some of its elements at the edges of their type."""
    if array.dtype.kind == "f":
        limits = np.finfo(array.dtype)
        values = [0.0, -0.0, np.nan, np.inf, -np.inf, limits.max, limits.smallest_subnormal]
    else:
        values = [0, np.iinfo(array.dtype).min, np.iinfo(array.dtype).max]
    rng = np.random.default_rng(array.size)
    chosen = rng.random(array.shape) < 0.08
    array[chosen] = rng.choice(np.array(values, array.dtype), chosen.sum())
    return array


def strided(array):
    view = _fenced(np.zeros([2 * size for size in array.shape], array.dtype))
    view = view[(slice(None, None, 2),) * array.ndim]
    view[...] = array
    return view


def backwards(array, axis=-1):
    return np.flip(_fenced(np.flip(array, axis)), axis)


def fortran(array):
    return _fenced(array.T).T


def read_only(array):
    array.flags.writeable = False
    return array


def folded(array):
    """A view whose elements overlap each other: one step along any axis is one element."""
    strides = (array.itemsize,) * array.ndim
    return np.ndarray(array.shape, array.dtype, array.base, _FENCE * array.itemsize, strides)


def inside(pool, start, shape):
    return pool[start : start + math.prod(shape)].reshape(shape)
