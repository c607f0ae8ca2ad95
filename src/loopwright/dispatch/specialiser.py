"""The specialisations of one function: finding, building, replacing and chaining them."""

from __future__ import annotations

import enum
import gc
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

from loopwright.dispatch.assumptions import watch_code
from loopwright.dispatch.disk import DiskCache, cache_folder
from loopwright.dispatch.fingerprints import is_value, of_type
from loopwright.dispatch.observing import Record, Use, compiling
from loopwright.dispatch.racing import Repeater, has_no_overloads, is_without_numpy
from loopwright.dispatch.rebindings import Rebindings
from loopwright.dispatch.store import Built, Request, Store
from loopwright.errors import NeedsInterpreter, UnsupportedError
from loopwright.runtime.boundary import (
    BoundaryType,
    Constant,
    Interface,
    Path,
    Tuple,
    arrays_of,
    is_copied,
    parts_of,
    sized_only,
)
from loopwright.runtime.float_mode import default_float_mode
from loopwright.runtime.loader import Specialisation

if TYPE_CHECKING:
    from loopwright.dispatch.dispatcher import Dispatcher
    from loopwright.pipeline import Compilation
    from loopwright.report import Report
    from loopwright.runtime.meters import Meter

#: How many specialisations of one function stay loaded. Older ones come back from the store.
MAX_LOADED = 128
#: After this many for different lengths of small axes, the next one takes any lengths.
_MOST_SHAPES = 4


@dataclass(frozen=True)
class _Loaded:
    """`kinds` tells argument types apart, and `in_arguments` what is expected inside them.

    `numbers` are those that were compiled in, and `sizes` the lengths of axes that it tests.
    `types` are kept unless that would keep an argument alive.
    """

    kinds: list[object]
    in_arguments: dict[Path, object]
    numbers: dict[Path, object]
    inputs: tuple[Path, ...]
    sizes: dict[tuple[int, int], int]
    native: Specialisation
    types: tuple[BoundaryType, ...] | None

    @classmethod
    def of(cls, kinds: list[object], interface: Interface, native: Specialisation) -> _Loaded:
        expected: dict[Path, object] = {**native.expected, **interface.inputs}
        inside = {path: it for path, it in expected.items() if path and path[0].kind == "argument"}
        numbers = {path: value for path, value in interface.assumed.items() if is_value(value)}
        parts = parts_of(Tuple(interface.parameters))
        held = [part.value for part in parts if isinstance(part, Constant)]
        arrays = arrays_of(interface.parameters)
        sizes = {(at, axis): arrays[at].small_size(axis) for at, axis in interface.sized_axes}
        return cls(
            kinds,
            inside,
            numbers,
            tuple(interface.inputs),
            sizes,
            native,
            interface.parameters if all(map(_is_light, held)) else None,
        )


def _is_light(value: object) -> bool:
    return isinstance(value, enum.Enum | type | ModuleType | None)


