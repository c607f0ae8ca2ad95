"""How attributes, strings and numbers are written."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping

from loopwright.ir.attributes import Attribute, DenseArray, Number, Opaque, SymbolRef, Unit
from loopwright.ir.text.scanner import WORD
from loopwright.ir.types import I1, FloatType, Type

#: The `struct` format for a float of each width.
FLOAT_FORMATS = {16: ">e", 32: ">f", 64: ">d"}

_NEEDS_ESCAPE = re.compile(r"[^ !#-\[\]-~]")


def spell(attribute: Attribute) -> str:
    match attribute:
        case bool():
            return "true" if attribute else "false"
        case int():
            return f"{attribute} : i64"
        case str():
            return quoted(attribute)
        case Unit():
            return "unit"
        case Number(value, type_):
            return _scalar(value, type_) + ("" if type_ == I1 else f" : {type_}")
        case SymbolRef(name):
            return f"@{identifier(name)}"
        case DenseArray(element, values):
            items = ", ".join(_scalar(value, element) for value in values)
            return f"array<{element}: {items}>" if values else f"array<{element}>"
        case Opaque(text, type_):
            return text if type_ is None else f"{text} : {type_}"
        case tuple():
            return f"[{', '.join(map(_element, attribute))}]"
        case dict():
            return dictionary(attribute)
    return str(attribute)


def dictionary(attributes: Mapping[str, Attribute]) -> str:
    entries = (
        identifier(name) + ("" if isinstance(value, Unit) else f" = {spell(value)}")
        for name, value in sorted(attributes.items())
    )
    return f"{{{', '.join(entries)}}}"


def optional_dictionary(attributes: Mapping[str, Attribute], keyword: str = "") -> str:
    """A space, the keyword if there is one, and the dictionary; nothing if that is empty."""
    if not attributes:
        return ""
    return f" {keyword} {dictionary(attributes)}" if keyword else f" {dictionary(attributes)}"


def identifier(name: str) -> str:
    return name if WORD.fullmatch(name) else quoted(name)


def quoted(text: str) -> str:
    return f'"{_NEEDS_ESCAPE.sub(_escape, text)}"'


def round_float(value: float, width: int) -> float:
    format_ = FLOAT_FORMATS[width]
    try:
        return float(struct.unpack(format_, struct.pack(format_, value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def _element(attribute: Attribute) -> str:
    return str(attribute) if type(attribute) is int else spell(attribute)


def _escape(match: re.Match[str]) -> str:
    errors = "surrogateescape" if "\udc80" <= match[0] <= "\udcff" else "surrogatepass"
    return "".join(f"\\{byte:02X}" for byte in match[0].encode(errors=errors))


def _scalar(value: float, type_: Type) -> str:
    if isinstance(type_, FloatType):
        return _float(round_float(value, type_.width), type_.width)
    return spell(bool(value)) if type_ == I1 else str(value)


def _float(value: float, width: int) -> str:
    """The shortest decimal that reads back as `value`; the bits of what has no decimal."""
    if not math.isfinite(value):
        return "0x" + struct.pack(FLOAT_FORMATS[width], value).hex().upper()
    decimals = (float(f"{value:.{digits}e}") for digits in range(17))
    text = repr(
        value if width == 64 else next(d for d in decimals if round_float(d, width) == value)
    )
    return text if "." in text else text.replace("e", ".0e")
