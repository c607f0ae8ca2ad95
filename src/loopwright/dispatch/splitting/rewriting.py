"""Rewrites a function so that it offers each loop and run of array statements to the compiler."""

from __future__ import annotations

import ast
import copy
import dis
import inspect
from collections.abc import Callable
from dataclasses import replace
from types import CellType, FunctionType
from typing import Any

from loopwright.dispatch.observing import Record
from loopwright.dispatch.recompiling import rebuilt
from loopwright.dispatch.splitting import names
from loopwright.dispatch.splitting.marking import with_marks
from loopwright.dispatch.splitting.outlining import (
    Mark,
    outline,
    place_of,
)
from loopwright.dispatch.splitting.running import Compiler, Notice, Part
from loopwright.dispatch.splitting.statements import runs
from loopwright.errors import UnsupportedError
from loopwright.frontend.syntax.parsing import Definition, definition_of
from loopwright.runtime.classes import is_compiled
from loopwright.runtime.meters import Meter

#: With one of these, a function may see the variables that we add, or miss those that we move.
_REFLECTIVE = frozenset({"locals", "vars", "dir", "eval", "exec", "id"})
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FEW_ITEMS = 12
_OFFER = """
if {part} is None{is_short}:
    _loopwright = None
else:
    try:
        _loopwright = ({inputs})
    except {unbound}:
        _loopwright = None
    _loopwright = ({part} or {ignore})(_loopwright)
if _loopwright is None:
    pass
elif _loopwright[0] is not {finished}:
    return _loopwright[0]
else:
{outputs}    _loopwright = None
"""
_OUTPUT = "    if _loopwright[{at}] is not {unchanged}: {name} = _loopwright[{at}]\n"


def split(
    function: FunctionType,
    reason: UnsupportedError,
    compiler: Compiler,
    notice: Notice,
    record: Record | None,
) -> Callable[..., Any]:
    """A function that does what `function` does, which was refused for this `reason`."""
    meter = record.in_cpython(function, reason) if record else None
    try:
        definition = definition_of(function)
    except UnsupportedError:
        definition = None
    if definition and not _is_reflective(definition.node):
        rewriter = _Rewriter(function, definition, compiler, notice, record)
        # While a generator waits, the time is its caller's.
        return rewriter.rewritten(None if inspect.isgeneratorfunction(function) else meter)
    if _has_loop(function):
        notice.give(reason)
    return meter.around(function) if meter else function


def _has_loop(function: FunctionType) -> bool:
    return any("BACKWARD" in step.opname for step in dis.get_instructions(function))


def _is_reflective(node: ast.FunctionDef) -> bool:
    """A private name is mangled by the class around it, which an outlined loop lacks."""
    words = (word for each in ast.walk(node) for _, word in ast.iter_fields(each))
    is_private = any(isinstance(w, str) and w[:2] == "__" != w[-2:] for w in words)
    is_named = not _REFLECTIVE.isdisjoint(names.mentioned([node]))
    return is_private or is_named or any(map(_compares_identities, ast.walk(node)))


def _compares_identities(node: ast.AST) -> bool:
    """A tuple or a number comes back from compiled code as another object."""
    match node:
        case ast.Compare(ast.Call(ast.Name("type"))) | ast.Compare(_, [_], [ast.Constant()]):
            return False
    return any(isinstance(op, ast.Is | ast.IsNot) for op in getattr(node, "ops", ()))


