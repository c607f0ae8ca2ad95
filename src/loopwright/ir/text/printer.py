"""Writes operations, blocks and regions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Block, Operation, Region, Value, VerificationError
from loopwright.ir.text.attribute_reader import METADATA, PROPERTIES
from loopwright.ir.text.names import Names
from loopwright.ir.text.spelling import optional_dictionary, quoted, spell
from loopwright.ir.text.table import syntax_of
from loopwright.ir.types import FunctionType, type_list


class Printer:
    """Prints IR as MLIR text.

    An operation that fails its `verify` is written in generic form, so broken IR can be seen.
    """

    def __init__(self, generic: bool = False) -> None:
        self.generic = generic
        self.names = Names()
        self.indent = ""

    def file(self, op: Operation) -> str:
        metadata = op.attributes.get(METADATA)
        return f"{self.operation(op)}\n" + (f"{metadata}\n" if metadata else "")

    def operation(self, op: Operation) -> str:
        results = f"{self.names.results(op)} = " if op.results else ""
        if not op.IS_ISOLATED:
            return results + (self._custom_form(op) or self._generic_form(op))
        with self.names.isolated():
            return results + (self._custom_form(op) or self._generic_form(op))

    def value(self, value: Value) -> str:
        return self.names.value(value)

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.names.value, values))

    def typed_values(self, values: Sequence[Value]) -> str:
        return f"{self.values(values)} : {type_list(value.type for value in values)}"

    def attributes(self, op: Operation, *elided: str, keyword: str = "") -> str:
        return optional_dictionary(visible_attributes(op, *elided), keyword)

    def region(self, region: Region, *, label_entry: bool = True, implied: str = "") -> str:
        """`implied` names a terminator that is left out if it says nothing."""
        outer, lines = self.indent, ["{"]
        self.indent += "  "
        for block in region.blocks:
            if block is not region.entry or (label_entry and (block.arguments or not block.first)):
                lines.append(outer + self._label(block))
            for op in block:
                if op.name != implied or op.operands or op.attributes:
                    lines.append(self.indent + self.operation(op))
        self.indent = outer
        return "\n".join([*lines, outer + "}"])

    def _label(self, block: Block) -> str:
        arguments = ", ".join(f"{self.value(value)}: {value.type}" for value in block.arguments)
        return self.names.block(block) + (f"({arguments}):" if arguments else ":")

    def _custom_form(self, op: Operation) -> str | None:
        syntax = None if self.generic else syntax_of(op.name)
        if syntax is None or syntax.write is None or not _verifies(op):
            return None
        rest = syntax.write(self, op)
        return None if rest is None else op.name.replace("builtin.module", "module") + rest

    def _generic_form(self, op: Operation) -> str:
        syntax = syntax_of(op.name)
        attributes = visible_attributes(op)
        if syntax and syntax.encode and _verifies(op):
            attributes |= syntax.encode(op)
        text = f"{quoted(op.name)}({self.values(op.operands)})"
        if op.successors:
            text += f"[{', '.join(map(self.names.block, op.successors))}]"
        if (properties := _take_properties(op, attributes)) != {}:
            text += f" <{spell(properties)}>"
        if op.regions:
            text += f" ({', '.join([self.region(region) for region in op.regions])})"
        return f"{text}{optional_dictionary(attributes)} : {signature(op)}"


def signature(op: Operation) -> FunctionType:
    return FunctionType(tuple(v.type for v in op.operands), tuple(v.type for v in op.results))


def visible_attributes(op: Operation, *elided: str) -> dict[str, Attribute]:
    hidden = (PROPERTIES, METADATA, *elided)
    return {name: value for name, value in op.attributes.items() if name not in hidden}


def _take_properties(op: Operation, attributes: dict[str, Attribute]) -> Attribute:
    names = op.attributes.get(PROPERTIES, op.INHERENT)
    if isinstance(names, dict):
        return names[""]
    assert isinstance(names, tuple)
    return {str(name): attributes.pop(str(name)) for name in names if name in attributes}


def _verifies(op: Operation) -> bool:
    try:
        op.verify()
    except VerificationError:
        return False
    return True
