"""What the random generators share: their state stays in the Python object."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import external


def addresses(generator: object, *others: int) -> Any:
    """The address of `generator` and these others, in an array that keeps it alive."""
    words: Any = (ctypes.c_int64 * (1 + len(others)))(id(generator), *others)
    words.generator = generator
    return np.frombuffer(words, np.int64)


def reseed(generator: Any, seed: Any) -> None:
    generator.seed(seed)


class Borrowed:
    _takes_fewer_arguments = True
    #: The address of the Python object.
    _handle: int

    def _create(self) -> int:
        external("Py_IncRef", self._handle)
        return self._handle
