"""Links object code into this process, and starts the runtime that all specialisations share."""

from __future__ import annotations

import ctypes
import importlib
import itertools
import os
import threading
from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from loopwright.runtime import c_loops, errstate
from loopwright.runtime.layout import OBJECT_OFFSETS, Process
from loopwright.runtime.processors import default_thread_count

_RUNTIME_LIBRARY = "loopwright-runtime"
_EXPORTS = ("lw_process", "lw_start", "lw_after_fork", "lw_new_callable", "lw_ufunc_loop")


class Runtime:
    """The loaded runtime. It is never unloaded: threads and returned arrays run its code."""

    def __init__(self, object_code: bytes) -> None:
        _check_object_layouts()
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        # LLVM leaves 128-bit division and conversion to this library, which NumPy also needs.
        ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)
        self.object_code = object_code
        self._numbers = itertools.count()
        self._jit = llvm.create_lljit_compiler(use_jit_link=True)
        library = _builder(object_code, _EXPORTS).link(self._jit, _RUNTIME_LIBRARY)
        self._library = library
        for immortal in (self._jit, library):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(immortal))
        self.process = Process.from_address(library["lw_process"])
        self.process.thread_count = default_thread_count()
        self.process.main_thread = threading.main_thread().ident
        self.process.ndarray = id(np.ndarray)
        self.process.memmap = id(np.memmap)
        self.process.error_settings = id(errstate.SETTINGS)
        self.process.is_quiet = id(errstate.is_quiet)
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


class _Once:
    """The process's one runtime."""

    def __init__(self) -> None:
        self.loaded: Runtime | None = None
        self._requested_threads: int | None = None
        self._lock = threading.RLock()
        # Linking must not be half done when the process forks.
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


RUNTIME = _Once()


def _builder(object_code: bytes, exports: Iterable[str]) -> Any:
    builder = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process()
    for name in exports:
        builder.export_symbol(name)
    return builder


def _check_object_layouts() -> None:
    """Refuse to run on an interpreter or a NumPy whose objects are not laid out as we read them."""

    def field(owner: object, name: str, kind: Any = ctypes.c_int64) -> Any:
        return kind.from_address(id(owner) + OBJECT_OFFSETS[name]).value

    def first_word(owner: object, name: str) -> int:
        return ctypes.c_int64.from_address(field(owner, name)).value

    def sample(first: int = 0, *, second: int = 0) -> object:
        return items

    array, items = np.empty((3, 5), ">u2"), [None]
    agrees = (
        field(array, "Object.type") == id(np.ndarray)
        and field(np.int64(7), "Object.value") == 7
        and field(2j, "Object.imaginary", ctypes.c_double) == 2
        and field(array, "Array.data") == array.ctypes.data
        and field(array, "Array.ndim", ctypes.c_int32) == 2
        and field(array, "Array.dtype") == id(array.dtype)
        and field(array, "Array.flags", ctypes.c_int32) == array.flags.num
        and field(array.dtype, "Dtype.kind", ctypes.c_char) == b"u"
        and field(array.dtype, "Dtype.byte_order", ctypes.c_char) == b">"
        and field(array.dtype, "Dtype.itemsize") == 2
        and field(array, "Array.memory_handler") != 0
        and field(array[1:], "Array.memory_handler") == 0
        and first_word(array, "Array.shape") == 3
        and first_word(array, "Array.strides") == 10
        and first_word(items, "List.items") == id(None)
        and all(
            field(sample, f"Function.{name}") == id(getattr(sample, f"__{name}__"))
            for name in ("globals", "code", "defaults", "kwdefaults", "closure")
        )
    )
    if not agrees:
        raise RuntimeError(
            f"Loopwright cannot read the objects of this Python with NumPy {np.__version__}. "
            "It needs a little-endian 64-bit CPython with the GIL; "
            "LOOPWRIGHT_DISABLE_JIT=1 runs your functions uncompiled."
        )
