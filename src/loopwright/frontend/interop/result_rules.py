"""The table of the types that NumPy's functions give, for the calls that stay in Python.

A rule has those of the function's parameters that bear on the type, and takes `Operand`s. Rules
never run the function.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto

from loopwright.runtime.boundary import BoundaryType

Rule = Callable[..., BoundaryType]


class Memory(Enum):
    #: The result may be a view, or the call may change an argument.
    SHARED = auto()
    #: It changes nothing, and its arrays are new.
    NEW = auto()
    #: They are also row-major, if the arguments are.
    DENSE = auto()


#: By the function's name under `numpy`. An array's method is `ndarray.name`.
RULES: dict[str, tuple[Rule, Memory]] = {}
SHARED, NEW, DENSE = Memory


def add_rule(names: str, memory: Memory, rule: Rule) -> None:
    """Register `rule` for each of `names`. One that starts with `+` is also a method."""
    for name in names.split():
        RULES[name.removeprefix("+")] = rule, memory
        if name.startswith("+"):
            RULES[f"ndarray.{name[1:]}"] = rule, memory
