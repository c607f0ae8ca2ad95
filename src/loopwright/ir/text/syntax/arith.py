"""The custom forms of the arith and math dialects."""

from __future__ import annotations

from collections.abc import Iterable

from loopwright.ir.attributes import Number, Opaque
from loopwright.ir.dialects import arith, math
from loopwright.ir.text.parser import Draft, Parser
from loopwright.ir.text.printer import Printer
from loopwright.ir.text.spelling import spell
from loopwright.ir.text.table import Syntax, register_syntax
from loopwright.ir.text.templates import Inference, register_template
from loopwright.ir.types import I1, I64, Type, shaped_like

_ONE, _TWO = " {operand}", " {operand}, {operand}"
_FAST = "{flags:fastmath=fastmath}"
_OVERFLOW = "{flags:overflowFlags=overflow}"
_ROUNDING = "{option:roundingmode=to_nearest_even|downward|upward|toward_zero|to_nearest_away}"
_UNIFORM = "{attributes} : {result}"
_FROM_FIRST = "{attributes} : {type:0}"
_CAST = _FROM_FIRST + " to {result}"


def _register(
    dialect: str, kinds: Iterable[str], text: str, infer: Inference | None = None
) -> None:
    register_template([f"{dialect}.{kind}" for kind in kinds], text, infer)


def _mask(type_: Type) -> list[Type]:
    return [shaped_like(type_, I1)]


def _pair(type_: Type) -> list[Type]:
    return [type_, type_]


def _comparison(predicates: Iterable[str], flags: str = "") -> str:
    return f" {{choice:predicate={'|'.join(predicates)}}},{_TWO}{flags}{_FROM_FIRST}"


def _read_constant(parser: Parser, draft: Draft) -> None:
    parser.attributes(draft)
    start = parser.position
    draft.attributes["value"] = parser.attribute()
    _decode_constant(parser, draft)
    value = draft.attributes["value"]
    if not isinstance(value, Number | Opaque) or value.type is None:
        raise parser.error("expected a value with a type, such as 1 : i32", start)
    draft.result_types = [value.type]


def _decode_constant(_: Parser, draft: Draft) -> None:
    value = draft.attributes.get("value")
    if isinstance(value, int):
        draft.attributes["value"] = Number(int(value), I1 if isinstance(value, bool) else I64)


def _write_constant(printer: Printer, op: arith.ConstantOp) -> str:
    return f"{printer.attributes(op, 'value')} {spell(op.attributes['value'])}"


def _read_select(parser: Parser, draft: Draft) -> None:
    draft.operands = parser.separated(parser.operand)
    parser.attributes(draft)
    parser.expect(":")
    draft.result_types = [parser.type()]
    has_mask = parser.take(",")
    parser.scope.check_type(draft.operands[0], draft.result_types[0] if has_mask else I1)
    if has_mask:
        draft.result_types = [parser.type()]


def _write_select(printer: Printer, op: arith.SelectOp) -> str:
    mask = "" if op.operands[0].type == I1 else f"{op.operands[0].type}, "
    return f" {printer.values(op.operands)}{printer.attributes(op)} : {mask}{op.result.type}"


register_syntax("arith.constant", Syntax(_read_constant, _write_constant, _decode_constant))
register_syntax("arith.select", Syntax(_read_select, _write_select))

# Later rows refine earlier ones.
_register("arith", arith.INTEGER_BINARY, _TWO + _UNIFORM)
_register("arith", ["addi", "subi", "muli", "shli"], _TWO + _OVERFLOW + _UNIFORM)
_register("arith", ["divsi", "divui", "shrsi", "shrui"], _TWO + "{option:isExact=exact}" + _UNIFORM)
_register("arith", arith.FLOAT_BINARY, _TWO + _FAST + _UNIFORM)
_register("arith", ["negf"], _ONE + _FAST + _UNIFORM)
_register("arith", arith.CASTS, _ONE + _CAST)
_register("arith", ["trunci"], _ONE + _OVERFLOW + _CAST)
_register("arith", ["extf"], _ONE + _FAST + _CAST)
_register("arith", ["truncf"], _ONE + _ROUNDING + _FAST + _CAST)
_register("arith", ["scaling_extf"], _TWO + _FAST + _FROM_FIRST + ", {type:1} to {result}")
_register(
    "arith", ["scaling_truncf"], _TWO + _ROUNDING + _FAST + _FROM_FIRST + ", {type:1} to {result}"
)
_register("arith", ["cmpi"], _comparison(arith.INTEGER_PREDICATES), _mask)
_register("arith", ["cmpf"], _comparison(arith.FLOAT_PREDICATES, _FAST), _mask)
_register("arith", ["addui_extended"], _TWO + _UNIFORM + ", {result}")
_register("arith", ["mulsi_extended", "mului_extended"], _TWO + _FROM_FIRST, _pair)

_register("math", math.UNARY, _ONE + _FAST + _UNIFORM)
_register("math", math.BINARY, _TWO + _FAST + _UNIFORM)
_register("math", math.TERNARY, _TWO + ", {operand}" + _FAST + _UNIFORM)
_register("math", ["isfinite", "isinf", "isnan", "isnormal"], _ONE + _FAST + _FROM_FIRST, _mask)
_register("math", ["sincos"], _ONE + _FAST + _FROM_FIRST, _pair)
_register("math", ["fpowi"], _TWO + _FAST + _UNIFORM + ", {type:1}")
_register("math", ["clampf"], _ONE + " to [{operand}, {operand}]" + _FAST + _UNIFORM)
