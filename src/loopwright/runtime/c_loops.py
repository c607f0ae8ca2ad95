"""Finds the C functions behind NumPy's and SciPy's ufuncs, and NumPy's sorts and draws.

Compiled code knows each by a name, which is resolved to an address whenever the code is loaded:

    scipy.special.kv:dd->d    the ufunc's inner loop for these types
    sort:d:stable             the dtype's own sort; `argsort` likewise
    random:beta               NumPy's routine for this distribution
    pcg64:next_double         a function of NumPy's default bit generator
    python:IsAlpha            CPython's test of a code point; `python:hash` hashes bytes
    array:owner               no function, but the base of all arrays in memory that C owns
"""

from __future__ import annotations

import ctypes
import gc
import importlib
import sys
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_void_p, py_object
from functools import cache
from typing import Any

import numpy as np

#: Ufuncs whose loops compute from their operands alone, on any thread and without the GIL.
_TRUSTED_MODULES = ("numpy", "numpy.linalg._umath_linalg", "scipy.special", "scipy.special._ufuncs")
#: SciPy's functions whose loops may set a Python exception: these when they fail to allocate,
_ALLOCATING = ("obl_", "pro_", "pbdv", "pbvv", "mathieu_")
#: and these, through a warning, when they are given a float for their integer.
_TRUNCATING = ("bdtr", "nbdtr", "pdtri", "expn", "kn", "yn", "smirnov")
#: The position in NumPy's C API of the function that gives a dtype's table of functions.
_GET_ARRAY_FUNCTIONS = 365
_SORT_KINDS = {"quicksort": 0, "stable": 2}
FOREIGN_OWNER = "array:owner"
_OWNER = np.empty(0)


class Target(ctypes.Structure):
    """What a name resolves to: the function, and the pointer that is its last argument."""

    _fields_ = (("function", c_void_p), ("data", c_void_p))


class _Ufunc(ctypes.Structure):
    """The start of NumPy's `PyUFuncObject`."""

    _fields_ = (
        ("header", ctypes.c_byte * object.__basicsize__),
        *((name, c_int) for name in ("nin", "nout", "nargs", "identity")),
        *((name, POINTER(c_void_p)) for name in ("functions", "data")),
        *((name, c_int) for name in ("ntypes", "reserved")),
        ("name", c_char_p),
        *((name, c_void_p) for name in ("types", "doc", "ptr", "obj")),
    )


class _ArrayFunctions(ctypes.Structure):
    """The start of NumPy's `PyArray_ArrFuncs`."""

    _fields_ = (("others", c_void_p * 33), ("sort", c_void_p * 3), ("argsort", c_void_p * 3))


def loop_name(ufunc: np.ufunc, dtypes: Sequence[np.dtype[Any]]) -> str | None:
    """The name of the ufunc's loop for exactly these operands and results, if we may call one."""
    homes = (m for m in _TRUSTED_MODULES if _member(sys.modules.get(m), ufunc.__name__) is ufunc)
    if (module := next(homes, None)) is None:
        return None
    for types in ufunc.types:
        if [np.dtype(code) for code in types.replace("->", "")] == list(dtypes):
            is_callable = _loop(ufunc, types).function and not _may_raise(ufunc, types)
            return f"{module}.{ufunc.__name__}:{types}" if is_callable else None
    return None


def _may_raise(ufunc: np.ufunc, types: str) -> bool:
    def takes_integer(loop: str) -> bool:
        return any(code in np.typecodes["AllInteger"] for code in loop)

    truncates = any(map(takes_integer, ufunc.types)) and not takes_integer(types)
    return ufunc.__name__.startswith(_ALLOCATING + _TRUNCATING * truncates)


def sort_name(how: str, dtype: np.dtype[Any], kind: str) -> str | None:
    """The name of a dtype's `sort` or `argsort`, if any. `kind` is `quicksort` or `stable`."""
    name = f"{how}:{dtype.char}:{kind}"
    return name if resolve(name).function else None


@cache
def resolve(name: str) -> Target:
    """What a name stands for. The record is never freed, so code may keep its address."""
    if name == FOREIGN_OWNER:
        return Target(id(_OWNER), None)
    head, types, *kind = name.split(":")
    if head == "random":
        library = ctypes.CDLL(importlib.import_module("numpy.random._generator").__file__)
        return Target(ctypes.cast(library[f"random_{types}"], c_void_p), None)
    if head == "pcg64":
        return Target(ctypes.cast(getattr(np.random.PCG64(0).ctypes, types), c_void_p), None)
    if head == "python" and types == "hash":
        definition = ctypes.PYFUNCTYPE(POINTER(c_void_p))(("PyHash_GetFuncDef", ctypes.pythonapi))
        return Target(definition()[0], None)
    if head == "python":
        return Target(ctypes.cast(ctypes.pythonapi[f"_PyUnicode_{types}"], c_void_p), None)
    if kind:
        dtype = np.dtype(types)
        return Target(getattr(_functions_of(dtype), head)[_SORT_KINDS[kind[0]]], None)
    module, _, member = head.rpartition(".")
    return _loop(getattr(importlib.import_module(module), member), types)


def _member(module: object, name: str) -> object:
    return getattr(module, "__dict__", {}).get(name)


def _loop(ufunc: np.ufunc, types: str) -> Target:
    fields = _Ufunc.from_address(id(ufunc))
    if (fields.nin, fields.nout, fields.ntypes) != (ufunc.nin, ufunc.nout, ufunc.ntypes):
        raise RuntimeError(f"Loopwright cannot read the ufuncs of NumPy {np.__version__}")
    at = ufunc.types.index(types)
    return Target(fields.functions[at], fields.data[at] if fields.data else None)


def give_to(ufunc: np.ufunc, owned: object) -> None:
    """Have a ufunc that we made keep `owned` alive, in a way that the cycle collector sees."""
    ctypes.pythonapi.Py_IncRef(py_object(owned))
    _Ufunc.from_address(id(ufunc)).obj = id(owned)
    if not gc.is_tracked(ufunc):
        ctypes.PYFUNCTYPE(None, py_object)(("PyObject_GC_Track", ctypes.pythonapi))(ufunc)


def api_function(table: str, position: int) -> int:
    """The address of a function of NumPy's C interface."""
    capsule = getattr(importlib.import_module("numpy._core._multiarray_umath"), table)
    return int(ctypes.cast(pointer_in(capsule), POINTER(c_void_p))[position])


def pointer_in(capsule: object) -> int:
    name = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    prototype = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)
    return int(prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name))


def _functions_of(dtype: np.dtype[Any]) -> _ArrayFunctions:
    get = ctypes.PYFUNCTYPE(c_void_p, py_object)(api_function("_ARRAY_API", _GET_ARRAY_FUNCTIONS))
    return _ArrayFunctions.from_address(get(dtype))
