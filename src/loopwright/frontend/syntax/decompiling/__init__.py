"""Recovers the source of a function that has none, such as one from `exec`, from its bytecode.

The rules cover loops, branches and arithmetic, and need not be sound: the text is compiled again,
and counts only if it runs the same instructions as the original. Only this file and `flow.py` are
trusted.
"""

from __future__ import annotations

import ast
import inspect
import itertools
import keyword
import warnings
from contextlib import suppress
from types import CellType, CodeType, FunctionType
from typing import Any

from loopwright import source
from loopwright.frontend.syntax.decompiling.flow import flow_graph, is_equivalent
from loopwright.frontend.syntax.decompiling.stack import NotRecoverable
from loopwright.frontend.syntax.decompiling.structuring import Structurer

#: A tree whose shared parts unfold to more nodes than this, for each byte of code, is given up.
_NODES_PER_BYTE = 16


def decompiled(code: CodeType) -> str | None:
    """A `def` that does what the code does, without the defaults, which are the function's own."""
    if code.co_exceptiontable or code.co_cellvars or next(source.nested(code), None):
        return None
    # Bytecode that the rules do not expect may break them in any way.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        text = _text(code)
        twin = _compiled(text, code)
        if _interface(twin) == _interface(code) and is_equivalent(code, twin):
            return text
    return None


def _text(code: CodeType) -> str:
    is_named = code.co_name.isidentifier() and not keyword.iskeyword(code.co_name)
    name = code.co_name if is_named else "function"
    node: Any = ast.parse(f"def {name}{_signature(code)}: pass").body[0]
    node.body = Structurer(flow_graph(code)).body()
    constants = sum(len(each) for each in code.co_consts if isinstance(each, tuple))
    limit = _NODES_PER_BYTE * (len(code.co_code) + len(code.co_varnames) + constants)
    if next(itertools.islice(ast.walk(node), limit, None), None):
        raise NotRecoverable("too much code that is shared")
    return ast.unparse(ast.fix_missing_locations(node)) + "\n"


def _compiled(text: str, original: CodeType) -> CodeType:
    """With the original's free variables, and in its class, which decides what `__x` means."""
    owner, free = source.class_around(original.co_qualname) or "_", ", ".join(original.co_freevars)
    module: Any = ast.parse(f"class {owner}:\n def _({free}): pass")
    (node,) = module.body[0].body[0].body = ast.parse(text).body
    # Under its own name it would be a variable of the function around it.
    vars(node)["name"] = "<twin>"
    return [*source.nested(compile(module, "", "exec", dont_inherit=True))][2]


def _signature(code: CodeType) -> inspect.Signature:
    cells = tuple(CellType() for _ in code.co_freevars)
    return inspect.signature(FunctionType(code, {}, closure=cells))


def _interface(code: CodeType) -> object:
    return inspect.getargs(code), source.calling_convention(code), code.co_freevars
