"""The variables that statements need and assign, for any Python and not just what compiles."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence

#: Their code may run at any later time.
_DEFERRED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.GeneratorExp, ast.ClassDef)
_CAPTURES = (ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_JUMPS = (ast.Break, ast.Continue, ast.Raise, ast.Return)


def mentioned(nodes: Iterable[ast.AST]) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}


def assigned(nodes: Iterable[ast.AST]) -> set[str]:
    """Those that may be. A comprehension's targets are its own."""
    found = set()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, ast.FunctionDef):
            found.add(node.name)
        elif isinstance(node, _CAPTURES):
            found |= _captured(node) | assigned(ast.iter_child_nodes(node))
        elif isinstance(node, ast.comprehension):
            found |= assigned([node.iter, *node.ifs])
        elif not isinstance(node, ast.Lambda):
            found |= assigned(ast.iter_child_nodes(node))
    return found


def _captured(node: ast.AST) -> set[str]:
    name = getattr(node, "name", None) or getattr(node, "rest", None)
    return {name} if name and isinstance(node, _CAPTURES) else set()


def handled(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that an `except` binds, and then unbinds."""
    handlers = (x for node in nodes for x in ast.walk(node) if isinstance(x, ast.ExceptHandler))
    return set().union(*map(_captured, handlers))


def _read(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Store) else {node.id}
    found = {name for child in ast.iter_child_nodes(node) for name in _read(child)}
    if isinstance(node, ast.AugAssign):
        return found | mentioned([node.target])
    if isinstance(node, _COMPREHENSIONS):
        own = assigned(clause.target for clause in node.generators)
        return (found - own) | _read(node.generators[0].iter)
    return found


def exposed(block: Sequence[ast.stmt]) -> set[str]:
    """The names that the block may read before it assigns them."""
    return _flow(block, set())[0]


def _flow(block: Sequence[ast.stmt], known: set[str]) -> tuple[set[str], set[str]]:
    """What is exposed, and what has surely been assigned at the end."""
    found: set[str] = set()
    for statement in block:
        match statement:
            case ast.If(test, body, orelse):
                (first, then), (second, otherwise) = _flow(body, known), _flow(orelse, known)
                found |= (_read(test) - known) | first | second
                known = _joined(known, [(body, then), (orelse, otherwise)])
            case ast.For(target, head, body, orelse):
                found |= ((_read(head) | _read(target)) - known) | _flow(orelse, known)[0]
                found |= _flow(body, known | _surely_assigned(target))[0]
            case ast.While(head, body, orelse):
                found |= (_read(head) - known) | _flow(body, known)[0] | _flow(orelse, known)[0]
            case ast.Try(body, handlers, orelse, []):
                first, then = _flow(whole := [*body, *orelse], known)
                found, ends = found | first, [(whole, then)]
                for handler in handlers:
                    found |= _read(handler.type) - known if handler.type else set()
                    first, then = _flow(handler.body, known | _captured(handler))
                    found |= first
                    ends.append((handler.body, then))
                known = _joined(known, ends)
            case ast.Match(subject, cases):
                found |= _read(subject) - known
                for case in cases:
                    bound = known | assigned([case.pattern])
                    tests = (_read(each) for each in (case.pattern, case.guard) if each)
                    found |= (set().union(*tests) - bound) | _flow(case.body, bound)[0]
            case ast.AnnAssign(target, _, ast.expr() as value):
                found |= (_read(target) | _read(value)) - known
                known = known | _surely_assigned(target)
            case _:
                found |= _read(statement) - known
                known = known.union(*map(_surely_assigned, getattr(statement, "targets", ())))
    return found, known


def _joined(known: set[str], ends: Iterable[tuple[Sequence[ast.stmt], set[str]]]) -> set[str]:
    """What is surely assigned after these branches. One that jumps away does not count."""
    arriving = [then for block, then in ends if not (block and isinstance(block[-1], _JUMPS))]
    return set.intersection(*arriving) if arriving else known


def _surely_assigned(target: ast.expr) -> set[str]:
    if isinstance(target, ast.Name):
        return {target.id} if isinstance(target.ctx, ast.Store) else set()
    return set().union(*map(_surely_assigned, getattr(target, "elts", ())))


def shared(function: ast.FunctionDef, loop: ast.stmt) -> set[str]:
    """The names that code outside the loop may read or assign while the loop runs."""
    nodes = list(_outside(function.body, loop))
    deferred = (node for node in nodes if isinstance(node, _DEFERRED))
    declared = (node.names for node in nodes if isinstance(node, ast.Global | ast.Nonlocal))
    return set().union(*map(_read, deferred), *declared)


def _outside(nodes: Iterable[ast.AST], loop: ast.stmt) -> Iterator[ast.AST]:
    for node in nodes:
        if node is not loop:
            yield node
            yield from _outside(ast.iter_child_nodes(node), loop)
