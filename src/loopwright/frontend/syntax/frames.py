"""The variables of one call that is being translated."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType

from loopwright.frontend.syntax.parsing import Definition
from loopwright.frontend.syntax.variables import assigned_in
from loopwright.frontend.types import forms
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import UNBOUND, Item, Keywords, Tuple, Union, members_of
from loopwright.runtime.boundary import Path, Step


@dataclass(eq=False)
class Frame:
    """`function` supplies the globals. A `def` inside compiled code has a `parent` frame."""

    definition: Definition
    function: FunctionType
    path: Path | None
    variables: dict[str, Item]
    parent: Frame | None = None
    own: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        unbound = dict.fromkeys(assigned_in(self.definition.node.body), UNBOUND)
        self.variables = unbound | self.variables
        self.own = frozenset(self.variables)

    @property
    def is_users(self) -> bool:
        """False in our own library, whose lines and names are never shown."""
        return self.path is not None

    def read(self, b: Emitter, name: str) -> Item:
        frame: Frame | None = self
        while frame is not None and name not in frame.own:
            frame = frame.parent
        if frame is None:
            return self._outside(b, name)
        item = frame.variables.get(name, UNBOUND)
        if UNBOUND not in members_of(item):
            return item
        error = "UnboundLocalError" if frame is self else "NameError"
        message = f"cannot access variable '{name}' where it is not associated with a value"
        if not isinstance(item, Union):
            b.fail(error, message)
        pairs = list(zip(item.members, forms.tests_of(b, item), strict=True))
        b.check(b.invert(dict(pairs)[UNBOUND]), error, message)
        members, tests = zip(*(pair for pair in pairs if pair[0] is not UNBOUND), strict=True)
        return members[0] if len(members) == 1 else Union(members, tests[:-1])

    def _outside(self, b: Emitter, name: str) -> Item:
        is_free = name in self.function.__code__.co_freevars
        step = Step("closure" if is_free else "global", name)
        try:
            return b.unit.globals.look_up(b, self.function, self.path, step)
        except LookupError:
            b.refuse(f"The name `{name}` is not defined", "define or import it before the call")


@dataclass(frozen=True, eq=False)
class LocalFunction:
    """A `def` or a `lambda` inside compiled code. It is translated in place of each call."""

    definition: Definition
    frame: Frame
    defaults: Mapping[str, Item]


@dataclass(frozen=True, eq=False)
class Generator:
    """A generator expression, which only a few built-in functions can consume."""

    node: ast.GeneratorExp
    frame: Frame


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
        bound[parameters.kwarg.arg] = Tuple(tuple(others.values()), Keywords(tuple(others)))
    elif others:
        b.fail("TypeError", f"{node.name}() got an unexpected keyword argument {min(others)!r}")
    for name in filter(keywords.__contains__, by_name):
        if name in bound:
            b.fail("TypeError", f"{node.name}() got multiple values for argument {name!r}")
        bound[name] = keywords[name]
    return bound
