"""Runs bytecode without jumps on a stack of syntax trees, which gives simple statements."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any

from loopwright.frontend.syntax.decompiling.flow import Step

_UNARY = {"UNARY_NEGATIVE": ast.USub, "UNARY_POSITIVE": ast.UAdd, "UNARY_INVERT": ast.Invert}
_DISPLAYS = {"BUILD_TUPLE": ast.Tuple, "BUILD_LIST": ast.List}
_TESTS = {"IS_OP": "is", "CONTAINS_OP": "in"}
_OPPOSITES = {ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In}
#: Loops keep their iterators under the values. Only a `break` or a `return` gets down to them.
_ITERATOR = ast.Name("iterator")
_ASSERTION = ast.Name("AssertionError")


class NotRecoverable(Exception):
    """The bytecode has an instruction or a shape for which there is no rule."""


@dataclass(eq=False)
class _Part(ast.expr):
    """An item of an unpacked sequence, whose target goes into `targets` at `position`."""

    targets: ast.Tuple
    position: int


@dataclass(eq=False)
class _Updated(ast.expr):
    """The result of an operator such as `+=`."""

    op: ast.operator
    value: ast.expr


@dataclass(eq=False)
class _Chain(ast.expr):
    """The start of a chained comparison, as the left operand of its next operator."""

    start: ast.Compare


@dataclass
class History:
    """What outlives one block: the order in which values were made, and the copies."""

    ages: dict[ast.expr, int] = field(default_factory=dict)
    copied: set[ast.expr] = field(default_factory=set)


class Stack:
    """The `values` that are being computed, and the `statements` that are complete."""

    def __init__(self, history: History, values: tuple[ast.expr, ...]) -> None:
        self.values = list(values)
        self.statements: list[ast.stmt] = []
        self._history = history
        #: The targets of the assignment that is under way, by their value.
        self._stores: dict[ast.expr, list[ast.expr]] = {}
        self._keywords: tuple[str, ...] = ()

    def pop(self, count: int) -> list[Any]:
        self._reach(count)
        rest = len(self.values) - count
        taken, self.values[rest:] = self.values[rest:], []
        return taken

    def push(self, value: ast.expr) -> None:
        self._history.ages.setdefault(value, len(self._history.ages))
        self.values.append(value)

    def run(self, step: Step) -> None:
        argument = step.argument
        match step.name:
            case "COPY":
                self._history.copied.add(self.values[-argument])
                self.push(self.values[-argument])
            case "SWAP":
                self._reach(argument)
                self.values[-1], self.values[-argument] = self.values[-argument], self.values[-1]
            case "POP_TOP":
                (value,) = self.pop(1)
                if value is not _ITERATOR and value not in self._history.copied:
                    self.statements.append(ast.Expr(value))
            case "STORE_FAST":
                self._store(ast.Name(argument))
            case "STORE_ATTR" | "STORE_SUBSCR" | "STORE_SLICE":
                self._store(self._access(step))
            case "UNPACK_SEQUENCE":
                targets = ast.Tuple([_ITERATOR] * argument)
                parts = [_Part(targets, at) for at in reversed(range(argument))]
                self._store(targets, parts)
            case "KW_NAMES":
                self._keywords = argument
            case "GET_ITER":
                pass
            case "RETURN_VALUE":
                self.statements.append(ast.Return(*self.pop(1)))
            case "RAISE_VARARGS":
                self.statements.append(_raise(*self.pop(argument)))
            case _:
                self.push(self._value(step))

    def _reach(self, depth: int) -> None:
        self.values[:0] = [_ITERATOR] * (depth - len(self.values))

    def _value(self, step: Step) -> ast.expr:
        name, argument = step.name, step.argument
        match name:
            case "LOAD_FAST" | "LOAD_GLOBAL" | "LOAD_DEREF":
                return ast.Name(argument)
            case "LOAD_CONST":
                return _constant(argument)
            case "LOAD_SET":
                return ast.Set([*map(_constant, argument)])
            case "LOAD_ASSERTION_ERROR":
                return _ASSERTION
            case "BINARY_OP" if argument != "[]":
                left, right = self.pop(2)
                op = _parsed(f"a {argument.removesuffix('=')} b").op
                return _Updated(op, right) if argument.endswith("=") else ast.BinOp(left, op, right)
            case "LOAD_ATTR" | "BINARY_SUBSCR" | "BINARY_SLICE" | "BINARY_OP":
                return self._access(step)
            case "COMPARE_OP" | "IS_OP" | "CONTAINS_OP":
                return self._comparison(name, argument)
            case "CHAIN":
                return _Chain(self._comparison(*argument))
            case "UNARY_NOT":
                return negated(*self.pop(1))
            case "BUILD_SLICE":
                return _slice(*self.pop(argument))
            case "CALL" | "CALL_KW" | "CALL_FUNCTION_EX":
                return self._call(step)
            case "LIST_APPEND" | "LIST_EXTEND":
                items, new = self.pop(2)
                items.elts += [new] if name == "LIST_APPEND" else _spread(new)
                return items  # type: ignore[no-any-return]
            case "LIST_TO_TUPLE":
                return ast.Tuple(self.pop(1)[0].elts)
        if name in _UNARY:
            return ast.UnaryOp(_UNARY[name](), *self.pop(1))
        if name in _DISPLAYS:
            return _DISPLAYS[name](self.pop(argument))
        raise NotRecoverable(name)

    def _comparison(self, name: str, symbol: str) -> ast.Compare:
        left, right = self.pop(2)
        start = left.start if isinstance(left, _Chain) else ast.Compare(left, [], [])
        ops = _parsed(f"a {_TESTS.get(name, symbol)} b").ops
        return ast.Compare(start.left, [*start.ops, *ops], [*start.comparators, right])

    def _access(self, step: Step) -> ast.expr:
        if step.name.endswith("ATTR"):
            return ast.Attribute(self.pop(1)[0], step.argument)
        owner, *index = self.pop(3 if step.name.endswith("SLICE") else 2)
        return ast.Subscript(owner, _slice(*index) if index[1:] else index[0])

    def _call(self, step: Step) -> ast.expr:
        if step.name == "CALL_FUNCTION_EX":
            callee, arguments = self.pop(2)
            return ast.Call(callee, _spread(arguments), [])
        names = ast.literal_eval(self.pop(1)[0]) if step.name == "CALL_KW" else self._keywords
        self._keywords = ()
        is_raised = step.successors[0].name == "RAISE_VARARGS"
        has_message = is_raised and self.values[-2:-1] == [_ASSERTION]
        callee, *arguments = self.pop(1 + step.argument + has_message)
        count = len(arguments) - len(names)
        keywords = [ast.keyword(*pair) for pair in zip(names, arguments[count:], strict=True)]
        return ast.Call(callee, arguments[:count], keywords)

    def _store(self, target: ast.expr, parts: Any = ()) -> None:
        """An assignment ends when the stack is empty. Its values stand in order of age."""
        (value,) = self.pop(1)
        if isinstance(value, _Part):
            value.targets.elts[value.position] = target
        else:
            self._stores.setdefault(value, []).append(target)
        self.values += parts
        if self.values:
            return
        values = sorted(self._stores, key=lambda each: self._history.ages.get(each, 0))
        targets = [x for each in values for x in self._stores.pop(each)]
        if isinstance(value, _Updated):
            self.statements.append(ast.AugAssign(target, value.op, value.value))  # type: ignore[arg-type]
        elif values[1:]:
            self.statements.append(ast.Assign([ast.Tuple(targets)], ast.Tuple(values)))
        else:
            self.statements.append(ast.Assign(targets, values[0]))


def negated(test: ast.expr) -> ast.expr:
    match test:
        case ast.Compare(left, [op], right) if type(op) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(op)]()], right)
    return ast.UnaryOp(ast.Not(), test)


def _parsed(text: str) -> Any:
    return ast.parse(text, mode="eval").body


def _constant(value: Any) -> ast.expr:
    if isinstance(value, tuple):
        return ast.Tuple([*map(_constant, value)])
    if isinstance(value, slice):
        step = [value.step] * (value.step is not None)
        return _slice(*map(_constant, (value.start, value.stop, *step)))
    node: ast.expr = _parsed(ast.unparse(ast.Constant(value)))
    return node


def _slice(*bounds: Any) -> ast.expr:
    """A step of `None` stays, as it is an operand of its own."""
    ends = (None if isinstance(x, ast.Constant) and x.value is None else x for x in bounds[:2])
    return ast.Slice(*ends, *bounds[2:])


def _spread(items: ast.expr) -> list[ast.expr]:
    return items.elts if isinstance(items, ast.Tuple) else [ast.Starred(items)]


def _raise(error: Any = None, cause: Any = None) -> ast.stmt:
    if _ASSERTION in (error, getattr(error, "func", None)):
        return ast.Assert(ast.Constant(False), *getattr(error, "args", ()))
    return ast.Raise(error, cause)
