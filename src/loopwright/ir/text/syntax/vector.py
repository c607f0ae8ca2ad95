"""The custom forms of the vector dialect's commonest operations, which `opt` writes."""

from loopwright.ir.text.templates import register_template

_ELEMENTS = " {operand}[{operands}]{attributes} : "

register_template("vector.broadcast", " {operand}{attributes} : {type:0} to {result}")
register_template("vector.step", "{attributes} : {result}")
register_template("vector.load", _ELEMENTS + "{type:0}, {result}")
register_template("vector.store", " {operand}," + _ELEMENTS + "{type:1}, {type:0}")
