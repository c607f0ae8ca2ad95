"""Links object code into this process, and starts the runtime that all specialisations share."""

from __future__ import annotations

import ctypes
import importlib
import itertools
import os
import threading
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from loopwright.runtime import c_loops, errstate, profilers
from loopwright.runtime.layout import Process
from loopwright.runtime.paths import LOOK_UP_ERRORS
from loopwright.runtime.processors import default_thread_count
from loopwright.runtime.support import obstacle
from loopwright.runtime.systems import this_system

_RUNTIME_LIBRARY = "loopwright-runtime"
_EXPORTS = (
    *("lw_process", "lw_start", "lw_after_fork"),
    *("lw_new_callable", "lw_resume_call", "lw_ufunc_loop"),
)


class Runtime:
    """The loaded runtime. It is never unloaded: threads and returned arrays run its code."""

    def __init__(self, object_code: bytes) -> None:
        if reason := obstacle():
            raise RuntimeError(f"{reason}. LOOPWRIGHT_DISABLE_JIT=1 runs your functions uncompiled")
        ctypes.CDLL(this_system().arithmetic_library, ctypes.RTLD_GLOBAL)
        self.object_code = object_code
        self._numbers = itertools.count()
        self._jit, library = link_for_ever(_builder(object_code, _EXPORTS), _RUNTIME_LIBRARY)
        self._library = library
        self.process = Process.from_address(library["lw_process"])
        self.process.thread_count = default_thread_count()
        self.process.main_thread = threading.main_thread().ident
        self.process.ndarray = id(np.ndarray)
        self.process.memmap = id(np.memmap)
        self.process.error_settings = id(errstate.SETTINGS)
        self.process.is_quiet = id(errstate.is_quiet)
        self.process.look_up_errors = id(LOOK_UP_ERRORS)
        self._set_profiler_hooks()
        start = ctypes.PYFUNCTYPE(None, ctypes.py_object)(library["lw_start"])
        start(importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API)
        os.register_at_fork(after_in_child=ctypes.PYFUNCTYPE(None)(library["lw_after_fork"]))
        #: Makes the native entry from a list: the fallback, an `Entry`'s address, and what to keep.
        self.new_callable = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(
            library["lw_new_callable"]
        )
        self.ufunc_loop: int = library["lw_ufunc_loop"]

    def link(self, object_code: bytes, exports: Iterable[str], imports: Iterable[str]) -> Any:
        """A library that maps `exports` to addresses. Dropping it unloads the code."""
        builder = _builder(object_code, exports).add_jit_library(_RUNTIME_LIBRARY)
        for name in imports:
            builder.import_symbol(name, ctypes.addressof(c_loops.resolve(name)))
        return builder.link(self._jit, f"loopwright-{next(self._numbers)}")

    @cached_property
    def perf_map(self) -> profilers.PerfMap:
        """The symbol map for `perf`, which starts with the runtime's own functions."""
        perf_map = profilers.PerfMap()
        perf_map.add(self.object_code, self._library, "lw_new_callable", "runtime")
        return perf_map

    def _set_profiler_hooks(self) -> None:
        process, (query, argument) = self.process, profilers.profiler_query()
        address, module = (
            ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)((name, ctypes.pythonapi))(query)
            for name in ("PyCFunction_GetFunction", "PyCFunction_GetSelf")
        )
        process.profiler_query, process.profiler_module = address, module
        process.profiler_argument = None if argument is None else id(argument)
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)
        self._resume_call = prototype(self._library["lw_resume_call"])
        process.resume_call = id(self._resume_call)


class _LazyRuntime:
    """Holds the process's one runtime, which is loaded on first use."""

    def __init__(self) -> None:
        self.loaded: Runtime | None = None
        self._requested_threads: int | None = None
        self._lock = threading.RLock()
        # Linking must not be half done when the process forks.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._lock.acquire,
                after_in_parent=self._lock.release,
                after_in_child=self._lock.release,
            )

    def get(self, object_code: bytes) -> Runtime:
        with self._lock:
            if self.loaded is None:
                self.loaded = Runtime(object_code)
                if self._requested_threads:
                    self.loaded.process.thread_count = self._requested_threads
            return self.loaded

    @property
    def thread_count(self) -> int:
        """How many threads compiled code may use, the caller's included."""
        if self.loaded:
            return int(self.loaded.process.thread_count)
        return self._requested_threads or default_thread_count()

    @thread_count.setter
    def thread_count(self, count: int) -> None:
        with self._lock:
            self._requested_threads = count
            if self.loaded:
                self.loaded.process.thread_count = count


RUNTIME = _LazyRuntime()


def link_for_ever(builder: Any, name: str) -> tuple[Any, Any]:
    """A new JIT, and a library in it. Neither is unloaded, even when the interpreter exits."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    jit = llvm.create_lljit_compiler(use_jit_link=True)
    library = builder.link(jit, name)
    for immortal in (jit, library):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(immortal))
    return jit, library


def _builder(object_code: bytes, exports: Iterable[str]) -> Any:
    builder = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process()
    for name in exports:
        builder.export_symbol(name)
    return builder
