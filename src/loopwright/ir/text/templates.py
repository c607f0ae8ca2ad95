"""Custom forms without regions, each described by one template that both reads and writes it.

    " {operand}[{operands}]{attributes} : {type:0}"

| Field | Stands for |
|---|---|
| `{operand}`, `{operands}` | one operand; any number of them |
| `{mixed:name}` | `[%i, 4]` |
| `{type:n}`, `{types}` | the type of operand `n`; ` : types` of all operands, if there are any |
| `{result}`, `{results}` | the type of the next result; the types of all results |
| `{signature}` | `(operand types) -> result types` |
| `{symbol:name}`, `{string:name}`, `{array:name}`, `{i32:name}` | the attribute `name` |
| `{choice:name=a|b}`, `{option:name=a|b}`, `{flags:name=word}` | an attribute as a keyword |
| `{attributes}` | the dictionary of all other attributes, if there are any |

With more than one field of any number of operands, `operandSegmentSizes` tells them apart.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from string import Formatter

from loopwright.ir.attributes import Attribute, DenseArray
from loopwright.ir.core import Operation, Value
from loopwright.ir.text import fields
from loopwright.ir.text.fields import Field, Misfit, Reading, Writing
from loopwright.ir.text.parser import Draft, Parser
from loopwright.ir.text.printer import Printer, visible_attributes
from loopwright.ir.text.spelling import optional_dictionary
from loopwright.ir.text.table import Syntax, register_syntax
from loopwright.ir.types import Type

#: From the types that are written, those of the results. `None` if they do not make sense.
Inference = Callable[..., Sequence[Type] | None]

_ATTRIBUTES = Field(lambda r: r.parser.attributes(r.draft), lambda _: "")
_FIELDS: dict[str, Callable[[str], Field]] = {
    "operand": fields.operand,
    "operands": fields.operands,
    "mixed": fields.mixed,
    "type": fields.operand_type,
    "types": fields.operand_types,
    "result": fields.result,
    "results": fields.results,
    "signature": fields.function_type,
    "symbol": fields.symbol,
    "string": fields.string,
    "array": fields.array,
    "i32": fields.int32,
    "choice": fields.choice,
    "option": fields.option,
    "flags": fields.flags,
    "attributes": lambda _: _ATTRIBUTES,
}


def register_template(
    names: str | Sequence[str], text: str, infer: Inference | None = None
) -> None:
    """Give these operations the custom form `text`, which is what follows their name."""
    template = Template(text, infer)
    for name in [names] if isinstance(names, str) else names:
        register_syntax(name, Syntax(template.read, template.write))


class Template:
    def __init__(self, text: str, infer: Inference | None = None) -> None:
        self._infer = infer
        self._fields: list[Field] = []
        for literal, name, argument, _ in Formatter().parse(text):
            if literal:
                self._fields.append(_literal(literal))
            if name is not None:
                self._fields.append(_FIELDS[name](argument or ""))
        self._groups = [field.operands for field in self._fields if field.operands]
        self._is_segmented = self._groups.count(-1) > 1

    def read(self, parser: Parser, draft: Draft) -> None:
        reading = Reading(parser, draft)
        for field in self._fields:
            field.read(reading)
        if self._is_segmented:
            draft.set_segments(*reading.groups)
        if self._infer:
            types = self._infer(*reading.types)
            if types is None:
                cause = f"'{draft.name}' cannot be used on {reading.types[0]}"
                raise parser.error(cause, draft.position)
            draft.result_types = list(types)

    def write(self, printer: Printer, op: Operation) -> str | None:
        attributes = visible_attributes(op)
        try:
            writing = Writing(printer, op, self._split(op, attributes), attributes)
            pieces = [field.write(writing) for field in self._fields]
        except Misfit:
            return None
        types = [result.type for result in op.results]
        implied = self._infer(*writing.types) if self._infer else types[: writing.result_count]
        if implied != types or op.regions or op.successors:
            return None
        if attributes:
            if _ATTRIBUTES not in self._fields:
                return None
            pieces[self._fields.index(_ATTRIBUTES)] = optional_dictionary(attributes)
        return "".join(pieces).rstrip()

    def _split(self, op: Operation, attributes: dict[str, Attribute]) -> Iterator[Sequence[Value]]:
        """The operands of each operand field."""
        sizes = [len(op.operands) - self._groups.count(1) if n < 0 else 1 for n in self._groups]
        if self._is_segmented:
            segments = attributes.pop("operandSegmentSizes", None)
            sizes = list(segments.values) if isinstance(segments, DenseArray) else []
        if len(sizes) != len(self._groups) or sum(sizes) != len(op.operands):
            raise Misfit
        if any(
            size < 0 or n not in (-1, size) for size, n in zip(sizes, self._groups, strict=True)
        ):
            raise Misfit
        return (op.operands[start:end] for start, end in pairwise(accumulate(sizes, initial=0)))


def _literal(text: str) -> Field:
    tokens = re.findall(r"\w+|->|\S", text)
    return Field(lambda r: r.parser.expect(*tokens), lambda _: text)
