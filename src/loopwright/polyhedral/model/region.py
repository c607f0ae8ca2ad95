"""A region of loops as statements with iteration domains and accesses.

Names in sets and expressions: `p3` is a symbol, fixed while the region runs; `i2` is the counter
of a source loop; `v5` is a loop variable that we introduced.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.reductions import ties_are_alike
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Location, Operation, Value
from loopwright.ir.dialects import arith, c_loops, lw, memref, scf
from loopwright.ir.dialects.math import MathOp
from loopwright.ir.interfaces import Call, Loop
from loopwright.ir.types import INDEX, FloatType, IntegerType, MemRefType, Type
from loopwright.polyhedral.model.linear import Linear, element_name
from loopwright.polyhedral.model.sets import Set, Sets, names_in, only, renamed

#: What the value of an irregular index is called in its relation.
INDEX_VALUE = "at"
#: Guesses for the cost model, in plain operations, and in iterations of a loop of unknown length.
FUNCTION_COST, _DIVISION_COST, _CALL_COST, UNKNOWN_TRIPS = 24, 4, 200, 16
#: A constant factor of a counter is the stride of a row from here on.
LONG_ROW = 16


class Unsuitable(Exception):
    """These operations cannot be modelled as one region. The message says why."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.advice = advice


class Home(Enum):
    #: An array that exists before the region or is used after it.
    OUTSIDE = auto()
    #: An array that only the region uses, so that we choose its size and layout.
    SCRATCH = auto()
    #: A number that passes from one statement to another.
    SCALAR = auto()
    #: A private copy of part of an outside array, which speculative code stores to instead.
    SHADOW = auto()


@dataclass(eq=False)
class Buffer:
    """An array or a scalar that statements load and store.

    One that is `private` to iterations has a leading axis for each loop around it. Those axes take
    no room as long as its statements stay in the same loops. `reduction` names the operation that
    alone updates a scalar, if their order is free.
    """

    value: Value
    home: Home
    name: str | None
    private: bool = False
    escapes: bool = False
    reduction: str = ""
    #: Whether it is dead after each iteration of the innermost loop around all uses.
    transient: bool = False
    #: The variables of loops over tiles, from none of which it passes a value to another.
    local_to: set[str] = field(default_factory=set)
    #: A scalar that only keeps the statements that load it behind the checks of its writer.
    is_token: bool = False
    #: Whether later tasks write to it while a task takes its turn.
    is_contended: bool = False
    #: For a shadow: the elements that it has room for, named as by `Access.touches`.
    elements: Set = None

    @property
    def element(self) -> Type:
        return memref.type_of(self.value).element

    @property
    def rank(self) -> int:
        """Without the axes for loops."""
        return memref.type_of(self.value).rank

    @property
    def is_ours(self) -> bool:
        return self.home is not Home.OUTSIDE and not self.escapes

    def unit_axis(self, rank: int) -> int | None:
        """Which of `rank` indices walks along memory, if any.

        Complex numbers count as adjacent, since lanes take their parts apart cheaply.
        """
        type_ = memref.type_of(self.value)
        return None if type_.row_axis is None else rank - type_.rank + type_.row_axis


@dataclass(frozen=True)
class Irregular:
    """An index that is not linear. `relation` holds wherever `INDEX_VALUE` may be its value."""

    value: Value
    relation: Set
    is_exact: bool = False


Index = Linear | Irregular


