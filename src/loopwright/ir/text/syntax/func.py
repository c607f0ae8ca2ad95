"""The custom forms of the builtin and func dialects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from loopwright.ir.attributes import Attribute, SymbolRef
from loopwright.ir.core import Block, Operation, Region
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.dialects.func import VISIBILITIES, FuncOp
from loopwright.ir.text.parser import Draft, Name, Parser
from loopwright.ir.text.printer import Printer
from loopwright.ir.text.spelling import optional_dictionary, spell
from loopwright.ir.text.table import Syntax, register_syntax
from loopwright.ir.text.templates import register_template
from loopwright.ir.types import FunctionType, Type, result_list

_IN_SIGNATURE = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")


@dataclass(frozen=True)
class _Entry:
    """A parameter or a result in a function's signature."""

    name: Name | None
    type: Type
    attributes: dict[str, Attribute]


def _read_module(parser: Parser, draft: Draft) -> None:
    if parser.at("@"):
        draft.attributes["sym_name"] = parser.symbol()
    parser.attributes(draft, "attributes")
    region = parser.region(draft)
    if not region.blocks:
        region.append(Block())


def _write_module(printer: Printer, op: ModuleOp) -> str:
    name, text = op.attributes.get("sym_name"), printer.attributes(op, keyword="attributes")
    if isinstance(name, str):
        text = (
            f" {spell(SymbolRef(name))}{printer.attributes(op, 'sym_name', keyword='attributes')}"
        )
    return f"{text} {printer.region(op.regions[0], label_entry=False)}"


def _read_entry(parser: Parser, *, may_be_named: bool) -> _Entry:
    name = None
    if may_be_named and parser.at("%"):
        name = parser.name()
        parser.expect(":")
    entry = _Entry(name, parser.type(), parser.dictionary() if parser.at("{") else {})
    parser.skip_location()
    return entry


def _read_results(parser: Parser) -> list[_Entry]:
    if not parser.take("->"):
        return []
    if parser.at("("):
        return parser.enclosed("()", lambda: _read_entry(parser, may_be_named=False))
    return [_Entry(None, parser.type(), {})]


def _read_function(parser: Parser, draft: Draft) -> None:
    if visibility := next((word for word in VISIBILITIES if parser.take(word)), None):
        draft.attributes["sym_visibility"] = visibility
    draft.attributes["sym_name"] = parser.symbol()
    start = parser.position
    inputs = parser.enclosed("()", lambda: _read_entry(parser, may_be_named=True))
    arguments = [(entry.name, entry.type) for entry in inputs if entry.name]
    if arguments and len(arguments) != len(inputs):
        raise parser.error("either all parameters have names, or none has", start)
    results = _read_results(parser)
    draft.attributes["function_type"] = FunctionType(
        tuple(entry.type for entry in inputs), tuple(entry.type for entry in results)
    )
    for name, entries in (("arg_attrs", inputs), ("res_attrs", results)):
        if any(entry.attributes for entry in entries):
            draft.attributes[name] = tuple(entry.attributes for entry in entries)
    parser.attributes(draft, "attributes")
    if not parser.at("{") or parser.at("{-#"):
        draft.regions.append(Region())
    elif not parser.region(draft, arguments).blocks:
        raise parser.error("the function's body is empty: it needs a return", draft.position)


def _write_function(printer: Printer, op: FuncOp) -> str:
    inputs = [str(type_) for type_ in op.type.inputs]
    if not op.is_external:
        inputs = [f"{printer.value(value)}: {value.type}" for value in op.parameters]
    text = f" {op.attributes['sym_visibility']}" if "sym_visibility" in op.attributes else ""
    text += f" {spell(SymbolRef(op.symbol))}{_write_entries(op, 'arg_attrs', inputs)}"
    if op.attributes.get("res_attrs"):
        text += f" -> {_write_entries(op, 'res_attrs', [str(t) for t in op.type.results])}"
    elif op.type.results:
        text += f" -> {result_list(op.type.results)}"
    text += printer.attributes(op, *_IN_SIGNATURE, keyword="attributes")
    return text if op.is_external else f"{text} {printer.region(op.regions[0], label_entry=False)}"


def _write_entries(op: Operation, name: str, entries: Sequence[str]) -> str:
    dictionaries = op.attributes.get(name, ({},) * len(entries))
    assert isinstance(dictionaries, tuple)
    texts = [optional_dictionary(each) for each in dictionaries if isinstance(each, dict)]
    return f"({', '.join(entry + text for entry, text in zip(entries, texts, strict=True))})"


def _results_of(callee: Type) -> list[Type] | None:
    return list(callee.results) if isinstance(callee, FunctionType) else None


register_syntax("builtin.module", Syntax(_read_module, _write_module))
register_syntax("func.func", Syntax(_read_function, _write_function))
register_template("func.call", " {symbol:callee}({operands}){attributes} : {signature}")
register_template(
    "func.call_indirect", " {operand}({operands}){attributes} : {type:0}", _results_of
)
register_template("func.constant", "{attributes} {symbol:value} : {result}")
register_template("func.return", "{attributes} {operands}{types}")
register_template(
    "builtin.unrealized_conversion_cast", " {operands}{types} to {results}{attributes}"
)
