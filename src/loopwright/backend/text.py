"""Lines of LLVM text, and the spelling of types, constants and arrays in them."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from loopwright.ir.attributes import Number
from loopwright.ir.types import REF, FloatType, IntegerType, MemRefType, Type, VectorType, byte_size


@dataclass(frozen=True)
class Term:
    """An LLVM operand. It prints with its type."""

    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


@dataclass(frozen=True)
class Descriptor:
    """An array, in the order of the runtime's words. Strides are in bytes."""

    data: Term
    owner: Term
    flags: Term
    sizes: tuple[Term, ...]
    strides: tuple[Term, ...]

    @classmethod
    def of(cls, type_: MemRefType, terms: Sequence[Term]) -> Descriptor:
        data, owner, flags, *axes = terms
        sizes, strides = axes[: type_.rank], axes[type_.rank :]
        for axis, count in ((type_.unit_axis, 1), (type_.pair_axis, 2)):
            if axis is not None:
                strides[axis] = word(count * byte_size(type_.element))
        return cls(data, owner, flags, tuple(sizes), tuple(strides))

    def __iter__(self) -> Iterator[Term]:
        return iter((self.data, self.owner, self.flags, *self.sizes, *self.strides))


THREAD = Term("ptr", "%thread")
NULL = Term("ptr", "null")
TRUE, FALSE = Term("i1", "true"), Term("i1", "false")


def word(number: int) -> Term:
    return Term("i64", str(number))


def zero_of(type_: str) -> Term:
    return Term(type_, "zeroinitializer")


def llvm_type(type_: Type) -> str:
    if type_ == REF:
        return "ptr"
    if isinstance(type_, VectorType):
        return f"<{type_.lanes} x {llvm_type(type_.element)}>"
    if isinstance(type_, FloatType):
        return "double" if type_.width == 64 else "float"
    assert isinstance(type_, IntegerType), type_
    return f"i{type_.width}"


def term_types(type_: Type) -> list[str]:
    """The types of the terms that stand for one value."""
    if isinstance(type_, MemRefType):
        return ["ptr", "ptr", *["i64"] * (1 + 2 * type_.rank)]
    return [llvm_type(type_)]


def constant(number: Number) -> Term:
    if isinstance(number.value, float):
        return Term(llvm_type(number.type), f"0x{struct.pack('>d', number.value).hex()}")
    return Term(llvm_type(number.type), str(number.value))


def lanes_of(type_: str) -> int:
    """The number of lanes of a vector type; 0 for a scalar type."""
    return int(type_[1:].partition(" ")[0]) if type_.startswith("<") else 0


def lane_type(type_: str) -> str:
    return type_[:-1].rpartition(" ")[2] if type_.startswith("<") else type_


def alike(model: str, element: str) -> str:
    """`element`, in as many lanes as `model` has."""
    return f"<{lanes_of(model)} x {element}>" if lanes_of(model) else element


def literal(type_: str, number: int) -> Term:
    """An integer in every lane."""
    return Term(type_, f"splat ({lane_type(type_)} {number})" if lanes_of(type_) else str(number))


def listed(terms: Sequence[object]) -> str:
    return ", ".join(map(str, terms))


