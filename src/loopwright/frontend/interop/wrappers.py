"""Recognises functions whose source is not what runs: stubs, and `np.errstate`'s wrappers."""

from __future__ import annotations

import ast
import copy
import sys
from types import FunctionType
from typing import Any

import numpy as np

from loopwright.runtime import errstate

_ERRSTATE_WRAPPER = np.errstate()(lambda: None).__code__


def is_stub(node: ast.FunctionDef) -> bool:
    return all(map(_is_placeholder, node.body))


def is_numba_stub(function: FunctionType, node: ast.FunctionDef) -> bool:
    """Whether `function` has no body to speak of, and Numba's `@overload` supplies one."""
    templates = sys.modules.get("numba.core.typing.templates")
    if templates is None or not is_stub(node):
        return False
    return any(target is function for target, _ in templates.builtin_registry.globals)


def acts_on_float_errors(function: Any) -> bool:
    """Whether `function` is the work of a decorator such as `@np.errstate(divide="raise")`."""
    if function.__code__ is not _ERRSTATE_WRAPPER:
        return False
    captured = [cell.cell_contents for cell in function.__closure__]
    with copy.copy(next(each for each in captured if isinstance(each, np.errstate))):
        return not errstate.is_quiet()


def _is_placeholder(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Raise() | ast.Expr(ast.Constant()) | ast.Assert(ast.Constant()):
            return True
        case ast.Return(None | ast.Constant(None) | ast.Name("NotImplemented")):
            return True
    return False
