"""The functions of one translation: the entry, and one for each helper and its argument types."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from types import FunctionType

from loopwright.analysis.orders import post_order
from loopwright.errors import NotCompilable, Place, UnsupportedError
from loopwright.frontend.containers.converters import Converters
from loopwright.frontend.containers.generators import Generator, make_generator
from loopwright.frontend.containers.keywords import KeywordArguments
from loopwright.frontend.containers.objects import Object
from loopwright.frontend.containers.shapes import Shapes
from loopwright.frontend.functions import registry  # noqa: F401
from loopwright.frontend.interop.globals import Globals, IsData
from loopwright.frontend.syntax.closures import Closure
from loopwright.frontend.syntax.desugaring import desugared
from loopwright.frontend.syntax.frames import (
    UNKNOWN,
    Frame,
    Unknown,
    bind,
    cell_of,
    parameter_names,
)
from loopwright.frontend.syntax.parsing import Definition, definition_of
from loopwright.frontend.syntax.statements import Body
from loopwright.frontend.syntax.variables import contains, read_from_inside
from loopwright.frontend.types import crossing, operations, states
from loopwright.frontend.types.emitter import MAX_OPERATIONS, Diverges, Emitter
from loopwright.frontend.types.protocol import Type, type_of
from loopwright.frontend.types.states import Layout, State
from loopwright.frontend.types.unions import join
from loopwright.frontend.types.unit import Outlined, Unit
from loopwright.frontend.types.values import Constant, Item, members_of
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Value
from loopwright.ir.dialects import func, lw
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.program import Program, machine_types
from loopwright.ir.types import is_managed
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType, Interface, Path, Step
from loopwright.stdlib import iterators
from loopwright.stdlib.derivatives.formulas import FORMULAS
from loopwright.stdlib.derivatives.primitives import with_derivatives
from loopwright.stdlib.intrinsics import COLD

#: How often the result of a recursive function may change its type while it is inferred.
_MOST_ROUNDS = 12
#: How often the whole unit is translated before the contents of its objects must have settled.
_MOST_TRANSLATIONS = 30
_PAUSED = "$paused"


@dataclass(eq=False)
class _Helper:
    """`result` is `None` as long as no return is known. `inputs` follow the parameters."""

    symbol: str
    parameters: Layout
    result: Type | None = None
    inputs: list[Path] = field(default_factory=list)
    op: func.FuncOp | None = None
    recursed: bool = False


class Translation(Unit):
    def __init__(
        self,
        function: FunctionType,
        changing: frozenset[Path | type],
        variables: bool,
        finds_data: bool,
    ) -> None:
        super().__init__()
        self._globals = self.table(Globals)
        self._globals.changing, self._globals.functions = changing, {function: ()}
        self._globals.finds_data = finds_data
        self._function = function
        self._variables = variables
        self._definitions: dict[FunctionType, Definition] = {}
        self._helpers: dict[object, _Helper] = {}
        #: The helpers that are being defined, and the calls that led to each.
        self._active: dict[ast.FunctionDef, tuple[object, ...]] = {}
        self._symbols: set[str] = set()

    def run(self, arguments: tuple[BoundaryType, ...]) -> Program:
        """A refusal stands only once all types are known, since it may follow from too few."""
        self._globals.assume_arguments(arguments)
        shapes = self.table(Shapes)
        for _ in range(_MOST_TRANSLATIONS):
            self.operations, self.callouts, self.converted = 0, [], []
            self._helpers, self._active, self._symbols = {}, {}, set()
            self.causes = None if self.causes is None else []
            op, b, bound = self._enter(arguments)
            before = shapes.changes, self.catches
            try:
                program = self._program(op, b, bound, arguments)
            except UnsupportedError:
                is_settled = (shapes.changes, self.catches) == before
                if is_settled and self.has_rolled:
                    self.may_roll = self.has_rolled = False
                elif is_settled or self.operations > MAX_OPERATIONS:
                    raise
            else:
                if (shapes.changes, self.catches) == before:
                    return program
        b.refuse("What a container holds gets ever more types", "keep its tuples one length")

    def survey(self, arguments: tuple[BoundaryType, ...]) -> list[UnsupportedError]:
        """The refusals of all statements that do not depend on a refused one, line by line."""
        self.causes = []
        with suppress(UnsupportedError, Unknown, IsData, RecursionError):
            self.run(arguments)
        by_line = {each.place and (each.place.file, each.place.line): each for each in self.causes}
        return list(by_line.values())

    def _enter(self, arguments: tuple[BoundaryType, ...]) -> tuple[func.FuncOp, Emitter, State]:
        definition = self._definition(self._function, None)
        taken = machine_types(boundary.Tuple(arguments))
        location = definition.location(definition.node)
        op = func.FuncOp.define(self._symbol(definition), taken, location=location)
        del op.attributes["sym_visibility"]
        b = Emitter(self, op.entry)
        b.location, b.lines = location, definition.lines
        values, names = iter(op.parameters[:]), parameter_names(definition.node)
        bound: State = {name: KeywordArguments((), ()) for name in names}
        for at, (name, type_) in enumerate(zip(names, arguments, strict=False)):
            bound[name] = crossing.receive(type_, b, values, (Step("argument", at),))
            states.give_name(bound[name], name)
        return op, b, bound

    def _program(
        self, op: func.FuncOp, b: Emitter, bound: State, arguments: tuple[BoundaryType, ...]
    ) -> Program:
        frame = Frame(self._definition(self._function, None), self._function, (), bound)
        if contains(frame.definition.node.body, ast.Yield | ast.YieldFrom):
            cause = "A generator is compiled only where compiled code loops over it"
            raise NotCompilable(cause, "return a list", b.place)
        result: BoundaryType = boundary.Constant(None)
        returned: list[Value] = []
        with suppress(Diverges):
            result, returned = crossing.export(b, Body(b, frame, self._variables).run())
        b.finish(op, returned)
        converters, module = Converters(b).build(), ModuleOp.empty()
        helpers = [helper.op for helper in self._helpers.values() if helper.op]
        for each in (op, *helpers, *converters.functions):
            module.body.insert(each)
        outside = self._globals
        inputs = {path: outside.inputs[path] for path in b.inputs}
        tables = inputs, outside.assumed, outside.exceptions, self.callouts, self.converted
        interface = Interface(arguments, result, *tables)
        return Program(
            module, op, interface, converters.fillers, converters.loaders, converters.boxers
        )

    # Calls

    def call(
        self,
        b: Emitter,
        callee: Item,
        arguments: Sequence[Item],
        keywords: Mapping[str, Item],
        *,
        in_place: bool = False,
    ) -> Item:
        frame = self._frame(b, callee, arguments, keywords)
        node = frame.definition.node
        is_generator = contains(node.body, ast.Yield | ast.YieldFrom)
        keeps = frame.is_users or (is_generator and frame.function is not iterators.drain)
        prepare = partial(operations.keep, b) if keeps else b.force
        frame.variables = {name: prepare(item) for name, item in frame.variables.items()}
        if is_generator:
            given = {name: frame.variables[name] for name in parameter_names(node)}
            return make_generator(b, callee, node, given)
        result = self._run(b, frame, in_place or isinstance(callee, Closure))
        if self.is_differentiated and (formula := FORMULAS.get(frame.function)):
            smooth = self.call(b, Constant(formula), arguments, keywords, in_place=True)
            return operations.call(b, Constant(with_derivatives), [result, smooth], {})
        return result

    def resume(self, b: Emitter, generator: Item) -> Item:
        assert isinstance(generator, Generator)
        callee, paused, *arguments = generator.items
        assert isinstance(paused, Object)
        frame = self._bound(b, callee, dict(zip(generator.label[1], arguments, strict=True)))
        frame.paused = paused
        return self._run(b, frame, isinstance(callee, Closure))

    def _run(self, b: Emitter, frame: Frame, in_place: bool) -> Item:
        """Translate a call where it stands, or else make a helper of it, as recursion needs."""
        node, given = frame.definition.node, frame.variables.values()
        in_place |= any(x.is_temporary or any(p.is_local for p in x.walk()) for x in given)
        if not frame.is_users:
            is_long = contains(node.body, ast.For | ast.While)
            in_place |= self.is_converting or not (is_long or frame.function in COLD)
        elif node in self._active or node in b.calls:
            in_place = False
        result = self._in_place(b, frame) if in_place else self._call_helper(b, frame)
        if UNKNOWN in members_of(result):
            raise Unknown
        return result

    def _bound(self, b: Emitter, callee: Item, parameters: State) -> Frame:
        if isinstance(callee, Closure):
            code, bound = callee.label, callee.variables | parameters
            return Frame(
                code.definition, code.function, code.path, bound, code.frame, code.captured
            )
        assert isinstance(callee, Constant)
        function, path = self._globals.function(b, callee)
        return Frame(self._definition(function, b.place), function, path, parameters)

    def _frame(
        self, b: Emitter, callee: Item, arguments: Sequence[Item], keywords: Mapping[str, Item]
    ) -> Frame:
        """That of a new call, with all its parameters bound."""
        frame = self._bound(b, callee, {})
        given = frame.variables | bind(b, frame.definition.node, arguments, keywords)
        for name in (name for name in parameter_names(frame.definition.node) if name not in given):
            try:
                if isinstance(callee, Closure):
                    raise LookupError(name)
                step = Step("default", name)
                given[name] = self._globals.look_up(b, frame.function, frame.path, step)
            except LookupError:
                _lacks(b, frame.definition, name)
        names = dict.fromkeys([*parameter_names(frame.definition.node), *given])
        return replace(frame, variables={name: given[name] for name in names})

    def _in_place(self, b: Emitter, frame: Frame) -> Item:
        saved = b.location, b.lines, b.caller, b.calls, b.node, b.is_in_library, b.is_trusted
        b.calls += (b.node, frame.definition.node)
        if frame.is_users:
            b.writes += 1
            b.caller = b.caller if frame.parent else b.place
            b.lines = frame.definition.lines
        try:
            return Body(b, frame).run()
        finally:
            b.location, b.lines, b.caller, b.calls, b.node, b.is_in_library, b.is_trusted = saved

    def outline(self, b: Emitter, callee: Item, arguments: Sequence[Item]) -> Outlined:
        frame = self._frame(b, callee, [operations.keep(b, item) for item in arguments], {})
        helper, operands = self._helper_for(b, frame, is_recursive=False)
        if helper.result is None:
            b.call(func.FuncOp.define(helper.symbol, ()), operands)
            raise Diverges
        b.writes += 1
        return Outlined(helper.symbol, operands, helper.result)

    def _call_helper(self, b: Emitter, frame: Frame) -> Item:
        helper, operands = self._helper_for(b, frame, frame.definition.node in self._active)
        results = helper.result.slots if helper.result else []
        values = b.call(func.FuncOp.define(helper.symbol, (), results), operands)
        b.writes += frame.is_users or any(is_managed(value.type) for value in operands)
        if helper.result is None:
            raise Diverges
        return helper.result.unpack(iter(values))

    def _helper_for(
        self, b: Emitter, frame: Frame, is_recursive: bool
    ) -> tuple[_Helper, list[Value]]:
        given = _handed_over(frame)
        layout = {name: type_of(item) for name, item in given.items()}
        if is_recursive:
            layout = {name: type_.without_literals() for name, type_ in layout.items()}
        setting = frame.parent, self.is_differentiated, self.level
        key = frame.function, frame.definition.node, setting, tuple(layout.values())
        if (helper := self._helpers.get(key)) is None:
            helper = self._helpers[key] = _Helper(self._symbol(frame.definition), layout)
            self._define(helper, frame, b)
        helper.recursed |= helper.op is None
        operands = states.pack(b, given, layout)
        for path in helper.inputs:
            operands += b.input(path, self._globals.inputs[path], str(path[-1].key))
        return helper, operands

    def _define(self, helper: _Helper, frame: Frame, caller: Emitter) -> None:
        """A recursive call sees the result found so far, so translate until that is settled.

        All depths of a recursion count as one place, so that they allocate finitely many shapes.
        """
        outer, earlier = self._active, len(self._helpers)
        self._active = {
            frame.definition.node: (*caller.calls, caller.node, frame.definition.node)
        } | outer
        try:
            for _ in range(_MOST_ROUNDS):
                before, helper.recursed = (helper.result, helper.inputs), False
                op = self._attempt(helper, frame, caller)
                if not helper.recursed or before == (helper.result, helper.inputs):
                    helper.op = op
                    return
                self._helpers = dict(list(self._helpers.items())[:earlier])
            cause = f"The result of `{frame.definition.node.name}` has another type at every depth"
            caller.refuse(cause, "return numbers, arrays, lists, or tuples of one length")
        except UnsupportedError:
            self._helpers = dict(list(self._helpers.items())[: earlier - 1])
            raise
        finally:
            self._active = outer

    def _attempt(self, helper: _Helper, model: Frame, caller: Emitter) -> func.FuncOp:
        """A function of the library stands where it is first called."""
        definition, taken = model.definition, states.slots_of(helper.parameters)
        location = definition.location(definition.node) if model.is_users else caller.location
        op = func.FuncOp.define(helper.symbol, taken, location=location)
        b = Emitter(self, op.entry, caller.place if model.is_users else caller.caller)
        b.location, b.calls = location, self._active[definition.node]
        b.lines = definition.lines if model.is_users else caller.lines
        bound = states.unpack(helper.parameters, op.parameters[:])
        if not model.is_users:
            op.attributes[lw.LIBRARY] = UNIT
            if model.function in COLD:
                op.attributes["no_inline"] = UNIT
            for parameter in op.parameters:
                parameter.name = None
        for path in helper.inputs:
            b.input(path, self._globals.inputs[path], str(path[-1].key))
        item = None
        with suppress(Diverges), _rebound(model, bound) as frame:
            item = Body(b, frame).run()
            helper.result = join(helper.result or type_of(item), type_of(item))
        helper.inputs = list(b.inputs)
        b.finish(op, states.filled(b, item, helper.result) if helper.result else [])
        return op

    def _definition(self, function: FunctionType, caller: Place | None) -> Definition:
        if function not in self._definitions:
            found = definition_of(function, caller)
            node = desugared(found.node, function.__code__.co_qualname)
            self._definitions[function] = replace(found, node=node)
        return self._definitions[function]

    def _symbol(self, definition: Definition) -> str:
        name = definition.node.name.strip("<>")
        symbol = f"{name}.{len(self._symbols)}" if name in self._symbols else name
        self._symbols.add(symbol)
        return symbol


def _outer_frames(frame: Frame) -> list[Frame]:
    """Those whose variables a call reads, by its own closure or by those that it is given."""

    def reached(inner: Frame) -> list[Frame]:
        parts = (part for item in inner.variables.values() for part in item.walk())
        makers = [part.label.frame for part in parts if isinstance(part, Closure)]
        return [each for each in (inner.parent, *makers) if each]

    return post_order(reached(frame), reached)


def _shared(outer: Frame) -> list[str]:
    read = read_from_inside(outer.definition.node)
    return [name for name in outer.variables if name.removeprefix(cell_of("")) in read]


def _handed_over(frame: Frame) -> State:
    """A helper's parameters, with the outer variables that it reads (lambda lifting)."""
    given = frame.variables | ({_PAUSED: frame.paused} if frame.paused else {})
    for at, outer in enumerate(_outer_frames(frame)):
        given |= {f"${at} {name}": outer.variables[name] for name in _shared(outer)}
    return given


@contextmanager
def _rebound(model: Frame, parameters: State) -> Iterator[Frame]:
    """The frame of a helper. Meanwhile its parameters stand for the outer variables."""
    outside = {outer: outer.variables for outer in _outer_frames(model)}
    for at, outer in enumerate(outside):
        outer.variables = {name: parameters[f"${at} {name}"] for name in _shared(outer)}
    own, paused = {name: parameters[name] for name in model.variables}, parameters.get(_PAUSED)
    try:
        yield replace(model, variables=own, paused=paused if isinstance(paused, Object) else None)
    finally:
        for outer, variables in outside.items():
            outer.variables = variables


def _lacks(b: Emitter, definition: Definition, name: str) -> None:
    b.fail("TypeError", f"{definition.node.name}() missing a required argument: {name!r}")