class _Rewriter:
    def __init__(
        self,
        function: FunctionType,
        definition: Definition,
        compiler: Compiler,
        notice: Notice,
        record: Record | None,
    ) -> None:
        self._function, self._compiler, self._notice = function, compiler, notice
        self._definition, self._twin_of = definition, record.twin_of if record else None
        #: What the new code refers to. It reaches each through a cell of its closure.
        self._cells: dict[str, CellType] = {}

    def rewritten(self, meter: Meter | None) -> FunctionType:
        node = copy.copy(self._definition.node)
        node.body = self._block(node.body, set(), is_guarded=False)
        if meter:
            node.body = with_marks(node.body, self._definition.file, meter, self._named)
        definition = replace(self._definition, node=node)
        return rebuilt(self._function, definition, self._cells) if self._cells else self._function

    def _named(self, value: object) -> str:
        cell = value if isinstance(value, CellType) else CellType(value)
        self._cells[name := f"_loopwright_{len(self._cells)}"] = cell
        return name

    def _block(self, block: list[ast.stmt], live: set[str], is_guarded: bool) -> list[ast.stmt]:
        """`live` may be read after the block, or where it jumps to."""
        result: list[ast.stmt] = []
        end = 0
        for run, is_offered in runs(block, self._definition.lines):
            end += len(run)
            is_compound = is_offered or hasattr(run[0], "body") or hasattr(run[0], "cases")
            after = live | names.exposed(block[end:]) if is_compound else live
            new = [self._statement(each, after, is_guarded) for each in run]
            result += self._offered(run, new, after, is_guarded) if is_offered else new
        return result

    def _statement(self, node: Any, live: set[str], is_guarded: bool) -> Any:
        """A copy with its blocks rewritten. It may also be a handler, or a case of `match`."""
        if isinstance(node, _SCOPES):
            return node
        if isinstance(node, ast.For | ast.While):
            live = live | names.exposed([node])
        elif isinstance(node, ast.Try | ast.TryStar | ast.With):
            handlers = [*getattr(node, "handlers", ()), *getattr(node, "finalbody", ())]
            live, is_guarded = (
                live | names.mentioned([*handlers, *getattr(node, "orelse", ())]),
                True,
            )
        new = copy.copy(node)
        for field, value in ast.iter_fields(node):
            if field in ("body", "orelse", "finalbody"):
                value = self._block(value, live, is_guarded)
            elif field in ("handlers", "cases"):
                value = [self._statement(each, live, is_guarded) for each in value]
            elif field in ("value", "test", "iter") and value:
                value = self._with_helpers(copy.deepcopy(value))
            setattr(new, field, value)
        return new

    def _offered(
        self, run: list[ast.stmt], plain: list[ast.stmt], live: set[str], is_guarded: bool
    ) -> list[ast.stmt]:
        loop, place = run[0], place_of(self._definition, run[0])
        notice = self._notice if isinstance(loop, ast.For | ast.While) else None
        try:
            outlined = outline(self._function, self._definition, run, live, is_guarded)
        except UnsupportedError as refusal:
            name = self._named(self._notice.once(refusal))
            text = f"{name} and {name}()"
            return [*_parsed(text, loop), *plain] if notice else plain
        unchanged = self._named(Mark.UNCHANGED)
        outputs = enumerate(outlined.outputs, 1)
        text = _OFFER.format(
            inputs="".join(f"{name}, " for name in outlined.inputs),
            is_short=self._shortness(loop),
            unbound=self._named(NameError),
            part=self._named(Part(outlined, place, self._compiler, notice).cell),
            ignore=self._named(lambda _: None),
            finished=self._named(Mark.FINISHED),
            outputs="".join(
                _OUTPUT.format(at=at, name=x, unchanged=unchanged) for at, x in outputs
            ),
        )
        statements: list[Any] = _parsed(text, loop)
        statements[-1].body = plain
        return statements

    def _shortness(self, loop: ast.stmt) -> str:
        """A test that spares a loop with a brief body and few iterations the cost of the offer."""
        inner = (each for node in getattr(loop, "body", ()) for each in ast.walk(node))
        if any(
            isinstance(each, ast.For | ast.While | ast.comprehension | ast.Call) for each in inner
        ):
            return ""
        match getattr(loop, "iter", None):
            case ast.Name(name):
                kinds, size = self._named((list, tuple, str, bytes)), self._named(len)
                return f" or {name}.__class__ in {kinds} and {size}({name}) < {_FEW_ITEMS}"
            case ast.Call(ast.Name("range"), [ast.Constant(int(count))]):
                return f" or {count < _FEW_ITEMS}"
        return ""

    def _with_helpers(self, expression: ast.expr) -> ast.expr:
        """Its calls of the module's own functions that have loops go to compiled ones."""
        scope = self._function.__globals__
        for call in [node for node in ast.walk(expression) if isinstance(node, ast.Call)]:
            helper = scope.get(call.func.id) if isinstance(call.func, ast.Name) else None
            if stand_in := self._stand_in(helper):
                name, fast = ast.unparse(call.func), self._named(stand_in)
                text = f"{fast} if {name} is {self._named(helper)} else {name}"
                call.func = _parsed(text, call)[0].value
        return expression

    def _stand_in(self, helper: Any) -> Callable[..., Any] | None:
        is_own = type(helper) is FunctionType and helper.__globals__ is self._function.__globals__
        if is_own and _has_loop(helper):
            return self._compiler(helper)
        return self._twin_of(helper) if self._twin_of and is_compiled(helper) else None


def _parsed(text: str, at: ast.AST) -> list[Any]:
    """Statements that lie where `at` does, as far as a traceback can tell."""
    module = ast.parse(text)
    for node in ast.walk(module):
        ast.copy_location(node, at)
    return module.body
