"""Whether NumPy or SciPy has been told to act on numeric errors, which only CPython can honour."""

from __future__ import annotations

import importlib
import sys

import numpy as np

#: The settings under which compiled code runs.
QUIET = frozenset({"ignore", "warn"})
#: The context variable in which NumPy keeps its settings, as an object that never changes.
SETTINGS = importlib.import_module("numpy._core.umath")._extobj_contextvar


class _SpecialFunctions:
    """The error settings of `scipy.special`, as an attribute that a probe can read."""

    @property
    def are_quiet(self) -> bool:
        """Whether all errors are ignored. `memory` is exempt: its functions run in Python."""
        get = getattr(sys.modules.get("scipy.special"), "geterr", dict)
        return {*(get() | {"memory": "ignore"}).values()} == {"ignore"}


SPECIAL_FUNCTIONS = _SpecialFunctions()


def is_quiet() -> bool:
    return QUIET.issuperset(np.geterr().values()) and SPECIAL_FUNCTIONS.are_quiet
