"""Turns a flow graph into loops and branches. CPython lays code out in the order of its source."""

from __future__ import annotations

import ast
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from loopwright.analysis.orders import post_order
from loopwright.frontend.syntax.decompiling.flow import Step, operation, reachable
from loopwright.frontend.syntax.decompiling.stack import History, NotRecoverable, Stack, negated

#: Code that two branches share may be written out twice, but no step more often than this.
_MOST_COPIES = 8
Values = tuple[ast.expr, ...]
#: Statements, and what they leave on the stack; `None` if they never get to their end.
Block = tuple[list[ast.stmt], Values | None]


@dataclass(frozen=True)
class _Scope:
    """The step at which a block ends, and where `continue` and `break` lead."""

    follow: Step | None
    header: Step | None = None
    after: Step | None = None


class Structurer:
    def __init__(self, entry: Step) -> None:
        self._entry, self._history = _without_copies(_with_chains(entry)), History()
        steps = reachable(self._entry)
        self._end = next((step for step in steps if step.name == "END"), None)
        self._loops = _natural_loops(steps)
        self._visits = dict.fromkeys(steps, 0)
        self._blocks: dict[object, Block] = {}

    def body(self) -> list[ast.stmt]:
        return self._block(self._entry, (), _Scope(self._end))[0] or [ast.Pass()]

    def _block(self, step: Step, values: Values, scope: _Scope) -> Block:
        """The same one each time, so that `_branch` can see what two sides have in common."""
        while step.name == "POP_TOP" and values and values[-1] in self._history.copied:
            step, values = step.successors[0], values[:-1]
        if (key := (step, values, scope)) not in self._blocks:
            self._blocks[key] = self._translate(step, values, scope)
        return self._blocks[key]

    def _translate(self, first: Step, values: Values, scope: _Scope, enters: bool = False) -> Block:
        """If it `enters` a loop, the first step is that loop's header."""
        stack = Stack(self._history, values)
        step: Step | None = first
        while step is not None:
            if not enters and step is scope.follow:
                return stack.statements, tuple(stack.values)
            jumps = {self._end: ast.Return, scope.after: ast.Break, scope.header: ast.Continue}
            if not enters and step in jumps:
                return [*stack.statements, jumps[step]()], None
            self._visits[step] += 1
            if self._visits[step] > _MOST_COPIES:
                raise NotRecoverable("a jump that is no `break` or `continue`")
            if step in self._loops and not enters:
                step = self._loop(step, stack, scope)
            elif step.name == "BRANCH":
                step = self._conditional(step, stack, scope)
            else:
                stack.run(step)
                step = next(iter(step.successors), None)
            enters = False
        return stack.statements, None

    def _loop(self, header: Step, stack: Stack, scope: _Scope) -> Step | None:
        inside = self._loops[header]
        exits = {each for step in inside for each in step.successors} - inside
        if header.name == "FOR_ITER" and header.successors[1] is self._end:
            after: Step | None = self._end
        else:
            last = (scope.follow, scope.header, scope.after)
            after = _meeting(exits, {self._end, header}, last) or self._end
        inner = _Scope(header, header, after)
        if header.name == "FOR_ITER":
            binding, *body = self._translate(header.successors[0], (ast.Name("item"),), inner)[0]
            assert isinstance(binding, ast.Assign)
            rest = _Scope(after, scope.header, scope.after)
            orelse = self._block(header.successors[1], (), rest)[0]
            loop = ast.For(binding.targets[0], stack.pop(1)[0], body or [ast.Pass()], orelse)
            stack.statements.append(loop)
        else:
            stack.statements.append(_while(self._translate(header, (), inner, enters=True)[0]))
        return after

    def _conditional(self, branch: Step, stack: Stack, scope: _Scope) -> Step | None:
        (test,) = stack.pop(1)
        left = {self._end, scope.header, scope.after}
        follow = scope.follow
        if follow not in branch.successors:
            follow = _meeting(branch.successors, left, [scope.follow]) or follow
        inner, values = _Scope(follow, scope.header, scope.after), tuple(stack.values)
        (then, first), (otherwise, second) = (
            self._block(each, values, inner) for each in branch.successors
        )
        if first and second and not (then or otherwise):
            stack.values = list(first[:-1])
            stack.push(_choice(test, first[-1], second[-1]))
        elif first or second:
            raise NotRecoverable("a statement inside an expression")
        else:
            stack.values = []
            stack.statements.append(_if(test, then, otherwise))
        return None if first is second is None else follow


def _with_chains(entry: Step) -> Step:
    """In `a < b < c`, one step `CHAIN` takes the place of `a < b` and of the jump if that fails."""
    for step in reachable(entry):
        match step:
            case Step("SWAP", 2, successors=[Step("COPY", 2, successors=[comparison])]):
                test = comparison.successors[0]
                # If the chain's value is used, the test is of a copy, which is then dropped.
                rest = test.successors[0].successors[0] if test.name == "COPY" else test
                step.name, step.argument = "CHAIN", (comparison.name, comparison.argument)
                step.successors = rest.successors[:1]
    return entry