@dataclass(frozen=True, eq=False)
class Access:
    """A load or a store. It runs at most in `domain`, and if `is_exact`, in all of it."""

    op: Operation
    buffer: Buffer
    indices: tuple[Index, ...]
    domain: Set
    is_exact: bool = True

    @property
    def is_write(self) -> bool:
        return isinstance(self.op, memref.StoreOp)

    @property
    def is_logged(self) -> bool:
        return memref.LOGGED in self.op.attributes

    @cached_property
    def linear(self) -> tuple[Linear, ...] | None:
        found = tuple(index for index in self.indices if isinstance(index, Linear))
        return found if len(found) == len(self.indices) else None

    @property
    def scope(self) -> tuple[Index, ...]:
        """The leading indices, which tell a private buffer's copies apart."""
        return self.indices[: len(self.indices) - self.buffer.rank]

    @property
    def own_indices(self) -> tuple[Index, ...]:
        """The indices along the array's own axes, which follow those of `scope`."""
        return self.indices[len(self.indices) - self.buffer.rank :]

    @property
    def is_scattered(self) -> bool:
        """Whether data decide which element it touches."""
        return any(isinstance(index, Irregular) and not index.is_exact for index in self.indices)

    def touches(self, sets: Sets) -> Set:
        """Relates instances to the elements that they may touch; see `element_name`."""
        axes = (
            sets.equal(element_name(axis), index)
            if isinstance(index, Linear)
            else renamed(index.relation, {INDEX_VALUE: element_name(axis)})
            for axis, index in enumerate(self.indices)
        )
        return sets.all_of(axes).intersect(self.domain)

    def with_values(self, values: Mapping[Value, Value]) -> Access:
        """For a body in which these values have been replaced."""
        indices = tuple(
            i if isinstance(i, Linear) else replace(i, value=values.get(i.value, i.value))
            for i in self.indices
        )
        return replace(self, indices=indices)

    def substitute(self, sets: Sets, values: Mapping[str, Linear], domain: Set) -> Access:
        indices = tuple(
            index.substitute(values)
            if isinstance(index, Linear)
            else replace(index, relation=sets.substitute(index.relation, values))
            for index in self.indices
        )
        return replace(self, indices=indices, domain=domain)


@dataclass(eq=False)
class Statement:
    """Straight code, with any branches and loops that the model does not look into.

    The arguments of `body` are the counters of the source loops around it, and `origin` gives each
    in terms of `variables`, the loops around it now. `inner` names the counters inside the body.
    `position` numbers it, and each source loop around it, among their siblings.
    """

    body: Block
    origin: dict[str, Linear]
    variables: list[str]
    domain: Set
    accesses: list[Access]
    position: tuple[int, ...] = ()
    inner: dict[str, Value] = field(default_factory=dict)
    #: Whether it is the whole body of a loop, with calls or containers; see `sealing`.
    is_sealed: bool = False

    @property
    def writes(self) -> list[Access]:
        return [access for access in self.accesses if access.is_write]

    @property
    def buffers(self) -> list[Buffer]:
        return list(dict.fromkeys(access.buffer for access in self.accesses))

    @property
    def loops(self) -> list[Loop]:
        return [op for op in self.body.walk() if isinstance(op, Loop)]

    @property
    def may_raise(self) -> bool:
        checks = (isinstance(op, lw.CheckOp | lw.CheckedOp) for op in self.body.walk())
        return self.is_sealed or any(checks)

    @property
    def must_run(self) -> bool:
        """Whether it may raise or never end."""
        return self.may_raise or not all(loop.always_ends for loop in self.loops)

    @property
    def location(self) -> Location:
        return next((a.op.location for a in self.writes), next(iter(self.body)).location)

    @property
    def cost(self) -> int:
        return _cost(self.body)

    def substitute(
        self, sets: Sets, values: Mapping[str, Linear], names: Mapping[str, str]
    ) -> None:
        """Put expressions in place of variables, which take the new `names` in the loop order."""
        old, self.domain = self.domain, sets.substitute(self.domain, values)
        self.accesses = [
            a.substitute(
                sets, values, self.domain if a.domain is old else sets.substitute(a.domain, values)
            )
            for a in self.accesses
        ]
        self.origin = {name: value.substitute(values) for name, value in self.origin.items()}
        self.variables = [names.get(name, name) for name in self.variables]

    def restricted(self, points: Set) -> Statement:
        """A copy that shares the body and runs only at these points."""
        domain = self.domain.intersect(points)
        accesses = [
            replace(a, domain=domain if a.domain is self.domain else a.domain.intersect(points))
            for a in self.accesses
        ]
        return replace(self, domain=domain, accesses=accesses)

    def cloned(self, region: Region) -> tuple[Statement, dict[Operation, Operation]]:
        """A copy with a body of its own, and what each operation became in it."""
        body = region.new_block(len(self.body.arguments))
        values = dict(zip(self.body.arguments, body.arguments, strict=True))
        copies = copy_operations(Builder(body), self.body, values)
        accesses = [replace(a.with_values(values), op=copies[a.op]) for a in self.accesses]
        inner = {name: values[value] for name, value in self.inner.items()}
        return replace(self, body=body, accesses=accesses, inner=inner), copies

    def keep_only(self, kept: Collection[Operation]) -> None:
        """Erase the other operations. Where a result of theirs is still used, it is undefined."""
        for op in reversed(list(self.body.walk())):
            if op not in kept and not op.IS_TERMINATOR and op.name != "lw.undefined":
                for result in (each for each in op.results if each.users):
                    result.replace_uses(Builder.before(op).value("lw.undefined", (), result.type))
                op.erase()
        self.accesses = [access for access in self.accesses if access.op in kept]
        self.inner = {name: v for name, v in self.inner.items() if v.block.parent_op in kept}

    def may_load_after_store(self, buffer: Buffer) -> bool:
        """In one instance, which no dependence describes: further on, or round an inner loop."""
        is_write = {a.op: a.is_write for a in self.accesses if a.buffer is buffer}
        order = [is_write[op] for op in self.body.walk() if op in is_write]
        in_loops = ({is_write[op] for op in loop.walk() if op in is_write} for loop in self.loops)
        return order != sorted(order) or {False, True} in in_loops

    def redirect(self, change: Callable[[Access], Access]) -> None:
        self.accesses = [change(access) for access in self.accesses]


