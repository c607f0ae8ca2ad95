"""The custom forms of the cf dialect."""

from __future__ import annotations

import re

from loopwright.ir.attributes import Attribute, DenseArray, Opaque, wrap_integer
from loopwright.ir.dialects import cf
from loopwright.ir.interfaces import Branch
from loopwright.ir.text.attribute_reader import AttributeReader
from loopwright.ir.text.parser import Draft, Parser
from loopwright.ir.text.printer import Printer
from loopwright.ir.text.source import ParseError, Source
from loopwright.ir.text.spelling import spell
from loopwright.ir.text.table import Syntax, register_syntax
from loopwright.ir.text.templates import register_template
from loopwright.ir.types import I1, I32, IntegerType, VectorType, byte_size

_RAW_ELEMENTS = re.compile(r'dense<"0x((?:[0-9a-fA-F]{2})+)">')


def _read_target(parser: Parser, draft: Draft) -> int:
    """`^label(operands : types)`. Returns the number of operands."""
    draft.successors.append(parser.successor())
    if not parser.take("("):
        return 0
    uses = parser.operands()
    parser.operand_types(uses)
    parser.expect(")")
    draft.operands += uses
    return len(uses)


def _write_targets(printer: Printer, op: Branch) -> list[str]:
    targets = []
    for block, edge in zip(op.successors, op.edges(), strict=True):
        values = [op.operands[position] for position in edge.operands]
        passed = f"({printer.typed_values(values)})" if values else ""
        targets.append(printer.names.block(block) + passed)
    return targets


def _read_branch(parser: Parser, draft: Draft) -> None:
    _read_target(parser, draft)
    parser.attributes(draft)


def _write_branch(printer: Printer, op: cf.BranchOp) -> str:
    return f" {_write_targets(printer, op)[0]}{printer.attributes(op)}"


def _read_conditional(parser: Parser, draft: Draft) -> None:
    draft.operands.append(parser.operand())
    if parser.take("weights"):
        parser.expect("(")
        weights = parser.enclosed("[]", lambda: parser.sized_integer(I32))
        parser.expect(")")
        draft.attributes["branch_weights"] = DenseArray(I32, tuple(weights))
    parser.expect(",")
    if_true = _read_target(parser, draft)
    parser.expect(",")
    draft.set_segments(1, if_true, _read_target(parser, draft))
    parser.attributes(draft)


def _write_conditional(printer: Printer, op: cf.CondBranchOp) -> str:
    text, elided = f" {printer.value(op.operands[0])}", ["operandSegmentSizes"]
    if isinstance(weights := op.attributes.get("branch_weights"), DenseArray):
        text += f" weights({spell(weights.values)})"
        elided.append("branch_weights")
    return ", ".join([text, *_write_targets(printer, op)]) + printer.attributes(op, *elided)


def _read_switch(parser: Parser, draft: Draft) -> None:
    draft.operands.append(parser.operand())
    parser.expect(":")
    type_ = parser.type()
    if not isinstance(type_, IntegerType):
        raise parser.error(f"'cf.switch' cannot be used on {type_}", draft.position)
    parser.scope.check_type(draft.operands[0], type_)
    parser.expect(",", "[", "default", ":")
    default, cases, sizes = _read_target(parser, draft), [], []
    while parser.take(","):
        cases.append(parser.sized_integer(type_))
        parser.expect(":")
        sizes.append(_read_target(parser, draft))
    parser.expect("]")
    if cases:
        draft.attributes["case_values"] = DenseArray(type_, tuple(cases))
    draft.attributes["case_operand_segments"] = DenseArray(I32, tuple(sizes))
    draft.set_segments(1, default, sum(sizes))
    parser.attributes(draft)


def _write_switch(printer: Printer, op: cf.SwitchOp) -> str:
    cases = zip(("default", *op.cases), _write_targets(printer, op), strict=True)
    lines = ",\n".join(f"{printer.indent}  {case}: {target}" for case, target in cases)
    flag = printer.typed_values(op.operands[:1])
    return f" {flag}, [\n{lines}\n{printer.indent}]{printer.attributes(op, *op.INHERENT)}"


def _decode_switch(parser: Parser, draft: Draft) -> None:
    """MLIR keeps the cases as a `dense` vector: a list, one value for all, or raw bytes."""
    dense = draft.attributes.get("case_values")
    if not isinstance(dense, Opaque):
        return
    type_, count = dense.type, len(draft.successors) - 1
    if not (isinstance(type_, VectorType) and isinstance(type_.element, IntegerType)):
        raise parser.error("'case_values' must be a vector of integers", draft.position)
    try:
        cases = _dense_integers(dense.text, type_.element)
    except ParseError as error:
        raise parser.error(f"in 'case_values': {error.cause}", draft.position) from None
    cases = cases * count if len(cases) == 1 and type_.lanes == count else cases
    draft.attributes["case_values"] = DenseArray(type_.element, tuple(cases))


def _dense_integers(text: str, element: IntegerType) -> list[int]:
    if raw := _RAW_ELEMENTS.fullmatch(text):
        data, size = bytes.fromhex(raw[1]), byte_size(element)
        items = (data[start : start + size] for start in range(0, len(data), size))
        return [wrap_integer(int.from_bytes(item, "little"), element.width) for item in items]
    reader = AttributeReader(Source(text, ""))
    reader.expect("dense", "<")
    if reader.at("["):
        return reader.enclosed("[]", lambda: reader.sized_integer(element))
    return [reader.sized_integer(element)]


def _encode_switch(op: cf.SwitchOp) -> dict[str, Attribute]:
    if not op.cases:
        return {}
    type_ = op.operands[0].type
    cases = tuple(map(bool, op.cases)) if type_ == I1 else op.cases
    return {"case_values": Opaque(f"dense<{spell(cases)}>", VectorType(len(cases), type_))}


register_syntax("cf.br", Syntax(_read_branch, _write_branch))
register_syntax("cf.cond_br", Syntax(_read_conditional, _write_conditional))
register_syntax("cf.switch", Syntax(_read_switch, _write_switch, _decode_switch, _encode_switch))
register_template("cf.assert", " {operand}, {string:msg}{attributes}")
