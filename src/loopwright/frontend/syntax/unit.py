"""The functions of one translation: the entry, and one for each helper and its argument types."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from loopwright.errors import Place
from loopwright.frontend.interop.globals import Globals
from loopwright.frontend.syntax.frames import Frame, Generator, LocalFunction, bind, parameter_names
from loopwright.frontend.syntax.parsing import Definition, definition_of
from loopwright.frontend.syntax.statements import Body
from loopwright.frontend.syntax.variables import contains
from loopwright.frontend.types import crossing, forms
from loopwright.frontend.types.emitter import Diverges, Emitter
from loopwright.frontend.types.values import Constant, Item, Keywords, Tuple, Union
from loopwright.ir import types
from loopwright.ir.core import Value
from loopwright.ir.dialects import func
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.program import Program, machine_types
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType, Callout, Interface, Path, Step

#: How often the result of a recursive function may change its type while it is inferred.
_MOST_ROUNDS = 12


@dataclass(eq=False)
class _Helper:
    """`result` is `None` as long as no return is known. `inputs` follow the parameters."""

    symbol: str
    parameters: dict[str, forms.Form]
    result: forms.Form | None = None
    inputs: list[Path] = field(default_factory=list)
    op: func.FuncOp | None = None
    recursed: bool = False


class Unit:
    def __init__(self, function: FunctionType, changing: frozenset[Path], variables: bool) -> None:
        self.operations = 0
        #: Whether all arguments are row-major, and all global arrays met so far.
        self.is_row_major = True
        self.callouts: list[Callout] = []
        self.globals = Globals(function, changing)
        self._function = function
        self._variables = variables
        self._definitions: dict[FunctionType, Definition] = {}
        self._helpers: dict[object, _Helper] = {}
        self._active: list[FunctionType] = []
        self._symbols: set[str] = set()

    def translate(self, arguments: tuple[BoundaryType, ...]) -> Program:
        definition = self.definition(self._function, None)
        self.globals.assume_arguments(arguments)
        taken = machine_types(boundary.Tuple(arguments))
        op, b = self._begin(definition, self._symbol(definition), taken, None)
        del op.attributes["sym_visibility"]
        values, names = iter(op.parameters[:]), parameter_names(definition.node)
        bound: dict[str, Item] = {name: Tuple((), Keywords(())) for name in names}
        for at, (name, type_) in enumerate(zip(names, arguments, strict=False)):
            bound[name] = crossing.receive(b, type_, values, (Step("argument", at),))
            forms.give_name(bound[name], name)
        result: BoundaryType = boundary.Constant(None)
        returned: list[Value] = []
        with suppress(Diverges):
            item = Body(b, Frame(definition, self._function, (), bound), self._variables).run()
            result = crossing.result_type(b, item)
            returned = crossing.export(b, item, result)
        self._end(op, b, returned)

        module = ModuleOp.empty()
        for each in (op, *(helper.op for helper in self._helpers.values() if helper.op)):
            module.body.insert(each)
        outside = self.globals
        inputs = {path: outside.inputs[path] for path in b.inputs}
        tables = inputs, outside.assumed, outside.exceptions, self.callouts
        return Program(module, op, Interface(arguments, result, *tables))

    def inline(self, b: Emitter, function: Callable[..., Any], arguments: Sequence[Item]) -> Item:
        return self.call(b, Constant(function), arguments, {})

    def call(
        self, b: Emitter, callee: Constant, arguments: Sequence[Item], keywords: Mapping[str, Item]
    ) -> Item:
        """Call a Python function: the user's, a local one, or one of our library."""
        arguments = [b.force(item) for item in arguments]
        keywords = {name: b.force(item) for name, item in keywords.items()}
        if isinstance(local := callee.value, LocalFunction):
            bound = {**local.defaults, **bind(b, local.definition.node, arguments, keywords)}
            for name in parameter_names(local.definition.node):
                if name not in bound:
                    _lacks(b, local.definition, name)
            outer = local.frame
            return self._in_place(
                b, Frame(local.definition, outer.function, outer.path, bound, outer)
            )
        function, path = self.globals.function(b, callee)
        definition = self.definition(function, b.place)
        given, bound = bind(b, definition.node, arguments, keywords), {}
        for name in parameter_names(definition.node):
            try:
                step = Step("default", name)
                bound[name] = given.get(name) or self.globals.look_up(b, function, path, step)
            except LookupError:
                _lacks(b, definition, name)
        frame = Frame(definition, function, path, bound)
        if path is None or _makes_functions(definition) or any(map(_is_local, bound.values())):
            return self._in_place(b, frame)
        return self._call_helper(b, frame, bound)

    def _in_place(self, b: Emitter, frame: Frame) -> Item:
        saved = b.location, b.lines, b.caller
        if frame.is_users:
            b.writes += 1
            b.caller = b.caller if frame.parent else b.place
            b.lines = frame.definition.lines
        try:
            return Body(b, frame).run()
        finally:
            b.location, b.lines, b.caller = saved

    def _call_helper(self, b: Emitter, frame: Frame, bound: dict[str, Item]) -> Item:
        layout = {name: forms.form_of(item) for name, item in bound.items()}
        if frame.function in self._active:
            layout = {name: forms.without_literals(form) for name, form in layout.items()}
        key = frame.function, tuple(layout.values())
        if key not in self._helpers:
            self._helpers[key] = _Helper(self._symbol(frame.definition), layout)
            self._define(self._helpers[key], frame, b)
        helper = self._helpers[key]
        helper.recursed |= helper.op is None
        operands = forms.filled_state(b, bound, layout)
        for path in helper.inputs:
            operands += b.input(path, self.globals.inputs[path], str(path[-1].key))
        results = forms.slot_types(helper.result) if helper.result else []
        values = b.call(func.FuncOp.define(helper.symbol, (), results), operands)
        b.writes += 1
        if helper.result is None:
            raise Diverges
        return forms.unpack(helper.result, iter(values))

    def _define(self, helper: _Helper, frame: Frame, caller: Emitter) -> None:
        """A recursive call sees the result found so far, so translate until that is settled."""
        self._active.append(frame.function)
        earlier = len(self._helpers)
        for _ in range(_MOST_ROUNDS):
            before, helper.recursed = (helper.result, helper.inputs), False
            op = self._attempt(helper, frame, caller.place)
            if not helper.recursed or before == (helper.result, helper.inputs):
                helper.op = op
                self._active.pop()
                return
            self._helpers = dict(list(self._helpers.items())[:earlier])
        cause = f"The result of `{frame.definition.node.name}` has another type at every depth"
        caller.refuse(cause, "return numbers, arrays, or tuples of one length")

    def _attempt(self, helper: _Helper, model: Frame, caller: Place) -> func.FuncOp:
        taken = [type_ for form in helper.parameters.values() for type_ in forms.slot_types(form)]
        op, b = self._begin(model.definition, helper.symbol, taken, caller)
        bound = forms.unpack_state(helper.parameters, op.parameters[:])
        for path in helper.inputs:
            b.input(path, self.globals.inputs[path], str(path[-1].key))
        try:
            item = Body(b, Frame(model.definition, model.function, model.path, bound)).run()
            found = forms.form_of(item)
            helper.result = forms.join(helper.result or found, found)
            returned = forms.filled(b, item, helper.result)
        except Diverges:
            returned = forms.filled_state(b, {}, {"": helper.result} if helper.result else {})
        helper.inputs = list(b.inputs)
        self._end(op, b, returned)
        return op

    def _begin(
        self, definition: Definition, symbol: str, taken: list[types.Type], caller: Place | None
    ) -> tuple[func.FuncOp, Emitter]:
        op = func.FuncOp.define(symbol, taken, location=definition.location(definition.node))
        b = Emitter(self, op.entry, caller)
        b.location, b.lines = op.location, definition.lines
        return op, b

    def _end(self, op: func.FuncOp, b: Emitter, returned: list[Value]) -> None:
        b.insert(func.ReturnOp(returned))
        taken, results = (tuple(v.type for v in each) for each in (op.parameters, returned))
        op.type = types.FunctionType(taken, results)

    def definition(self, function: FunctionType, caller: Place | None) -> Definition:
        if function not in self._definitions:
            self._definitions[function] = definition_of(function, caller)
        return self._definitions[function]

    def _symbol(self, definition: Definition) -> str:
        name = definition.node.name.strip("<>")
        symbol = f"{name}.{len(self._symbols)}" if name in self._symbols else name
        self._symbols.add(symbol)
        return symbol


def _lacks(b: Emitter, definition: Definition, name: str) -> None:
    b.fail("TypeError", f"{definition.node.name}() missing a required argument: {name!r}")


def _parts(item: Item) -> Iterator[Item]:
    yield item
    if isinstance(item, Tuple | Union):
        for part in item.items if isinstance(item, Tuple) else item.members:
            yield from _parts(part)


def _is_local(item: Item) -> bool:
    """Whether `item` refers to variables of the function that is being translated."""
    knowns = (part.value for part in _parts(item) if isinstance(part, Constant))
    return any(isinstance(value, LocalFunction | Generator) for value in knowns)


def _makes_functions(definition: Definition) -> bool:
    """Such a helper might return one, which could then not see the helper's variables."""
    return contains(definition.node.body, ast.FunctionDef | ast.Lambda)
