"""Values, operations, blocks and regions: the structure of the IR.

Invariants: `value.users` lists exactly the operations that have `value` among their operands, and
an operation is in at most one block. Both hold as long as operands and blocks are changed through
the methods here.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar

from loopwright.ir.attributes import Attribute
from loopwright.ir.types import Type

_Op = TypeVar("_Op", bound="Operation")


@dataclass(frozen=True)
class Location:
    """Where an operation came from. `text` is the user's expression, for remarks."""

    file: str
    line: int
    column: int = 0
    text: str = ""

    @property
    def is_subscript(self) -> bool:
        """Whether the text names an element, such as `a[i]`, and not a larger expression."""
        try:
            return isinstance(ast.parse(self.text, mode="eval").body, ast.Subscript)
        except SyntaxError:
            return False


UNKNOWN_LOCATION = Location("<unknown>", 0)


@dataclass(frozen=True)
class Resource:
    """State that is not an array, such as the output. Resources with different names are apart."""

    name: str


#: All that Python code can see besides arrays: the output, files, its own objects.
INTERPRETER = Resource("interpreter")


@dataclass(frozen=True)
class Effects:
    """What one operation does besides computing its results, not counting its regions.

    `reads` and `writes` name arrays and resources.
    `raises`: it may raise a Python exception, which is observable and so may not be dropped.
    `traps`: it is only defined where the code before it allows (a load in bounds, a non-zero
    divisor), so it may not run speculatively. `unknown`: it may do anything.
    """

    reads: tuple[Value | Resource, ...] = ()
    writes: tuple[Value | Resource, ...] = ()
    allocates: bool = False
    raises: bool = False
    traps: bool = False
    unknown: bool = False


PURE = Effects()
ANYTHING = Effects(unknown=True)


class VerificationError(Exception):
    """An operation breaks a rule of the IR."""

    def __init__(self, op: Operation, problem: str) -> None:
        super().__init__(f"'{op.name}' {problem}")
        self.op = op


class LimitError(VerificationError):
    """Valid IR that an analysis refuses, since its answer would grow far beyond the input."""


class Value:
    """An SSA value: result number `index` of an operation, or an argument of a block.

    `name` is the user's variable that holds it, if any.
    """

    __slots__ = ("index", "name", "owner", "type", "users")

    def __init__(self, type_: Type, owner: Operation | Block, index: int) -> None:
        self.type = type_
        self.owner = owner
        self.index = index
        self.name: str | None = None
        self.users: dict[Operation, int] = {}

    @property
    def op(self) -> Operation | None:
        """The defining operation; `None` for a block argument."""
        return self.owner if isinstance(self.owner, Operation) else None

    @property
    def block(self) -> Block:
        """The block in which the value is defined."""
        return self.owner if isinstance(self.owner, Block) else self.owner.block

    def uses(self) -> list[tuple[Operation, int]]:
        """Every (operation, operand position) that reads the value."""
        return [
            (user, position)
            for user in self.users
            for position, operand in enumerate(user.operands)
            if operand is self
        ]

    def replace_uses(self, new: Value) -> None:
        for user in list(self.users):
            user.set_operands([new if operand is self else operand for operand in user.operands])

    def __repr__(self) -> str:
        origin = self.owner.name if isinstance(self.owner, Operation) else "argument"
        return f"<{self.name or origin}#{self.index}: {self.type}>"


