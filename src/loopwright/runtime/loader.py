"""Turns machine code into something that Python can call."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn, cast

from loopwright.runtime.boundary import Constant, Interface, Tuple
from loopwright.runtime.callbacks import Callbacks
from loopwright.runtime.code import GUARD_FAILURES_SYMBOL, KERNEL_SYMBOL, MachineCode, Site
from loopwright.runtime.layout import Entry, Probe
from loopwright.runtime.native import RUNTIME
from loopwright.runtime.paths import follow
from loopwright.runtime.tables import Tables


class Specialisation:
    """Loaded code for one signature.

    `call` runs it if the arguments have its types and its assumptions hold, and otherwise calls
    `fallback` with the same arguments. `run` is for a caller that has checked both. Both are
    native functions, and each keeps the code loaded.
    """

    def __init__(
        self,
        code: MachineCode,
        function: FunctionType,
        interface: Interface,
        fallback: Callable[..., Any],
    ) -> None:
        runtime = RUNTIME.get(code.runtime)
        self._guards = code.guards
        self._library = runtime.link(code.kernel, (KERNEL_SYMBOL, GUARD_FAILURES_SYMBOL))
        tables = Tables(function, interface)
        trusting = _entry(tables, _callbacks(code, function, interface), interface)
        trusting.kernel = self._library[KERNEL_SYMBOL]
        checking = Entry.from_buffer_copy(trusting)
        assumptions = tables.assumptions()
        checking.assumptions = tables.array(Probe, assumptions)
        checking.assumption_count = len(assumptions)
        kept = (self._library, tables.kept, trusting, checking)
        self._state: list[Any] = [fallback, ctypes.addressof(checking), kept]
        self.call: Callable[..., Any] = runtime.new_callable(self._state)
        self.run: Callable[..., Any] = runtime.new_callable(
            [_refuse, ctypes.addressof(trusting), kept]
        )

    @property
    def fallback(self) -> Callable[..., Any]:
        return cast(Callable[..., Any], self._state[0])

    @fallback.setter
    def fallback(self, fallback: Callable[..., Any]) -> None:
        self._state[0] = fallback

    def guard_failures(self) -> list[tuple[Site, int]]:
        """For each region's guard, how often it has sent a call to the in-order loops."""
        counts = ctypes.c_int64 * len(self._guards)
        address = self._library[GUARD_FAILURES_SYMBOL]
        return list(zip(self._guards, counts.from_address(address)[:], strict=True))


def _callbacks(code: MachineCode, function: FunctionType, interface: Interface) -> Callbacks:
    arguments = tuple(
        type_.value if isinstance(type_, Constant) else None for type_ in interface.parameters
    )
    exceptions: list[Any] = [follow(function, path, arguments) for path in interface.objects]
    return Callbacks(code, interface.callouts, exceptions)


def _entry(tables: Tables, callbacks: Callbacks, interface: Interface) -> Entry:
    signatures = [
        type_
        for callout in interface.callouts
        for type_ in (Tuple(callout.arguments), callout.result)
    ]
    return Entry(
        parameters=tables.nodes(Tuple(interface.parameters)),
        inputs=tables.nodes(Tuple(tuple(interface.inputs.values()))),
        input_probes=tables.array(Probe, [tables.probe(path) for path in interface.inputs]),
        result=tables.nodes(interface.result),
        callouts=tables.nodes(*signatures),
        call_out=tables.address(callbacks.call_out),
        raise_failure=tables.address(callbacks.raise_failure),
        quick_work=-1,
    )


def _refuse(*arguments: object, **keywords: object) -> NoReturn:
    raise TypeError(
        "the arguments or globals do not have the types that this code was compiled for"
    )
