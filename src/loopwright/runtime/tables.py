"""Describes an `Interface` to the native entry, in the records of `layout`."""

from __future__ import annotations

import builtins
import ctypes
import sys
from collections.abc import Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from loopwright.runtime.boundary import (
    Array,
    BoundaryType,
    Constant,
    Either,
    Interface,
    Path,
    Scalar,
    Tuple,
)
from loopwright.runtime.layout import Node, NodeKind, Probe, ProbeKind

#: An array's data, owner and flags.
ARRAY_HEADER_WORDS = 3
_PAIRS = {
    complex: NodeKind.COMPLEX128,
    np.complex128: NodeKind.COMPLEX128,
    np.complex64: NodeKind.COMPLEX64,
}


class Tables:
    """Builds records, and keeps alive all that they point to."""

    def __init__(self, function: FunctionType, interface: Interface) -> None:
        self._function = function
        self._interface = interface
        self.kept: list[object] = []

    def address(self, target: object) -> int:
        self.kept.append(target)
        return id(target)

    def array(self, kind: type[ctypes.Structure], records: Sequence[ctypes.Structure]) -> int:
        """The address of a C array of these records."""
        array = (kind * len(records))(*records)
        self.kept.append(array)
        return ctypes.addressof(array)

    def nodes(self, *types: BoundaryType) -> int:
        return self.array(Node, [self._node(type_) for type_ in types])

    def assumptions(self) -> list[Probe]:
        """Probes that all hold exactly while the interface's assumptions do."""
        probes = []
        for path, expected in self._interface.assumed.items():
            if path[-1].kind not in ("item", "argument"):
                probes += [*self._unshadowed(path), self.probe(path, self.address(expected))]
        for path in self._interface.inputs:
            probes += self._unshadowed(path)
        return list({bytes(probe): probe for probe in probes}.values())

    def probe(self, path: Path, expected: int | None = None) -> Probe:
        kind, container, key = self._place(path)
        key = sys.intern(key) if isinstance(key, str) else key
        return Probe(kind, self.address(container), self.address(key), expected)

    def _unshadowed(self, path: Path) -> list[Probe]:
        """For a built-in, the probe that no global has taken its name."""
        step, owner = path[-1], self._owner(path)
        if step.kind != "global" or step.key in owner.__globals__:
            return []
        key = self.address(sys.intern(str(step.key)))
        return [Probe(ProbeKind.KEY, self.address(owner.__globals__), key, None)]

    def _owner(self, path: Path) -> Any:
        """The object from which the last step of `path` starts."""
        if len(path) == 1:
            return self._function
        if len(path) == 2 and path[0].kind == "argument":
            argument = self._interface.parameters[int(path[0].key)]
            if isinstance(argument, Constant):
                return argument.value
        return self._interface.assumed[path[:-1]]

    def _place(self, path: Path) -> tuple[ProbeKind, object, object]:
        """Where the object at `path` is kept. What cannot change gets a dictionary of its own."""
        owner, key = self._owner(path), path[-1].key
        match path[-1].kind:
            case "global" if key in owner.__globals__:
                return ProbeKind.KEY, owner.__globals__, key
            case "global":
                return ProbeKind.KEY, getattr(owner, "__builtins__", vars(builtins)), key
            case "closure":
                cell = owner.__closure__[owner.__code__.co_freevars.index(key)]
                return ProbeKind.CELL, cell, None
            case "attribute" if type(owner) is ModuleType and key in vars(owner):
                return ProbeKind.KEY, vars(owner), key
            case "attribute":
                return ProbeKind.ATTRIBUTE, owner, key
            case "default" if key in (owner.__kwdefaults__ or ()):
                return ProbeKind.KEY, owner.__kwdefaults__, key
            case "default":
                names = owner.__code__.co_varnames[: owner.__code__.co_argcount]
                return ProbeKind.KEY, {key: owner.__defaults__[names.index(key) - len(names)]}, key
        return ProbeKind.KEY, {key: owner[key]}, key

    def _node(self, type_: BoundaryType) -> Node:
        match type_:
            case Scalar(kind) if kind in (bool, np.bool_):
                return Node(NodeKind.BOOL, 1, self.address(kind(1)), self.address(kind(0)))
            case Scalar(kind) if kind in _PAIRS:
                return Node(_PAIRS[kind], 2, self.address(kind))
            case Scalar(kind):
                return Node(NodeKind.INT if kind is int else NodeKind.WORD, 1, self.address(kind))
            case Array(dtype, ndim, unit_axis, single_axes, order):
                return Node(
                    NodeKind.ARRAY,
                    ARRAY_HEADER_WORDS + 2 * (ndim + (dtype.kind == "c")),
                    self.address(dtype),
                    count=ndim,
                    dtype_kind=ord(dtype.kind),
                    itemsize=dtype.itemsize,
                    unit_axis=-1 if unit_axis is None else unit_axis,
                    single_axes=single_axes,
                    order=0 if order is None else 1 if list(order) == sorted(order) else -1,
                )
            case Tuple(items):
                return self._parent(NodeKind.TUPLE, 0, items)
            case Either(members):
                return self._parent(NodeKind.EITHER, 1, members)
            case Constant(value):
                return Node(NodeKind.CONSTANT, 0, self.address(value))

    def _parent(self, kind: NodeKind, own_words: int, types: Sequence[BoundaryType]) -> Node:
        children = [self._node(type_) for type_ in types]
        words = own_words + sum(child.words for child in children)
        return Node(kind, words, count=len(children), children=self.array(Node, children))
