"""The modules that programs import from Numba, under our name: `loopwright.typed` and so on."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from loopwright import errors
from loopwright.compat import extending, lapack
from loopwright.compat.classes import jitclass
from loopwright.compat.vectorizing import DUFunc, GUFunc
from loopwright.dispatch.dispatcher import Dispatcher, is_disabled
from loopwright.runtime.processors import default_thread_count
from loopwright.stdlib import typed, types


class NumbaWarning(Warning):
    """Never given. Programs name it in order to silence it."""


def _module(name: str, **members: object) -> ModuleType:
    module = ModuleType(f"loopwright.{name}")
    vars(module).update(members, __path__=[])
    return module


_ERRORS = ("NumbaError", "TypingError", "UnsupportedError", "LoweringError", "NumbaTypeError")
_WARNINGS = (
    *("NumbaWarning", "NumbaDeprecationWarning", "NumbaPendingDeprecationWarning"),
    *("NumbaExperimentalFeatureWarning", "NumbaTypeSafetyWarning"),
)
config = _module(
    "config",
    NUMBA_NUM_THREADS=default_thread_count(),
    NUMBA_DEFAULT_NUM_THREADS=default_thread_count(),
    DISABLE_JIT=is_disabled(),
    THREADING_LAYER="threadsafe",
    THREADING_LAYER_PRIORITY=["tbb", "omp", "workqueue"],
)
cuda = _module("cuda", is_available=lambda: False)
experimental = _module("experimental", jitclass=jitclass)
_errors = _module(
    "core.errors",
    **dict.fromkeys(_ERRORS, errors.UnsupportedError),
    **dict.fromkeys(_WARNINGS, NumbaWarning),
    NumbaPerformanceWarning=errors.PerformanceWarning,
)


def install() -> None:
    """Make them importable."""
    table: dict[str, Any] = {
        **dict.fromkeys(("types", "core.types"), types),
        **dict.fromkeys(("config", "core.config"), config),
        "typed": typed,
        "cuda": cuda,
        "experimental": experimental,
        "core.errors": _errors,
        "core.extending": extending,
        "core.dispatcher": _module("core.dispatcher", Dispatcher=Dispatcher),
        "core.registry": _module("core.registry", CPUDispatcher=Dispatcher),
        "np.linalg": lapack,
        "np.numpy_support": types,
        "np.ufunc.dufunc": _module("np.ufunc.dufunc", DUFunc=DUFunc),
        "np.ufunc.gufunc": _module("np.ufunc.gufunc", GUFunc=GUFunc),
    }
    for name, module in table.items():
        _register(name, module)


def _register(name: str, module: ModuleType) -> None:
    outer, _, last = f"loopwright.{name}".rpartition(".")
    if outer not in sys.modules:
        _register(package := name.rpartition(".")[0], _module(package))
    sys.modules[f"{outer}.{last}"] = module
    setattr(sys.modules[outer], last, module)
