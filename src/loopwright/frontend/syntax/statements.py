"""Statements. A jump sets a flag, and the statements after it run only while none is set."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from loopwright.frontend.syntax import loops, operators, raising, subscripts
from loopwright.frontend.syntax.expressions import Expressions
from loopwright.frontend.syntax.frames import Frame
from loopwright.frontend.syntax.loops import BROKE, CONTINUED, RESULT, RETURNED
from loopwright.frontend.syntax.refusals import refuse_syntax, require_storable
from loopwright.frontend.syntax.variables import Liveness, always_leaves, contains
from loopwright.frontend.types import forms
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.iteration import unpacked
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.values import FALSE, NONE, TRUE, UNBOUND, Item, Scalar, Tuple
from loopwright.ir.core import Value
from loopwright.ir.dialects import lw

_FLAGS = (BROKE, CONTINUED, RETURNED)
#: How many times over the rest of a block may be moved into the branch that does not jump.
_DEEPEST_TAIL = 24


class Body(Expressions):
    """Translates the body of one function, at the emitter's place."""

    def __init__(self, b: Emitter, frame: Frame, name_variables: bool = False) -> None:
        super().__init__(b, frame)
        self.liveness = Liveness(frame.definition.node, keep_all=name_variables)
        self.loop_forms: dict[ast.stmt, dict[str, forms.Form]] = {}
        self._name_variables = name_variables
        self._tails = 0

    def run(self) -> Item:
        node = self.frame.definition.node
        self.frame.variables |= dict.fromkeys(_FLAGS, FALSE)
        ending = ast.copy_location(ast.Return(None), node.body[-1])
        self.liveness.after[ending] = self.liveness.after[node.body[-1]]
        self.block([*node.body, ending])
        return self.frame.variables[RESULT]

    def flag(self, *names: str) -> Value:
        """Whether any of these flags is set."""
        flags = [self.frame.variables.get(name, FALSE) for name in names]
        return self.b.either(*(self.b.single(flag) for flag in flags if isinstance(flag, Scalar)))

    def block(self, statements: Sequence[ast.stmt]) -> None:
        while statements:
            if all(self.frame.variables.get(name, FALSE) is FALSE for name in _FLAGS):
                statements = self._first_of(statements)
                continue
            jumps = (ast.Break, ast.Continue, ast.Return)
            ends = (at for at, s in enumerate(statements) if any(contains([s], j) for j in jumps))
            count = next(ends, len(statements) - 1) + 1
            run, statements = statements[:count], statements[count:]
            self.unless(_FLAGS, partial(self.block, run), run[-1])

    def unless(self, flags: Sequence[str], build: Callable[[], None], last: ast.stmt) -> None:
        def cleared() -> None:
            self.frame.variables |= dict.fromkeys(flags, FALSE)
            build()

        self.fork(self.flag(*flags), lambda: None, cleared, self.liveness.after[last])

    def _first_of(self, statements: Sequence[ast.stmt]) -> Sequence[ast.stmt]:
        """Translate one statement, or all if they fit in a branch of it. Returns those left."""
        first, *rest = statements
        if not isinstance(first, ast.If):
            self.locate(first)
            self._statement(first)
            return rest
        sides, last = [first.body, first.orelse], statements[0]
        leaves = [always_leaves(side) for side in sides]
        nests = bool(rest) and leaves[0] != leaves[1] and self._tails < _DEEPEST_TAIL
        if nests:
            sides[leaves[0]], last, rest = sides[leaves[0]] + rest, rest[-1], []
        condition = self.condition(first.test)
        self.locate(first)
        self._tails += nests
        then, otherwise = (lambda: self.block(sides[0])), (lambda: self.block(sides[1]))
        try:
            self.fork(condition, then, otherwise, self.liveness.after[last])
        finally:
            self._tails -= nests
        return rest

    def _statement(self, node: ast.stmt) -> None:
        variables = self.frame.variables
        match node:
            case ast.Assign([target], value):
                self.assign(target, self.value(value))
            case ast.Assign(targets, value):
                item = self.b.force(self.value(value))
                for target in targets:
                    self.assign(target, item)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign():
                self._update(node)
            case ast.Expr(value):
                self.value(value)
            case ast.For():
                loops.for_loop(self, node)
            case ast.While():
                loops.while_loop(self, node)
            case ast.Break():
                variables[BROKE] = TRUE
            case ast.Continue():
                variables[CONTINUED] = TRUE
            case ast.Return(returned):
                self._return(self.b.force(self.value(returned)) if returned else NONE)
            case ast.Raise():
                raising.raise_statement(self, node)
            case ast.Assert():
                raising.assertion(self, node)
            case ast.FunctionDef(name, decorator_list=[]):
                variables[name] = self.local_function(node)
            case ast.With(items, body) if raising.only_silences_warnings(self, items):
                self.block(body)
            case ast.Delete(targets) if all(isinstance(each, ast.Name) for each in targets):
                for name in map(ast.unparse, targets):
                    self.frame.read(self.b, name)
                    variables[name] = UNBOUND
            case ast.Pass() | ast.AnnAssign():
                pass
            case ast.Global(names) if self.frame.own.isdisjoint(names):
                pass
            case _:
                refuse_syntax(self.b, node)

    def _return(self, result: Item) -> None:
        require_storable(self.b, result)
        if self._name_variables:
            for name, item in self.frame.variables.items():
                if name.isidentifier() and item is not UNBOUND:
                    self.b.insert(lw.VariableOp(forms.values_in(item), (), {"name": name}))
        closes_over = contains(self.frame.definition.node.body, ast.FunctionDef | ast.Lambda)
        kept = self.frame.variables if closes_over else dict.fromkeys(_FLAGS, FALSE)
        self.frame.variables = kept | {RETURNED: TRUE, RESULT: result}

    def assign(self, target: ast.expr, item: Item) -> None:
        match target:
            case ast.Name(name):
                require_storable(self.b, item)
                self.bind(name, item)
            case ast.Tuple(targets) | ast.List(targets):
                self.locate(target)
                for inner, part in zip(targets, self._split(targets, item), strict=True):
                    self.assign(inner.value if isinstance(inner, ast.Starred) else inner, part)
            case ast.Subscript(base, key):
                item, array, index = self.values([base, key], first=item)
                self.locate(target)
                subscripts.write(self.b, array, index, item)
            case _:
                self.locate(target)
                refuse_syntax(self.b, target)

    def _split(self, targets: Sequence[ast.expr], item: Item) -> Sequence[Item]:
        if any(isinstance(target, ast.Starred) for target in targets):
            self.b.refuse("A starred target makes a list", "index the tuple, as in `t[0], t[1:]`")
        b = self.b
        parts = dispatch(b, lambda each: unpacked(b, each, len(targets)), b.force(item))
        assert isinstance(parts, Tuple)
        return parts.items

    def _update(self, node: ast.AugAssign) -> None:
        b, target, symbol = self.b, node.target, operators.SYMBOLS[type(node.op)]
        if isinstance(target, ast.Name):
            old, operand = self.values([node.value], first=self.frame.read(b, target.id))
            self.locate(node)
            self.bind(target.id, operators.in_place(b, symbol, old, operand))
        elif isinstance(target, ast.Subscript):
            array, index = map(b.force, self.values([target.value, target.slice]))
            self.locate(target)
            old = b.force(subscripts.read(b, array, index))
            operand = self.value(node.value)
            self.locate(node)
            new = operators.in_place(b, symbol, old, operand)
            self.locate(target)
            if new is not old or not subscripts.gives_view(array, index):
                subscripts.write(b, array, index, new)
        else:
            refuse_syntax(b, target)
