"""Brings rules that are written in Python into the module, and names what is generated."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from loopwright.analysis.context import PassContext
from loopwright.autodiff.structure import cast_array
from loopwright.frontend import translate
from loopwright.ir.attributes import UNIT, SymbolRef
from loopwright.ir.builder import Builder
from loopwright.ir.core import Location, Operation, Value
from loopwright.ir.dialects import func, heap, lw, memref
from loopwright.ir.interfaces import Call
from loopwright.ir.program import Program
from loopwright.ir.types import FloatType, Type
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType, Callout
from loopwright.transforms.rewriting import copy_body


@lru_cache(maxsize=256)
def _template(rule: Any, types: tuple[BoundaryType, ...]) -> Program:
    return translate(rule, types, is_differentiated=True)


def array_boundary(array: Value, is_complex: bool) -> boundary.Array:
    type_ = memref.type_of(array)
    assert isinstance(type_.element, FloatType)
    size = type_.element.width // 8
    if is_complex:
        return boundary.Array(np.dtype(f"c{2 * size}"), type_.rank - 1, type_.pair_axis)
    return boundary.Array(np.dtype(f"f{size}"), type_.rank, type_.unit_axis)


class Library:
    def __init__(self, context: PassContext) -> None:
        self.context, self._module = context, context.module
        kinds = (op.kind for op in self._module.walk() if isinstance(op, heap.NewOp))
        self._numbers = itertools.count(max(kinds, default=0) + 1)

    def fresh(self) -> int:
        """A number for a kind of object, or for a symbol."""
        return next(self._numbers)

    def define(self, name: str, inputs: Sequence[Type], location: Location) -> func.FuncOp:
        """A new function that stays a call."""
        function = func.FuncOp.define(f"{name}.d{self.fresh()}", inputs, location=location)
        function.attributes |= {"no_inline": UNIT, lw.LIBRARY: UNIT}
        return self._module.body.insert(function)

    def callout(self, op: Operation) -> Callout:
        position = op.attributes["callout"]
        assert isinstance(position, int)
        return self.context.callouts[position]

    def add_callout(self, callout: Callout) -> int:
        self.context.callouts.append(callout)
        return len(self.context.callouts) - 1

    def add_copies(self, functions: Sequence[func.FuncOp]) -> dict[str, func.FuncOp]:
        """Private copies, under new names, that call each other."""
        names = {each.symbol: f"{each.symbol}.d{self.fresh()}" for each in functions}
        copies = {names[each.symbol]: self._module.body.insert(each.clone()) for each in functions}
        for name, copy in copies.items():
            copy.attributes |= {"sym_name": name, "sym_visibility": "private"}
            for op in copy.walk():
                if isinstance(op, Call) and op.callee in names:
                    op.attributes["callee"] = SymbolRef(names[op.callee])
        return copies

    def call(
        self,
        b: Builder,
        rule: Callable[..., Any],
        types: Sequence[BoundaryType],
        operands: Sequence[Value],
        *,
        in_place: bool = False,
    ) -> list[Value]:
        program = _template(rule, tuple(types))
        helpers = [each for each in program.module.body if isinstance(each, func.FuncOp)]
        entry, *_ = copies = list(self.add_copies(helpers).values())
        for op in (op for copy in copies for op in copy.walk()):
            op.location = b.location
            for value in op.results:
                value.name = None
            if isinstance(op, func.FuncOp):
                op.attributes[lw.LIBRARY] = UNIT
            elif isinstance(position := op.attributes.get("callout"), int):
                op.attributes["callout"] = self.add_callout(program.interface.callouts[position])
        pairs = zip(operands, entry.parameters, strict=True)
        given = [cast_array(b, value, wanted.type) for value, wanted in pairs]
        if not in_place:
            return b.call(entry, given)
        results = copy_body(b, entry.entry, given)
        entry.erase()
        return results
