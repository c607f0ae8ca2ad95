"""Which of a function's variables each statement assigns, and which are read later."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from types import UnionType

_FUNCTIONS = (ast.FunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
_SCOPES = (*_FUNCTIONS, *_COMPREHENSIONS)
_LOOPS = (ast.For, ast.While)
#: A function of the library is translated anew at each call, so what is found of it is kept.
_remembered = lru_cache(maxsize=1024)


def _own_nodes(roots: Iterable[ast.AST], closed: tuple[type, ...] = _SCOPES) -> Iterator[ast.AST]:
    """All nodes, without what is inside the `closed` ones."""
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, closed):
            pending += list(ast.iter_child_nodes(node))[::-1]
        elif isinstance(node, _LOOPS):
            pending += node.orelse


def assigned_in(nodes: Iterable[ast.AST]) -> list[str]:
    names: dict[str, None] = {}
    for node in _own_nodes(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names[node.id] = None
        elif isinstance(node, ast.FunctionDef | ast.ExceptHandler) and node.name:
            names[node.name] = None
    return list(names)


@_remembered
def own_variables(function: ast.FunctionDef) -> Sequence[str]:
    """Those other than its parameters."""
    body = function.body
    declared = _nonlocals(_own_nodes(body))
    return [name for name in (*assigned_in(body), *_exported(body)) if name not in declared]


@_remembered
def assigned_from_inside(function: ast.FunctionDef) -> Sequence[str]:
    """The names that an inner scope may assign: by `:=` in a comprehension, or as `nonlocal`."""
    body = function.body
    inner = (node for node in _own_nodes(body) if isinstance(node, ast.FunctionDef))
    return [*_exported(body), *_nonlocals(node for each in inner for node in ast.walk(each))]


@_remembered
def changing_variables(function: ast.FunctionDef) -> set[str]:
    """Those that may get another value once they have one."""
    nodes = list(_own_nodes(function.body))
    parameters = [each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)]
    leaves = (node for node in nodes if isinstance(node, ast.Name | ast.FunctionDef))
    counts = Counter([*parameters, *(name for leaf in leaves for name in assigned_in([leaf]))])
    repeated = assigned_in(node for node in nodes if isinstance(node, (*_LOOPS, ast.Try)))
    return {name for name in counts if counts[name] > 1}.union(
        repeated, assigned_from_inside(function)
    )


def _exported(body: Sequence[ast.stmt]) -> list[str]:
    scopes = [node for node in _own_nodes(body) if isinstance(node, _COMPREHENSIONS)]
    nodes = _own_nodes(scopes, _FUNCTIONS)
    return [node.target.id for node in nodes if isinstance(node, ast.NamedExpr)]


def _nonlocals(nodes: Iterable[ast.AST]) -> list[str]:
    return [name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names]


def names_in(node: ast.AST) -> list[str]:
    return list(dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name)))


def contains(nodes: Iterable[ast.AST], kind: type | UnionType) -> bool:
    """For `break` and `continue`: one that leaves the nodes."""
    return any(_has(node, kind) for node in nodes)


@_remembered
def _has(root: ast.AST, kind: type | UnionType) -> bool:
    closed = (*_SCOPES, *_LOOPS) if kind in (ast.Break, ast.Continue) else _SCOPES
    return any(isinstance(node, kind) for node in _own_nodes([root], closed))


def breaks_of(loop: ast.For | ast.While) -> list[ast.Break]:
    nodes = _own_nodes(loop.body, (*_SCOPES, *_LOOPS))
    return [node for node in nodes if isinstance(node, ast.Break)]


@_remembered
def has_finally(function: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Try) and node.finalbody for node in _own_nodes(function.body))


@_remembered
def yields_in(function: ast.FunctionDef) -> Sequence[ast.stmt]:
    """The statements that are a `yield`."""
    statements = (node for node in _own_nodes(function.body) if isinstance(node, ast.Expr))
    return [each for each in statements if isinstance(each.value, ast.Yield)]


def always_leaves(block: Sequence[ast.stmt]) -> bool:
    """Whether the block ends in a jump, however it gets there."""
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return always_leaves(last.body) and always_leaves(last.orelse)
    return isinstance(last, ast.Break | ast.Continue | ast.Return)


def _read_in(nodes: Iterable[ast.AST]) -> set[str]:
    names = (node for root in nodes for node in ast.walk(root) if isinstance(node, ast.Name))
    return {name.id for name in names if not isinstance(name.ctx, ast.Store)}


@_remembered
def read_from_inside(function: ast.FunctionDef) -> set[str]:
    """The names that an inner scope may read or assign."""
    inner = [node for node in _own_nodes(function.body) if isinstance(node, _SCOPES)]
    return _read_in(inner).union(assigned_from_inside(function))


class Liveness:
    """`after[statement]` may be read after it; `at_head[loop]`, once an iteration has ended.

    Jumps become flags, so what is live where a jump lands is live all the way there.
    """

    def __init__(self, function: ast.FunctionDef, keep_all: bool) -> None:
        self.after: dict[ast.stmt, frozenset[str]] = {}
        self.at_head: dict[ast.stmt, frozenset[str]] = {}
        #: For a `try`, those that its body assigns and that may be read after an error there.
        self.at_error: dict[ast.stmt, frozenset[str]] = {}
        kept = read_from_inside(function) | set(assigned_in(function.body) if keep_all else ())
        #: The `return` that Python adds after the last statement.
        self.ending = ast.copy_location(ast.Return(None), function.body[-1])
        self._block([*function.body, self.ending], frozenset(), frozenset(kept))

    def _block(
        self, block: Sequence[ast.stmt], live: frozenset[str], kept: frozenset[str]
    ) -> frozenset[str]:
        for statement in reversed(block):
            self.after[statement] = live = live | kept
            live = self._before(statement, live, kept)
        return live

    def _before(
        self, statement: ast.stmt, live: frozenset[str], kept: frozenset[str]
    ) -> frozenset[str]:
        match statement:
            case ast.If(test, body, orelse):
                sides = self._block(body, live, kept) | self._block(orelse, live, kept)
                return sides | _read_in([test])
            case ast.For() | ast.While():
                return self._before_loop(statement, live, kept)
            case ast.With(items, body):
                return self._block(body, live, kept) | _read_in(items)
            case ast.Try():
                return self._before_try(statement, live, kept)
            case ast.Assign(targets, _):
                return live.difference(assigned_in(targets)) | _read_in([statement])
            case ast.AugAssign(ast.Name(name), _, value):
                return live | {name} | _read_in([value])
        return live | _read_in([statement])

    def _before_try(
        self, node: ast.Try, live: frozenset[str], kept: frozenset[str]
    ) -> frozenset[str]:
        live = self._block(node.finalbody, live, kept)
        kept |= live if node.finalbody else frozenset()
        handling = kept.union(
            *(
                self._block(x.body, live, kept) | _read_in(filter(None, [x.type]))
                for x in node.handlers
            )
        )
        guarded = [*node.body, *([*node.handlers, *node.orelse] if node.finalbody else [])]
        self.at_error[node] = handling.intersection(assigned_in(guarded))
        pausing = handling if contains(node.body, ast.Yield) else kept
        return self._block(node.body, self._block(node.orelse, live, kept), pausing) | handling

    def _before_loop(
        self, loop: ast.For | ast.While, live: frozenset[str], kept: frozenset[str]
    ) -> frozenset[str]:
        head = live | self._block(loop.orelse, live, kept)
        head |= _read_in([loop.test] if isinstance(loop, ast.While) else [loop.target])
        if isinstance(loop, ast.For) and isinstance(loop.iter, ast.Name):
            head |= {loop.iter.id} if contains(loop.body, ast.Yield) else set()
        bound = assigned_in([loop.target]) if isinstance(loop, ast.For) else []
        jumps = contains(loop.body, ast.Break) or contains(loop.body, ast.Continue)
        head |= self.at_head.get(loop, frozenset())
        while True:
            start = self._block(loop.body, head, kept | head if jumps else kept)
            if start.difference(bound) <= head:
                break
            head |= start.difference(bound)
        self.at_head[loop] = head
        return head | _read_in([loop.iter] if isinstance(loop, ast.For) else [])


liveness_of = _remembered(Liveness)


def only_counts(body: Sequence[ast.stmt], name: str) -> bool:
    """Whether the variable is only added, subtracted and compared, so need not be a constant."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    exact = (ast.Slice, ast.Call, ast.Lambda, ast.FunctionDef)
    needed = {inner for node in nodes if isinstance(node, exact) for inner in ast.walk(node)}
    operands = {
        child
        for node in nodes
        if isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.Add | ast.Sub)
        for child in ast.iter_child_nodes(node)
    }
    uses = (node for node in nodes if isinstance(node, ast.Name) and node.id == name)
    return all(node in operands and node not in needed for node in uses)