@contextmanager
def _without_collections() -> Iterator[None]:
    """The IR is all cycles, and none of it is garbage until the end."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Specialiser:
    #: One thread at a time may use isl or LLVM, and a child must not be forked in mid-use.
    lock = threading.RLock()

    def __init__(self, dispatcher: Dispatcher, record: Record | None = None) -> None:
        self._dispatcher = dispatcher
        self._function = dispatcher.py_func
        #: Measured code holds the addresses of its record's meters, so only that record shares it.
        self._record = record
        disk = DiskCache(cache_folder()) if dispatcher.cache and not record else None
        self._store = Store(record or dispatcher.scope, disk)
        self._loaded: list[_Loaded] = []
        #: Whether CPython may well be faster than the newest code; see `Race`.
        self.may_race = self.is_without_numpy = False
        self._interpreted: list[list[object]] = []
        self._rebindings = Rebindings(self._function, dispatcher.scope)

    @default_float_mode()
    def load(
        self, arguments: Sequence[object], types: tuple[BoundaryType, ...]
    ) -> Specialisation | None:
        """Code for a call that no loaded code serves, or `None` if CPython must run it.

        The caller holds `lock`, and calls `chain` afterwards.
        """
        kinds = [of_type(type_) for type_ in types]
        if kinds in self._interpreted:
            return None
        if relatives := [loaded for loaded in self._loaded if loaded.kinds == kinds]:
            self._rebindings.note_miss(relatives[0].numbers, arguments)
        if len({frozenset(loaded.sizes.items()) for loaded in relatives}) >= _MOST_SHAPES:
            types = sized_only(types, ())
        options = self._dispatcher.options
        request = Request(self._function, arguments, types, options, self._rebindings.changing())
        try:
            built = self._store.find(request) or self._build(request)
        except NeedsInterpreter:
            self._interpreted.append(kinds)
            return None
        interface = built.interface
        may_interpret = options.fall_back and not options.nopython and has_no_overloads(interface)
        repeat = Repeater(self._function) if may_interpret and built.code.is_repeatable else None
        native = self._linked(built, repeat)
        self._admit(_Loaded.of(kinds, built.interface, native))
        self._dispatcher.compilations += 1
        self.is_without_numpy = is_without_numpy(interface)
        calls_python = self.is_without_numpy and bool(interface.callouts)
        is_slow = calls_python or is_copied([*types, *interface.inputs.values()])
        self.may_race = is_slow and may_interpret and not self._record
        return native

    def _linked(self, built: Built, repeat: Callable[..., Any] | None) -> Specialisation:
        scope = self._store.scope
        if not self._record:
            return Specialisation(built.code, self._function, built.interface, scope, repeat)
        from loopwright.dispatch.measured import MeasuredSpecialisation

        return MeasuredSpecialisation(built, self._function, self._record, repeat)

    @default_float_mode()
    def built_for(self, arguments: Sequence[object], types: tuple[BoundaryType, ...]) -> Built:
        """Code that the caller, who holds `lock`, loads in a way of its own."""
        request = Request(self._function, arguments, types, self._dispatcher.options, frozenset())
        with compiling():
            return self._store.find(request) or self._build(request)

    def outside_data(self) -> list[Path]:
        """Where the loaded code finds numbers, arrays and containers that are no arguments."""
        paths = (path for each in self._loaded for path in (*each.numbers, *each.inputs))
        return [path for path in dict.fromkeys(paths) if path[0].kind != "argument"]

    def chain(self, last: Callable[..., Any]) -> Callable[..., Any]:
        """Link the entries, newest first, so that each passes on the calls that it cannot serve."""
        for loaded in reversed(self._loaded):
            loaded.native.fallback = last
            last = loaded.native.call
        return last

    @default_float_mode()
    def explain(self, types: tuple[BoundaryType, ...]) -> Report:
        """With the guard failures of the calls so far."""
        from loopwright.report import Report

        with self.lock:
            kinds = [of_type(type_) for type_ in types]
            arrays = arrays_of(types)
            own = [
                loaded.native
                for loaded in self._loaded
                if loaded.kinds == kinds
                and all(arrays[at].small_size(axis) == n for (at, axis), n in loaded.sizes.items())
            ]
            failures = [failure for native in own[:1] for failure in native.guard_failures()]
            compilation = self._optimize(types, self._rebindings.changing(), keep_stages=True)
            return Report(compilation, failures)

    def reports(self) -> list[Report]:
        """One for each specialisation that is loaded."""
        return [self.explain(loaded.types) for loaded in self._loaded if loaded.types is not None]

    @_without_collections()
    def _build(self, request: Request) -> Built:
        from loopwright import backend

        record = self._record
        meter = record.at_boundary(self._function) if record else None
        compilation = self._optimize(request.types, request.changing, bool(record), meter)
        program = compilation.program
        code = backend.compile_program(program, compilation.options, compilation.target)
        if record and meter:
            record.uses[code.kernel] = Use(compilation, meter)
        built = Built(code, watch_code(program.interface, self._function))
        self._store.add(request, built)
        return built

    def _optimize(
        self,
        types: tuple[BoundaryType, ...],
        changing: frozenset[Path],
        keep_stages: bool,
        meter: Meter | None = None,
    ) -> Compilation:
        from loopwright import pipeline

        def attempt(inputs: frozenset[Path]) -> Compilation:
            options = self._dispatcher.options
            return pipeline.optimize(
                self._function,
                types,
                options,
                changing=inputs,
                keep_stages=keep_stages,
                meter=meter,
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

    def _admit(self, new: _Loaded) -> None:
        """Drop what a rebinding has outdated, which would keep the old objects alive."""
        self._rebindings.note_compiled_in(new.numbers)
        kept = [
            loaded
            for loaded in self._loaded
            if (loaded.kinds, loaded.in_arguments) != (new.kinds, new.in_arguments)
            or (loaded.sizes != new.sizes and loaded.numbers == new.numbers)
        ]
        self._loaded = [new, *kept][:MAX_LOADED]


os.register_at_fork(
    before=Specialiser.lock.acquire,
    after_in_parent=Specialiser.lock.release,
    after_in_child=Specialiser.lock.release,
)
