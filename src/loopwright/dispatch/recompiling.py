"""New functions from a changed syntax tree, or from generated text."""

from __future__ import annotations
import __future__

import ast
import copy
import warnings
from collections.abc import Mapping
from dataclasses import replace
from types import CellType, CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from loopwright import source

if TYPE_CHECKING:
    from loopwright.frontend.syntax.parsing import Definition


def only_function(module: str | ast.Module, file: str, flags: int = 0) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They were given when the file was imported.
        return _last_code(compile(module, file, "exec", flags, dont_inherit=True))


def _last_code(code: CodeType) -> CodeType:
    return [each for each in code.co_consts if isinstance(each, CodeType)][-1]


def rebuilt(
    function: FunctionType, definition: Definition, added: Mapping[str, CellType]
) -> FunctionType:
    """`definition` in the place of `function`: with its globals, closure and the `added` cells."""
    code, node = function.__code__, copy.copy(definition.node)
    node.name, node.decorator_list = "_loopwright_function", []
    cells = {**dict(zip(code.co_freevars, function.__closure__ or (), strict=True)), **added}
    # Private names are spelt after the class around a method. Were that class inside the function
    # that gives the cells, its name would hide a global.
    owner = source.class_around(code.co_qualname)
    around = f"class {owner}:" if owner.isidentifier() else "def _loopwright_scope():"
    module: Any = ast.parse(f"{around}\n def _loopwright_cells({', '.join(cells)}): pass")
    module.body[0].body[0].body = [node]
    flags = code.co_flags & __future__.annotations.compiler_flag
    outer = only_function(ast.fix_missing_locations(module), definition.file, flags)
    new = _last_code(_last_code(outer))
    new = _renamed(new, new.co_qualname, code.co_qualname).replace(co_name=code.co_name)
    closure = tuple(map(cells.__getitem__, new.co_freevars))
    return FunctionType(new, function.__globals__, closure=closure)


def _renamed(constant: Any, old: str, new: str) -> Any:
    """With the qualified names of the functions and classes inside it put right."""
    if isinstance(constant, CodeType):
        inner = tuple(_renamed(each, old, new) for each in constant.co_consts)
        return constant.replace(
            co_consts=inner, co_qualname=_renamed(constant.co_qualname, old, new)
        )
    return constant.replace(old, new) if type(constant) is str and old in constant else constant


def editable(function: FunctionType) -> Definition:
    """Its definition, with a tree of its own."""
    from loopwright.frontend.syntax.parsing import definition_of

    definition = definition_of(function)
    return replace(definition, node=copy.deepcopy(definition.node))


def rewritten(function: FunctionType, definition: Definition, **added: object) -> FunctionType:
    """Such a function that the compiler can read too. Its lines are still the user's."""
    new = rebuilt(function, definition, {name: CellType(value) for name, value in added.items()})
    for name in ("__defaults__", "__kwdefaults__", "__annotations__", "__doc__", "__module__"):
        setattr(new, name, getattr(function, name))
    new.__name__, new.__qualname__ = function.__name__, function.__qualname__
    vars(new).update(vars(function))
    source.attach(new, source.Source(definition.file, definition.lines))
    source.attach_tree(new, definition.node)
    return new


def generated(text: str, model: FunctionType, **scope: object) -> FunctionType:
    """The function that `text` defines, which serves `model` and finds its names in `scope`."""
    file = f"<generated for {model.__module__}.{model.__qualname__}>"
    function = FunctionType(only_function(text, file), {"__name__": model.__module__, **scope})
    function.__qualname__ = model.__qualname__
    source.attach(function, source.Source(file, text.splitlines(keepends=True)))
    return function
