"""The custom forms of the memref dialect."""

from __future__ import annotations

from loopwright.ir.text.templates import register_template
from loopwright.ir.types import INDEX, MemRefType, Type

_TYPED = "{attributes} : {type:0}"


def _element(array: Type) -> list[Type] | None:
    return [array.element] if isinstance(array, MemRefType) else None


def _index(_: Type) -> list[Type]:
    return [INDEX]


register_template("memref.load", " {operand}[{operands}]" + _TYPED, _element)
register_template("memref.store", " {operand}, {operand}[{operands}]{attributes} : {type:1}")
register_template("memref.dim", "{attributes} {operand}, {operand} : {type:0}", _index)
register_template(
    ["memref.alloc", "memref.alloca"], "({operands}){operands:[]}{attributes} : {result}"
)
register_template("memref.dealloc", " {operand}" + _TYPED)
register_template("memref.copy", " {operand}, {operand}" + _TYPED + " to {type:1}")
register_template("memref.cast", " {operand}" + _TYPED + " to {result}")
