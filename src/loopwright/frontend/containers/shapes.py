"""Infers what objects hold: a type for each of the type variables of each object's model.

An empty `[]` starts with no element type, and each store into it, anywhere, widens that. Objects
that may meet in one variable share one shape, as in Steensgaard's analysis. The whole unit is
translated again until no shape changes.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeAlias, TypeVar

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Type
from loopwright.frontend.types.unions import alternatives, join
from loopwright.runtime import boundary
from loopwright.runtime.classify import MAX_ALTERNATIVES
from loopwright.stdlib.models import Model

#: What names the type that the program stores in some fields.
Cell: TypeAlias = TypeVar | str


class Shape:
    """What a set of objects holds, as a union-find node. Only a root's cells and flags count."""

    def __init__(self, model: Model, number: int, shapes: Shapes) -> None:
        self.model, self.number, self._shapes = model, number, shapes
        self.cells: dict[Cell, Type] = {}
        #: The declared type of each field. That of an open model gains more.
        self.record: dict[str, type | Cell] = dict(model.record)
        #: Whether the program stores into such an object, and whether Python is handed one.
        self.is_changed = self.is_boxed = False
        self._parent = self

    @property
    def root(self) -> Shape:
        while self._parent._parent is not self._parent:
            self._parent = self._parent._parent
        return self._parent

    def declare(self, name: str, declared: type | Cell) -> None:
        if name not in self.root.record:
            self.root.record[name] = declared
            self._shapes.changes += 1

    def widen(self, cell: Cell, type_: Type) -> Type:
        """The type of `cell`, now that it also holds `type_`."""
        # A join may unite shapes, this one included.
        while (known := self.root.cells.get(cell)) != (joined := join(known or type_, type_)):
            if self.root.cells.get(cell) is known:
                self.root.cells[cell] = joined
                self._shapes.changes += 1
        return joined

    def unite(self, other: Shape) -> None:
        first, second = sorted((self.root, other.root), key=lambda shape: shape.number)
        if first is not second:
            second._parent = first
            first.is_changed |= second.is_changed
            first.is_boxed |= second.is_boxed
            self._shapes.changes += 1
            first.record |= second.record
            for cell, type_ in second.cells.items():
                first.widen(cell, type_)


class Shapes:
    """The shapes of one translation. `changes` counts how often any has changed."""

    def __init__(self) -> None:
        self.changes = 0
        self._by_site: dict[Hashable, Shape] = {}
        #: The types with which objects come in from Python. Equal ones may be the same object.
        self.incoming: dict[boundary.Object, Shape] = {}

    def at(self, site: Hashable, model: Model) -> Shape:
        if (site, model) not in self._by_site:
            self._by_site[site, model] = Shape(model, len(self._by_site), self)
        return self._by_site[site, model]

    def roots(self) -> list[Shape]:
        return [shape for shape in self._by_site.values() if shape.root is shape]


def shapes_of(b: Emitter) -> Shapes:
    return b.unit.table(Shapes)


def require_few_alternatives(b: Emitter, type_: Type, holder: str) -> None:
    if len(alternatives(type_)) > MAX_ALTERNATIVES:
        cause = f"This {holder} holds over {MAX_ALTERNATIVES} different types or functions"
        b.refuse(cause, "keep numbers in it that stand for them")
