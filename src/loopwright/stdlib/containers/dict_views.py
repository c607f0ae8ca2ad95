"""What `keys`, `values` and `items` give."""

from __future__ import annotations

from typing import Any, Generic

from loopwright.stdlib import cpython
from loopwright.stdlib.containers.dict import Items, Keys, Place, Values
from loopwright.stdlib.intrinsics import box
from loopwright.stdlib.models import T, models


class _View(Generic[T]):
    _owner: T

    def __init__(self, owner: T) -> None:
        self._owner = owner

    def __len__(self: Any) -> int:
        return len(self._owner)

    def _first(self: Any) -> Any:
        return self._owner._first()

    def _last(self: Any) -> Any:
        return self._owner._last()

    def _has_next(self: Any, place: Place) -> Any:
        return self._owner._has_next(place)

    def _has_previous(self: Any, place: Place) -> Any:
        return self._owner._has_previous(place)

    def _next(self: Any, place: Place) -> Any:
        at, following = self._owner._step(place, 1)
        return self._item(at), following

    def _previous(self: Any, place: Place) -> Any:
        at, following = self._owner._step(place, -1)
        return self._item(at), following

    def _made_by(self, method: str) -> int:
        owner = cpython.checked(box(self._owner))
        view = cpython.call(cpython.attribute(owner, method))
        cpython.release(owner)
        return view

    def _store(self, target: int) -> None:
        """A view holds nothing of its own."""


@models(Keys)
class DictKeys(_View[T]):
    def _item(self: Any, at: int) -> Any:
        return self._owner._keys[at]

    def __contains__(self: Any, key: Any) -> bool:
        return key in self._owner

    def _create(self) -> int:
        return self._made_by("keys")


@models(Values)
class DictValues(_View[T]):
    def _item(self: Any, at: int) -> Any:
        return self._owner._values[at]

    def _create(self) -> int:
        return self._made_by("values")


@models(Items)
class DictItems(_View[T]):
    def _item(self: Any, at: int) -> Any:
        return self._owner._keys[at], self._owner._values[at]

    def _create(self) -> int:
        return self._made_by("items")
