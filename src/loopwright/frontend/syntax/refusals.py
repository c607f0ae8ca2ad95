"""The parts of Python that are not compiled, each with what to write instead."""

from __future__ import annotations

import ast
from typing import NoReturn

from loopwright.frontend.syntax.frames import Generator
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import Constant, Item, Tuple

_LIST = (
    "Lists are not supported",
    "use a tuple, or an array from `np.array([...])` or `np.empty(n)`",
)
_DICT = "Dicts are not supported", "use an array that is indexed by an integer key"
_SET = "Sets are not supported", "use a tuple, or an array of bools that marks the members"
_IMPORT = "`import` inside a compiled function is not supported", "import at the top of the file"
_YIELD = "Generators are not supported", "fill an array and return it"
_SYNTAX: dict[type, tuple[str, str]] = {
    ast.ListComp: ("List comprehensions are not supported", "fill `np.empty(n)` in a `for` loop"),
    ast.Dict: _DICT,
    ast.DictComp: _DICT,
    ast.Set: _SET,
    ast.SetComp: _SET,
    ast.Import: _IMPORT,
    ast.ImportFrom: _IMPORT,
    ast.Yield: _YIELD,
    ast.YieldFrom: _YIELD,
    ast.Try: ("`try` is not supported", "test for the error first, or catch it in the caller"),
    ast.With: ("`with` is not supported", "put the `with` around the call of this function"),
    ast.Match: ("`match` is not supported", "use `if` and `elif`"),
    ast.ClassDef: ("Classes are not supported", "keep the fields in variables or in a tuple"),
    ast.Global: ("A global cannot be assigned", "return the value, or store it in an array"),
    ast.Nonlocal: ("`nonlocal` is not supported", "return the value, or store it in an array"),
    ast.Delete: ("Only variables can be deleted", "use `np.delete`"),
    ast.JoinedStr: ("Strings cannot be built", "return the numbers, and format them in the caller"),
    ast.FunctionDef: ("A local function cannot be decorated", "define it at the top level"),
    ast.Attribute: ("Attributes cannot be assigned", "return the value, or store it in an array"),
}


def refuse_syntax(b: Emitter, node: ast.AST) -> NoReturn:
    general = "This syntax is not supported", "move it out of the compiled function"
    b.refuse(*_SYNTAX.get(type(node), general))


def refuse_list(b: Emitter) -> NoReturn:
    b.refuse(*_LIST)


def require_storable(b: Emitter, item: Item) -> None:
    """What could change, or be used up, may be used where it is written but not kept."""
    if isinstance(item, Tuple) and item.kind is list:
        refuse_list(b)
    is_generator = isinstance(item, Constant) and isinstance(item.value, Generator)
    if is_generator or (isinstance(item, Tuple) and item.kind in (enumerate, zip, reversed)):
        b.refuse("An iterator cannot be kept in a variable", "write it where it is looped over")
    for part in item.items if isinstance(item, Tuple) else ():
        require_storable(b, part)