def _without_copies(entry: Step) -> Step:
    """Where CPython has copied code, as it does a `while`'s test, one copy is left: the last."""
    steps, kept, firsts = reachable(entry), dict[Step, Step](), dict[object, Step]()
    for step in steps:
        place = None if step.name in ("BRANCH", "END") else step.place
        key = operation(step), place, *(kept.get(each, each) for each in step.successors)
        kept[step] = first = firsts.setdefault(key, step)
        first.offset = max(first.offset, step.offset)
    for step in steps:
        step.successors = [kept[each] for each in step.successors]
    return kept[entry]


def _natural_loops(steps: list[Step]) -> dict[Step, set[Step]]:
    """The steps of each loop, by its header. `steps` are in post-order."""
    number = {step: at for at, step in enumerate(steps)}
    before = defaultdict(list)
    for step in steps:
        for successor in step.successors:
            before[successor].append(step)
    loops = {}
    for header in steps:
        latches = [each for each in before[header] if number[each] <= number[header]]
        if latches or header.name == "FOR_ITER":
            inside = post_order(latches, lambda x, header=header: [] if x is header else before[x])  # type: ignore[misc]
            loops[header] = {header, *inside}
    return loops


def _meeting(
    starts: Iterable[Step], left: Collection[Step | None], last: Collection[Step | None]
) -> Step | None:
    """Where the paths from `starts` meet, but for those that get to `left`. None passes `last`."""
    seen = {*left}
    front = set(starts) - seen
    while len(front) > 1:
        step = min(front, key=lambda each: (math.inf if each in last else 0, each.offset))
        if step in last:
            return step
        seen.add(step)
        front = (front | set(step.successors)) - seen
    return next(iter(front), None)


def _while(body: list[ast.stmt]) -> ast.stmt:
    match body:
        case [ast.If(test, [ast.Break()], []), *rest]:
            return ast.While(_opposite(test), rest or [ast.Pass()], [])
        case [ast.If(test, [ast.Break()], rest)]:
            return ast.While(_opposite(test), rest, [])
        case [ast.If(test, rest, [ast.Break()])]:
            return ast.While(test, rest, [])
    return ast.While(ast.Constant(True), body or [ast.Pass()], [])


def _if(test: ast.expr, then: list[ast.stmt], otherwise: list[ast.stmt]) -> ast.stmt:
    def nested(block: Any) -> Any:
        is_nested = len(block) == 1 and isinstance(block[0], ast.If)
        return block[0] if is_nested and not isinstance(block[0].body[0], ast.Pass) else None

    test, then, otherwise = _merged(test, then, otherwise, nested)
    if not then:
        test, then, otherwise = _opposite(test), otherwise or [ast.Pass()], []
    return ast.If(test, then, otherwise)


def _choice(test: ast.expr, then: ast.expr, otherwise: ast.expr) -> ast.expr:
    if test in (then, otherwise):
        return _joined(ast.Or, test, otherwise) if test is then else _joined(ast.And, test, then)
    return ast.IfExp(*_merged(test, then, otherwise, lambda x: isinstance(x, ast.IfExp) and x))


def _merged(test: ast.expr, then: Any, otherwise: Any, nested: Any) -> tuple[ast.expr, Any, Any]:
    """With `and` or `or` in place of a `nested` branch that has a side in common with this one."""

    def same(first: Any, second: Any) -> bool:
        return _dump(first) == _dump(second)

    for outer, near, far in ((test, then, otherwise), (_opposite(test), otherwise, then)):
        if inner := nested(near):
            if same(inner.orelse, far):
                return _joined(ast.And, outer, inner.test), inner.body, far
            if same(inner.body, far):
                return _joined(ast.Or, _opposite(outer), inner.test), far, inner.orelse
    return test, then, otherwise


def _dump(side: Any) -> object:
    """Each jump is made anew, and all else is shared."""
    nodes = side if isinstance(side, list) else [side]
    return [x if any(vars(x).values()) or isinstance(x, ast.expr) else type(x) for x in nodes]


def _opposite(test: ast.expr) -> ast.expr:
    """For a condition, whose truth alone matters."""
    return test.operand if isinstance(getattr(test, "op", None), ast.Not) else negated(test)  # type: ignore[attr-defined]


def _joined(kind: type[ast.boolop], first: ast.expr, second: ast.expr) -> ast.expr:
    is_alike = isinstance(second, ast.BoolOp) and isinstance(second.op, kind)
    return ast.BoolOp(kind(), [first, *(vars(second)["values"] if is_alike else [second])])
