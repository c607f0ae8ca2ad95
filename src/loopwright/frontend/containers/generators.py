"""A generator that has been made. `syntax/yielding.py` runs it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from types import GeneratorType as PythonGenerator
from typing import NoReturn

import numpy as np

from loopwright.frontend.containers import fields
from loopwright.frontend.containers.objects import Object
from loopwright.frontend.containers.shapes import shapes_of
from loopwright.frontend.types.aggregates import AggregateType
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Pull, type_name, type_of
from loopwright.frontend.types.values import NONE, Aggregate, Item
from loopwright.stdlib.models import open_model

#: The field that says where it goes on: 0 at its start, a `yield` by its number, or -1 for nowhere.
POSITION = "position"
_FRAME = open_model(PythonGenerator, holds_variables=True)


class Generator(Aggregate):
    """A generator. The items are its function, the object with its variables, and its arguments.

    Its label has the arguments' names, and keeps generators apart whose arguments do not join.
    """

    @property
    def is_temporary(self) -> bool:
        """An iterator among its arguments has its state in this generator."""
        return False


def make_generator(
    b: Emitter, function: Item, code: Hashable, arguments: Mapping[str, Item]
) -> Item:
    def make(*items: Item) -> Item:
        label = code, tuple(arguments), tuple(type_of(item).family for item in items)
        shape = shapes_of(b).at((b.calls, b.node, code, len(items), *map(type_name, items)), _FRAME)
        shape.declare(POSITION, int)
        return Generator((function, Object(fields.allocate(b, shape), shape), *items), label)

    return dispatch(b, make, *arguments.values())


class GeneratorType(AggregateType, of=Generator, python=PythonGenerator):
    def iterate(self, b: Emitter, item: Generator) -> Pull:
        return Pull(NONE, lambda _: b.unit.resume(b, item))

    def attribute(self, b: Emitter, item: Item, name: str) -> NoReturn:
        """It may stand for an iterator of the library, such as `np.nditer`, that has this one."""
        b.refuse(f"`.{name}` of a generator or an iterator is not supported", "loop over it")

    def call_method(self, b: Emitter, item: Item, name: str, *_: object) -> NoReturn:
        self.attribute(b, item, name)

    def _require_no_flat(self, b: Emitter) -> None:
        """A kept `.flat` is a generator here, but in Python it is also like an array."""
        if any(each.python_class is np.flatiter for each in self.items):
            b.refuse("A `.flat` that is kept can only be looped over", "write `a.flat` at each use")

    def subscript(self, b: Emitter, item: Item, key: Item) -> Item:
        self._require_no_flat(b)
        return super().subscript(b, item, key)

    def store(self, b: Emitter, item: Item, key: Item, value: Item) -> None:
        self._require_no_flat(b)
        super().store(b, item, key, value)

    def length(self, b: Emitter, item: Item) -> Item:
        self._require_no_flat(b)
        return super().length(b, item)

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> None:
        self._require_no_flat(b)

    def generalise(self, b: Emitter, item: Item) -> Item:
        return item
