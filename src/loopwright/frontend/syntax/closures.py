"""Local functions, lambdas and generator expressions: code that sees its maker's variables."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from types import FunctionType, GeneratorType

from loopwright.frontend.containers.iterators import Iterator, IteratorType
from loopwright.frontend.syntax.desugaring import Comprehension
from loopwright.frontend.syntax.frames import Frame, cell_of, parameter_names
from loopwright.frontend.syntax.parsing import Definition
from loopwright.frontend.syntax.variables import changing_variables, names_in, own_variables
from loopwright.frontend.types import iteration
from loopwright.frontend.types.aggregates import AggregateType
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Iteration, Keywords
from loopwright.frontend.types.states import State
from loopwright.frontend.types.values import UNBOUND, Aggregate, Item, Union
from loopwright.runtime.boundary import Path


@dataclass(frozen=True)
class Code:
    """What is known of a closure when compiling. Its items are its `defaults`, then `captured`.

    While the call that made it goes on, it reads that `frame`, and so sees later assignments.
    """

    node: ast.FunctionDef
    function: FunctionType
    frame: Frame | None
    defaults: tuple[str, ...]
    captured: tuple[str, ...]
    definition: Definition = field(compare=False)
    path: Path | None = field(compare=False)

    @property
    def free_names(self) -> list[str]:
        own = {*parameter_names(self.node), *own_variables(self.node), *self.captured}
        return [name for each in self.node.body for name in names_in(each) if name not in own]

    def inside(self, frame: Frame | None) -> Code:
        is_needed = frame is not None and any(map(frame.owner, self.free_names))
        return replace(self, frame=frame if is_needed else None)


class Closure(Aggregate):
    label: Code

    @property
    def is_local(self) -> bool:
        return self.label.frame is not None

    @property
    def variables(self) -> State:
        return dict(zip((*self.label.defaults, *self.label.captured), self.items, strict=True))


class ClosureType(AggregateType, of=Closure, python=FunctionType):
    def call(self, b: Emitter, item: Item, arguments: Sequence[Item], keywords: Keywords) -> Item:
        return b.unit.call(b, item, arguments, keywords)

    def detach(self, b: Emitter, item: Aggregate) -> Item:
        """It takes along the variables that it reads, if they have their last values."""
        while isinstance(item, Closure) and (frame := item.label.frame):
            names = [name for name in item.label.free_names if name in frame.own]
            values = [frame.variables.get(name, UNBOUND) for name in names]
            is_settled = changing_variables(frame.definition.node).isdisjoint(names)
            if not is_settled or any(map(_is_open, values)):
                return item
            item = _capturing(item, frame)
        return super().detach(b, item)


def _is_open(value: Item) -> bool:
    """Whether it is not assigned yet, or may lead back to the closure that reads it."""
    return any(part is UNBOUND or part.is_local for part in value.walk())


def closure(frame: Frame, node: ast.FunctionDef, defaults: State) -> Closure:
    definition = replace(frame.definition, node=node)
    code = Code(node, frame.function, None, tuple(defaults), (), definition, frame.path)
    return Closure(tuple(defaults.values()), code.inside(frame))


def _capturing(item: Closure, frame: Frame) -> Closure:
    names = [name for name in dict.fromkeys(item.label.free_names) if name in frame.own]
    names += [cell_of(name) for name in names if frame.cell(name)]
    code = replace(item.label, captured=(*item.label.captured, *names)).inside(frame.parent)
    return Closure((*item.items, *(frame.variables.get(each, UNBOUND) for each in names)), code)


def closed_over(item: Item, frame: Frame) -> Item:
    """`item` as it leaves a call: its closures take along the variables that they need."""
    if isinstance(item, Union):
        return replace(item, members=tuple(closed_over(each, frame) for each in item.members))
    if not (isinstance(item, Aggregate) and any(part.is_local for part in item.walk())):
        return item
    if isinstance(item, Closure) and item.label.frame is frame:
        item = _capturing(item, frame)
    return replace(item, items=tuple(closed_over(part, frame) for part in item.items))


class GeneratorExpression(Iterator):
    """A comprehension that has not begun. A `for` loop runs its clauses around its own body.

    Its items are its first iterable, and the generator function that does the same with that.
    """

    label: Comprehension


class GeneratorExpressionType(IteratorType, of=GeneratorExpression, python=GeneratorType):
    def keep(self, b: Emitter, item: Item) -> Item:
        iterable, function = item.parts
        return b.unit.call(b, function, [iteration.source(b, iterable)], {})

    source = keep

    def iterate(self, b: Emitter, item: Item) -> Iteration:
        return iteration.iterate(b, self.keep(b, item))
