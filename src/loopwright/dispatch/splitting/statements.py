"""Finds the runs of statements that may be arithmetic on arrays, as far as their syntax tells."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np

#: With fewer operations than this, there is no temporary array to save.
_FEWEST_OPERATIONS = 3
_OPERATIONS = (ast.BinOp, ast.Compare, ast.AugAssign, ast.Call)
_OPERANDS = (
    ast.Name,
    ast.Constant,
    ast.UnaryOp,
    ast.Subscript,
    ast.Slice,
    ast.Tuple,
    ast.Attribute,
)


def _is_arithmetic(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy"), name)):
            return name in ("where", "clip") or isinstance(getattr(np, name, None), np.ufunc)
        case ast.Call() | ast.BinOp(_, ast.MatMult()):
            return False
    return isinstance(node, (*_OPERATIONS, *_OPERANDS)) or not isinstance(node, ast.expr)


def _belongs(node: ast.stmt, lines: Sequence[str]) -> bool:
    before = lines[node.lineno - 1].encode()[: node.col_offset]
    after = lines[(node.end_lineno or 0) - 1].encode()[node.end_col_offset :]
    is_alone = not before.strip() and not after.lstrip().startswith(b";")
    is_assignment = isinstance(node, ast.Assign | ast.AugAssign)
    return is_alone and is_assignment and all(map(_is_arithmetic, ast.walk(node)))


def runs(block: Sequence[ast.stmt], lines: Sequence[str]) -> Iterator[tuple[list[ast.stmt], bool]]:
    """The block in pieces, each with whether to offer it: such runs, and each other statement."""
    for is_run, group in groupby(block, partial(_belongs, lines=lines)):
        statements = list(group)
        count = sum(isinstance(node, _OPERATIONS) for x in statements for node in ast.walk(x))
        if is_run and count >= _FEWEST_OPERATIONS:
            yield statements, True
        else:
            yield from (([each], isinstance(each, ast.For | ast.While)) for each in statements)
