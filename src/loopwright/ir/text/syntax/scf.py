"""The custom forms of the scf dialect."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.attributes import UNIT, DenseArray
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.dialects import scf
from loopwright.ir.registry import operation_class
from loopwright.ir.text.parser import Argument, Draft, Name, Parser
from loopwright.ir.text.printer import Printer, signature
from loopwright.ir.text.table import Syntax, register_syntax
from loopwright.ir.text.templates import register_template
from loopwright.ir.types import I64, INDEX, Type, type_list

_YIELD = scf.YieldOp.NAME


def read_body(
    parser: Parser, draft: Draft, arguments: Sequence[Argument] = (), terminator: str = _YIELD
) -> None:
    """A region of one block, whose `terminator` may be left out."""
    region = parser.region(draft, arguments)
    block = region.blocks[-1] if region.blocks else region.append(Block())
    if not (block.last and (block.last.IS_TERMINATOR or block.last.name == terminator)):
        block.insert(operation_class(terminator)(name=terminator, location=draft.location))


def read_assignments(parser: Parser, draft: Draft) -> list[Name]:
    """`(%argument = %operand, ...)`."""

    def assignment() -> Name:
        name = parser.name()
        parser.expect("=")
        draft.operands.append(parser.operand())
        return name

    return parser.enclosed("()", assignment)


def bind(parser: Parser, draft: Draft, names: list[Name], types: Sequence[Type]) -> list[Argument]:
    """Give `types` to `names` and to the operands that were just assigned to them."""
    parser.check_types(draft.operands[len(draft.operands) - len(names) :], types, draft.position)
    return list(zip(names, types, strict=True))


def read_carried(parser: Parser, draft: Draft) -> list[Argument]:
    """`iter_args(%argument = %operand, ...) -> types`, if that comes next."""
    if not parser.take("iter_args"):
        return []
    names = read_assignments(parser, draft)
    parser.expect("->")
    draft.result_types = parser.result_types()
    return bind(parser, draft, names, draft.result_types)


def write_carried(
    printer: Printer, loop: Operation, carried: Sequence[Value], inits: Sequence[Value]
) -> str:
    assignments = _write_assignments(printer, carried, inits)
    return f" iter_args{assignments}{_write_results(loop)}" if inits else ""


def _write_assignments(printer: Printer, names: Sequence[Value], values: Sequence[Value]) -> str:
    pairs = zip(map(printer.value, names), map(printer.value, values), strict=True)
    return f"({', '.join(f'{name} = {value}' for name, value in pairs)})"


def _write_results(op: Operation) -> str:
    return f" -> ({type_list(result.type for result in op.results)})" if op.results else ""


def write_body(printer: Printer, region: Region, terminator: str = _YIELD) -> str:
    return printer.region(region, label_entry=False, implied=terminator)


def read_branches(parser: Parser, draft: Draft, terminator: str = _YIELD) -> None:
    """`-> types {...} else {...} {attributes}`: what follows the condition of an `if`."""
    draft.result_types = parser.arrow_types()
    read_body(parser, draft, (), terminator)
    if parser.take("else"):
        read_body(parser, draft, (), terminator)
    else:
        draft.regions.append(Region())
    parser.attributes(draft)


def write_branches(printer: Printer, op: Operation, terminator: str = _YIELD) -> str:
    """The result types and the regions of an `if`."""
    sides = (write_body(printer, region, terminator) for region in op.regions if region.blocks)
    return f"{_write_results(op)} {' else '.join(sides)}"


def _read_for(parser: Parser, draft: Draft) -> None:
    if parser.take("unsigned"):
        draft.attributes["unsignedCmp"] = UNIT
    variable = parser.name()
    for token in ("=", "to", "step"):
        parser.expect(token)
        draft.operands.append(parser.operand())
    carried = read_carried(parser, draft)
    type_ = parser.type() if parser.take(":") else INDEX
    parser.check_types(draft.operands[:3], [type_] * 3, draft.position)
    read_body(parser, draft, [(variable, type_), *carried])
    parser.attributes(draft)


def _write_for(printer: Printer, op: scf.ForOp) -> str | None:
    if len(op.carried) != len(op.inits):
        return None
    variable, lower, upper, step = map(printer.value, (op.induction_variable, *op.operands[:3]))
    text = " unsigned" if "unsignedCmp" in op.attributes else ""
    text += f" {variable} = {lower} to {upper} step {step}"
    text += write_carried(printer, op, op.carried, op.inits)
    if op.lower.type != INDEX:
        text += f" : {op.lower.type}"
    return f"{text} {write_body(printer, op.regions[0])}{printer.attributes(op, 'unsignedCmp')}"


def _read_if(parser: Parser, draft: Draft) -> None:
    draft.operands.append(parser.operand())
    read_branches(parser, draft)


def _write_if(printer: Printer, op: scf.IfOp) -> str:
    return f" {printer.value(op.condition)}{write_branches(printer, op)}{printer.attributes(op)}"


def _read_while(parser: Parser, draft: Draft) -> None:
    names = read_assignments(parser, draft) if parser.at("(") else []
    parser.expect(":")
    type_ = parser.function_type()
    draft.result_types = list(type_.results)
    parser.region(draft, bind(parser, draft, names, type_.inputs))
    parser.expect("do")
    parser.region(draft)
    parser.attributes(draft, "attributes")


def _write_while(printer: Printer, op: scf.WhileOp) -> str | None:
    if len(op.before.arguments) != len(op.operands):
        return None
    text = (
        f" {_write_assignments(printer, op.before.arguments, op.operands)}" if op.operands else ""
    )
    before, after = printer.region(op.regions[0], label_entry=False), printer.region(op.regions[1])
    attributes = printer.attributes(op, keyword="attributes")
    return f"{text} : {signature(op)} {before} do {after}{attributes}"


def _read_condition(parser: Parser, draft: Draft) -> None:
    parser.expect("(")
    condition = parser.operand()
    parser.expect(")")
    parser.attributes(draft)
    draft.operands = [condition, *parser.operands()]
    parser.operand_types(draft.operands[1:])


def _write_condition(printer: Printer, op: scf.ConditionOp) -> str:
    passed = f" {printer.typed_values(op.operands[1:])}" if op.operands[1:] else ""
    return f"({printer.value(op.operands[0])}){printer.attributes(op)}{passed}"


def _read_switch(parser: Parser, draft: Draft) -> None:
    draft.operands.append(parser.operand())
    parser.attributes(draft)
    if parser.take("->"):
        draft.result_types = parser.separated(parser.type)
    cases = []
    while parser.take("case"):
        cases.append(parser.sized_integer(I64))
        read_body(parser, draft)
    parser.expect("default")
    read_body(parser, draft)
    draft.regions.insert(0, draft.regions.pop())
    draft.attributes["cases"] = DenseArray(I64, tuple(cases))


def _write_switch(printer: Printer, op: scf.IndexSwitchOp) -> str:
    lines = [f" {printer.value(op.operands[0])}{printer.attributes(op, 'cases')}"]
    if op.results:
        lines[0] += f" -> {type_list(result.type for result in op.results)}"
    for case, region in zip(op.cases, op.regions[1:], strict=True):
        lines.append(f"case {case} {printer.region(region)}")
    lines.append(f"default {printer.region(op.regions[0])}")
    return f"\n{printer.indent}".join(lines)


def _read_execute(parser: Parser, draft: Draft) -> None:
    draft.result_types = parser.arrow_types()
    if parser.take("no_inline"):
        draft.attributes["no_inline"] = UNIT
    parser.region(draft)
    parser.attributes(draft)


register_syntax("scf.execute_region", Syntax(_read_execute))
register_syntax("scf.for", Syntax(_read_for, _write_for))
register_syntax("scf.if", Syntax(_read_if, _write_if))
register_syntax("scf.while", Syntax(_read_while, _write_while))
register_syntax("scf.condition", Syntax(_read_condition, _write_condition))
register_syntax("scf.index_switch", Syntax(_read_switch, _write_switch))
register_template("scf.yield", "{attributes} {operands}{types}")
