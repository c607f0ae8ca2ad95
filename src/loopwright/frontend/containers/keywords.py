"""`**keywords`, which a function can only pass on."""

from __future__ import annotations

from typing import NoReturn

from loopwright.frontend.types.aggregates import AggregateType
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import Aggregate, Item, Scalar
from loopwright.ir.core import Value


class KeywordArguments(Aggregate):
    """Its label holds their names."""


class KeywordsType(AggregateType, of=KeywordArguments, python=dict):
    def length(self, b: Emitter, item: Item) -> Item:
        return Scalar.literal(len(self.items))

    def truth(self, b: Emitter, item: Item) -> Value:
        return b.boolean(bool(self.items))

    def _refuse(self, b: Emitter, *_: object) -> NoReturn:
        b.refuse("`**keywords` can only be passed on", "name the keywords as parameters")

    subscript = store = delete = iterate = iterate_backwards = contains = _refuse  # type: ignore[assignment]
