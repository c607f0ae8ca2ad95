"""Whether NumPy has been told to act on floating-point errors, which only CPython can honour."""

from __future__ import annotations

import importlib

import numpy as np

#: The settings under which compiled code runs.
QUIET = frozenset({"ignore", "warn"})
#: The context variable in which NumPy keeps its settings, as an object that never changes.
SETTINGS = importlib.import_module("numpy._core.umath")._extobj_contextvar


def is_quiet() -> bool:
    return QUIET.issuperset(np.geterr().values())
