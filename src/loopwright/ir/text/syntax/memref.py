"""The custom forms of the memref dialect."""

from __future__ import annotations

from loopwright.ir.attributes import UNIT, Number, Opaque
from loopwright.ir.dialects.memref import COMBINERS
from loopwright.ir.text.affine_reader import read_map
from loopwright.ir.text.parser import Draft, Parser
from loopwright.ir.text.syntax.scf import read_body
from loopwright.ir.text.table import Syntax, register_syntax
from loopwright.ir.text.templates import register_template
from loopwright.ir.types import I32, INDEX, MemRefType, ShapedType, Type

_TYPED = "{attributes} : {type:0}"
_CONVERTED = _TYPED + " to {result}"


def _element(array: Type) -> list[Type] | None:
    return [array.element] if isinstance(array, MemRefType) else None


def _index(_: Type) -> list[Type]:
    return [INDEX]


def _read_array_type(parser: Parser, draft: Draft) -> MemRefType:
    """`: memref<...>`, which is the type of the first operand, if there is one."""
    parser.expect(":")
    start, type_ = parser.position, parser.ranked_memref_type()
    parser.check_types(draft.operands[:1], [type_] * bool(draft.operands), start)
    return type_


def _read_element(parser: Parser, draft: Draft) -> None:
    draft.operands = [parser.operand(), *parser.enclosed("[]", parser.operand)]


def _read_global(parser: Parser, draft: Draft) -> None:
    if parser.at('"'):
        draft.attributes["sym_visibility"] = parser.string()
    if parser.take("constant"):
        draft.attributes["constant"] = UNIT
    draft.attributes["sym_name"] = parser.symbol()
    type_ = draft.attributes["type"] = _read_array_type(parser, draft)
    if parser.take("="):
        tensor = ShapedType("tensor", "".join(f"{size}x" for size in type_.shape), type_.element)
        is_given = not parser.take("uninitialized")
        draft.attributes["initial_value"] = Opaque(parser.elements(), tensor) if is_given else UNIT
    parser.attributes(draft)


def _read_transpose(parser: Parser, draft: Draft) -> None:
    draft.operands.append(parser.operand())
    draft.attributes["permutation"] = read_map(parser)
    parser.attributes(draft)
    _read_array_type(parser, draft)
    parser.expect("to")
    draft.result_types = [parser.type()]


def _read_prefetch(parser: Parser, draft: Draft) -> None:
    def flag(name: str, yes: str, no: str) -> None:
        parser.expect(",")
        draft.attributes[name] = is_set = parser.take(yes)
        if not is_set:
            parser.expect(no)

    _read_element(parser, draft)
    flag("isWrite", "write", "read")
    parser.expect(",", "locality", "<")
    draft.attributes["localityHint"] = Number(parser.sized_integer(I32), I32)
    parser.expect(">")
    flag("isDataCache", "data", "instr")
    parser.attributes(draft)
    _read_array_type(parser, draft)


def _read_atomic(parser: Parser, draft: Draft) -> None:
    _read_element(parser, draft)
    draft.result_types = [_read_array_type(parser, draft).element]
    parser.region(draft)
    parser.attributes(draft)


def _read_scope(parser: Parser, draft: Draft) -> None:
    draft.result_types = parser.arrow_types()
    read_body(parser, draft, (), "memref.alloca_scope.return")
    parser.attributes(draft)


register_syntax("memref.global", Syntax(_read_global))
register_syntax("memref.transpose", Syntax(_read_transpose))
register_syntax("memref.prefetch", Syntax(_read_prefetch))
register_syntax("memref.generic_atomic_rmw", Syntax(_read_atomic))
register_syntax("memref.alloca_scope", Syntax(_read_scope))
register_template("memref.load", " {operand}[{operands}]" + _TYPED, _element)
register_template("memref.store", " {operand}, {operand}[{operands}]{attributes} : {type:1}")
register_template("memref.dim", "{attributes} {operand}, {operand} : {type:0}", _index)
register_template(
    ["memref.alloc", "memref.alloca"], "({operands}){operands:[]}{attributes} : {result}"
)
register_template("memref.dealloc", " {operand}" + _TYPED)
register_template("memref.copy", " {operand}, {operand}" + _TYPED + " to {type:1}")
register_template(["memref.cast", "memref.memory_space_cast"], " {operand}" + _CONVERTED)
register_template("memref.realloc", " {operand}{operands:()}" + _CONVERTED)
register_template("memref.view", " {operand}[{operand}][{operands}]" + _CONVERTED)
register_template(
    "memref.subview",
    " {operand}{mixed:static_offsets} {mixed:static_sizes} {mixed:static_strides}" + _CONVERTED,
)
register_template(
    "memref.reinterpret_cast",
    " {operand} to offset: {mixed:static_offsets}, sizes: {mixed:static_sizes},"
    " strides: {mixed:static_strides}" + _CONVERTED,
)
register_template(
    "memref.collapse_shape", " {operand} {array:reassociation}" + _TYPED + " into {result}"
)
register_template(
    "memref.expand_shape",
    " {operand} {array:reassociation} output_shape {mixed:static_output_shape}"
    + _TYPED
    + " into {result}",
)
register_template("memref.reshape", " {operand}({operand}){attributes} : {signature}")
register_template("memref.get_global", " {symbol:name} : {result}{attributes}")
register_template("memref.rank", " {operand}" + _TYPED, _index)
register_template("memref.assume_alignment", " {operand}, {i32:alignment}" + _TYPED, lambda t: [t])
register_template(
    "memref.atomic_rmw",
    " {choice:kind=" + "|".join(COMBINERS) + "} {operand}, {operand}[{operands}]{attributes}"
    " : ({type:0}, {type:1}) -> {result}",
)
register_template(
    ["memref.extract_aligned_pointer_as_index", "memref.extract_strided_metadata"],
    " {operand} : {type:0} -> {results}{attributes}",
)
register_template("memref.atomic_yield", " {operand}" + _TYPED)
register_template("memref.alloca_scope.return", "{attributes} {operands}{types}")
