"""Loads code that C calls. What it reads from outside is looked up once, when it is loaded."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence
from ctypes import c_bool, c_int64, c_void_p
from types import FunctionType

from loopwright.runtime.boundary import Interface
from loopwright.runtime.code import BOXING_SYMBOLS, KERNEL_SYMBOL, MachineCode
from loopwright.runtime.layout import Thread
from loopwright.runtime.loader import entry_of
from loopwright.runtime.native import RUNTIME
from loopwright.runtime.paths import follow
from loopwright.runtime.referents import Addresses

ENTRY_SYMBOL, STATE_SYMBOL = "lw_c_entry", "lw_c_state"
_Unboxer = ctypes.PYFUNCTYPE(c_bool, c_void_p, c_void_p, c_void_p)


class State(ctypes.Structure):
    """The C entry's global data, then its inputs' words. Errors are blamed on `function`."""

    _fields_ = (
        ("entry", c_void_p),
        ("function", c_void_p),
        ("depth_limit", c_int64),
        ("inputs", c_int64 * 0),
    )


class CEntry:
    """A loaded C entry, which is at `address` for as long as this lives.

    None of its inputs may be of a type that is copied in, such as a list.
    """

    def __init__(
        self,
        code: MachineCode,
        interface: Interface,
        function: FunctionType,
        arguments: Sequence[object],
    ) -> None:
        exports = ENTRY_SYMBOL, STATE_SYMBOL, KERNEL_SYMBOL, *BOXING_SYMBOLS
        self._library = RUNTIME.get(code.runtime).link(code.kernel, exports, code.imports)
        self._addresses = addresses = Addresses()
        self._entry = entry_of(code, self._library, interface, addresses, can_repeat=False)
        state = State.from_address(self._library[STATE_SYMBOL])
        state.entry, state.function = ctypes.addressof(self._entry), addresses.of(arguments[0])
        state.depth_limit = sys.getrecursionlimit()
        inputs = [addresses.of(follow(function, path, arguments)) for path in interface.inputs]
        thread, words = Thread(entry=state.entry), ctypes.addressof(state) + State.inputs.offset
        unbox = _Unboxer(self._entry.unbox_inputs)
        if not unbox(ctypes.addressof(thread), addresses.array(c_void_p, inputs), words):
            raise RuntimeError("a global was rebound while its function was being compiled")
        self.address: int = self._library[ENTRY_SYMBOL]
