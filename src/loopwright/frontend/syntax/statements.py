"""The body of a function, statement by statement."""

from __future__ import annotations

import ast

from loopwright.frontend.containers import iterators
from loopwright.frontend.containers.errors import rethrow
from loopwright.frontend.syntax import handling, loops, object_mode, raising, yielding
from loopwright.frontend.syntax.blocks import BROKE, CONTINUED, FLAGS, RESULT, Blocks
from loopwright.frontend.syntax.closures import closed_over
from loopwright.frontend.syntax.frames import Frame
from loopwright.frontend.syntax.narrowing import may_be_none
from loopwright.frontend.syntax.refusals import refuse_syntax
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
        self.frame.declare_variables()
        self.frame.variables |= dict.fromkeys(FLAGS, FALSE)
        handling.prepare(self)
        body = [*self.frame.definition.node.body, self.liveness.ending]
        if self.frame.paused:
            yielding.step(self, body)
        else:
            self.frame.make_cells(self.b)
            self.block(body)
        return closed_over(self.frame.variables[RESULT], self.frame)

    def resume(self, node: ast.stmt) -> None:
        match node:
            case ast.For() | ast.While() if self.is_resumed_in(node.body):
                loops.resume(self, node)
            case ast.Try() if self.is_resumed_in(node.body):
                handling.try_statement(self, node)
            case ast.Expr():
                self.resuming = None
            case _:
                sides = (getattr(node, name, []) for name in ("body", "orelse"))
                self.block(next(filter(self.is_resumed_in, sides)))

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
            case ast.Expr(ast.Yield(yielded)):
                yielding.pause(
                    self, node, operations.keep(self.b, self.value(yielded)) if yielded else NONE
                )
            case ast.Expr(value):
                self.discarded = value
                self.value(value)
            case ast.For():
                loops.for_loop(self, node)
            case ast.While():
                loops.while_loop(self, node)
            case ast.Break():
                self.none_at[node] |= may_be_none(variables)
                variables[BROKE] = TRUE
            case ast.Continue():
                variables[CONTINUED] = TRUE
            case ast.Return(returned):
                self._return(self.value(returned) if returned else NONE)
            case ast.Try():
                handling.try_statement(self, node)
            case ast.Raise(None) if self.handling:
                rethrow(self.b, self.handling[-1])
            case ast.Raise():
                raising.raise_statement(self, node)
            case ast.Assert():
                raising.assertion(self, node)
            case ast.FunctionDef(name, decorator_list=[]):
                self.bind(name, self.local_function(node))
            case ast.With() if object_mode.is_object_mode(self, node):
                object_mode.run_in_python(self, node)
            case ast.With(_, body) if object_mode.is_chunk_size(self, node):
                self.block(body)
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
        """The library may give an iterator that has not begun, so that a loop can fuse with it."""
        if self.frame.is_users or not isinstance(result, iterators.Iterator):
            result = operations.keep(self.b, result)
        if self._name_variables:
            for name, item in self.frame.variables.items():
                if name.isidentifier() and item is not UNBOUND:
                    self.b.insert(lw.VariableOp(item.machine_values(), (), {"name": name}))
        yielding.finish(self)
        self.leave(NONE if self.frame.paused else result)
