"""Seeded random arguments."""

import numpy as np


def array(*shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed + sum(shape))
    values = rng.random(shape) * 8 - 4
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.random(shape)
    if np.dtype(dtype).kind in "ub":
        values = np.abs(values)
    return values.astype(dtype)


def given(*arguments):
    """A function that makes these arguments afresh, since every run needs its own.

    A list stands for the shape of a random array, optionally followed by its dtype.
    """

    def make_one(at, argument):
        if isinstance(argument, list):
            shape = [size for size in argument if isinstance(size, int)]
            return array(*shape, dtype=(argument[len(shape) :] or [np.float64])[0], seed=at)
        return argument.copy(order="K") if isinstance(argument, np.ndarray) else argument

    return lambda: tuple(make_one(at, argument) for at, argument in enumerate(arguments))
