"""The variables of one call that is being translated."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from types import CellType, FunctionType

from loopwright.frontend.containers import objects
from loopwright.frontend.containers.fields import Field
from loopwright.frontend.containers.keywords import KeywordArguments
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.syntax.parsing import Definition
from loopwright.frontend.syntax.variables import assigned_from_inside, own_variables
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.states import State
from loopwright.frontend.types.unions import tests_of
from loopwright.frontend.types.values import UNBOUND, Constant, Item, Tuple, Union, members_of
from loopwright.runtime.boundary import Path, Step

#: The value of a variable whose assignment was refused, while further causes are looked for.
UNKNOWN = Constant(object())


class Unknown(Exception):
    """A statement needs such a value, so nothing can be said of it."""


@dataclass(eq=False)
class Frame:
    """`function` supplies the globals. An inner scope has a `parent` frame.

    A variable that an inner scope assigns lives in a cell on the heap, as in CPython. `captured`
    are the variables that a closure brought along from a call that has ended.
    """

    definition: Definition
    function: FunctionType
    path: Path | None
    variables: State
    parent: Frame | None = None
    captured: Collection[str] = ()
    #: The object in which a generator keeps its variables between two steps.
    paused: objects.Object | None = None
    own: frozenset[str] = field(init=False)
    #: For each `try` around the code at hand, where it saves the variables that its handlers read.
    saving: tuple[Callable[[str, Item], None], ...] = ()

    def __post_init__(self) -> None:
        self.own = frozenset(self.variables)

    def declare_variables(self) -> None:
        """Add those of the function's body to its parameters."""
        node = self.definition.node
        self.variables = dict.fromkeys(own_variables(node), UNBOUND) | self.variables
        self.own = frozenset(self.variables)

    def make_cells(self, b: Emitter) -> None:
        node = self.definition.node
        for name in dict.fromkeys(assigned_from_inside(node)):
            if name in self.own and name not in self.captured:
                cell = objects.allocate(b, CellType, (b.calls, node, name))
                self.variables[cell_of(name)] = cell
                self.write(b, name, self.variables[name])

    @property
    def is_users(self) -> bool:
        """False in our own library, whose lines and names are never shown."""
        return self.path is not None

    @property
    def fixed(self) -> set[str]:
        """The parameters that never change."""
        node = self.definition.node
        changing = {*own_variables(node), *assigned_from_inside(node)}
        return {*parameter_names(node), *self.captured} - changing

    def owner(self, name: str) -> Frame | None:
        """The frame whose variable this is; `None` for a global."""
        return self if name in self.own else self.parent and self.parent.owner(name)

    def cell(self, name: str) -> objects.Object | None:
        frame = self.owner(name)
        found = frame and frame.variables.get(cell_of(name))
        return found if isinstance(found, objects.Object) else None

    def write(self, b: Emitter, name: str, item: Item) -> None:
        if cell := self.cell(name):
            Field(cell.shape, "contents").store(b, cell.value, item)
        else:
            self.variables[name] = item
            for save in self.saving:
                save(name, item)

    def read(self, b: Emitter, name: str) -> Item:
        frame = self.owner(name)
        if frame is None:
            return self._outside(b, name)
        item = frame.variables.get(name, UNBOUND)
        if cell := self.cell(name):
            item = Field(cell.shape, "contents").load(b, cell.value)
        if UNKNOWN in members_of(item):
            raise Unknown
        if UNBOUND not in members_of(item):
            return item
        is_own = frame is self and name not in self.captured
        error = "UnboundLocalError" if is_own else "NameError"
        message = f"cannot access variable '{name}' where it is not associated with a value"
        if not isinstance(item, Union):
            b.fail(error, message)
        pairs = list(zip(item.members, tests_of(b, item), strict=True))
        b.check(b.invert(dict(pairs)[UNBOUND]), error, message)
        members, tests = zip(*(pair for pair in pairs if pair[0] is not UNBOUND), strict=True)
        return members[0] if len(members) == 1 else Union(members, tests[:-1])

    def _outside(self, b: Emitter, name: str) -> Item:
        is_free = name in self.function.__code__.co_freevars
        step = Step("closure" if is_free else "global", name)
        try:
            return globals_of(b).look_up(b, self.function, self.path, step)
        except LookupError:
            b.refuse(f"The name `{name}` is not defined", "define or import it before the call")


def cell_of(name: str) -> str:
    """The hidden variable that holds the cell of this one."""
    return f"$cell of {name}"


def parameter_names(node: ast.FunctionDef) -> list[str]:
    """In the order of the function's code object."""
    parameters = node.args
    starred = filter(None, (parameters.vararg, parameters.kwarg))
    named = (*parameters.posonlyargs, *parameters.args, *parameters.kwonlyargs, *starred)
    return [parameter.arg for parameter in named]


def bind(
    b: Emitter, node: ast.FunctionDef, arguments: Sequence[Item], keywords: Mapping[str, Item]
) -> dict[str, Item]:
    """The parameters that the call supplies. The caller fills in the defaults."""
    parameters = node.args
    positional = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
    bound = dict(zip(positional, arguments, strict=False))
    if parameters.vararg:
        bound[parameters.vararg.arg] = Tuple(tuple(arguments[len(positional) :]))
    elif len(arguments) > len(positional):
        b.fail("TypeError", f"{node.name}() takes {len(positional)} positional arguments")
    by_name = [each.arg for each in (*parameters.args, *parameters.kwonlyargs)]
    others = {name: item for name, item in keywords.items() if name not in by_name}
    if parameters.kwarg:
        bound[parameters.kwarg.arg] = KeywordArguments(tuple(others.values()), tuple(others))
    elif others:
        b.fail("TypeError", f"{node.name}() got an unexpected keyword argument {min(others)!r}")
    for name in filter(keywords.__contains__, by_name):
        if name in bound:
            b.fail("TypeError", f"{node.name}() got multiple values for argument {name!r}")
        bound[name] = keywords[name]
    return bound
