"""Turns machine code into something that Python can call."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import lru_cache
from types import FunctionType
from typing import Any, NoReturn, cast

from loopwright.runtime.boundary import Interface
from loopwright.runtime.callbacks import Callbacks, by_position
from loopwright.runtime.code import (
    BOXING_SYMBOLS,
    GUARD_FAILURES_SYMBOL,
    KERNEL_SYMBOL,
    MachineCode,
    Site,
)
from loopwright.runtime.errstate import SPECIAL_FUNCTIONS
from loopwright.runtime.expectations import expectations
from loopwright.runtime.layout import Entry, Probe
from loopwright.runtime.native import RUNTIME, Runtime
from loopwright.runtime.probes import Probes
from loopwright.runtime.profilers import Label, is_perf_on, named_frame
from loopwright.runtime.referents import Addresses, referent_table
from loopwright.runtime.returning import filling_placeholders, with_placeholders

_LIBRARIES_KEPT = 64


class Specialisation:
    """Loaded code for one signature.

    `call` runs it if the arguments have its types and its assumptions hold, and otherwise calls
    `fallback` with the same arguments. `run` is for a caller that has checked both. Both are
    native functions, and each keeps the code loaded. Specialisations with the same `scope` and
    code share one copy of it. `repeat` takes over a call whose integers have grown too wide.
    """

    def __init__(
        self,
        code: MachineCode,
        function: FunctionType,
        interface: Interface,
        scope: object,
        repeat: Callable[..., Any] | None = None,
    ) -> None:
        runtime = RUNTIME.get(code.runtime)
        own, interface = interface, with_placeholders(function, interface)
        self.expected = expectations(function, interface)
        self._guards = code.guards
        label = Label.of(function)
        perf_name = label.name if is_perf_on() else None
        self._library = _link(runtime, code.kernel, code.imports, scope, perf_name)
        addresses = Addresses()
        entry = entry_of(code, self._library, interface, addresses, repeat is not None)
        entry.frame = addresses.of(named_frame(label))
        probes = Probes(function, interface, self.expected, addresses.of)
        trusting = _with_probes(entry, probes, addresses)
        probes.test(self.expected)
        if any(name.startswith("scipy.") for name in code.imports):
            probes.test_attribute(SPECIAL_FUNCTIONS, "are_quiet")
        checking = _with_probes(entry, probes, addresses)
        kept = (self._library, addresses.kept, trusting, checking)
        self._state: list[Any] = [_refuse, ctypes.addressof(checking), kept, repeat]
        self.call: Callable[..., Any] = runtime.new_callable(self._state)
        self.run: Callable[..., Any] = runtime.new_callable(
            [_refuse, ctypes.addressof(trusting), kept, repeat]
        )
        if interface is not own:
            self.call, self.run = (filling_placeholders(function, f) for f in (self.call, self.run))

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


@lru_cache(maxsize=_LIBRARIES_KEPT)
def _link(
    runtime: Runtime, kernel: bytes, imports: tuple[str, ...], scope: object, perf_name: str | None
) -> Any:
    library = runtime.link(kernel, (KERNEL_SYMBOL, GUARD_FAILURES_SYMBOL, *BOXING_SYMBOLS), imports)
    if perf_name:
        runtime.perf_map.add(kernel, library, KERNEL_SYMBOL, perf_name)
    return library


def _with_probes(model: Entry, probes: Probes, addresses: Addresses) -> Entry:
    entry, records = Entry.from_buffer_copy(model), probes.records
    entry.probes, entry.probe_count = addresses.array(Probe, records), len(records)
    entry.slot_count = probes.slot_count
    return entry


def entry_of(
    code: MachineCode, library: Any, interface: Interface, addresses: Addresses, can_repeat: bool
) -> Entry:
    exceptions: list[Any] = [interface.assumed[path] for path in interface.exceptions]
    callbacks = Callbacks(code, interface.callouts, exceptions, can_repeat)
    return Entry(
        *(library[symbol] for symbol in (KERNEL_SYMBOL, *BOXING_SYMBOLS)),
        *code.words,
        argument_count=len(interface.parameters),
        referents=referent_table(interface, addresses),
        callouts=addresses.array(
            ctypes.c_void_p, [addresses.of(by_position(each)) for each in interface.callouts]
        ),
        conform=addresses.of(callbacks.conform),
        raise_failure=addresses.of(callbacks.raise_failure),
        build_error=addresses.of(callbacks.build_error),
        quick_work=-1,
    )


def _refuse(*arguments: object, **keywords: object) -> NoReturn:
    raise TypeError(
        "the arguments or globals do not have the types that this code was compiled for"
    )
