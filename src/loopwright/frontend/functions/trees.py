"""The rules for taking apart the arguments and results of a function that is differentiated."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from loopwright.frontend.arrays import elements
from loopwright.frontend.arrays.arguments import constant
from loopwright.frontend.containers import classes, fields, instances
from loopwright.frontend.containers.classes import ClassType
from loopwright.frontend.types import casts, operations
from loopwright.frontend.types.aggregates import AggregateType
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_complex, is_float
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Keywords, type_name, type_of
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import (
    NONE,
    Aggregate,
    Array,
    Constant,
    FixedSequence,
    Item,
    Scalar,
    Tuple,
    is_none,
    is_number,
    members_of,
)
from loopwright.runtime.classes import field_names, is_plain_class
from loopwright.stdlib.derivatives import primitives

_AS_TREES = "use floats and arrays of floats, or tuples, named tuples or dataclasses of those"


class Fields(Aggregate):
    """An instance of a dataclass with other leaves. Its label is its class and its names."""


class FieldsType(ClassType, AggregateType, of=Fields):
    @property
    def python_class(self) -> type:
        kind: type = self.label[0]
        return kind

    def attribute(self, b: Emitter, item: Fields, name: str) -> Item:
        if name in self.label[1]:
            found = item.items[list(self.label[1]).index(name)]
            if name not in field_names(self.python_class) and _may_hold_floats(found):
                cause = f"`{name}` is not a field, so how it depends on the fields is not known"
                b.refuse(cause, "compute it in a `property`, or make it a field")
            return found
        return classes.inherited(b, item, name) or super().attribute(b, item, name)

    def call_method(
        self, b: Emitter, item: Fields, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        return operations.call(b, self.attribute(b, item, name), arguments, keywords)

    def set_attribute(self, b: Emitter, item: Item, name: str, value: Item) -> NoReturn:
        cause = f"`{name}` cannot be assigned in a dataclass that is differentiated by"
        b.refuse(cause, "use a local variable, or `dataclasses.replace`")


def _kinds(items: Iterable[Item]) -> list[type]:
    """For an array, that of its elements."""
    return [x.dtype.type if isinstance(x, Array) else type_of(x).python_class for x in items]


def _may_hold_floats(item: Item) -> bool:
    holders = (float, complex, np.inexact, list, dict)
    return any(issubclass(kind, holders) or is_plain_class(kind) for kind in _kinds(item.walk()))


def _is_dataclass(tree: Item) -> bool:
    kind = type_of(tree).python_class
    return dataclasses.is_dataclass(kind) and is_plain_class(kind)


def _children(b: Emitter, tree: Item) -> Sequence[Item] | None:
    if isinstance(tree, FixedSequence):
        return tree.items
    names = field_names(type_of(tree).python_class)
    return classes.values_of(b, tree, names).items if _is_dataclass(tree) else None


def _is_leaf(b: Emitter, item: Item) -> bool:
    kinds = _kinds(members_of(item))
    numbers = [kind for kind in kinds if issubclass(kind, int | float | complex | np.number)]
    if any(map(is_complex, numbers)):
        b.refuse("Derivatives are by real numbers, and of them", "use the real and imaginary parts")
    holders = (each for each in members_of(item) if each.machine_values())
    is_simple = is_number(item) or isinstance(item, Array)
    if not is_simple and any(type_of(each).python_class not in (str, bytes) for each in holders):
        b.refuse(f"Derivatives cannot be by a {type_name(item)}, or of one", _AS_TREES)
    return any(map(is_float, numbers))


def _leaves(b: Emitter, tree: Item, model: Item) -> Iterator[Item]:
    tree, children = b.force(tree), _children(b, b.force(model))
    if children is None:
        yield from [tree] * _is_leaf(b, b.force(model))
        return
    own = _children(b, tree)
    if own is None or len(own) != len(children):
        cause = f"A {type_name(tree)} stands for a {type_name(model)} of {len(children)} items"
        b.refuse(cause, "give tangents and cotangents the structure of their values")
    for pair in zip(own, children, strict=True):
        yield from _leaves(b, *pair)


def _mapped(
    b: Emitter,
    tree: Item,
    items: Iterator[Item],
    other: Callable[[Item], Item],
    instance: Callable[[Emitter, Item, dict[str, Item]], Item],
) -> Item:
    tree = b.force(tree)
    if (children := _children(b, tree)) is None:
        return next(items) if _is_leaf(b, tree) else other(tree)
    parts = tuple(_mapped(b, child, items, other, instance) for child in children)
    if isinstance(tree, FixedSequence):
        return replace(tree, items=parts)
    return instance(b, tree, dict(zip(field_names(type_of(tree).python_class), parts, strict=True)))


def _as_fields(b: Emitter, model: Item, values: dict[str, Item]) -> Item:
    """Attributes that are not fields stay as they are."""
    kind = type_of(model).python_class
    names = getattr(model.value, "__dict__", ()) if isinstance(model, Constant) else ()
    names = model.label[1] if isinstance(model, Fields) else names
    values |= {name: operations.attribute(b, model, name) for name in names if name not in values}
    return Fields(tuple(values.values()), (kind, tuple(values)))


def _on_heap(b: Emitter, model: Item, values: dict[str, Item]) -> Item:
    """Without `__init__`, which may check or convert what it is given."""
    shape = instances.shape_of(b, type_of(model).python_class)
    made = instances.Instance(fields.allocate(b, shape), shape)
    for name, value in values.items():
        type_of(made).initialise(b, made, name, value)
    return made


def _positions(b: Emitter, args: Item, argnums: Item) -> list[int]:
    given, count = constant(b, argnums, "argnums"), len(args.parts)
    numbers = range(count) if given is None else given if isinstance(given, tuple) else [given]
    if not all(-count <= each < count for each in numbers):
        cause = f"`argnums` is {given}, but the call has {count} positional arguments"
        b.refuse(cause, "pass by position the arguments to differentiate by")
    positions = [each % count for each in numbers]
    if len(set(positions)) < len(positions):
        b.refuse("`argnums` names an argument twice", "name each once")
    return positions


@implements(primitives.selected)
def _selected(b: Emitter, args: Item, argnums: Item, /) -> Item:
    chosen = {at: args.parts[at] for at in _positions(b, args, argnums)}
    barren = {at: tree for at, tree in chosen.items() if not list(_leaves(b, tree, tree))}
    for at, tree in barren.items():
        if not is_none(argnums) or len(barren) == len(chosen):
            what = f"an array of {tree.dtype}" if isinstance(tree, Array) else type_name(tree)
            cause = f"Argument {at} has no floats to differentiate by: it is {what}"
            b.refuse(cause, "convert it, as in `float(x)` or `x.astype(float)`")
    trees = tuple(chosen.values())
    return trees[0] if isinstance(argnums, Scalar) else Tuple(trees)


@implements(primitives.substituted)
def _substituted(b: Emitter, args: Item, argnums: Item, leaves: Item, /) -> Item:
    items, rest = list(args.parts), iter(leaves.parts)
    for at in _positions(b, args, argnums):
        items[at] = _mapped(b, items[at], rest, lambda same: same, _as_fields)
    return Tuple(tuple(items))


def _plain(b: Emitter, leaf: Item) -> Item:
    """One machine value of one type: a literal would be compiled in."""
    if isinstance(leaf, Array):
        return leaf
    kinds = {each.kind for each in members_of(leaf) if isinstance(each, Scalar)}
    floats = {kind for kind in kinds if is_float(kind)}
    return _as_kind(b, leaf, floats.pop() if len(floats) == 1 else np.float64)


def _as_kind(b: Emitter, number: Item, kind: type) -> Scalar:
    converted = dispatch(b, lambda each: casts.cast(b, each, kind), number)
    assert isinstance(converted, Scalar)
    return Scalar.of(kind, b.single(converted))


@implements(primitives.leaves_of, takes_unions=True)
def _leaves_of(b: Emitter, tree: Item, /) -> Item:
    return Tuple(tuple(_plain(b, leaf) for leaf in _leaves(b, tree, tree)))


@implements(primitives.outputs_of, takes_unions=True)
def _outputs_of(b: Emitter, tree: Item, /) -> Item:
    def output(leaf: Item) -> Item:
        if isinstance(leaf, Array):
            return leaf if leaf.ndim else elements.load(b, leaf, [])
        return _as_kind(b, leaf, np.dtype(type_of(leaf).python_class).type)

    return Tuple(tuple(map(output, _leaves_of(b, tree).parts)))


@implements(primitives.leaves_along, takes_unions=True)
def _leaves_along(b: Emitter, tree: Item, model: Item, /) -> Item:
    return Tuple(tuple(_leaves(b, tree, model)))


@implements(primitives.shaped, takes_unions=True)
def _shaped(b: Emitter, model: Item, items: Item, /) -> Item:
    return _mapped(b, model, iter(items.parts), lambda _: NONE, _on_heap)


@implements(primitives.without_aux, takes_unions=True)
def _without_aux(b: Emitter, result: Item, has_aux: Item, /) -> Item:
    if not constant(b, has_aux, "has_aux"):
        return result
    if not (isinstance(result, Tuple) and len(result.items) == 2):
        b.refuse("With `has_aux`, the function must return a pair", "return `value, other_results`")
    return result.items[0]
