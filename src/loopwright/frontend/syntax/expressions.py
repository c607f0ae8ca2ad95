"""Expressions, evaluated in Python's order."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TypeVar

from loopwright.frontend.containers import classes
from loopwright.frontend.containers.displays import display
from loopwright.frontend.containers.keywords import KeywordArguments
from loopwright.frontend.functions.observers import call_or_observe
from loopwright.frontend.syntax.closures import GeneratorExpression, closure
from loopwright.frontend.syntax.desugaring import Comprehension, as_generator
from loopwright.frontend.syntax.filling import converted_by, filled
from loopwright.frontend.syntax.frames import Frame, parameter_names
from loopwright.frontend.syntax.narrowing import facts_about_types, narrow, without_none
from loopwright.frontend.syntax.parsing import Node, as_definition
from loopwright.frontend.syntax.refusals import refuse_syntax
from loopwright.frontend.types import operations, states
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.iteration import listed
from loopwright.frontend.types.merging import branch
from loopwright.frontend.types.states import Layout, State
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    TRUE,
    UNBOUND,
    Constant,
    FixedSequence,
    Item,
    Scalar,
    Slice,
    Tuple,
    Union,
    is_number,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import constant_of
from loopwright.stdlib.containers.dict import mapping
from loopwright.stdlib.containers.set import of_literals
from loopwright.stdlib.intrinsics import TRUSTED
from loopwright.stdlib.text.operators import of_pieces

_T = TypeVar("_T")
_VALUE = "$value"
_COLLECTED: dict[type, type] = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}
_CONVERSIONS = {ord("s"): str, ord("r"): repr, ord("a"): ascii}
_SHORT_DISPLAY = 2
SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.MatMult: "@",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}


def _is_small_int(node: ast.expr) -> bool:
    """A number is equal to one of these only if it has the same hash."""
    return isinstance(node, ast.Constant) and type(node.value) is int and node.value < 2**24


def _is_literal(node: ast.expr) -> bool:
    """Whether CPython works it out when compiling."""
    kinds = ast.Constant | ast.UnaryOp | ast.BinOp | ast.Tuple
    return all(isinstance(each, kinds) for each in ast.walk(node) if isinstance(each, ast.expr))


class Expressions:
    def __init__(self, b: Emitter, frame: Frame) -> None:
        self.b = b
        self.frame = frame
        #: The comprehensions that are known to be passed to a function that makes an array.
        self._converted: set[ast.expr | None] = set()
        #: The expression that is a statement by itself.
        self.discarded: ast.expr | None = None

    def locate(self, node: Node) -> None:
        self.b.node, self.b.is_in_library = node, not self.frame.is_users
        self.b.is_trusted = self.frame.function in TRUSTED
        if self.frame.is_users:
            self.b.location = self.frame.definition.location(node)

    def locate_operation(self, node: Node, *operands: Item) -> None:
        """`locate`, at a node that Numba may apply to these operands in another way."""
        self.locate(node)
        if self.frame.is_users and (differences := self.b.unit.differences):
            differences.visit(node, self.b.location, operands, self.frame.definition.node)

    def bind(self, name: str, item: Item) -> Item:
        self.frame.write(self.b, name, item := operations.keep(self.b, item))
        if self.frame.is_users:
            states.give_name(item, name)
        return item

    def unpack(self, layout: Layout, values: Sequence[Value]) -> State:
        return self._tidied(states.unpack(layout, values), values)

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

    def knowing(self, test: ast.expr, holds: bool, build: Callable[[], _T]) -> Callable[[], _T]:
        """`build`, with each variable narrowed to the types that `test` leaves it."""

        def allows(name: str, fact: ast.expr, truth: bool, member: Item) -> bool:
            self.frame.variables[name] = member
            with self.b.aside():
                return member is UNBOUND or constant_of(self.condition(fact)) in (None, truth)

        def narrowed() -> _T:
            for name, fact, truth in facts_about_types(test, holds):
                if isinstance(item := self.frame.variables.get(name), Union):
                    kept = narrow(self.b, item, partial(allows, name, fact, truth))
                    self.frame.variables[name] = kept
            return build()

        return narrowed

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
                self.locate_operation(node, item)
                return operations.unary(b, SYMBOLS[type(op)], item)
            case ast.Compare(left, ops, comparators):
                return self._comparison(node, self.value(left), ops, comparators)
            case ast.BoolOp(op, operands):
                return self._short_circuit(isinstance(op, ast.And), operands)
            case ast.IfExp(test, body, orelse):
                condition = self.condition(test)
                then, otherwise = (
                    self.knowing(test, holds, partial(self.value, side))
                    for holds, side in ((True, body), (False, orelse))
                )
                return self._either(condition, then, otherwise)
            case ast.Tuple(elements):
                return Tuple(tuple(self.values(elements)))
            case ast.List():
                return self._list(node)
            case ast.Slice(lower, upper, step):
                bounds = tuple(self.value(x) if x else NONE for x in (lower, upper, step))
                self.locate_operation(node, *bounds)
                return Slice(bounds)
            case ast.Subscript(base, key):
                container, index = self.values([base, key])
                self.locate(node)
                return operations.subscript(b, container, index)
            case ast.Attribute(base, name):
                owner = self.value(base)
                self.locate(node)
                return operations.attribute(b, owner, name)
            case ast.Call():
                return self._call(node)
            case ast.NamedExpr(ast.Name(name), value):
                return self.bind(name, self.value(value))
            case ast.Lambda():
                return self.local_function(node)
            case ast.GeneratorExp() | ast.ListComp() | ast.SetComp() | ast.DictComp():
                return self._comprehension(node)
            case ast.JoinedStr(pieces):
                return self._joined(node, pieces)
            case ast.FormattedValue():
                return self._formatted(node)
            case ast.Dict():
                return self._dict(node)
            case ast.Set():
                return self._set(node)
        refuse_syntax(b, node)

    def _list(self, node: ast.List) -> Item:
        """From a starred item of unknown length on, the list is built by its methods."""
        b, items = self.b, list[Item]()
        if not any(isinstance(element, ast.Starred) for element in node.elts):
            items = self.values(node.elts)
            self.locate(node)
            return display(b, items)
        result: Item | None = None
        for element in node.elts:
            is_starred = isinstance(element, ast.Starred)
            item = b.force(
                self.value(element.value if isinstance(element, ast.Starred) else element)
            )
            self.locate(node)
            if result is None and (isinstance(item, FixedSequence) or not is_starred):
                items += item.parts if is_starred else [item]
            else:
                result = result or operations.keep(b, display(b, items))
                operations.call_method(b, result, "extend" if is_starred else "append", [item], {})
        return result or display(b, items)

    def _joined(self, node: ast.expr, pieces: Sequence[ast.expr]) -> Item:
        items = self.values(pieces) or [Constant("")]
        self.locate(node)
        return self.b.inline(of_pieces, *items) if items[1:] else items[0]

    def _formatted(self, node: ast.FormattedValue) -> Item:
        item, *spec = self.values([node.value, *filter(None, [node.format_spec])])
        self.locate(node)
        if conversion := _CONVERSIONS.get(node.conversion):
            item = operations.call(self.b, Constant(conversion), [item], {})
        return operations.call(self.b, Constant(format), [item, *spec], {})

    def _dict(self, node: ast.Dict) -> Item:
        if len(node.keys) > _SHORT_DISPLAY and all(node.keys):
            # One loop fills it, so that its search is not compiled again for each key.
            items = self.values(
                [x for pair in zip(node.keys, node.values, strict=True) for x in pair if x]
            )
            self.locate(node)
            pairs = display(self.b, [*map(Tuple, zip(items[::2], items[1::2], strict=True))])
            return operations.call(self.b, Constant(dict), [operations.keep(self.b, pairs)], {})
        b, result = self.b, operations.call(self.b, Constant(dict), [], {})
        for key, value in zip(node.keys, node.values, strict=True):
            items = self.values([key, value] if key else [value])
            self.locate(node)
            if key:
                operations.store(b, result, *items)
            else:
                operations.call_method(b, result, "update", [b.inline(mapping, *items)], {})
        return result

    def _set(self, node: ast.Set) -> Item:
        b = self.b
        if len(node.elts) > 2 and all(map(_is_literal, node.elts)):
            items = Tuple(tuple(self.values(node.elts)))
            self.locate(node)
            return b.inline(of_literals, items)
        result = operations.call(b, Constant(set), [], {})
        for element in node.elts:
            is_starred = isinstance(element, ast.Starred)
            item = self.value(element.value if isinstance(element, ast.Starred) else element)
            self.locate(node)
            operations.call_method(b, result, "update" if is_starred else "add", [item], {})
        return result

    def _comprehension(self, node: Comprehension) -> Item:
        first = self.b.force(self.value(node.generators[0].iter))
        generator = GeneratorExpression((first, closure(self.frame, as_generator(node), {})), node)
        if isinstance(node, ast.GeneratorExp):
            return generator
        self.locate(node)
        if node in self._converted and (array := filled(self.b, generator)):
            return array
        return operations.call(self.b, Constant(_COLLECTED[type(node)]), [generator], {})

    def condition(self, node: ast.expr) -> Value:
        """The truth of an expression."""
        b = self.b
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return b.invert(self.condition(node.operand))
        if not isinstance(node, ast.BoolOp):
            return operations.truth(b, self.value(node))
        result = self.condition(node.values[0])
        is_and = isinstance(node.op, ast.And)
        for operand in node.values[1:]:
            earlier = ast.BoolOp(node.op, node.values[: node.values.index(operand)])
            merged = self._either(
                result if is_and else b.invert(result),
                self.knowing(earlier, is_and, partial(self._truth, operand)),
                lambda: FALSE if is_and else TRUE,
            )
            result = operations.truth(b, merged)
        return result

    def _truth(self, node: ast.expr) -> Item:
        return Scalar.of(bool, self.condition(node))

    def local_function(self, node: ast.FunctionDef | ast.Lambda) -> Item:
        parameters = node.args
        positional = reversed([*parameters.posonlyargs, *parameters.args])
        pairs = list(zip(positional, reversed(parameters.defaults), strict=False))[::-1]
        named = zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
        pairs += [(parameter, value) for parameter, value in named if value]
        defaults = {each.arg: operations.keep(self.b, self.value(value)) for each, value in pairs}
        return closure(self.frame, as_definition(node), defaults)

    def _chain_of_operators(self, node: ast.BinOp) -> Item:
        """Without recursion down the left, where long sums are deep."""
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        result = self.value(chain[-1].left)
        for step in reversed(chain):
            left, right = self.values([step.right], first=result)
            self.locate_operation(step, left, right)
            result = operations.binary(self.b, SYMBOLS[type(step.op)], left, right)
        return result

    def _comparison(
        self, node: ast.expr, left: Item, ops: Sequence[ast.cmpop], rest: Sequence[ast.expr]
    ) -> Item:
        operand = rest[0]
        is_search = len(ops) == 1 and isinstance(ops[0], ast.In | ast.NotIn) and is_number(left)
        if is_search and isinstance(operand, ast.Set) and all(map(_is_small_int, operand.elts)):
            operand = ast.copy_location(ast.Tuple(operand.elts, ast.Load()), operand)
        left, right = self.values([operand], first=left)
        self.locate_operation(node, left, right)
        result = operations.binary(self.b, SYMBOLS[type(ops[0])], left, right)
        if len(ops) == 1:
            return result
        return self._either(
            operations.truth(self.b, result),
            lambda: self._comparison(node, right, ops[1:], rest[1:]),
            lambda: result,
        )

    def _short_circuit(self, is_and: bool, operands: Sequence[ast.expr]) -> Item:
        first = self.value(operands[0])
        if len(operands) == 1:
            return first
        truth = operations.truth(self.b, first)
        goes_on = truth if is_and else self.b.invert(truth)
        rest = self.knowing(operands[0], is_and, partial(self._short_circuit, is_and, operands[1:]))
        return self._either(goes_on, rest, lambda: first if is_and else without_none(self.b, first))

    def _call(self, node: ast.Call) -> Item:
        b, method = self.b, node.func.attr if isinstance(node.func, ast.Attribute) else None
        callee = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        is_super = bool(method) and isinstance(callee, ast.Call) and self._is_super(callee)
        head = (
            self._super(callee) if is_super and isinstance(callee, ast.Call) else self.value(callee)
        )
        self._converted.difference_update(node.args)
        self._converted.add(converted_by(node, head, method))
        head, *items = self.values([*node.args, *(each.value for each in node.keywords)], head)
        self.locate_operation(node, head, *items)
        count = len(items) - len(node.keywords)
        keywords: dict[str, Item] = {}
        for keyword, item in zip(node.keywords, items[count:], strict=True):
            if keyword.arg:
                keywords[keyword.arg] = item
            elif isinstance(item, KeywordArguments):
                keywords.update(zip(item.label, item.items, strict=True))
            else:
                b.refuse("`**` in a call can only pass on `**keywords`", "write the keywords out")
        if method and is_super:
            own, receiver = head.parts
            assert isinstance(own, Constant)
            if method != "__new__":
                return classes.call_on_base(b, own.value, receiver, method, items[:count], keywords)
            head = next(Constant(base) for base in own.value.__mro__[1:] if method in vars(base))
        call = partial(operations.call, b, head, items[:count], keywords)
        if method:
            call = partial(operations.call_method, b, head, method, items[:count], keywords)
        if node is self.discarded and b.unit.is_differentiated and self.frame.is_users:
            return call_or_observe(b, call, head, method, items[:count], keywords)
        return call()

    def _is_super(self, node: ast.Call) -> bool:
        return isinstance(node.func, ast.Name) and node.func.id == "super"

    def _super(self, node: ast.Call) -> Tuple:
        """Its arguments, which Python supplies if they are left out."""
        names = ["__class__", *parameter_names(self.frame.definition.node)[:1]]
        items = self.values(node.args) or [self.frame.read(self.b, name) for name in names]
        if len(items) != 2 or not isinstance(items[0], Constant):
            self.b.refuse("`super` needs a class and an instance", "name the base class")
        return Tuple(tuple(items))
