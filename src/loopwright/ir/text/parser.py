"""Reads operations, blocks and regions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from loopwright.ir.attributes import Attribute, DenseArray, Opaque
from loopwright.ir.constraints import counted
from loopwright.ir.core import Block, Location, Operation, Region
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.registry import operation_class
from loopwright.ir.text.attribute_reader import METADATA, PROPERTIES, AttributeReader
from loopwright.ir.text.scanner import SUFFIX, WORD
from loopwright.ir.text.scopes import Scope, Use
from loopwright.ir.text.source import MAX_OPERANDS, Source
from loopwright.ir.text.table import syntax_of
from loopwright.ir.types import I32, FunctionType, Type

_VALUE = re.compile(f"%{SUFFIX}")
_USE = re.compile(f"%({SUFFIX})(?:#([0-9]{{1,9}}))?")
_LABEL = re.compile(rf"\^{SUFFIX}")
_METADATA = re.compile(r"\{-#.*?#-\}", re.DOTALL)
#: Attributes that MLIR prints in the generic form although they say nothing.
_DEFAULTS = {
    "fastmath": Opaque("#arith.fastmath<none>"),
    "overflowFlags": Opaque("#arith.overflow<none>"),
}


@dataclass
class Draft:
    """An operation that is being read."""

    name: str
    position: int
    location: Location
    operands: list[Use] = field(default_factory=list)
    result_types: list[Type] = field(default_factory=list)
    attributes: dict[str, Attribute] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list)

    def set_segments(self, *sizes: int) -> None:
        self.attributes["operandSegmentSizes"] = DenseArray(I32, sizes)


@dataclass(frozen=True)
class Name:
    """`%name` where it is being defined."""

    text: str
    position: int


#: A block argument that is named ahead of its region.
Argument = tuple[Name, Type]


class Parser(AttributeReader):
    def __init__(self, source: Source) -> None:
        source.check_size()
        super().__init__(source)
        self.scope = Scope(self)

    def module(self) -> ModuleOp:
        """The whole text: its one module, or else a module made to hold its operations."""
        module, metadata = ModuleOp.empty(), []
        module.location = self.source.location(self.position)
        while not self.at_end:
            if self.at(("#", "!")):
                self.define_alias()
            elif self.at("{-#"):
                metadata.append(self.token(_METADATA, "a section that ends in '#-}'"))
            else:
                module.body.insert(self._operation())
        self.scope.close()
        if isinstance(only := module.body.first, ModuleOp) and only is module.body.last:
            module = only.detach()
        if metadata:
            module.attributes[METADATA] = "\n".join(metadata).replace("\r", "")
        return module

    # Operands and attributes

    def operand(self) -> Use:
        match = self.match(_USE)
        if match is None:
            raise self.expected("a value such as %x")
        return self.scope.use(match[1], int(match[2] or 0), match.start())

    def operands(self) -> list[Use]:
        """Any number of operands, with commas between them."""
        return self.separated(self.operand) if self.at("%") else []

    def check_types(self, uses: Sequence[Use], types: Sequence[Type], position: int) -> None:
        if len(uses) != len(types):
            cause = f"{counted(len(types), 'type')} given for {counted(len(uses), 'value')}"
            raise self.error(cause, position)
        for use, type_ in zip(uses, types, strict=True):
            self.scope.check_type(use, type_)

    def operand_types(self, uses: Sequence[Use]) -> None:
        """`: types`, if there are any operands."""
        if uses:
            self.expect(":")
            start = self.position
            self.check_types(uses, self.separated(self.type), start)

    def signature(self, draft: Draft) -> None:
        """`(operand types) -> result types`."""
        start = self.position
        type_ = self.function_type() if self.at("(") else self._aliased_function_type()
        self.check_types(draft.operands, type_.inputs, start)
        draft.result_types = list(type_.results)

    def attributes(self, draft: Draft, keyword: str = "") -> None:
        """An optional dictionary, after `keyword` if there is one."""
        if self.take(keyword) if keyword else self.at("{") and not self.at("{-#"):
            self.dictionary(draft.attributes)

    def name(self) -> Name:
        position = self.position
        return Name(self.token(_VALUE, "a name such as %x")[1:], position)

    def successor(self) -> Block:
        position = self.position
        return self.scope.successor(self.token(_LABEL, "a label such as ^bb1")[1:], position)

    # Regions

    def region(self, draft: Draft, arguments: Sequence[Argument] = ()) -> Region:
        """Add the next region to `draft`. `arguments` are those of its unlabelled entry block."""
        outer, region = self.scope, Region()
        if operation_class(draft.name).IS_ISOLATED:
            self.scope = Scope(self)
        with self.nested():
            self.expect("{")
            self.scope.enter_region()
            if arguments and self.at("^"):
                raise self.error("the entry block's arguments are already named: remove its label")
            if arguments or not self.at(("^", "}")):
                self._block(region.append(Block()), arguments)
            while self.at("^"):
                self._labelled_block(region)
            self.expect("}")
            self.scope.leave_region()
        if self.scope is not outer:
            self.scope.close()
        self.scope = outer
        draft.regions.append(region)
        return region

    def _labelled_block(self, region: Region) -> None:
        position = self.position
        block = self.scope.define_block(self.token(_LABEL, "a label")[1:], position)
        arguments = self.enclosed("()", self._block_argument) if self.at("(") else []
        self.expect(":")
        self._block(region.append(block), arguments)

    def _block_argument(self) -> Argument:
        name = self.name()
        self.expect(":")
        type_ = self.type()
        self.skip_location()
        return name, type_

    def _block(self, block: Block, arguments: Sequence[Argument]) -> None:
        for name, type_ in arguments:
            self.scope.define(name.text, [block.add_argument(type_)], name.position)
        while not (self.at(("^", "}")) or self.at_end):
            block.insert(self._operation())

    # Operations

    def _operation(self) -> Operation:
        start, names = self.position, []
        if self.at("%"):
            names = self.separated(self._result_name)
            self.expect("=")
        draft = Draft("", self.position, self.source.location(self.position))
        if self.at('"'):
            self._generic_form(draft)
        else:
            self._custom_form(draft)
        self.skip_location()
        op = self._build(draft)
        named, index = sum(count for _, count in names), 0
        if names and named != len(op.results):
            cause = f"'{op.name}' has {counted(len(op.results), 'result')}, but {named} named"
            raise self.error(cause, start)
        for name, count in names:
            self.scope.define(name.text, op.results[index : index + count], name.position)
            index += count
        return op

    def _result_name(self) -> tuple[Name, int]:
        name = self.name()
        count = self.integer() if self.take(":") else 1
        if count < 1:
            raise self.error(f"%{name.text} must name at least one result", name.position)
        return name, count

    def _custom_form(self, draft: Draft) -> None:
        word = self.peek(WORD)
        if not word:
            raise self.unexpected("an operation")
        for draft.name in (word, f"func.{word}", f"builtin.{word}"):
            if syntax := syntax_of(draft.name):
                self.advance(self.position + len(word))
                return syntax.read(self, draft)
        raise self.error(
            f"'{word}' has no custom form that Loopwright knows; check the name, or write the"
            " operation in generic form (mlir-opt --mlir-print-op-generic)"
        )

    def _generic_form(self, draft: Draft) -> None:
        draft.name = self.string()
        if not draft.name:
            raise self.error("the operation's name is empty", draft.position)
        draft.operands = self.enclosed("()", self.operand)
        if self.at("["):
            draft.successors = self.enclosed("[]", self.successor)
        if self.take("<"):
            self._properties(draft)
            self.expect(">")
        if self.take("("):
            self.separated(lambda: self.region(draft))
            self.expect(")")
        self.attributes(draft)
        self.expect(":")
        self.signature(draft)
        if (syntax := syntax_of(draft.name)) and syntax.decode:
            syntax.decode(self, draft)

    def _properties(self, draft: Draft) -> None:
        if operation_class(draft.name) is not Operation:
            self.dictionary(draft.attributes)
        elif self.at("{"):
            draft.attributes[PROPERTIES] = tuple(self.dictionary(draft.attributes))
        else:
            draft.attributes[PROPERTIES] = {"": self.attribute()}

    def _aliased_function_type(self) -> FunctionType:
        start, type_ = self.position, self.type()
        if not isinstance(type_, FunctionType):
            raise self.error("expected a function type such as (i32) -> i32", start)
        return type_

    def _build(self, draft: Draft) -> Operation:
        if len(draft.operands) > MAX_OPERANDS:
            cause = f"'{draft.name}' has more operands than the limit of {MAX_OPERANDS:,}"
            raise self.error(cause, draft.position)
        cls = operation_class(draft.name)
        for name, default in _DEFAULTS.items():
            if name in cls.INHERENT and draft.attributes.get(name) == default:
                del draft.attributes[name]
        op = cls(
            (),
            draft.result_types,
            draft.attributes,
            regions=draft.regions,
            successors=draft.successors,
            location=draft.location,
            name=draft.name,
        )
        self.scope.connect(op, draft.operands)
        return op
