"""List displays, such as `[x, y]`. One becomes a list on the heap only once something keeps it.

So `np.array([x, y])` knows its shape, and `x in [1, 2]` allocates nothing.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.frontend.arrays.type import elementwise
from loopwright.frontend.containers import objects
from loopwright.frontend.containers.tuples import FixedSequenceType, meets_numpy
from loopwright.frontend.types import operations
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Keywords
from loopwright.frontend.types.values import FALSE, FixedSequence, Item, Slice, Tuple
from loopwright.stdlib import types as described


class ListDisplay(FixedSequence):
    """A list display that is not yet on the heap. The label is its allocation site."""

    @property
    def is_temporary(self) -> bool:
        return True


def display(b: Emitter, items: Sequence[Item]) -> ListDisplay:
    return ListDisplay(tuple(items), (b.calls, b.node))


class ListDisplayType(FixedSequenceType, of=ListDisplay, python=list):
    def describe(self) -> described.Type:
        return described.List(self.items[0].describe() if self.items else None)

    def keep(self, b: Emitter, item: Item) -> Item:
        result = objects.allocate(b, list, self.label)
        objects.call_own(b, result, "_start_with", Tuple(item.parts))
        return result

    def call_method(
        self,
        b: Emitter,
        item: ListDisplay,
        name: str,
        arguments: Sequence[Item],
        keywords: Keywords,
    ) -> Item:
        return operations.call_method(b, self.keep(b, item), name, arguments, keywords)

    def sliced(self, b: Emitter, item: FixedSequence, key: Slice) -> Item:
        return operations.subscript(b, operations.keep(b, item), key)

    def store(self, b: Emitter, item: ListDisplay, key: Item, value: Item) -> None:
        operations.store(b, self.keep(b, item), key, value)

    def delete(self, b: Emitter, item: ListDisplay, key: Item) -> None:
        operations.delete(b, self.keep(b, item), key)

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item:
        if meets_numpy(op, left, right) and (result := elementwise(b, op, left, right)):
            return result
        return operations.binary(b, op, operations.keep(b, left), operations.keep(b, right))

    def identical(self, b: Emitter, left: Item, right: Item) -> Item:
        return FALSE
