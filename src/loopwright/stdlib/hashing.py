"""Hashes. Those of numbers, strings and tuples of them are CPython's, which sets depend on."""

from __future__ import annotations

import math
import sys
from enum import Enum
from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import (
    cold,
    hash_by_type,
    product_modulo,
    refuse,
    seldom,
)
from loopwright.stdlib.overloads import per_type, replaces
from loopwright.stdlib.text.operators import pythons_hash, quick_hash

#: A rational number's hash is its value modulo this prime.
_MODULUS = sys.hash_info.modulus
_BITS, _INFINITY, _IMAGINARY = _MODULUS.bit_length(), sys.hash_info.inf, sys.hash_info.imag
#: The constants of xxHash, with which a tuple mixes the hashes of its items.
_FIRST, _SECOND, _FIFTH = map(
    np.uint64, (11400714785074694791, 14029467366897019727, 2870177450012600261)
)
_VALUES = (int, float, complex, np.generic, str, bytes)


@per_type
def hash_of(key: Any) -> int:
    """The hash that CPython's set would use for `key`. It is never -1."""
    if isinstance(key, Enum):
        return hash_by_type(key, hash_of)
    if isinstance(key, (int, np.integer, np.bool_)):
        return _of_integer(key)
    if isinstance(key, (float, np.floating)):
        return _of_real(float(key))
    if isinstance(key, (complex, np.complexfloating)):
        real, imaginary = _of_real(float(key.real)), _of_real(float(key.imag))
        return _valid(int(np.int64(real) + np.int64(imaginary) * _IMAGINARY), -2)
    if isinstance(key, (str, bytes)):
        return pythons_hash(key)
    if isinstance(key, tuple) and type(key).__hash__ is tuple.__hash__:
        return _of_tuple(key, hash_of)
    if type(key).__hash__ is None:
        raise TypeError("unhashable type")
    return hash_by_type(key, hash_of)


@per_type
def any_hash_of(key: Any) -> int:
    """A quick hash for a dict, which need not be CPython's. It is never -1."""
    if isinstance(key, Enum):
        return hash_by_type(key, any_hash_of)
    if isinstance(key, (str, bytes)):
        return quick_hash(key)
    if isinstance(key, tuple) and type(key).__hash__ is tuple.__hash__:
        return _of_tuple(key, any_hash_of)
    if isinstance(key, _VALUES) or type(key).__hash__ is None:
        return hash_of(key)
    return hash_by_type(key, any_hash_of)


@per_type
def has_pythons_hash(key: Any) -> bool:
    if isinstance(key, tuple):
        result = True
        for item in key:
            result = result and has_pythons_hash(item)
        return result
    return isinstance(key, _VALUES) and bool(key == key)


@replaces(hash)
def _hash(key: Any, /) -> int:
    _require_values(key)
    return hash_of(key)


@per_type
def _require_values(key: Any) -> None:
    if isinstance(key, tuple):
        for item in key:
            _require_values(item)
    elif not isinstance(key, (*_VALUES, frozenset)):
        refuse(
            "Only numbers, strings and tuples of them have a fixed `hash`", "hash it in the caller"
        )


def of_result(number: Any) -> int:
    """The hash of an object whose `__hash__` gave this."""
    return _valid(int(np.int64(number)), -2) if -(2**63) <= number < 2**63 else _of_integer(number)


def _valid(number: int, instead: int) -> int:
    return instead if number == -1 else number


def _of_integer(key: Any) -> int:
    number = int(key % np.uint64(_MODULUS)) if isinstance(key, np.uint64) else int(key)
    if seldom(not 0 <= number < _MODULUS):
        return _valid(int(np.int64(number % (_MODULUS if number > 0 else -_MODULUS))), -2)
    return int(np.int64(number))


@cold
def _of_real(x: float) -> int:
    if not math.isfinite(x):
        return 0 if x != x else _INFINITY if x > 0 else -_INFINITY
    fraction, exponent = math.frexp(abs(x))
    size = product_modulo(int(fraction * 2.0**53), 1 << (exponent - 53) % _BITS, _MODULUS)
    return _valid(-size if x < 0 else size, -2)


def _of_tuple(items: Any, of_item: Any) -> int:
    total = _FIFTH
    for item in items:
        total += np.int64(of_item(item)).astype(np.uint64) * _SECOND
        total = (total << 31 | total >> 33) * _FIRST
    total += np.uint64(len(items)) ^ _FIFTH ^ 3527539
    return _valid(int(total.astype(np.int64)), 1546275796)