class Operation:
    """An operation. Subclasses give it meaning; a bare `Operation` is an unknown one.

    All subclasses share this constructor, so that any operation can be parsed and cloned.
    """

    NAME: ClassVar[str] = ""
    #: Attributes that belong to the operation's definition: MLIR's properties.
    INHERENT: ClassVar[tuple[str, ...]] = ()
    IS_TERMINATOR: ClassVar[bool] = False
    #: Whether its regions may not use values from outside.
    IS_ISOLATED: ClassVar[bool] = False

    def __init__(
        self,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attributes: Mapping[str, Attribute] | None = None,
        *,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        location: Location = UNKNOWN_LOCATION,
        name: str = "",
    ) -> None:
        self.name = name or self.NAME
        self.operands: tuple[Value, ...] = ()
        self.results = [Value(type_, self, index) for index, type_ in enumerate(result_types)]
        self.attributes: dict[str, Attribute] = dict(attributes or {})
        self.regions = list(regions)
        self.successors = list(successors)
        self.location = location
        self.parent: Block | None = None
        self.previous: Operation | None = None
        self.next: Operation | None = None
        self.set_operands(operands)
        for region in self.regions:
            region.parent = self

    def effects(self) -> Effects:
        return ANYTHING

    def verify(self) -> None:
        """Raise `VerificationError` if operands, results or attributes do not fit together."""

    def require(self, condition: object, problem: str) -> None:
        if not condition:
            raise VerificationError(self, problem)

    @property
    def result(self) -> Value:
        (result,) = self.results
        return result

    @property
    def block(self) -> Block:
        assert self.parent is not None, f"{self.name} is in no block"
        return self.parent

    @property
    def parent_op(self) -> Operation | None:
        return self.parent.parent_op if self.parent else None

    def ancestors(self) -> Iterator[Operation]:
        """The operations around this one, innermost first."""
        op = self.parent_op
        while op is not None:
            yield op
            op = op.parent_op

    def enclosing(self, kind: type[_Op]) -> _Op | None:
        return next((op for op in self.ancestors() if isinstance(op, kind)), None)

    def is_inside(self, kind: type) -> bool:
        return any(isinstance(op, kind) for op in self.ancestors())

    def defines(self, value: Value) -> bool:
        """Whether `value` is defined somewhere inside this operation's regions."""
        op = value.block.parent_op
        return op is not None and (op is self or self in op.ancestors())

    def children(self) -> list[Operation]:
        """The operations directly inside this one's regions."""
        return [op for region in self.regions for block in region.blocks for op in block]

    def walk(self) -> Iterator[Operation]:
        """This operation and all inside it, parents first. The one just yielded may be erased."""
        pending: list[Operation] = [self]
        while pending:
            op = pending.pop()
            yield op
            if op.regions:
                pending.extend(reversed(op.children()))

    def walk_post_order(self) -> list[Operation]:
        """This operation and all inside it, in source order but with children before parents."""
        order, pending = [], [self]
        while pending:
            op = pending.pop()
            order.append(op)
            if op.regions:
                pending.extend(op.children())
        return order[::-1]

    def set_operands(self, operands: Iterable[Value]) -> None:
        new = tuple(operands)
        for value in new:
            value.users[self] = value.users.get(self, 0) + 1
        for value in self.operands:
            value.users[self] -= 1
            if not value.users[self]:
                del value.users[self]
        self.operands = new

    def set_operand(self, position: int, value: Value) -> None:
        self.set_operands((*self.operands[:position], value, *self.operands[position + 1 :]))

    def add_result(self, type_: Type) -> Value:
        self.results.append(Value(type_, self, len(self.results)))
        return self.results[-1]

    def erase_operands(self, positions: Collection[int]) -> None:
        """Drop the operands at `positions`. The caller erases the inputs that received them."""
        self.set_operands(v for at, v in enumerate(self.operands) if at not in positions)

    def erase_results(self, positions: Iterable[int]) -> None:
        self.results = _without(self.results, positions)

    def detach(self) -> Self:
        """Take the operation out of its block, keeping its operands."""
        block = self.parent
        if block is not None:
            block.link(self.previous, self.next)
            self.parent = self.previous = self.next = None
        return self

    def erase(self) -> None:
        """Delete the operation and all inside it."""
        for op in self.walk():
            op.set_operands(())
        self.detach()
        self.regions = []

    def replace_with(self, values: Sequence[Value]) -> None:
        """Make users read `values` instead of the results, and delete the operation."""
        for result, value in zip(self.results, values, strict=True):
            value.name = value.name or result.name
            result.replace_uses(value)
        self.erase()

    def move_before(self, anchor: Operation) -> None:
        anchor.block.insert(self.detach(), before=anchor)

    def clone(self, mapping: dict[Value, Value] | None = None) -> Self:
        """A deep copy that reads `mapping[v]` for `v`. Its definitions are added to `mapping`."""
        values = {} if mapping is None else mapping
        blocks: dict[Block, Block] = {}
        copies: list[tuple[Operation, Operation]] = []
        root = self._clone_shell(values, blocks, copies)
        for original, copy in copies:
            copy.set_operands([values.get(operand, operand) for operand in original.operands])
            copy.successors = [blocks.get(block, block) for block in original.successors]
        return root

    def _clone_shell(
        self,
        values: dict[Value, Value],
        blocks: dict[Block, Block],
        copies: list[tuple[Operation, Operation]],
    ) -> Self:
        """Copy all but operands and successors, which may refer to what is not yet copied."""
        copy = type(self)(
            (),
            [result.type for result in self.results],
            self.attributes,
            regions=[Region() for _ in self.regions],
            location=self.location,
            name=self.name,
        )
        copies.append((self, copy))
        _map_values(self.results, copy.results, values)
        for region, new_region in zip(self.regions, copy.regions, strict=True):
            for block in region.blocks:
                new_block = blocks[block] = Block(argument.type for argument in block.arguments)
                new_region.append(new_block).name = block.name
                _map_values(block.arguments, new_block.arguments, values)
                for op in block:
                    new_block.insert(op._clone_shell(values, blocks, copies))
        return copy

    def __repr__(self) -> str:
        return f"<{self.name} at line {self.location.line}>"