class Lines:
    """The body of one function. `label` names the block that is being written."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.stack: list[str] = []
        self.label = "start"
        self._numbers = itertools.count()

    def fresh(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self._numbers)}"

    def add(self, instruction: str) -> None:
        self.lines.append(instruction)

    def let(self, type_: str, instruction: str) -> Term:
        term = Term(type_, self.fresh())
        self.lines.append(f"{term.name} = {instruction}")
        return term

    def begin(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    @contextmanager
    def only_if(self, condition: Term) -> Iterator[None]:
        inside, rest = self.fresh("b"), self.fresh("b")
        self.add(f"br {condition}, label %{inside}, label %{rest}")
        self.begin(inside)
        yield
        self.add(f"br label %{rest}")
        self.begin(rest)

    @contextmanager
    def loop(self, count: Term) -> Iterator[Term]:
        """Repeat what is written inside for each number below `count`."""
        test, body, latch, rest = (self.fresh("b") for _ in range(4))
        before, following = self.label, self.fresh()
        self.add(f"br label %{test}")
        self.begin(test)
        number = self.let("i64", f"phi i64 [0, %{before}], [{following}, %{latch}]")
        self.add(f"br {self.compare('slt', number, count)}, label %{body}, label %{rest}")
        self.begin(body)
        yield number
        self.add(f"br label %{latch}")
        self.begin(latch)
        self.add(f"{following} = add {number}, 1")
        self.add(f"br label %{test}")
        self.begin(rest)

    def zero(self, start: Term, size: Term) -> None:
        self.add(f"call void @llvm.memset({start}, i8 0, {size}, i1 false)")

    def copy(self, to: Term, source: Term, size: Term) -> None:
        self.add(f"call void @llvm.memcpy({to}, {source}, {size}, i1 false)")

    def definition(self, header: str) -> str:
        """These lines as a function."""
        return "\n".join([f"define {header} #0 {{", "start:", *self.stack, *self.lines, "}"])

    def reserve(self, size: int) -> Term:
        """Room on the stack, for the whole call."""
        term = Term("ptr", self.fresh())
        self.stack.append(f"{term.name} = alloca [{size} x i8], align {64 if size >= 64 else 8}")
        return term

    def binary(self, operator: str, left: Term, right: Term | int) -> Term:
        return self.let(left.type, f"{operator} {left}, {_like(left, right).name}")

    def compare(self, predicate: str, left: Term, right: Term | int) -> Term:
        instruction = f"icmp {predicate} {left}, {_like(left, right).name}"
        return self.let(alike(left.type, "i1"), instruction)

    def select(self, condition: Term, if_true: Term, if_false: Term | int) -> Term:
        return self.let(if_true.type, f"select {condition}, {if_true}, {_like(if_true, if_false)}")

    def cast(self, operator: str, term: Term, to: str) -> Term:
        return self.let(to, f"{operator} {term} to {to}")

    def frozen(self, term: Term) -> Term:
        """`term`, but never poison: masked lanes and hoisted code compute with any operands."""
        return self.let(term.type, f"freeze {term}")

    def call(self, type_: str, function: str, *arguments: Term) -> Term:
        return self.let(type_, f"call {type_} @{function}({listed(arguments)})")

    def call_pointer(self, type_: str, function: Term, *arguments: Term) -> Term:
        """Call the C function at an address. The result of a `void` one is null."""
        instruction = f"call {type_} {function.name}({listed(arguments)}) nounwind"
        if type_ != "void":
            return self.let(type_, instruction)
        self.add(instruction)
        return NULL

    def intrinsic(self, name: str, *arguments: Term) -> Term:
        """Call an LLVM intrinsic whose result has the type of its first argument."""
        return self.call(arguments[0].type, f"llvm.{name}", *arguments)

    def offset(self, pointer: Term, count: Term | int) -> Term:
        """`pointer` moved by `count` bytes, or by a vector of them."""
        count = word(count) if isinstance(count, int) else count
        return self.let(alike(count.type, "ptr"), f"getelementptr i8, {pointer}, {count}")

    def load(self, type_: str, pointer: Term, offset: int) -> Term:
        return self.let(type_, f"load {type_}, {self.offset(pointer, offset)}, align 1")

    def store(self, term: Term, pointer: Term, offset: int) -> None:
        self.add(f"store {term}, {self.offset(pointer, offset)}, align 1")

    def splat(self, term: Term, lanes: int) -> Term:
        type_ = f"<{lanes} x {term.type}>"
        if not term.name.startswith("%"):
            return Term(type_, f"splat ({term})")
        first = self.let(type_, f"insertelement {type_} poison, {term}, i64 0")
        order = f"<{lanes} x i32> zeroinitializer"
        return self.let(type_, f"shufflevector {first}, {type_} poison, {order}")

    def lane(self, vector: Term, lane: Term) -> Term:
        return self.let(lane_type(vector.type), f"extractelement {vector}, {lane}")


def _like(model: Term, operand: Term | int) -> Term:
    return literal(model.type, operand) if isinstance(operand, int) else operand


def iota(lanes: int) -> Term:
    return Term(f"<{lanes} x i64>", f"<{listed([word(lane) for lane in range(lanes)])}>")
