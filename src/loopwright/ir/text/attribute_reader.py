"""Reads attributes."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable

from loopwright.ir.attributes import (
    UNIT,
    Attribute,
    DenseArray,
    Number,
    Opaque,
    SymbolRef,
    wrap_integer,
)
from loopwright.ir.text.affine_reader import read_map, read_set
from loopwright.ir.text.scanner import INTEGER, WORD, Scanner
from loopwright.ir.text.spelling import FLOAT_FORMATS, quoted, round_float, spell
from loopwright.ir.text.type_reader import TypeReader
from loopwright.ir.types import F64, I64, FloatType, IntegerType, OpaqueType, Type

#: Keys of `Operation.attributes` that no file can spell. The first lists the attributes that were
#: written as properties of an unknown operation; the second holds a file's `{-# ... #-}` section.
PROPERTIES = "\ud800properties"
METADATA = "\ud800metadata"

_NUMBER = re.compile(r"-?(?:0x[0-9a-fA-F]+|[0-9]+(?:\.[0-9]*(?:[eE][-+]?[0-9]+)?)?)")
_CONSTANTS: dict[str, Attribute] = {"true": True, "false": False, "unit": UNIT}
_TYPED_LITERALS = ("dense", "dense_resource", "sparse")
_UNTYPED_LITERALS = ("strided", "loc")
_AFFINE: dict[str, Callable[[Scanner], Attribute]] = {
    "affine_map": read_map,
    "affine_set": read_set,
}
_KEYWORDS = {*_CONSTANTS, *_TYPED_LITERALS, *_UNTYPED_LITERALS, *_AFFINE, "array", "distinct"}


class AttributeReader(TypeReader):
    def attribute(self) -> Attribute:
        if self.at("["):
            with self.nested():
                return tuple(self.enclosed("[]", self.attribute))
        if self.at("{"):
            return self.dictionary()
        if self.at('"'):
            text = self.string()
            return Opaque(quoted(text), self.type()) if self.take(":") else text
        if self.at("@"):
            return self._symbol_path()
        if self.at("#"):
            return self.dialect_item(lambda text: Opaque(text, self._optional_type()))
        if self.peek(_NUMBER):
            return self._number()
        if word := self.peek(WORD):
            return self._named_attribute(word)
        if not self.at(("(", "!")):
            raise self.expected("an attribute")
        return self.type()

    def dictionary(self, into: dict[str, Attribute] | None = None) -> dict[str, Attribute]:
        entries = {} if into is None else into

        def entry() -> None:
            start = self.position
            name = self.string() if self.at('"') else self.token(WORD, "the name of an attribute")
            if name in entries:
                raise self.error(f"the attribute '{name}' is given twice", start)
            entries[name] = self.attribute() if self.take("=") else UNIT

        with self.nested():
            self.enclosed("{}", entry)
        return entries

    def symbol(self) -> str:
        if not self.take("@"):
            raise self.expected("a symbol such as @name")
        return self.string() if self.at('"') else self.token(WORD, "the name of a symbol")

    def sized_integer(self, type_: IntegerType) -> int:
        """An integer without a type of its own, as a `Number` of `type_` stores it."""
        start = self.position
        if type_.width == 1 and self.peek(WORD) in ("true", "false"):
            return int(self.token(WORD, "a boolean") == "true")
        return self._fitted(self.integer(), type_, start)

    def elements(self) -> str:
        """`dense<...>` and its kin, where the type goes without saying."""
        word = self.peek(WORD)
        if word not in _TYPED_LITERALS or not (self.take(word) and self.at("<")):
            raise self.expected("elements such as dense<[1, 2]>")
        return word + self.bracketed()

    def skip_location(self) -> None:
        if self.take("loc"):
            if not self.at("("):
                raise self.expected("'('")
            self.bracketed(expand=False)

    def _optional_type(self) -> Type | None:
        return self.type() if self.take(":") else None

    def _symbol_path(self) -> Attribute:
        path = [SymbolRef(self.symbol())]
        while self.take("::"):
            path.append(SymbolRef(self.symbol()))
        return path[0] if len(path) == 1 else Opaque("::".join(map(spell, path)))

    def _named_attribute(self, word: str) -> Attribute:
        if word not in _KEYWORDS:
            return self.type()
        self.expect(word)
        if word in _CONSTANTS:
            return _CONSTANTS[word]
        if word == "array":
            return self._array()
        if word in _AFFINE:
            self.expect("<")
            value = _AFFINE[word](self)
            self.expect(">")
            return value
        text = word
        for bracket in {"loc": "(", "distinct": "[<"}.get(word, "<"):
            if not self.at(bracket):
                raise self.expected(f"'{bracket}'")
            text += self.bracketed()
        if word not in _TYPED_LITERALS:
            return Opaque(text)
        self.expect(":")
        return Opaque(text, self.type())

    def _array(self) -> Attribute:
        self.expect("<")
        element = self.type()
        array: Attribute
        if isinstance(element, IntegerType):
            values = self.separated(lambda: self.sized_integer(element)) if self.take(":") else []
            array = DenseArray(element, tuple(values))
        else:
            items = (
                self.separated(lambda: self.token(_NUMBER, "a number")) if self.take(":") else []
            )
            array = Opaque(f"array<{element}{': ' if items else ''}{', '.join(items)}>")
        self.expect(">")
        return array

    def _number(self) -> Attribute:
        start = self.position
        text = self.token(_NUMBER, "a number")
        is_integer = INTEGER.fullmatch(text)
        type_ = self._optional_type() or (I64 if is_integer else F64)
        if isinstance(type_, OpaqueType):
            return Opaque(text, type_)
        if isinstance(type_, IntegerType) and is_integer:
            value = self._fitted(self.integer_value(text, start), type_, start)
            return value if type_ == I64 else Number(value, type_)
        if not isinstance(type_, FloatType):
            raise self.error(f"{text[:40]} is not a value of type {type_}", start)
        if not is_integer:
            return Number(round_float(float(text), type_.width), type_)
        if not text.startswith("0x"):
            raise self.error(f"a value of type {type_} needs a decimal point", start)
        return self._float_from_bits(text, type_, start)

    def _float_from_bits(self, text: str, type_: FloatType, position: int) -> Attribute:
        """A NaN whose bits a Python float would change stays as it was written."""
        bits, format_ = int(text, 16), FLOAT_FORMATS[type_.width]
        if bits >> type_.width:
            raise self.error(f"the value has more bits than {type_}", position)
        data = bits.to_bytes(type_.width // 8, "big")
        (value,) = struct.unpack(format_, data)
        return Number(value, type_) if struct.pack(format_, value) == data else Opaque(text, type_)

    def _fitted(self, value: int, type_: IntegerType, position: int) -> int:
        if not -(1 << (type_.width - 1)) <= value < 1 << type_.width:
            raise self.error(f"the value does not fit in {type_}", position)
        return wrap_integer(value, type_.width)
