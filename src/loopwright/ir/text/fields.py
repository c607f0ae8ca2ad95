"""The fields that the template of a custom form may hold. `templates` lists them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from loopwright.ir.attributes import UNIT, Attribute, DenseArray, Number, Opaque, SymbolRef
from loopwright.ir.core import Operation, Value
from loopwright.ir.text.parser import Draft, Parser
from loopwright.ir.text.printer import Printer, signature
from loopwright.ir.text.scanner import WORD
from loopwright.ir.text.spelling import quoted, spell
from loopwright.ir.types import I32, I64, Type, type_list

_Kind = TypeVar("_Kind")

#: In a list of static sizes: the size is an operand.
DYNAMIC = -(2**63)


class Misfit(Exception):
    """The custom form cannot express the operation."""


@dataclass
class Reading:
    """The state of parsing one operation by its template.

    `groups` has the number of operands of each operand field so far; `types`, each type.
    """

    parser: Parser
    draft: Draft
    groups: list[int] = field(default_factory=list)
    types: list[Type] = field(default_factory=list)


@dataclass
class Writing:
    """The state of printing one operation by its template.

    `attributes` are those that no field has written yet.
    """

    printer: Printer
    op: Operation
    groups: Iterator[Sequence[Value]]
    attributes: dict[str, Attribute]
    types: list[Type] = field(default_factory=list)
    result_count: int = 0

    def take(self, name: str, kind: type[_Kind]) -> _Kind:
        attribute = self.attributes.pop(name, None)
        if not isinstance(attribute, kind):
            raise Misfit
        return attribute


@dataclass(frozen=True)
class Field:
    """How one part of a template is parsed and printed.

    `operands` is 1 for a field of one operand, and -1 for a field of any number.
    """

    read: Callable[[Reading], None]
    write: Callable[[Writing], str]
    operands: int = 0


def operand(_: str) -> Field:
    def read(r: Reading) -> None:
        r.draft.operands.append(r.parser.operand())
        r.groups.append(1)

    return Field(read, lambda w: w.printer.values(next(w.groups)), 1)


def operands(brackets: str) -> Field:
    """Any number of operands. With `brackets`, which go with them, they are optional."""

    def read(r: Reading) -> None:
        if not brackets:
            uses = r.parser.operands()
        else:
            uses = r.parser.enclosed(brackets, r.parser.operand) if r.parser.at(brackets[0]) else []
        r.draft.operands += uses
        r.groups.append(len(uses))

    def write(w: Writing) -> str:
        text = w.printer.values(next(w.groups))
        return brackets[0] + text + brackets[1] if brackets and text else text

    return Field(read, write, -1)


def mixed(name: str) -> Field:
    """`[%i, 4]`: operands and numbers, of which the attribute `name` keeps the order."""

    def read(r: Reading) -> None:
        before = len(r.draft.operands)
        r.draft.attributes[name] = read_mixed(r.parser, r.draft, "[]")
        r.groups.append(len(r.draft.operands) - before)

    def write(w: Writing) -> str:
        static, dynamic = w.take(name, DenseArray).values, next(w.groups)
        if static.count(DYNAMIC) != len(dynamic):
            raise Misfit
        names = map(w.printer.value, dynamic)
        return f"[{', '.join(next(names) if n == DYNAMIC else str(n) for n in static)}]"

    return Field(read, write, -1)


def read_mixed(parser: Parser, draft: Draft, brackets: str) -> DenseArray:
    def item() -> int:
        if not parser.at("%"):
            return parser.sized_integer(I64)
        draft.operands.append(parser.operand())
        return DYNAMIC

    return DenseArray(I64, tuple(parser.enclosed(brackets, item)))


def operand_type(index: str) -> Field:
    def read(r: Reading) -> None:
        r.types.append(r.parser.type())
        r.parser.scope.check_type(r.draft.operands[int(index)], r.types[-1])

    def write(w: Writing) -> str:
        w.types.append(w.op.operands[int(index)].type)
        return str(w.types[-1])

    return Field(read, write)


def operand_types(_: str) -> Field:
    """` : types` of all operands, if there are any."""

    def write(w: Writing) -> str:
        return f" : {type_list(value.type for value in w.op.operands)}" if w.op.operands else ""

    return Field(lambda r: r.parser.operand_types(r.draft.operands), write)


def result(_: str) -> Field:
    def read(r: Reading) -> None:
        r.types.append(r.parser.type())
        r.draft.result_types.append(r.types[-1])

    def write(w: Writing) -> str:
        if w.result_count == len(w.op.results):
            raise Misfit
        w.types.append(w.op.results[w.result_count].type)
        w.result_count += 1
        return str(w.types[-1])

    return Field(read, write)


def results(_: str) -> Field:
    """The types of all results, of which there is at least one."""

    def write(w: Writing) -> str:
        if not w.op.results:
            raise Misfit
        w.result_count = len(w.op.results)
        return type_list(value.type for value in w.op.results)

    return Field(lambda r: r.draft.result_types.extend(r.parser.separated(r.parser.type)), write)


def function_type(_: str) -> Field:
    def write(w: Writing) -> str:
        w.result_count = len(w.op.results)
        return str(signature(w.op))

    return Field(lambda r: r.parser.signature(r.draft), write)


def _attribute_field(
    name: str, read: Callable[[Parser], Attribute], write: Callable[[Writing], str]
) -> Field:
    return Field(lambda r: r.draft.attributes.update({name: read(r.parser)}), write)


def symbol(name: str) -> Field:
    return _attribute_field(
        name, lambda parser: SymbolRef(parser.symbol()), lambda w: spell(w.take(name, SymbolRef))
    )


def string(name: str) -> Field:
    return _attribute_field(name, Parser.string, lambda w: quoted(w.take(name, str)))


def array(name: str) -> Field:
    return _attribute_field(
        name,
        lambda parser: tuple(parser.enclosed("[]", parser.attribute)),
        lambda w: spell(w.take(name, tuple)),
    )


def int32(name: str) -> Field:
    return _attribute_field(
        name,
        lambda parser: Number(parser.sized_integer(I32), I32),
        lambda w: str(w.take(name, Number).value),
    )


def choice(argument: str) -> Field:
    """`name=a|b|c`: a keyword, whose position among these is the attribute `name`."""
    name, keywords = _keywords(argument)

    def read(parser: Parser) -> int:
        start = parser.position
        word = parser.string() if parser.at('"') else parser.token(WORD, f"a {name}")
        if word not in keywords:
            raise parser.error(f"the {name} must be one of {', '.join(keywords)}", start)
        return keywords.index(word)

    def write(w: Writing) -> str:
        number = w.take(name, int)
        if number not in range(len(keywords)):
            raise Misfit
        return keywords[number]

    return _attribute_field(name, read, write)


def option(argument: str) -> Field:
    """`name=a|b|c`: an optional keyword. The attribute is a unit if there is only one."""
    name, keywords = _keywords(argument)
    numbers = [Number(number, I32) for number in range(len(keywords))]
    values: list[Attribute] = [UNIT] if len(keywords) == 1 else [*numbers]

    def read(r: Reading) -> None:
        for keyword, value in zip(keywords, values, strict=True):
            if r.parser.take(keyword):
                r.draft.attributes[name] = value
                return

    def write(w: Writing) -> str:
        if w.attributes.get(name) not in values:
            return ""
        return f" {keywords[values.index(w.attributes.pop(name))]}"

    return Field(read, write)


def flags(argument: str) -> Field:
    """`name=keyword`: an optional `keyword<...>`, short for the attribute `#arith.keyword<...>`."""
    name, (keyword,) = _keywords(argument)

    def read(r: Reading) -> None:
        if r.parser.take(keyword):
            words = r.parser.enclosed("<>", lambda: r.parser.token(WORD, "a flag"))
            r.draft.attributes[name] = Opaque(f"#arith.{keyword}<{', '.join(words)}>")

    def write(w: Writing) -> str:
        value = w.attributes.get(name)
        if not (isinstance(value, Opaque) and value.text.startswith(f"#arith.{keyword}<")):
            return ""
        return " " + w.take(name, Opaque).text.removeprefix("#arith.")

    return Field(read, write)


def _keywords(argument: str) -> tuple[str, list[str]]:
    name, _, keywords = argument.partition("=")
    return name, keywords.split("|")
