"""The specialisations of one function: finding, building, replacing and chaining them."""

from __future__ import annotations

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np

from loopwright.dispatch import observing
from loopwright.dispatch.assumptions import broken, holds, watch_code
from loopwright.dispatch.disk import DiskCache, cache_folder
from loopwright.dispatch.fingerprints import of_type
from loopwright.dispatch.store import Built, Request, Store
from loopwright.errors import UnsupportedError
from loopwright.runtime.boundary import BoundaryType, Interface, Path, Step
from loopwright.runtime.code import Site
from loopwright.runtime.float_mode import default_float_mode
from loopwright.runtime.loader import Specialisation

if TYPE_CHECKING:
    from loopwright.dispatch.dispatcher import Dispatcher
    from loopwright.pipeline import Compilation
    from loopwright.report import Report

#: How many specialisations of one function stay loaded. Older ones come back from the store.
MAX_LOADED = 32
#: A number that has been rebound this often is read on each call, no longer compiled in.
REBINDINGS_OF_AN_INPUT = 2


@dataclass(frozen=True)
class _Loaded:
    """`kinds` tells argument types apart, but not two closures or instances of one kind."""

    kinds: list[object]
    interface: Interface
    native: Specialisation


class Specialiser:
    #: One thread at a time may use isl or LLVM, and a child must not be forked in mid-use.
    lock = threading.RLock()

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._function = dispatcher.py_func
        disk = DiskCache(cache_folder()) if dispatcher.cache else None
        self._store = Store(dispatcher.scope, disk)
        self._loaded: list[_Loaded] = []
        self._rebindings: Counter[Path] = Counter()

    @default_float_mode()
    def find_or_build(
        self, arguments: Sequence[object], types: tuple[BoundaryType, ...]
    ) -> Specialisation:
        """The code for this call. The caller holds `lock`, and calls `chain` afterwards."""
        kinds = [of_type(type_) for type_ in types]
        relatives = [loaded for loaded in self._loaded if loaded.kinds == kinds]
        for loaded in relatives:
            if holds(loaded.interface, self._function, arguments):
                return loaded.native
        if relatives:
            self._count_rebindings(relatives[0].interface, arguments)
        options = self._dispatcher.options
        request = Request(self._function, arguments, types, options, self._changing())
        built = self._store.find(request) or self._build(request)
        native = Specialisation(built.code, self._function, built.interface, self._function)
        self._admit(_Loaded(kinds, built.interface, native), relatives, arguments)
        if signatures := self._dispatcher.declared:
            from loopwright.dispatch.signatures import warn_of_conversions

            warn_of_conversions(self._function, signatures, types, built.interface.result)
        observing.announce(observing.Use(self._dispatcher, types, native, self.explain))
        return native

    def chain(self, last: Callable[..., Any]) -> Callable[..., Any]:
        """Link the entries, newest first, so that each passes on the calls that it cannot serve."""
        for loaded in reversed(self._loaded):
            loaded.native.fallback = last
            last = loaded.native.call
        return last

    @default_float_mode()
    def explain(
        self, types: tuple[BoundaryType, ...], failures: Sequence[tuple[Site, int]] | None = None
    ) -> Report:
        """By default, with the guard failures of the calls so far."""
        from loopwright.report import Report

        with self.lock:
            kinds = [of_type(type_) for type_ in types]
            own = [loaded.native for loaded in self._loaded if loaded.kinds == kinds]
            failures = own[0].guard_failures() if failures is None and own else failures
            return Report(self._optimize(types, self._changing(), keep_stages=True), failures or ())

    def _build(self, request: Request) -> Built:
        from loopwright import backend

        compilation = self._optimize(request.types, request.changing, keep_stages=False)
        program = compilation.program
        code = backend.compile_program(program, compilation.options, compilation.target)
        built = Built(code, watch_code(program.interface, self._function))
        self._store.add(request, built)
        return built

    def _optimize(
        self, types: tuple[BoundaryType, ...], changing: frozenset[Path], keep_stages: bool
    ) -> Compilation:
        from loopwright import pipeline

        def attempt(inputs: frozenset[Path]) -> Compilation:
            options = self._dispatcher.options
            return pipeline.optimize(
                self._function, types, options, changing=inputs, keep_stages=keep_stages
            )

        try:
            return attempt(changing)
        except UnsupportedError:
            if not changing:
                raise
        return attempt(frozenset(path for path in changing if self._can_be_input(path, types)))

    def _can_be_input(self, path: Path, types: tuple[BoundaryType, ...]) -> bool:
        """Some numbers must be known when compiling, such as an axis."""
        from loopwright.frontend import translate

        try:
            translate(self._function, types, frozenset([path]))
        except UnsupportedError:
            return False
        return True

    def _changing(self) -> frozenset[Path]:
        counts = self._rebindings.items()
        return frozenset(path for path, count in counts if count >= REBINDINGS_OF_AN_INPUT)

    def _count_rebindings(self, interface: Interface, arguments: Sequence[object]) -> None:
        rebound: set[Path] = set()
        for path, old, new in broken(interface, self._function, arguments):
            rebound.update(_rebound_numbers(path, old, new))
        self._rebindings.update(rebound)

    def _admit(self, new: _Loaded, relatives: list[_Loaded], arguments: Sequence[object]) -> None:
        """Drop what a rebinding has outdated, which would keep the old objects alive."""
        outdated = [
            id(loaded)
            for loaded in relatives
            if all(
                path[0].kind != "argument"
                for path, _, _ in broken(loaded.interface, self._function, arguments)
            )
        ]
        kept = [loaded for loaded in self._loaded if id(loaded) not in outdated]
        self._loaded = [new, *kept][:MAX_LOADED]


def _rebound_numbers(path: Path, old: object, new: object) -> Iterator[Path]:
    if isinstance(old, tuple) and isinstance(new, tuple):
        for at, (before, after) in enumerate(zip(old, new, strict=False)):
            yield from _rebound_numbers((*path, Step("item", at)), before, after)
    elif old is not new and isinstance(new, Number | np.bool_):
        yield path


os.register_at_fork(
    before=Specialiser.lock.acquire,
    after_in_parent=Specialiser.lock.release,
    after_in_child=Specialiser.lock.release,
)
