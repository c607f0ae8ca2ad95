"""`typed.List`, `Dict` and `Set`. They make Python's own, which compiled code takes as they are."""

from __future__ import annotations

from typing import Any

from loopwright.stdlib.overloads import replaces


class _StandsFor(type):
    plain: type

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.plain)

    def __subclasscheck__(cls, kind: type) -> bool:
        return kind is cls or issubclass(kind, cls.plain)

    def __getitem__(cls, _: object) -> Any:
        return cls

    def __call__(cls, *arguments: Any, lsttype: object = None, dcttype: object = None) -> Any:
        return cls.plain(*arguments)


class List(metaclass=_StandsFor):
    plain = list

    @staticmethod
    def empty_list(item_type: object, allocated: int = 0) -> list[Any]:
        return []


class Dict(metaclass=_StandsFor):
    plain = dict

    @staticmethod
    def empty(key_type: object, value_type: object, n_keys: int = 0) -> dict[Any, Any]:
        return {}


class Set(metaclass=_StandsFor):
    plain = set

    @staticmethod
    def empty(item_type: object) -> set[Any]:
        return set()


@replaces(List)
def _new_list(*items: Any) -> list[Any]:
    return list(*items)


@replaces(Dict)
def _new_dict(*items: Any) -> dict[Any, Any]:
    return dict(*items)


@replaces(Set)
def _new_set(*items: Any) -> set[Any]:
    return set(*items)