#: An access, and the statement that makes it.
Use = tuple[Statement, Access]


def uses_of(buffer: Buffer, statements: Iterable[Statement]) -> list[Use]:
    return [(s, a) for s in statements for a in s.accesses if a.buffer is buffer]


def under(statements: Iterable[Statement], counter: str) -> list[Statement]:
    """The statements that are written inside a source loop."""
    return [statement for statement in statements if counter in statement.origin]


def copy_operations(
    b: Builder, ops: Iterable[Operation], values: dict[Value, Value]
) -> dict[Operation, Operation]:
    """Clones `ops`, adding to `values`. Returns what each operation, at any depth, became."""
    copies: dict[Operation, Operation] = {}
    for op in ops:
        copies.update(zip(op.walk(), b.insert(op.clone(values)).walk(), strict=True))
    return copies


def _cost(block: Block) -> int:
    return sum(map(operation_cost, block))


def operation_cost(op: Operation) -> int:
    inner = sum(_cost(each) for region in op.regions for each in region.blocks)
    if isinstance(op, Loop):
        return UNKNOWN_TRIPS * inner
    if isinstance(op, c_loops.CLoopOp | Call):
        return _CALL_COST
    if isinstance(op, lw.LibmOp) or (isinstance(op, MathOp) and op.kind != "absf"):
        return _DIVISION_COST if op.name == "math.sqrt" else FUNCTION_COST
    if isinstance(op, arith.BinaryOp) and op.kind in arith.DIVISIONS:
        return _DIVISION_COST
    if scf.UNLIKELY in op.attributes or isinstance(op, lw.UndefinedOp):
        return 0
    return inner + (not op.results or op.results[0].type != INDEX)


def _bits(b: Builder, value: Value) -> Value:
    if not isinstance(value.type, FloatType):
        return value
    return b.value("arith.bitcast", [value], IntegerType(value.type.width))


@dataclass(frozen=True)
class SourceLoop:
    location: Location
    name: str | None
    is_pairwise: bool = False


