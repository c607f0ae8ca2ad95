"""The body of a function, statement by statement."""

from __future__ import annotations

import ast

from loopwright.frontend.syntax import loops, raising
from loopwright.frontend.syntax.blocks import BROKE, CONTINUED, FLAGS, RESULT, RETURNED, Blocks
from loopwright.frontend.syntax.closures import closed_over
from loopwright.frontend.syntax.frames import Frame
from loopwright.frontend.syntax.refusals import refuse_syntax
from loopwright.frontend.syntax.variables import contains
from loopwright.frontend.types import operations
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import FALSE, NONE, TRUE, UNBOUND, Item
from loopwright.ir.dialects import lw


class Body(Blocks):
    """Translates the body of one function, at the emitter's place."""

    def __init__(self, b: Emitter, frame: Frame, name_variables: bool = False) -> None:
        super().__init__(b, frame, keep_all=name_variables)
        self._name_variables = name_variables

    def run(self) -> Item:
        node = self.frame.definition.node
        self.frame.declare_variables(self.b)
        self.frame.variables |= dict.fromkeys(FLAGS, FALSE)
        self.block([*node.body, self.liveness.ending])
        return closed_over(self.frame.variables[RESULT], self.frame)

    def statement(self, node: ast.stmt) -> None:
        variables = self.frame.variables
        match node:
            case ast.Assign([target], value):
                self.assign(target, self.value(value))
            case ast.Assign(targets, value):
                item = operations.keep(self.b, self.value(value))
                for target in targets:
                    self.assign(target, item)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign():
                self.update(node)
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
                self._return(operations.keep(self.b, self.value(returned)) if returned else NONE)
            case ast.Raise():
                raising.raise_statement(self, node)
            case ast.Assert():
                raising.assertion(self, node)
            case ast.FunctionDef(name, decorator_list=[]):
                self.bind(name, self.local_function(node))
            case ast.With(items, body) if raising.only_silences_warnings(self, items):
                self.block(body)
            case ast.Delete(targets):
                self.delete(ast.Tuple(targets))
            case ast.Pass() | ast.AnnAssign():
                pass
            case ast.Global(names) if self.frame.own.isdisjoint(names):
                pass
            case ast.Nonlocal(names) if all(map(self.frame.cell, names)):
                pass
            case _:
                refuse_syntax(self.b, node)

    def _return(self, result: Item) -> None:
        if self._name_variables:
            for name, item in self.frame.variables.items():
                if name.isidentifier() and item is not UNBOUND:
                    self.b.insert(lw.VariableOp(item.machine_values(), (), {"name": name}))
        closes_over = contains(self.frame.definition.node.body, ast.FunctionDef | ast.Lambda)
        kept = self.frame.variables if closes_over else dict.fromkeys(FLAGS, FALSE)
        self.frame.variables = kept | {RETURNED: TRUE, RESULT: result}
