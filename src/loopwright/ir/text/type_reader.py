"""Reads types, aliases, and the bracketed text of what we do not model."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from loopwright.ir.attributes import Attribute
from loopwright.ir.text.scanner import STRING, SUFFIX, WORD, Scanner
from loopwright.ir.text.source import MAX_SIZE, Source
from loopwright.ir.text.spelling import spell
from loopwright.ir.types import (
    INDEX,
    FloatType,
    FunctionType,
    IntegerType,
    MemRefType,
    OpaqueType,
    ShapedType,
    Type,
    VectorType,
)

ALIAS = re.compile(f"[#!]{SUFFIX}")
#: Wider integers are opaque, so that no analysis computes with enormous numbers.
MAX_MODELLED_WIDTH = 1024

_OPAQUE_SCALAR = re.compile(r"[su]?i[0-9]{1,8}|bf16|tf32|f80|f128|f[468]E[0-9]M[0-9][A-Z0-9]*|none")
_SIGNLESS = re.compile(r"i[1-9][0-9]{0,3}")
_DIMENSION = re.compile(r"([0-9]+|\?|\*|\[[0-9]+\])[ \t]*x")
_CLOSING = {"<": ">", "(": ")", "[": "]", "{": "}"}
#: The tokens that matter when skipping to a closing bracket.
_BRACKET_TOKEN = re.compile(rf'{STRING.pattern}|//[^\n]*|->|[#!]{SUFFIX}|[][<>(){{}}"]')


@dataclass(frozen=True)
class _Alias:
    """The definition of a `#` or `!` alias.

    `size` and `depth` are those of its text with all aliases written out.
    """

    value: Attribute
    size: int
    depth: int


class TypeReader(Scanner):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._aliases: dict[str, _Alias] = {}
        self._expanded = 0
        self._scalars: dict[str, Type] = {f"f{width}": FloatType(width) for width in (16, 32, 64)}
        self._scalars["index"] = INDEX

    def type(self) -> Type:
        start = self.position
        if self.at("("):
            return self.function_type()
        if self.at("!"):
            type_ = self.dialect_item(OpaqueType)
            assert isinstance(type_, Type)
            return type_
        word = self.token(WORD, "a type")
        if word in self._scalars:
            return self._scalars[word]
        if _SIGNLESS.fullmatch(word) and int(word[1:]) <= MAX_MODELLED_WIDTH:
            return self._scalars.setdefault(word, IntegerType(int(word[1:])))
        if _OPAQUE_SCALAR.fullmatch(word):
            return OpaqueType(word)
        if word not in ("memref", "tensor", "vector", "complex", "tuple"):
            raise self.error(f"'{word}' is not a type", start)
        with self.nested():
            if word in ("complex", "tuple"):
                return OpaqueType(f"{word}<{', '.join(map(str, self.enclosed('<>', self.type)))}>")
            self.expect("<")
            shaped = self._memref() if word == "memref" and not self.at("*") else self._shaped(word)
            self.expect(">")
            return shaped

    def function_type(self) -> FunctionType:
        with self.nested():
            inputs = self.enclosed("()", self.type)
            self.expect("->")
            return FunctionType(tuple(inputs), tuple(self.result_types()))

    def ranked_memref_type(self) -> MemRefType:
        start, type_ = self.position, self.type()
        if not isinstance(type_, MemRefType):
            raise self.error("expected a memref of known rank", start)
        return type_

    def result_types(self) -> list[Type]:
        """What follows an arrow."""
        return self.enclosed("()", self.type) if self.at("(") else [self.type()]

    def arrow_types(self) -> list[Type]:
        return self.result_types() if self.take("->") else []

    def attribute(self) -> Attribute:
        raise NotImplementedError

    def define_alias(self) -> None:
        start = self.position
        name = self.token(ALIAS, "the name of an alias")
        if name in self._aliases or "." in name:
            problem = "may not have a '.' in its name" if "." in name else "is already defined"
            raise self.error(f"the alias {name} {problem}", start)
        self.expect("=")
        expanded, self.deepest = self._expanded, 0
        value = self.type() if name[0] == "!" else self.attribute()
        size = self.previous_end - start + self._expanded - expanded
        self._aliases[name] = _Alias(value, size, self.deepest)

    def dialect_item(self, opaque: Callable[[str], Attribute]) -> Attribute:
        """What starts with `!` or `#`: the value of an alias, or else `opaque` of its text."""
        start = self.position
        name = self.token(ALIAS, "a name")
        if self.at("<") and self.position == self.previous_end:
            return opaque(name + self.bracketed())
        if "." in name:
            return opaque(name)
        if name not in self._aliases:
            raise self.error(f"the alias {name} is not defined", start)
        return self._expand(name, start)

    def bracketed(self, *, expand: bool = True) -> str:
        """The text up to the bracket that closes the next one, with its aliases written out."""
        pieces, copied, open_ = [], self.position, list[str]()
        for match in _BRACKET_TOKEN.finditer(self.text, self.position):
            token = match[0]
            if token in _CLOSING:
                open_.append(_CLOSING[token])
            elif token in (">", ")", "]", "}", '"') and token != open_.pop():
                raise self.error(f"this '{token}' has no partner", match.start())
            elif token.startswith("//") or (expand and token in self._aliases):
                value = "" if token[0] == "/" else spell(self._expand(token, match.start()))
                pieces += [self.text[copied : match.start()], value]
                copied = match.end()
            if not open_:
                self.advance(match.start() + 1)
                return "".join([*pieces, self.text[copied : self.previous_end]]).replace("\r", "")
        raise self.error(f"this '{self.text[self.position]}' is never closed")

    def _expand(self, name: str, position: int) -> Attribute:
        alias = self._aliases[name]
        self.reach(self.depth + alias.depth)
        self._expanded += alias.size
        if self._expanded > MAX_SIZE:
            cause = f"aliases expand to more than the limit of {MAX_SIZE // 2**20} MiB"
            raise self.error(cause, position)
        return alias.value

    def _dimensions(self) -> list[str]:
        dimensions = []
        while match := self.match(_DIMENSION):
            if len(match[1]) > 18:
                raise self.error("the dimension is too large", match.start())
            dimensions.append(match[1])
        return dimensions

    def _shaped(self, container: str) -> Type:
        dimensions, element = self._dimensions(), self.type()
        if container == "vector" and len(dimensions) == 1 and dimensions[0].isdigit():
            return VectorType(int(dimensions[0]), element)
        trailer = spell(self.attribute()) if self.take(",") else ""
        shape = "".join(f"{size}x" for size in dimensions)
        return ShapedType(container, shape, element, trailer.removesuffix(" : i64"))

    def _memref(self) -> MemRefType:
        start = self.position
        dimensions, element = self._dimensions(), self.type()
        if not all(size.isdigit() or size == "?" for size in dimensions):
            raise self.error("each dimension of a memref is a number or '?'", start)
        shape = tuple(None if size == "?" else int(size) for size in dimensions)
        strides, offset, layout, space = None, None, "", ""
        while not space and self.take(","):
            start = self.position
            text = spell(self.attribute())
            if strides is not None or layout or not text.startswith(("strided<", "affine_map<")):
                space = text.removesuffix(" : i64")
            elif text.startswith("affine_map<"):
                layout = text
            else:
                strides, offset = self._strided(text, len(shape), start)
        return MemRefType(shape, element, strides, offset, layout, "" if space == "0" else space)

    def _strided(
        self, text: str, rank: int, position: int
    ) -> tuple[tuple[int | None, ...], int | None]:
        extent = r"(?:\?|-?[0-9]{1,19})"
        pattern = rf"strided<\[((?:{extent}(?:,{extent})*)?)\](?:,offset:({extent}))?>"
        match = re.fullmatch(pattern, "".join(text.split()))
        if match is None:
            raise self.error("expected a layout such as strided<[?, 1], offset: ?>", position)
        *strides, offset = (
            None if item == "?" else int(item)
            for item in (*filter(None, match[1].split(",")), match[2] or "0")
        )
        if len(strides) != rank:
            raise self.error("the layout needs one stride for each dimension", position)
        return tuple(strides), offset
