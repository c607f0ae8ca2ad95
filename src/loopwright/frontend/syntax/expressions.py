"""Expressions, evaluated in Python's order."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from loopwright.frontend.syntax import attributes, calls, operators, subscripts
from loopwright.frontend.syntax.frames import Frame, Generator, LocalFunction
from loopwright.frontend.syntax.parsing import Node, as_definition
from loopwright.frontend.syntax.refusals import refuse_syntax
from loopwright.frontend.types import forms
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.iteration import listed
from loopwright.frontend.types.merging import State, branch
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    TRUE,
    Constant,
    Item,
    Keywords,
    Scalar,
    Tuple,
)
from loopwright.ir.core import Value

_VALUE = "$value"


class Expressions:
    def __init__(self, b: Emitter, frame: Frame) -> None:
        self.b = b
        self.frame = frame

    def locate(self, node: Node) -> None:
        if self.frame.is_users:
            self.b.location = self.frame.definition.location(node)

    def bind(self, name: str, item: Item) -> None:
        self.frame.variables[name] = item = self.b.force(item)
        if self.frame.is_users:
            forms.give_name(item, name)

    def unpack(self, layout: Mapping[str, forms.Form], values: Sequence[Value]) -> State:
        return self._tidied(forms.unpack_state(layout, values), values)

    def _tidied(self, state: State, values: Sequence[Value] = ()) -> State:
        """With the one object for a false flag, and without the names of our own library."""
        for value in () if self.frame.is_users else values:
            value.name = None
        is_false = (k for k, v in state.items() if isinstance(v, Scalar) and v.constant is False)
        return state | dict.fromkeys((name for name in is_false if name.startswith("$")), FALSE)

    def fork(
        self,
        condition: Value,
        then: Callable[[], None],
        otherwise: Callable[[], None],
        live: Collection[str] | None = None,
    ) -> None:
        """Run either side on the variables, and keep those that are `live` after both."""
        entry = self.frame.variables

        def side(build: Callable[[], None]) -> State:
            self.frame.variables = dict(entry)
            build()
            state = self.frame.variables.items()
            return {k: v for k, v in state if live is None or k in live or k.startswith("$")}

        sides = (lambda: side(then)), (lambda: side(otherwise))
        unlikely = condition in self.b.unlikely
        self.frame.variables = self._tidied(
            branch(self.b, condition, *sides, entry, unlikely=unlikely)
        )

    def _either(
        self, condition: Value, then: Callable[[], Item], other: Callable[[], Item]
    ) -> Item:
        def side(build: Callable[[], Item]) -> None:
            item = self.b.force(build())
            self.frame.variables[_VALUE] = item

        self.fork(condition, lambda: side(then), lambda: side(other))
        return self.frame.variables.pop(_VALUE)

    def values(self, nodes: Sequence[ast.expr], first: Item | None = None) -> list[Item]:
        """An array expression is computed where it stands if a later operand writes to memory."""
        b = self.b
        items = [] if first is None else [(first, b.mark())]
        for node in nodes:
            if isinstance(node, ast.Starred):
                items += [(item, b.mark()) for item in listed(b, self.value(node.value))]
            else:
                items.append((self.value(node), b.mark()))
        return [b.force_at(item, mark) for item, mark in items]

    def value(self, node: ast.expr) -> Item:
        b = self.b
        self.locate(node)
        match node:
            case ast.Constant(int() | float() | complex() as number):
                return Scalar.literal(number)
            case ast.Constant(constant):
                return NONE if constant is None else Constant(constant)
            case ast.Name(name):
                return self.frame.read(b, name)
            case ast.BinOp():
                return self._chain_of_operators(node)
            case ast.UnaryOp(ast.Not(), operand):
                return Scalar.of(bool, b.invert(self.condition(operand)))
            case ast.UnaryOp(op, operand):
                item = self.value(operand)
                self.locate(node)
                return operators.unary(b, operators.SYMBOLS[type(op)], item)
            case ast.Compare(left, ops, comparators):
                return self._comparison(node, self.value(left), ops, comparators)
            case ast.BoolOp(op, operands):
                return self._short_circuit(isinstance(op, ast.And), operands)
            case ast.IfExp(test, body, orelse):
                condition = self.condition(test)
                return self._either(condition, lambda: self.value(body), lambda: self.value(orelse))
            case ast.Tuple(elements) | ast.List(elements):
                kind = tuple if isinstance(node, ast.Tuple) else list
                return Tuple(tuple(self.values(elements)), kind)
            case ast.Slice(lower, upper, step):
                bounds = (self.value(bound) if bound else NONE for bound in (lower, upper, step))
                return Tuple(tuple(bounds), slice)
            case ast.Subscript(base, key):
                container, index = self.values([base, key])
                self.locate(node)
                return subscripts.read(b, container, index)
            case ast.Attribute(base, name):
                owner = self.value(base)
                self.locate(node)
                return attributes.read(b, owner, name)
            case ast.Call():
                return self._call(node)
            case ast.NamedExpr(ast.Name(name), value):
                self.bind(name, self.value(value))
                return self.frame.variables[name]
            case ast.Lambda():
                return self.local_function(node)
            case ast.GeneratorExp():
                return Constant(Generator(node, self.frame))
        refuse_syntax(b, node)

    def condition(self, node: ast.expr) -> Value:
        """The truth of an expression."""
        b = self.b
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return b.invert(self.condition(node.operand))
        if not isinstance(node, ast.BoolOp):
            return operators.truth(b, self.value(node))
        result = self.condition(node.values[0])
        is_and = isinstance(node.op, ast.And)
        for operand in node.values[1:]:
            merged = self._either(
                result if is_and else b.invert(result),
                partial(self._truth, operand),
                lambda: FALSE if is_and else TRUE,
            )
            result = operators.truth(b, merged)
        return result

    def _truth(self, node: ast.expr) -> Item:
        return Scalar.of(bool, self.condition(node))

    def local_function(self, node: ast.FunctionDef | ast.Lambda) -> Item:
        parameters = node.args
        positional = reversed([*parameters.posonlyargs, *parameters.args])
        pairs = list(zip(positional, reversed(parameters.defaults), strict=False))[::-1]
        named = zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
        pairs += [(parameter, value) for parameter, value in named if value]
        defaults = {parameter.arg: self.b.force(self.value(value)) for parameter, value in pairs}
        definition = replace(self.frame.definition, node=as_definition(node))
        return Constant(LocalFunction(definition, self.frame, defaults))

    def _chain_of_operators(self, node: ast.BinOp) -> Item:
        """Without recursion down the left, where long sums are deep."""
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        result = self.value(chain[-1].left)
        for step in reversed(chain):
            left, right = self.values([step.right], first=result)
            self.locate(step)
            result = operators.binary(self.b, operators.SYMBOLS[type(step.op)], left, right)
        return result

    def _comparison(
        self, node: ast.expr, left: Item, ops: Sequence[ast.cmpop], rest: Sequence[ast.expr]
    ) -> Item:
        left, right = self.values(rest[:1], first=left)
        self.locate(node)
        result = operators.binary(self.b, operators.SYMBOLS[type(ops[0])], left, right)
        if len(ops) == 1:
            return result
        return self._either(
            operators.truth(self.b, result),
            lambda: self._comparison(node, right, ops[1:], rest[1:]),
            lambda: result,
        )

    def _short_circuit(self, is_and: bool, operands: Sequence[ast.expr]) -> Item:
        first = self.value(operands[0])
        if len(operands) == 1:
            return first
        truth = operators.truth(self.b, first)
        goes_on = truth if is_and else self.b.invert(truth)
        return self._either(
            goes_on, lambda: self._short_circuit(is_and, operands[1:]), lambda: first
        )

    def _call(self, node: ast.Call) -> Item:
        b, method = self.b, node.func.attr if isinstance(node.func, ast.Attribute) else None
        head = self.value(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
        head, *items = self.values([*node.args, *(each.value for each in node.keywords)], head)
        self.locate(node)
        count = len(items) - len(node.keywords)
        keywords: dict[str, Item] = {}
        for keyword, item in zip(node.keywords, items[count:], strict=True):
            if keyword.arg:
                keywords[keyword.arg] = item
            elif isinstance(item, Tuple) and isinstance(item.kind, Keywords):
                keywords.update(zip(item.kind.names, item.items, strict=True))
            else:
                b.refuse("`**` needs a dict, which is not supported", "write the keywords out")
        if method:
            return calls.call_method(b, head, method, items[:count], keywords)
        return calls.call(b, head, items[:count], keywords)
