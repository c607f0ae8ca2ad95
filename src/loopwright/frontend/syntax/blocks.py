"""Blocks and `if`. A jump sets a flag, and the statements after it run only while none is set."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import dropwhile

from loopwright.errors import UnsupportedError
from loopwright.frontend.containers.errors import Caught
from loopwright.frontend.syntax.assignments import Assignments
from loopwright.frontend.syntax.frames import UNKNOWN, Frame, Unknown
from loopwright.frontend.syntax.variables import always_leaves, assigned_in, contains, liveness_of
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.states import Layout
from loopwright.frontend.types.values import FALSE, TRUE, Item, Scalar
from loopwright.ir.core import Value

BROKE, CONTINUED, RETURNED, RESULT = "$broke", "$continued", "$returned", "$result"
FLAGS = (BROKE, CONTINUED, RETURNED)
#: How many times over the rest of a block may be moved into the branch that does not jump.
_DEEPEST_TAIL = 24


def _jumps(statement: ast.stmt) -> bool:
    return any(
        contains([statement], kind) for kind in (ast.Break, ast.Continue, ast.Return, ast.Yield)
    )


class Blocks(Assignments, ABC):
    def __init__(self, b: Emitter, frame: Frame, keep_all: bool) -> None:
        super().__init__(b, frame)
        self.liveness = liveness_of(frame.definition.node, keep_all)
        #: The types on which each loop settled last time, from which it starts next time.
        self.loop_layouts: dict[Hashable, Layout] = {}
        #: For each `break` so far, the variables that may be `None` there.
        self.none_at: defaultdict[ast.Break, set[str]] = defaultdict(set)
        self._tails = 0
        #: The `yield` after which the next block is entered, when a generator is resumed.
        self.resuming: ast.stmt | None = None
        #: The errors that the code at hand is handling, innermost last.
        self.handling: tuple[Caught, ...] = ()

    @abstractmethod
    def statement(self, node: ast.stmt) -> None:
        """Translate one that is no `if`."""

    @abstractmethod
    def resume(self, node: ast.stmt) -> None:
        """Translate what is left of a statement after the `yield` in it."""

    def is_resumed_in(self, statements: Sequence[ast.stmt]) -> bool:
        return any(each is self.resuming for node in statements for each in ast.walk(node))

    def leave(self, result: Item) -> None:
        """Return from the function. A closure or a `finally` may still read its variables."""
        body = self.frame.definition.node.body
        is_read = contains(body, ast.FunctionDef | ast.Lambda | ast.GeneratorExp | ast.Try)
        kept = self.frame.variables if is_read else dict.fromkeys(FLAGS, FALSE)
        self.frame.variables = kept | {RETURNED: TRUE, RESULT: result}

    def flag(self, *names: str) -> Value:
        """Whether any of these flags is set."""
        flags = [self.frame.variables.get(name, FALSE) for name in names]
        return self.b.either(*(self.b.single(flag) for flag in flags if isinstance(flag, Scalar)))

    def block(self, statements: Sequence[ast.stmt]) -> None:
        if self.resuming:
            first, *statements = dropwhile(lambda each: not self.is_resumed_in([each]), statements)
            self.locate(first)
            self.resume(first)
        while statements:
            if all(self.frame.variables.get(name, FALSE) is FALSE for name in FLAGS):
                statements = self._surveyed(statements)
                continue
            ends = (at for at, each in enumerate(statements) if _jumps(each))
            count = next(ends, len(statements) - 1) + 1
            run, statements = statements[:count], statements[count:]
            self.unless(FLAGS, partial(self.block, run), run[-1])

    def unless(self, flags: Sequence[str], build: Callable[[], None], last: ast.stmt) -> None:
        def jumped() -> None:
            # Without this, a function that returns on both sides would seem to fall off its end.
            possible = [x for x in flags if self.frame.variables.get(x, FALSE) is not FALSE]
            if possible == [RETURNED]:
                self.frame.variables[RETURNED] = TRUE

        def cleared() -> None:
            self.frame.variables |= dict.fromkeys(flags, FALSE)
            build()

        self.fork(self.flag(*flags), jumped, cleared, self.liveness.after[last])

    def _surveyed(self, statements: Sequence[ast.stmt]) -> Sequence[ast.stmt]:
        """As `_first_of`. In a survey of causes, what a refused statement assigns is unknown."""
        causes, entry = self.b.unit.causes, self.frame.variables
        if causes is None or not self.frame.is_users:
            return self._first_of(statements)
        try:
            self.frame.variables = dict(entry)
            return self._first_of(statements)
        except (UnsupportedError, Unknown) as refusal:
            causes += [refusal] if isinstance(refusal, UnsupportedError) else []
        first, *rest = statements
        self.frame.variables = entry | dict.fromkeys(assigned_in([first]), UNKNOWN)
        if isinstance(first, ast.Return):
            self.leave(UNKNOWN)
        is_compound = isinstance(first, ast.With | ast.If | ast.For | ast.While)
        inner = [each for each in getattr(first, "body", ()) if is_compound and not _jumps(each)]
        return [*inner, *rest]

    def _first_of(self, statements: Sequence[ast.stmt]) -> Sequence[ast.stmt]:
        """Translate one statement, or all if they fit in a branch of it. Returns those left."""
        first, *rest = statements
        if not isinstance(first, ast.If):
            self.locate(first)
            self.statement(first)
            return rest
        sides, last = [first.body, first.orelse], statements[0]
        leaves = [always_leaves(side) for side in sides]
        nests = bool(rest) and leaves[0] != leaves[1] and self._tails < _DEEPEST_TAIL
        if nests:
            sides[leaves[0]], last, rest = sides[leaves[0]] + rest, rest[-1], []
        condition = self.condition(first.test)
        self.locate(first)
        self._tails += nests
        then, otherwise = (
            self.knowing(first.test, holds, partial(self.block, sides[not holds]))
            for holds in (True, False)
        )
        try:
            self.fork(condition, then, otherwise, self.liveness.after[last])
        finally:
            self._tails -= nests
        return rest