class Block:
    """A list of operations. Iteration is over a snapshot, so the block may be edited meanwhile.

    `name` is its label in the file that it was read from, if any.
    """

    def __init__(self, argument_types: Iterable[Type] = ()) -> None:
        self.name: str | None = None
        self.arguments = [Value(type_, self, index) for index, type_ in enumerate(argument_types)]
        self.parent: Region | None = None
        self.first: Operation | None = None
        self.last: Operation | None = None

    def __iter__(self) -> Iterator[Operation]:
        ops, op = [], self.first
        while op is not None:
            ops.append(op)
            op = op.next
        return iter(ops)

    @property
    def parent_op(self) -> Operation | None:
        return self.parent.parent if self.parent else None

    @property
    def terminator(self) -> Operation:
        assert self.last is not None, "the block is empty"
        return self.last

    @property
    def successors(self) -> list[Block]:
        return self.last.successors if self.last else []

    def without_terminator(self) -> list[Operation]:
        return [op for op in self if not op.IS_TERMINATOR]

    def walk(self) -> Iterator[Operation]:
        for op in self:
            yield from op.walk()

    def insert(self, op: _Op, before: Operation | None = None) -> _Op:
        """Put `op` before `before`, or else at the end."""
        assert op.parent is None, f"{op.name} is already in a block"
        op.parent = self
        self.link(before.previous if before else self.last, op)
        self.link(op, before)
        return op

    def link(self, earlier: Operation | None, later: Operation | None) -> None:
        """Make two operations neighbours; `None` is the block's start or end."""
        if earlier is None:
            self.first = later
        else:
            earlier.next = later
        if later is None:
            self.last = earlier
        else:
            later.previous = earlier

    def add_argument(self, type_: Type) -> Value:
        self.arguments.append(Value(type_, self, len(self.arguments)))
        return self.arguments[-1]

    def erase_arguments(self, positions: Iterable[int]) -> None:
        self.arguments = _without(self.arguments, positions)


class Region:
    """A list of blocks, the first of which is entered."""

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.parent: Operation | None = None
        self.blocks: list[Block] = []
        for block in blocks:
            self.append(block)

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def append(self, block: Block) -> Block:
        block.parent = self
        self.blocks.append(block)
        return block


def _without(values: list[Value], positions: Iterable[int]) -> list[Value]:
    dropped = set(positions)
    kept = [value for value in values if value.index not in dropped]
    for index, value in enumerate(kept):
        value.index = index
    return kept


def _map_values(old: list[Value], new: list[Value], mapping: dict[Value, Value]) -> None:
    for original, copy in zip(old, new, strict=True):
        copy.name = original.name
        mapping[original] = copy
