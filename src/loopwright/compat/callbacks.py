"""`cfunc`: a compiled function that C can call."""

from __future__ import annotations

import ctypes
import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from loopwright.dispatch.decorator import jit
from loopwright.dispatch.dispatcher import Dispatcher, is_disabled
from loopwright.dispatch.signatures import read
from loopwright.errors import NeedsInterpreter, UnsupportedError
from loopwright.stdlib import pointers
from loopwright.stdlib.pointers import carray, farray

if TYPE_CHECKING:
    from loopwright.runtime.c_entry import CEntry

__all__ = ["CFunc", "carray", "cfunc", "farray"]

#: C may keep an address for any time, so the code behind one is never unloaded.
_LOADED: list[object] = []


class CFunc(pointers.Callback):
    """`address` is that of its C function, and `ctypes` calls that with its prototype."""

    __name__: str
    __qualname__: str

    def __init__(self, dispatcher: Dispatcher, restype: Any, argtypes: tuple[Any, ...]) -> None:
        functools.update_wrapper(self, dispatcher.py_func)
        super().__init__(dispatcher.py_func, restype, argtypes)
        self.address = _load(dispatcher, restype, argtypes)
        self.ctypes: Any = ctypes.CFUNCTYPE(restype, *argtypes)(self.address)

    def __repr__(self) -> str:
        return f"<C callback {self.__qualname__}>"


def cfunc(signature: Any, **options: Any) -> Callable[[Callable[..., Any]], CFunc]:
    """Compile a function at once, for C to call with this signature. The options are `jit`'s.

    The signature may have real numbers, `CPointer`s to them and `voidptr`, and may return `void`.
    An exception goes to `sys.unraisablehook`, and the caller gets zero.
    """
    declared = read(signature)
    if declared.return_type is None:
        raise TypeError("the signature of a cfunc needs the type of its result")
    restype, *argtypes = declared.c_types()

    def decorate(function: Callable[..., Any]) -> CFunc:
        dispatcher: Any = jit(function, **options)
        return CFunc(dispatcher, restype, tuple(argtypes))

    return decorate


def _load(dispatcher: Dispatcher, restype: Any, argtypes: tuple[Any, ...]) -> int:
    """Python stands between C and a function that has no entry of its own."""
    function, options = dispatcher.py_func, dispatcher.options
    _require_parameters(function, len(argtypes))
    serve: Any = pointers.serve
    if not is_disabled():
        try:
            entry = _compiled(dispatcher, restype, argtypes)
        except NeedsInterpreter:
            pass
        except UnsupportedError:
            if options.nopython:
                raise
            function = dispatcher  # type: ignore[assignment]
        else:
            if entry:
                _LOADED.append(entry)
                return entry.address
            serve = Dispatcher(serve, options, dispatcher.cache)
    run = functools.partial(serve, function, restype, argtypes)
    _LOADED.append(callback := _through_python(run, restype, argtypes))
    return ctypes.cast(callback, ctypes.c_void_p).value or 0


def _require_parameters(function: Callable[..., Any], count: int) -> None:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        raise TypeError(
            f"the signature has {count} parameters, which {function.__qualname__} does not take"
        ) from None


def _compiled(dispatcher: Dispatcher, restype: Any, argtypes: tuple[Any, ...]) -> CEntry | None:
    """`None` if it uses a global that must be copied in on each call, such as a list."""
    from loopwright.dispatch.specialiser import Specialiser
    from loopwright.runtime.boundary import is_copied
    from loopwright.runtime.c_entry import CEntry
    from loopwright.runtime.classify import classify

    options = replace(dispatcher.options, parallel=False, c_entry=True)
    server = Dispatcher(pointers.serve, options, dispatcher.cache)  # type: ignore[arg-type]
    zeros = tuple(pointers.machine_kind(ctype)(0) for ctype in argtypes)
    arguments = dispatcher.py_func, restype, argtypes, zeros
    with Specialiser.lock:
        built = Specialiser(server).built_for(arguments, tuple(map(classify, arguments)))
        if is_copied(built.interface.inputs.values()):
            return None
        return CEntry(built.code, built.interface, server.py_func, arguments)


def _through_python(run: Callable[..., Any], restype: Any, argtypes: tuple[Any, ...]) -> Any:
    """A ctypes callback. Its prototype has integers for pointers."""
    kinds = [*map(pointers.machine_kind, argtypes)]

    def call(*numbers: Any) -> Any:
        try:
            result = run(tuple(kind(x) for kind, x in zip(kinds, numbers, strict=True)))
        except BaseException as error:
            # ctypes reports what a callback raises, but leaves its result undefined.
            ctypes.PYFUNCTYPE(None)(functools.partial(_raise, error))()
            return 0
        return None if result is None else result.item()

    def plain(ctype: Any) -> Any:
        return ctypes.c_int64 if pointers.is_address(ctype) else ctype

    return ctypes.CFUNCTYPE(plain(restype), *map(plain, argtypes))(call)


def _raise(error: BaseException) -> None:
    raise error
