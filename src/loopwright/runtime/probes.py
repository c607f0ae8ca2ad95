"""The look-ups with which the native entry fetches inputs and tests assumptions on each call."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

from loopwright.runtime.boundary import Interface, Path
from loopwright.runtime.expectations import Expectation, Identical, Similar, is_instance
from loopwright.runtime.layout import OBJECT_OFFSETS, WORD, Probe, ProbeKind, ProbeTest
from loopwright.runtime.paths import ABSENT, is_keyword_only


@dataclass(frozen=True)
class _Owner:
    """What a look-up starts from: the object in a slot, or else one at a fixed address."""

    slot: int = -1
    address: int = 0


@dataclass(frozen=True)
class _LookUp:
    """`key` is the address of a name, or the offset of a field."""

    kind: ProbeKind
    owner: _Owner
    key: int = 0


class Probes:
    """Builds the probes of one entry, in an order in which each is safe once the earlier hold.

    Slot 0 is the array of the call's arguments, whose types are checked first. The inputs follow.
    `address` gives the address of an object, and keeps it alive.
    """

    def __init__(
        self,
        function: FunctionType,
        interface: Interface,
        expected: Mapping[Path, Expectation],
        address: Callable[[object], int],
    ) -> None:
        self.slot_count = 1 + len(interface.inputs)
        self._objects: dict[Path, Any] = {(): function, **interface.assumed}
        self._expected = expected
        self._address = address
        self._probes: dict[bytes, Probe] = {}
        self._slots: dict[_LookUp, _Owner] = {}
        self._owners: dict[Path, _Owner] = {(): self._fixed(function)}
        for slot, path in enumerate(interface.inputs, 1):
            self._add(self._look_up(path), ProbeTest.KEEP, slot=slot)

    @property
    def records(self) -> list[Probe]:
        return list(self._probes.values())

    def test(self, paths: Iterable[Path]) -> None:
        """Add the probes which hold exactly while these paths lead to what is expected."""
        for path in filter(None, paths):
            value, expected = self._objects[path], self._expected[path]
            if isinstance(expected, Similar):
                self._test_similar(path, expected)
            elif value is ABSENT and path[-1].kind == "default":
                self._test_no_default(path)
            elif not self._is_constant(path):
                self._require(self._look_up(path), value)
            if isinstance(expected, Identical) and is_instance(value) and value is not ABSENT:
                self._require(_field(self._fixed(value), "Object.type"), type(value))

    def test_attribute(self, owner: object, name: str) -> None:
        """Add a probe which holds while the attribute is `True`."""
        self._require(_LookUp(ProbeKind.ATTRIBUTE, self._fixed(owner), self._address(name)), True)

    def _test_similar(self, path: Path, expected: Similar) -> None:
        if expected.value is None:
            self._owner(path)
        elif not self._is_constant(path):
            self._add(self._look_up(path), ProbeTest.EQUAL, self._address(expected.value))
        relations = [(other, ProbeTest.OTHER) for other in expected.others]
        if expected.twin is not None:
            relations.append((expected.twin, ProbeTest.TWIN))
        for other, test in relations:
            itself = _LookUp(ProbeKind.ITSELF, self._owner(other))
            self._add(itself, test, slot=self._owner(path).slot)

    def _test_no_default(self, path: Path) -> None:
        function = self._objects[path[:-1]]
        owner, keywords = self._fixed(function), function.__kwdefaults__
        for name, value in (("defaults", function.__defaults__), ("kwdefaults", keywords)):
            self._require(_field(owner, f"Function.{name}"), ABSENT if value is None else value)
        if keywords is not None:
            self._require(self._named(ProbeKind.KEY, self._fixed(keywords), path), ABSENT)

    def _is_constant(self, path: Path) -> bool:
        """A pinned object, or an item of a tuple that is itself tested by its address."""
        if path[-1].kind == "pinned":
            return True
        return path[-1].kind == "item" and isinstance(self._expected.get(path[:-1]), Identical)

    def _owner(self, path: Path) -> _Owner:
        """The object at `path`, tested as far as reading its fields needs."""
        if path not in self._owners:
            expected = self._expected.get(path)
            if isinstance(expected, Identical):
                self._owners[path] = self._fixed(expected.value)
            else:
                self._owners[path] = owner = self._keep(self._look_up(path))
                if expected:
                    self._test_layout(owner, self._objects[path])
        return self._owners[path]

    def _test_layout(self, owner: _Owner, value: object) -> None:
        self._require(_field(owner, "Object.type"), type(value))
        if isinstance(value, FunctionType):
            self._require(_field(owner, "Function.code"), value.__code__)
        elif isinstance(value, tuple):
            self._require_length(owner, tuple.__len__(value))

    def _look_up(self, path: Path) -> _LookUp:
        """The last step of `path`, after the probes that lead up to it."""
        step = path[-1]
        if step.kind == "argument":
            return _LookUp(ProbeKind.FIELD, _Owner(slot=0), WORD * int(step.key))
        owner, value = self._owner(path[:-1]), self._objects.get(path[:-1])
        match step.kind, value:
            case "item", _:
                return _item(owner, int(step.key))
            case "global", FunctionType() as function:
                return self._global(owner, function, path)
            case "closure", FunctionType() as function:
                return _field(self._cell(owner, function, str(step.key)), "Object.value")
            case "default", FunctionType() as function:
                return self._default(owner, function, path)
            case _, FunctionType() if step.key == "__code__":
                return _field(owner, "Function.code")
        if type(value) is ModuleType and step.key in vars(value):
            return self._named(ProbeKind.KEY, self._fixed(vars(value)), path)
        return self._named(ProbeKind.ATTRIBUTE, owner, path)

    def _global(self, owner: _Owner, function: Any, path: Path) -> _LookUp:
        if not owner.address:
            self._require(_field(owner, "Function.globals"), function.__globals__)
        look_up = self._named(ProbeKind.KEY, self._fixed(function.__globals__), path)
        if path[-1].key in function.__globals__:
            return look_up
        self._require(look_up, ABSENT)
        return self._named(ProbeKind.KEY, self._fixed(function.__builtins__), path)

    def _cell(self, owner: _Owner, function: Any, name: str) -> _Owner:
        position = function.__code__.co_freevars.index(name)
        if owner.address:
            return self._fixed(function.__closure__[position])
        return self._keep(_item(self._keep(_field(owner, "Function.closure")), position))

    def _default(self, owner: _Owner, function: Any, path: Path) -> _LookUp:
        code, name = function.__code__, str(path[-1].key)
        if is_keyword_only(code, name):
            keywords = self._keep(_field(owner, "Function.kwdefaults"))
            return self._named(ProbeKind.KEY, keywords, path)
        defaults, count = self._keep(_field(owner, "Function.defaults")), len(function.__defaults__)
        self._require_length(defaults, count)
        return _item(defaults, count - code.co_argcount + code.co_varnames.index(name))

    def _named(self, kind: ProbeKind, owner: _Owner, path: Path) -> _LookUp:
        return _LookUp(kind, owner, self._address(sys.intern(str(path[-1].key))))

    def _fixed(self, value: object) -> _Owner:
        return _Owner(address=self._address(value))

    def _keep(self, look_up: _LookUp) -> _Owner:
        if look_up not in self._slots:
            self._slots[look_up] = _Owner(self.slot_count)
            self._add(look_up, ProbeTest.KEEP, slot=self.slot_count)
            self.slot_count += 1
        return self._slots[look_up]

    def _require(self, look_up: _LookUp, value: object) -> None:
        self._add(look_up, ProbeTest.IS, 0 if value is ABSENT else self._address(value))

    def _require_length(self, items: _Owner, length: int) -> None:
        self._add(_field(items, "Object.value"), ProbeTest.IS, length)

    def _add(self, look_up: _LookUp, test: ProbeTest, expected: int = 0, slot: int = 0) -> None:
        owner = look_up.owner
        probe = Probe(look_up.kind, owner.slot, owner.address, look_up.key, test, expected, slot)
        self._probes.setdefault(bytes(probe), probe)


def _field(owner: _Owner, name: str) -> _LookUp:
    return _LookUp(ProbeKind.FIELD, owner, OBJECT_OFFSETS[name])


def _item(items: _Owner, position: int) -> _LookUp:
    return _LookUp(ProbeKind.FIELD, items, tuple.__basicsize__ + WORD * position)
