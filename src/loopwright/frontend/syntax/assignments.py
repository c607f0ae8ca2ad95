"""Assignment, augmented assignment and `del`, to any kind of target."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from loopwright.errors import NotCompilable
from loopwright.frontend.arrays import reshaping
from loopwright.frontend.containers.displays import display
from loopwright.frontend.syntax.expressions import SYMBOLS, Expressions
from loopwright.frontend.syntax.refusals import refuse_syntax
from loopwright.frontend.types import operations
from loopwright.frontend.types.iteration import unpacked
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import type_of
from loopwright.frontend.types.values import (
    UNBOUND,
    Array,
    FixedSequence,
    Item,
    Scalar,
    Tuple,
    is_array,
)
from loopwright.stdlib import sequences


class Assignments(Expressions):
    def assign(self, target: ast.expr, item: Item) -> None:
        match target:
            case ast.Name(name):
                self.bind(name, item)
            case ast.Tuple(targets) | ast.List(targets):
                self.locate(target)
                parts = dispatch(
                    self.b, lambda x: self._split(targets, x), self.b.force(item)
                ).parts
                for inner, part in zip(targets, parts, strict=True):
                    self.assign(inner.value if isinstance(inner, ast.Starred) else inner, part)
            case ast.Subscript(base, key):
                item, container, index = self.values([base, key], first=item)
                self.locate_operation(target, container)
                operations.store(self.b, container, index, item)
            case ast.Attribute(ast.Name(name), "shape") if is_array(self.frame.read(self.b, name)):
                self.locate(target)
                self._reshape(name, item)
            case ast.Attribute(base, name):
                item, owner = self.values([base], first=item)
                self.locate(target)
                operations.set_attribute(self.b, owner, name, item)
            case _:
                refuse_syntax(self.b, target)

    def _reshape(self, name: str, shape: Item) -> None:
        """`name.shape = shape` changes the object, so no other name may stand for it."""
        b, array = self.b, self.frame.read(self.b, name)
        assert isinstance(array, Array)
        holders = [each for item in self.frame.variables.values() for each in item.walk()]
        is_alone = sum(array.value in each.machine_values() for each in holders) == 1
        is_new = not b.calls and array.value.block is b.block and reshaping.is_private(array)
        if not (is_alone and is_new and name in self.frame.own) or self.frame.cell(name):
            cause = f"Others may hold the array `{name}`, so only CPython can assign to its shape"
            raise NotCompilable(cause, f"write `{name} = {name}.reshape(...)`", b.place, b.caller)
        self.bind(name, operations.call_method(b, array, "reshape", [shape], {}))

    def _split(self, targets: Sequence[ast.expr], item: Item) -> Tuple:
        b, count = self.b, len(targets)
        star = next((at for at, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
        if star is None:
            return unpacked(b, item, count)
        if isinstance(item, FixedSequence) and len(item.items) >= count - 1:
            end = len(item.items) - (count - star - 1)
            return Tuple((*item.items[:star], display(b, item.items[star:end]), *item.items[end:]))
        sizes = map(Scalar.literal, (star, count - star - 1))
        whole, middle = b.inline(sequences.split, item, *sizes).parts
        places = map(Scalar.literal, (*range(star), *range(star + 1 - count, 0)))
        ends = [operations.subscript(b, whole, place) for place in places]
        return Tuple((*ends[:star], middle, *ends[star:]))

    def update(self, node: ast.AugAssign) -> None:
        b = self.b

        def updated(old: Item) -> Item:
            old, operand = self.values([node.value], first=old)
            self.locate_operation(node, old, operand)
            new = operations.in_place(b, SYMBOLS[type(node.op)], old, operand)
            self.locate(node.target)
            return new

        match node.target:
            case ast.Name(name):
                new = updated(self.frame.read(b, name))
                self.locate(node)
                self.bind(name, new)
            case ast.Subscript(base, key):
                container, index = map(b.force, self.values([base, key]))
                self.locate(node.target)
                new = updated(old := b.force(operations.subscript(b, container, index)))
                self.locate_operation(node.target, container)
                if new is not old or not type_of(container).gives_view(index):
                    operations.store(b, container, index, new)
            case ast.Attribute(base, name):
                owner = b.force(self.value(base))
                self.locate(node.target)
                new = updated(operations.attribute(b, owner, name))
                operations.set_attribute(b, owner, name, new)

    def delete(self, target: ast.expr) -> None:
        match target:
            case ast.Name(name):
                self.frame.read(self.b, name)
                self.frame.write(self.b, name, UNBOUND)
            case ast.Tuple(targets) | ast.List(targets):
                for inner in targets:
                    self.delete(inner)
            case ast.Subscript(base, key):
                container, index = self.values([base, key])
                self.locate(target)
                operations.delete(self.b, container, index)
            case _:
                refuse_syntax(self.b, target)
