"""Describes an `Interface` to the native entry, in the records of `layout`."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

import numpy as np

from loopwright.runtime.boundary import (
    Array,
    BoundaryType,
    Constant,
    Either,
    LongInt,
    Scalar,
    Tuple,
)
from loopwright.runtime.layout import Node, NodeKind

#: An array's data, owner and flags.
ARRAY_HEADER_WORDS = 3
_PAIRS = {
    complex: NodeKind.COMPLEX128,
    np.complex128: NodeKind.COMPLEX128,
    np.complex64: NodeKind.COMPLEX64,
}


class Tables:
    """Builds records, and keeps alive all that they point to."""

    def __init__(self) -> None:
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

    def parameters(self, types: tuple[BoundaryType, ...]) -> int:
        """Any object passes for a constant here, since probes test it."""
        return self.array(Node, [self._parameter(Tuple(types))])

    def _parameter(self, type_: BoundaryType) -> Node:
        if isinstance(type_, Tuple):
            return self._parent(NodeKind.TUPLE, 0, list(map(self._parameter, type_.items)))
        return Node(NodeKind.ANY, 0) if isinstance(type_, Constant) else self._node(type_)

    def _node(self, type_: BoundaryType) -> Node:
        match type_:
            case Scalar(kind) if kind in (bool, np.bool_):
                return Node(NodeKind.BOOL, 1, self.address(kind(1)), self.address(kind(0)))
            case Scalar(kind) if kind in _PAIRS:
                return Node(_PAIRS[kind], 2, self.address(kind))
            case Scalar(kind):
                return Node(NodeKind.INT if kind is int else NodeKind.WORD, 1, self.address(kind))
            case LongInt(words):
                return Node(NodeKind.LONG, words, self.address(int))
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
                return self._parent(NodeKind.TUPLE, 0, list(map(self._node, items)))
            case Either(members):
                return self._parent(NodeKind.EITHER, 1, list(map(self._node, members)))
            case Constant(value):
                return Node(NodeKind.CONSTANT, 0, self.address(value))

    def _parent(self, kind: NodeKind, own_words: int, children: Sequence[Node]) -> Node:
        words = own_words + sum(child.words for child in children)
        return Node(kind, words, count=len(children), children=self.array(Node, children))
