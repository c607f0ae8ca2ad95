"""Machine code kept in memory and on disk, and found again only where it is still right.

A key covers what is known before compiling. What the compiler then looks at (globals, helpers,
closures) is listed in the entry, by path, and its fingerprint names the entry's variant.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache, partial
from itertools import chain
from types import FunctionType, MethodType

from loopwright import source
from loopwright.dispatch import fingerprints
from loopwright.dispatch.assumptions import holds
from loopwright.dispatch.disk import DiskCache
from loopwright.dispatch.fingerprints import NoFingerprint
from loopwright.options import Options
from loopwright.runtime.boundary import (
    BoundaryType,
    Constant,
    Interface,
    Object,
    Path,
    Tuple,
    arrays_of,
    parts_of,
)
from loopwright.runtime.classify import Refusal, classify_input
from loopwright.runtime.code import MachineCode
from loopwright.runtime.expectations import held_objects
from loopwright.runtime.paths import follow
from loopwright.runtime.target import host

_KEYS_IN_MEMORY = 256
_VARIANTS_IN_MEMORY = 16


@dataclass(frozen=True)
class Request:
    """One call for which code is wanted."""

    function: FunctionType
    arguments: Sequence[object]
    types: tuple[BoundaryType, ...]
    options: Options
    changing: frozenset[Path]

    def key(self) -> str:
        options = [getattr(self.options, field.name) for field in fields(self.options)]
        return fingerprints.digest(
            fingerprints.of_compiler(),
            host(),
            [sorted(value) if isinstance(value, frozenset) else value for value in options],
            [
                source.digest(x.__code__)
                for x in {self.function: 0, source.innermost(self.function): 0}
            ],
            [fingerprints.of_type(type_) for type_ in self.types],
            [array.small for array in arrays_of(self.types)],
            sorted(map(repr, self.changing)),
        )


@dataclass(frozen=True)
class Built:
    code: MachineCode
    interface: Interface


@dataclass(frozen=True)
class Store:
    """Stores with the same `scope` share what they hold in memory."""

    scope: object
    disk: DiskCache | None

    def find(self, request: Request) -> Built | None:
        key = request.key()
        remembered = reversed(list(_memory(self.scope, key).items()))
        for variant, entry in chain(remembered, self.disk.read(key) if self.disk else ()):
            if built := _revive(entry, variant, request):
                self._remember(key, variant, entry)
                if self.disk:
                    self.disk.touch(key, variant)
                return built
        return None

    def add(self, request: Request, built: Built) -> None:
        """Code that depends on an object with no fingerprint or pickle lasts only as loaded."""
        try:
            variant, entry = _freeze(built, request)
        except (NoFingerprint, pickle.PicklingError, AttributeError):
            return
        key = request.key()
        self._remember(key, variant, entry)
        if self.disk:
            self.disk.write(key, variant, entry)

    def _remember(self, key: str, variant: str, entry: bytes) -> None:
        variants = _memory(self.scope, key)
        variants[variant] = variants.pop(variant, entry)
        if len(variants) > _VARIANTS_IN_MEMORY:
            del variants[next(iter(variants))]


@lru_cache(maxsize=_KEYS_IN_MEMORY)
def _memory(scope: object, key: str) -> dict[str, bytes]:
    return {}


def _freeze(built: Built, request: Request) -> tuple[str, bytes]:
    interface = built.interface
    assumed, inputs = list(interface.assumed), list(interface.inputs)
    if not holds(interface, request.function, request.arguments):
        raise NoFingerprint("something was rebound while the compiler ran")
    if any(path[0].kind == "pinned" for path in assumed):
        raise NoFingerprint("it uses a function or class that another process could not find")
    called = {id(callout.function) for callout in interface.callouts}
    if any(id(each) in called and _has_state(each) for each in interface.assumed.values()):
        raise NoFingerprint("the type of a call's result may depend on the state of an object")
    variant, _, contained = _look_up(request, assumed, inputs)
    entry = io.BytesIO()
    pickle.dump((assumed, inputs), entry)
    portable = replace(interface, parameters=(), assumed={})
    _Freezer(entry, interface, contained).dump((built.code, portable))
    return variant, entry.getvalue()


def _look_up(
    request: Request, assumed: list[Path], inputs: list[Path]
) -> tuple[str, dict[Path, object], list[object]]:
    """The variant's name, the assumed objects, and the classes and constants in containers."""
    find = partial(follow, request.function, arguments=request.arguments)
    live = {path: find(path) for path in assumed}
    try:
        types = {path: classify_input(find(path)) for path in inputs}
    except (Refusal, OverflowError) as error:
        raise NoFingerprint from error
    parts = parts_of(Tuple((*request.types, *types.values())))
    contained = [each for part in parts if isinstance(part, Object) for each in _named_in(part)]
    variant = fingerprints.of_globals({(): request.function, **live}, types, contained)
    return variant, live, contained


def _named_in(type_: BoundaryType | str) -> Iterator[object]:
    """The classes and constants that a type refers to."""
    for part in () if isinstance(type_, str) else parts_of(type_):
        if isinstance(part, Constant):
            yield from (part.value, type(part.value))
        elif isinstance(part, Tuple | Object):
            yield part.kind
        if isinstance(part, Object):
            for inner in (*part.cells, *(each.type for each in part.attributes)):
                yield from _named_in(inner)


def _has_state(function: object) -> bool:
    """Whether this is a method, or an object that is called like a function."""
    return isinstance(function, MethodType) or isinstance(type(function).__call__, FunctionType)


def _revive(entry: bytes, variant: str, request: Request) -> Built | None:
    stream = io.BytesIO(entry)
    assumed, inputs = pickle.load(stream)
    try:
        found, live, contained = _look_up(request, assumed, inputs)
    except NoFingerprint:
        return None
    if found != variant:
        return None
    code, portable = _Reviver(stream, [*live.values(), *contained]).load()
    return Built(code, replace(portable, parameters=request.types, assumed=live))


class _Freezer(pickle.Pickler):
    """Writes an object that the code assumed, or found in a container, as its position.

    Its name may later lead to another object, as when a notebook's cell has run again.
    """

    def __init__(self, file: io.BytesIO, interface: Interface, contained: list[object]) -> None:
        super().__init__(file)
        held = set(map(id, held_objects(interface)))
        self._positions = {
            id(value): at
            for at, value in enumerate(interface.assumed.values())
            if id(value) in held or hasattr(value, "__name__")
        }
        self._positions |= {id(x): at for at, x in enumerate(contained, len(interface.assumed))}

    def persistent_id(self, value: object) -> int | None:
        return self._positions.get(id(value))


class _Reviver(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, objects: list[object]) -> None:
        super().__init__(file)
        self._objects = objects

    def persistent_load(self, position: int) -> object:
        return self._objects[position]