@dataclass(eq=False)
class Region:
    """Consecutive operations of one block, from a loop to a loop, and all that is known of them.

    `preamble` computes what is fixed while they run. `cleaned` is a copy without the checks that
    the guard makes needless. The guard tests `context`, `forbidden` and `required`.
    """

    ops: list[Operation]
    sets: Sets
    effects: EffectAnalysis
    #: The operations of the regions that were found before this one.
    earlier: frozenset[Operation] = frozenset()
    preamble: Block = field(default_factory=Block)
    cleaned: Block = field(default_factory=Block)
    copies: dict[Value, Value] = field(default_factory=dict)
    symbols: dict[str, Value] = field(default_factory=dict)
    context: Set = None
    forbidden: list[Set] = field(default_factory=list)
    required: list[Value] = field(default_factory=list)
    #: What the guard assumes, in the user's words.
    assumptions: dict[str, None] = field(default_factory=dict)
    #: The operations that the preamble does instead, and the loop that each was in.
    hoisted: dict[Operation, Location] = field(default_factory=dict)
    loops: dict[str, SourceLoop] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    #: What makes the checks that depend on data, ahead of all the statements; see `inspection`.
    inspectors: list[Statement] = field(default_factory=list)
    #: For each value that is used after the region, where it is then.
    results: dict[Value, Value | Buffer] = field(default_factory=dict)
    #: The buffers of deleted stores, which put back what was there unless another array overlaps.
    restored: list[Buffer] = field(default_factory=list)
    #: Whether the fast code may have to be given up although Python would raise nothing.
    may_retry: bool = False
    #: Whether an affine index may be out of bounds in parts of its domain that data keep it from.
    has_loose_bounds: bool = False
    #: Whether it is one loop, whose body is a sealed statement.
    is_sealed: bool = False
    _blocks: list[Block] = field(default_factory=list)
    _numbers: itertools.count[int] = field(default_factory=itertools.count)

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def note_assumption(self, words: str) -> None:
        self.assumptions[words] = None

    @property
    def location(self) -> Location:
        return next(op for op in self.ops if isinstance(op, Loop)).location

    @property
    def buffers(self) -> list[Buffer]:
        return list(dict.fromkeys(b for statement in self.statements for b in statement.buffers))

    @property
    def is_speculative(self) -> bool:
        """Whether some checks depend on data, so that the guard cannot make them."""
        return self.is_sealed or any(statement.may_raise for statement in self.statements)

    @property
    def may_abandon(self) -> bool:
        """Whether the fast code can give up, so that the loops must run again as written."""
        return self.is_speculative or bool(self.inspectors)

    def context_of(self, points: Set) -> Set:
        """What the guard says of the symbols in `points`; isl is slow with all the others."""
        return only(self.context, names_in(points))

    def uses(self, buffer: Buffer) -> list[Use]:
        return uses_of(buffer, self.statements)

    def is_shared(self, buffer: Buffer) -> bool:
        """Whether the caller, and so another thread, may be using the array too."""
        is_outside = buffer.home is Home.OUTSIDE and not self.effects.aliases.is_local(buffer.value)
        return is_outside and not any(access.is_logged for _, access in self.uses(buffer))

    def is_order_free(self, buffer: Buffer) -> bool:
        """Whether a scalar's updates may come in any order, not just in parts that keep theirs."""
        if buffer.reduction not in ("ogt", "olt"):
            return bool(buffer.reduction)
        stores = (
            a.op for s, a in self.uses(buffer) if a.is_write and len(s.origin) > len(a.indices)
        )
        return all(ties_are_alike(store.operands[0]) for store in stores)

    def new_block(self, count: int = 0) -> Block:
        self._blocks.append(Block([INDEX] * count))
        return self._blocks[-1]

    def new_buffer(self, element: Type, name: str | None, home: Home = Home.SCALAR) -> Buffer:
        """A private buffer, whose value is only a stand-in until storage is assigned."""
        value = Builder(self.new_block()).value("lw.undefined", (), MemRefType((), element))
        return Buffer(value, home, name, private=True)

    def copy(
        self, source: Access, target: Access, variables: Iterable[str], domain: Set
    ) -> Statement:
        """A statement that copies the element of one access to that of another."""
        b = Builder(self.new_block(), location=source.op.location)
        load = b.insert(memref.LoadOp([source.buffer.value], [source.buffer.element]))
        store = b.store(load.result, target.buffer.value, [])
        accesses = [
            Access(op, model.buffer, model.indices, domain)
            for op, model in ((load, source), (store, target))
        ]
        return Statement(b.block, {}, list(variables), domain, accesses)

    def copy_if_changed(
        self, source: Access, before: Access, target: Access, variables: Iterable[str], domain: Set
    ) -> Statement:
        """As `copy`, but with no store where `source` still has the bits of `before`."""
        statement = self.copy(source, target, variables, domain)
        load, store = statement.accesses
        b = Builder.before(store.op)
        old = b.insert(memref.LoadOp([before.buffer.value], [before.buffer.element]))
        differs = b.compare("ne", _bits(b, load.op.result), _bits(b, old.result))
        store.op.move_before(b.if_(differs, lambda: None).then_block.terminator)
        compared = Access(old, before.buffer, before.indices, domain)
        statement.accesses = [load, compared, replace(store, is_exact=False)]
        return statement

    def discard(self) -> None:
        """Let go of the values that our private copies use."""
        for block in (*self._blocks, self.cleaned, self.preamble):
            for op in block:
                op.erase()
