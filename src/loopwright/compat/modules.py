"""The modules that programs import from Numba, under our name: `loopwright.typed` and so on."""

from __future__ import annotations

import sys
from functools import partial
from types import ModuleType
from typing import Any

from loopwright import errors
from loopwright.compat import extending, lapack
from loopwright.compat.callbacks import CFunc, cfunc
from loopwright.compat.classes import jitclass
from loopwright.compat.vectorizing import DUFunc, GUFunc, guvectorize, vectorize
from loopwright.dispatch.decorator import jit, njit
from loopwright.dispatch.dispatcher import Dispatcher, is_disabled
from loopwright.runtime.processors import default_thread_count
from loopwright.stdlib import extensions, hints, typed, types
from loopwright.stdlib.unavailable import kernel_for_gpu, member_of, without_effect


class NumbaWarning(Warning):
    """Never given. Programs name it in order to silence it."""


def _module(name: str, **members: object) -> ModuleType:
    module = ModuleType(f"loopwright.{name}")
    vars(module).update(members, __path__=[])
    return module


def _unavailable(name: str, **members: object) -> ModuleType:
    """A module that has every name, of which only `members` can be used."""
    return _module(name, __getattr__=partial(member_of, name), **members)


_ERRORS = (
    *("NumbaError", "TypingError", "UnsupportedError", "LoweringError", "NumbaTypeError"),
    *("NumbaValueError", "NumbaNotImplementedError", "RequireLiteralValue"),
    *("UnsupportedBytecodeError", "NumbaRuntimeError", "NumbaAttributeError", "NumbaKeyError"),
)
_INTERNALS = (
    *("core.cgutils", "core.typing.templates", "core.serialize"),
    *("cuda.cudadrv", "cuda.cudadrv.driver", "cuda.cudadrv.devicearray", "cuda.random"),
)
_HELPERS: dict[str, tuple[Any, ...]] = {
    "cpython.unsafe.tuple": (extensions.tuple_setitem,),
    "cpython.unsafe.numbers": (extensions.leading_zeros, extensions.trailing_zeros),
    "np.unsafe.ndarray": (extensions.to_fixed_tuple,),
    "np.extensions": (extensions.cross2d,),
}
_KINDS_OF_TYPES = ("abstract", "containers", "misc", "npytypes", "scalars")
_WARNINGS = (
    *("NumbaWarning", "NumbaDeprecationWarning", "NumbaPendingDeprecationWarning"),
    *("NumbaExperimentalFeatureWarning", "NumbaTypeSafetyWarning", "NumbaIRAssumptionWarning"),
)
config = _module(
    "config",
    NUMBA_NUM_THREADS=default_thread_count(),
    NUMBA_DEFAULT_NUM_THREADS=default_thread_count(),
    DISABLE_JIT=is_disabled(),
    BOUNDSCHECK=True,
    CACHE_DIR="",
    CPU_NAME=None,
    CPU_FEATURES=None,
    ENABLE_CUDASIM=False,
    THREADING_LAYER=hints.threading_layer(),
    THREADING_LAYER_PRIORITY=["tbb", "omp", "workqueue"],
)
cuda = _unavailable("cuda", is_available=lambda: False, jit=kernel_for_gpu)
experimental = _module("experimental", jitclass=jitclass)
_LOWERINGS = ("lower_builtin", "lower_cast", "lower_constant", "lower_getattr")
_STRUCTREF = ("define_proxy", "define_boxing", "define_constructor")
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
        **{f"{at}.{kind}": types for at in ("types", "core.types") for kind in _KINDS_OF_TYPES},
        **dict.fromkeys(("typed", "typed.typedlist", "typed.typeddict", "typed.typedset"), typed),
        "cuda": cuda,
        "experimental": experimental,
        "core.errors": _errors,
        "core.extending": extending,
        "core.dispatcher": _module("core.dispatcher", Dispatcher=Dispatcher),
        "core.registry": _module("core.registry", CPUDispatcher=Dispatcher),
        "core.decorators": _module("core.decorators", jit=jit, njit=njit, cfunc=cfunc),
        "core.ccallback": _module("core.ccallback", CFunc=CFunc),
        "core.typing": _unavailable("core.typing", Signature=types.Signature),
        "core.typing.typeof": _module(
            "core.typing.typeof", typeof=types.typeof, typeof_impl=extending.typeof_impl
        ),
        "core.imputils": _unavailable("core.imputils", **dict.fromkeys(_LOWERINGS, without_effect)),
        "experimental.structref": _unavailable(
            "experimental.structref",
            register=lambda kind: kind,
            **dict.fromkeys(_STRUCTREF, without_effect),
        ),
        **{name: _unavailable(name) for name in _INTERNALS},
        "np.ufunc": _module("np.ufunc", vectorize=vectorize, guvectorize=guvectorize),
        **{
            name: _unavailable(name, **{each.__name__: each for each in functions})
            for name, functions in _HELPERS.items()
        },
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
