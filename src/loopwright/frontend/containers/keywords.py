"""`**keywords`, which a function can only pass on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from loopwright.frontend.types.aggregates import AggregateType
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Keywords
from loopwright.frontend.types.values import Aggregate, Constant, Item, Scalar, Tuple
from loopwright.ir.core import Value


class KeywordArguments(Aggregate):
    """The values of `**keywords`. The label holds their names."""


class KeywordsType(AggregateType, of=KeywordArguments, python=dict):
    def length(self, b: Emitter, item: Item) -> Item:
        return Scalar.literal(len(self.items))

    def truth(self, b: Emitter, item: Item) -> Value:
        return b.boolean(bool(self.items))

    def call_method(
        self, b: Emitter, item: Item, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if name != "items" or arguments or keywords:
            self._refuse(b)
        return Tuple(tuple(map(Tuple, zip(map(Constant, self.label), item.parts, strict=True))))

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> NoReturn:
        self._refuse(b)

    def _refuse(self, b: Emitter, *_: object) -> NoReturn:
        b.refuse("`**keywords` can only be passed on", "name the keywords as parameters")

    subscript = store = delete = iterate = iterate_backwards = contains = _refuse  # type: ignore[assignment]
