"""`collections.defaultdict` and `collections.Counter`."""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from loopwright.stdlib import cpython
from loopwright.stdlib.containers.dict import Dict
from loopwright.stdlib.intrinsics import box, refuse, unbox
from loopwright.stdlib.models import K, T, models

F = TypeVar("F")


@models(collections.defaultdict)
class DefaultDict(Dict[K, T], Generic[K, T, F]):
    _factory: F

    def __init__(self, factory: Any = None, other: Any = (), /, **named: Any) -> None:
        if isinstance(factory, (int, float, str, tuple, list, dict, set)):
            raise TypeError("first argument must be callable or None")
        self._factory = factory
        self.update(other, **named)

    @property
    def default_factory(self) -> F:
        return self._factory

    def _missing(self, key: Any) -> Any:
        factory: Any = self._factory
        if factory is None:
            raise KeyError(key)
        self[key] = value = factory()
        return value

    def copy(self) -> Any:
        return collections.defaultdict(self._factory, self)  # type: ignore[call-overload]

    def _load(self, source: int, key: object, value: object, factory: object) -> bool:  # type: ignore[override]
        handle = cpython.attribute(source, "default_factory")
        fits, self._factory = unbox(factory, handle)
        cpython.release(handle)
        return fits and self._load_entries(source, key, value)

    _load_entries = Dict._load

    def _create(self) -> int:
        return cpython.call(box(collections.defaultdict), self._factory)


def _between_counters(combine: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """An operator of `Counter`, which keeps the counts that `combine` makes positive."""

    def method(left: Any, right: Any) -> Any:
        if not isinstance(right, collections.Counter):
            refuse("A Counter can be combined only with another", "convert with `Counter(...)`")
        result: Any = collections.Counter()
        for key in list(left) + [key for key in right if key not in left]:
            if (count := combine(left[key], right[key])) > 0:
                result[key] = count
        return result

    return method


@models(collections.Counter)
class Counter(Dict[K, T]):
    #: Its operators count a missing key as zero, unlike those of a dict.
    __eq__ = __ne__ = __ior__ = None  # type: ignore[assignment]
    __add__ = _between_counters(lambda x, y: x + y)
    __sub__ = _between_counters(lambda x, y: x - y)
    __or__ = _between_counters(lambda x, y: y if x < y else x)
    __and__ = _between_counters(lambda x, y: x if x < y else y)

    def _missing(self, key: Any) -> int:
        return 0

    def __delitem__(self, key: Any) -> None:
        self.pop(key, None)

    def update(self, other: Any = None, /, **named: Any) -> None:
        if isinstance(other, dict):
            was_empty = not self
            for key, count in other.items():
                self[key] = count if was_empty else count + self[key]
        elif other is not None:
            for key in other:
                self[key] += 1
        was_empty = not self
        for key, count in named.items():
            self[key] = count if was_empty else count + self[key]

    def total(self) -> Any:
        return sum(self.values())

    def most_common(self, n: int | None = None) -> list[Any]:
        pairs = sorted(self.items(), key=lambda pair: pair[1], reverse=True)
        return pairs if n is None else pairs[: max(n, 0)]

    def copy(self) -> Any:
        return collections.Counter(self)

    def _create(self) -> int:
        return cpython.call(box(collections.Counter))
