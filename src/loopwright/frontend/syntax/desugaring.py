"""Rewrites syntax that other syntax can say, so that the translation need not know it."""

from __future__ import annotations

import ast
import copy
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from loopwright.frontend.syntax.variables import contains
from loopwright.source import class_around
from loopwright.stdlib import patterns

Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp
#: No variable of the user's can have such a name.
_ITEM, _ITERABLE, _SUBJECT = ".item", ".0", ".subject"
_Bindings = dict[str, ast.expr]


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _assign(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _call(function: Any, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Constant(function), list(arguments), [])


def _all(tests: Sequence[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.And(), [ast.Constant(True), *tests])


def _placed(new: Any, old: ast.AST) -> Any:
    return ast.fix_missing_locations(ast.copy_location(new, old))


def _is_private(name: object) -> bool:
    return isinstance(name, str) and name.startswith("__") and not name.endswith("__")


def _is_sugar(node: ast.AST) -> bool:
    if isinstance(node, ast.While):
        return contains([node.test], ast.NamedExpr)
    is_mangled = _is_private(getattr(node, "attr", None) or getattr(node, "id", None))
    return is_mangled or isinstance(node, ast.Match | ast.YieldFrom)


@lru_cache(maxsize=1024)
def desugared(node: ast.FunctionDef, qualified_name: str) -> ast.FunctionDef:
    """The same one each time, since nodes name places."""
    if not any(map(_is_sugar, ast.walk(node))):
        return node
    result: ast.FunctionDef = _Desugarer(class_around(qualified_name)).visit(copy.deepcopy(node))
    return result


class _Desugarer(ast.NodeTransformer):
    """`owner` names the class around the function, if there is one."""

    def __init__(self, owner: str) -> None:
        self._prefix = f"_{owner.lstrip('_')}" if owner.strip("_") else ""

    def visit(self, node: ast.AST) -> Any:
        for field in ("attr", "id", *["arg"] * isinstance(node, ast.arg)):
            if _is_private(name := getattr(node, field, None)):
                setattr(node, field, f"{self._prefix}{name}")
        match node := self.generic_visit(node):
            case ast.Expr(ast.YieldFrom(iterable)):
                body: list[ast.stmt] = [ast.Expr(ast.Yield(_name(_ITEM)))]
                return _placed(ast.For(ast.Name(_ITEM, ast.Store()), iterable, body, []), node)
            case ast.While(test, body, []) if contains([test], ast.NamedExpr):
                leave = ast.If(ast.UnaryOp(ast.Not(), test), [ast.Break()], [])
                return _placed(ast.While(ast.Constant(True), [leave, *body], []), node)
            case ast.Match(subject, cases) if not any(map(_takes_rest, ast.walk(node))):
                name = f"{_SUBJECT} {node.lineno}"
                return [_placed(_assign(name, subject), node), *_cases(_name(name), cases)]
        return node


def _takes_rest(node: ast.AST) -> bool:
    return isinstance(node, ast.MatchMapping) and node.rest is not None


def _cases(subject: ast.expr, cases: Sequence[ast.match_case]) -> list[ast.stmt]:
    """A chain of `if`. As in CPython, a pattern binds its names only once all of it has matched."""
    rest: list[ast.stmt] = []
    for case in reversed(cases):
        bound: _Bindings = {}
        test = _matches(subject, case.pattern, bound)
        if case.guard:
            targets = [ast.NamedExpr(ast.Name(k, ast.Store()), v) for k, v in bound.items()]
            test = _all([test, ast.Tuple([*targets, ast.Constant(None)], ast.Load()), case.guard])
            bound = {}
        body = [*(_assign(name, value) for name, value in bound.items()), *case.body]
        rest = [_placed(ast.If(test, body, rest), case.pattern)]
    return rest


def _matches(subject: ast.expr, pattern: ast.pattern, bound: _Bindings) -> ast.expr:
    """The test. What each name stands for is added to `bound`."""
    match pattern:
        case ast.MatchValue(value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchSingleton(constant):
            return ast.Compare(subject, [ast.Is()], [ast.Constant(constant)])
        case ast.MatchAs(inner, name):
            bound |= {name: subject} if name else {}
            return _matches(subject, inner, bound) if inner else ast.Constant(True)
        case ast.MatchOr(choices):
            return _alternatives(subject, choices, bound)
        case ast.MatchSequence(parts):
            return _sequence(subject, parts, bound)
        case ast.MatchMapping(keys, parts):
            tests = [_call(isinstance, subject, ast.Constant(Mapping))]  # type: ignore[arg-type]
            tests += [ast.Compare(key, [ast.In()], [subject]) for key in keys]
            values: list[ast.expr] = [ast.Subscript(subject, key, ast.Load()) for key in keys]
        case ast.MatchClass(kind, positional, names, named):
            keys = [
                _call(patterns.name_at, kind, ast.Constant(at)) for at in range(len(positional))
            ]
            keys += map(ast.Constant, names)
            tests = [_call(isinstance, subject, kind)]
            tests += [_call(patterns.has_part, subject, key) for key in keys]
            parts, values = [*positional, *named], [_call(patterns.part, subject, x) for x in keys]
    return _all(
        [*tests, *(_matches(x, part, bound) for x, part in zip(values, parts, strict=True))]
    )


def _alternatives(subject: ast.expr, choices: Sequence[ast.pattern], bound: _Bindings) -> ast.expr:
    tests: list[ast.expr] = []
    merged: _Bindings = {}
    for choice in reversed(choices):
        own: _Bindings = {}
        tests.insert(0, _matches(subject, choice, own))
        merged = {k: ast.IfExp(tests[0], v, merged[k]) if merged else v for k, v in own.items()}
    bound |= merged
    return ast.BoolOp(ast.Or(), tests)


def _sequence(subject: ast.expr, parts: Sequence[ast.pattern], bound: _Bindings) -> ast.expr:
    stars = [at for at, part in enumerate(parts) if isinstance(part, ast.MatchStar)]
    size = ast.Constant(len(parts) - len(stars))
    tests = [
        _call(patterns.is_sequence, subject),
        ast.Compare(_call(len, subject), [ast.GtE() if stars else ast.Eq()], [size]),
    ]
    for at, part in enumerate(parts):
        if not isinstance(part, ast.MatchStar):
            index = ast.Constant(at - len(parts) if stars and at > stars[0] else at)
            tests.append(_matches(ast.Subscript(subject, index, ast.Load()), part, bound))
        elif part.name:
            middle = ast.Slice(ast.Constant(at), ast.Constant(at + 1 - len(parts) or None))
            bound[part.name] = ast.Subscript(_call(list, subject), middle, ast.Load())
    return _all(tests)


@lru_cache(maxsize=1024)
def as_generator(node: Comprehension) -> ast.FunctionDef:
    """The generator function that yields the comprehension's items, given its first iterable."""
    item = (
        ast.Tuple([node.key, node.value], ast.Load())
        if isinstance(node, ast.DictComp)
        else node.elt
    )
    body: list[ast.stmt] = [ast.Expr(ast.Yield(item))]
    for clause in reversed(node.generators):
        body = [ast.If(_all(clause.ifs), body, [])] if clause.ifs else body
        iterable = _name(_ITERABLE) if clause is node.generators[0] else clause.iter
        body = [ast.For(clause.target, iterable, body, [])]
    shared = [each.target.id for each in ast.walk(node) if isinstance(each, ast.NamedExpr)]
    parameters = ast.arguments([], [ast.arg(_ITERABLE)], None, [], [], None, [])
    body = [*[ast.Nonlocal(shared)] * bool(shared), *body]
    result: ast.FunctionDef = _placed(
        ast.FunctionDef("<genexpr>", parameters, body, [], None, None), node
    )
    return result
