"""The table of rules: the functions and methods for which the front end builds IR itself."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from loopwright.frontend.types.values import Item

_Rule = TypeVar("_Rule", bound=Callable[..., Item])


class NotNative(Exception):
    """A rule does not cover these arguments, and has changed nothing. Python will be called."""


@dataclass(frozen=True)
class Row:
    """A rule, called as `rule(emitter, *arguments, **keywords)`.

    With `takes_unions`, a union of numbers is passed whole, and not member by member.
    """

    rule: Callable[..., Item]
    takes_unions: bool = False

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.rule)


#: By the identity of the function, since users' objects need not be hashable.
FUNCTIONS: dict[int, Row] = {}
#: For arrays and NumPy's scalars. The receiver is the first argument.
METHODS: dict[str, Row] = {}


def implements(
    *functions: object, method: str = "", takes_unions: bool = False
) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        FUNCTIONS.update({id(function): Row(rule, takes_unions) for function in functions})
        METHODS.update(dict.fromkeys(method.split(), Row(rule, takes_unions)))
        return rule

    return register
