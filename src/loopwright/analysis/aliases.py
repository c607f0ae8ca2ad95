"""Which arrays may share memory.

Every array lies in one of its *roots*: a parameter of its function, or an allocation made during
the call. Parameters may overlap each other, whatever their types. An allocation overlaps nothing
else. One from the field of an object or from an address is like a parameter, and one from an
unknown operation may lie anywhere. The fields themselves are resources.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.dataflow.linkage import returns_of
from loopwright.analysis.orders import components
from loopwright.ir.core import Operation, Resource, Value
from loopwright.ir.dialects import heap, lw, raw
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Call, ControlFlow, Function, View
from loopwright.ir.types import REF, is_memref


@dataclass(frozen=True)
class Memory:
    """The roots of some arrays, and some resources.

    `shared`: a parameter is among the roots. `anywhere`: it may be any memory at all.
    """

    roots: frozenset[Value] = frozenset()
    shared: bool = False
    anywhere: bool = False
    resources: frozenset[Resource] = frozenset()

    def __bool__(self) -> bool:
        return self.anywhere or bool(self.roots or self.resources)

    def meets(self, other: Memory) -> bool:
        if self.anywhere or other.anywhere:
            return bool(self and other)
        apart = self.roots.isdisjoint(other.roots) and self.resources.isdisjoint(other.resources)
        return (self.shared and other.shared) or not apart


NOWHERE = Memory()
ANYWHERE = Memory(anywhere=True)


#: Stands for the arrays in objects and behind pointers, where their roots cannot be named.
HELD_ARRAYS = Resource("arrays in objects")
_HELD = Memory(shared=True, resources=frozenset([HELD_ARRAYS]))
#: Operations that give such an array, and those through which an operand escapes to become one.
_HELD_ARRAY_SOURCES = (heap.GetOp, raw.WrapOp)
_ESCAPE_POINTS = (heap.SetOp, raw.ExposeOp, raw.ForeignOp)


def union(memories: Iterable[Memory]) -> Memory:
    parts = [memory for memory in memories if memory is not NOWHERE]
    if len(parts) < 2:
        return parts[0] if parts else NOWHERE
    return Memory(
        frozenset().union(*(part.roots for part in parts)),
        any(part.shared for part in parts),
        any(part.anywhere for part in parts),
        frozenset().union(*(part.resources for part in parts)),
    )


def is_array(value: Value) -> bool:
    return is_memref(value.type)


def arrays_in(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if is_array(value)]


def managed_in(values: Iterable[Value]) -> list[Value]:
    """The arrays and the references to objects."""
    return [value for value in values if is_array(value) or value.type == REF]


def forwarded_arrays(op: ControlFlow) -> Iterator[tuple[Value, Value]]:
    """(operand, the input that receives it) for each array that `op` hands along an edge."""
    if any(map(is_array, op.operands)):
        for edge in op.edges():
            for position, receiver in zip(edge.operands, edge.inputs, strict=True):
                if is_array(receiver):
                    yield op.operands[position], receiver


def returned_values(function: Function) -> list[tuple[Value, ...]]:
    """The operands of each of the function's returns."""
    return [end.operands for end in returns_of(function)]


class Aliases:
    """Alias analysis, by the roots in which each array may lie.

    Invariant: if `may_overlap(a, b)` is false, `a` and `b` never share a byte.
    It compares arrays of one function. An array created after the analysis may lie anywhere.
    """

    def __init__(self, module: ModuleOp, calls: CallGraph | None = None) -> None:
        self._calls = calls or CallGraph(module)
        self._memory: dict[Value, Memory] = {}
        for function in self._calls.order:
            if not function.is_external:
                self._solve(function)

    def memory(self, place: Value | Resource) -> Memory:
        if isinstance(place, Resource):
            return _HELD if place == HELD_ARRAYS else Memory(resources=frozenset([place]))
        return self._memory.get(place, ANYWHERE)

    def roots(self, array: Value) -> frozenset[Value]:
        return self.memory(array).roots

    def may_overlap(self, first: Value, second: Value | Resource) -> bool:
        return self.memory(first).meets(self.memory(second))

    def is_local(self, array: Value) -> bool:
        """Whether the array was certainly allocated during this call of its function."""
        memory = self.memory(array)
        return not (memory.shared or memory.anywhere)

    def inherit(self, new: Value, old: Value) -> None:
        """Record that `new` takes the place of `old`."""
        if old in self._memory:
            self._memory[new] = self._memory[old]

    def _solve(self, function: Function) -> None:
        own = {array: Memory(frozenset([array]), True) for array in arrays_in(function.parameters)}
        flows: list[tuple[Value, Value]] = []
        for op in function.walk():
            if isinstance(op, ControlFlow):
                flows.extend(forwarded_arrays(op))
            elif op.results and (results := arrays_in(op.results)):
                own.update(dict.fromkeys(results, self._created_by(op, results)))
                flows.extend((source, result) for source in _reused_by(op) for result in results)
        sources: dict[Value, list[Value]] = defaultdict(list)
        receivers: dict[Value, list[Value]] = defaultdict(list)
        for source, receiver in flows:
            sources[receiver].append(source)
            receivers[source].append(receiver)
        for members in components([*own, *sources], sources.__getitem__, receivers.__getitem__):
            parts = [own.get(array, NOWHERE if sources[array] else ANYWHERE) for array in members]
            parts += [self._memory.get(source, NOWHERE) for a in members for source in sources[a]]
            self._memory.update(dict.fromkeys(members, union(parts)))
        # Once in an object, an array may be as visible to the caller as a parameter is.
        holders = (op for op in function.walk() if self._may_capture_arrays(op))
        escaped = union(self.memory(a) for op in holders for a in arrays_in(op.operands)).roots
        for array in (*own, *sources) if escaped else ():
            if not escaped.isdisjoint(self.roots(array)):
                self._memory[array] = union([self._memory[array], _HELD])

    def _created_by(self, op: Operation, results: list[Value]) -> Memory:
        """Where the results of `op` may lie, other than in its operands."""
        if isinstance(op, _HELD_ARRAY_SOURCES):
            return replace(_HELD, roots=frozenset(results))
        if self._is_opaque(op):
            return ANYWHERE
        if isinstance(op, Call):
            own = Memory(frozenset(results), anywhere=self._has_opaque_arrays)
            return union([own, _HELD]) if self._may_capture_arrays(op) else own
        return Memory(frozenset(results)) if op.effects().allocates else NOWHERE

    def _is_opaque(self, op: Operation) -> bool:
        """Whether the arrays that `op` returns are neither new nor made from its operands."""
        if isinstance(op, Call):
            callee = self._calls.callee(op)
            return callee is None or callee.is_external
        effects = op.effects()
        if effects.allocates or isinstance(op, ControlFlow | lw.UndefinedOp | lw.LiteralOp):
            return effects.unknown
        return effects.unknown or bool(effects.reads) or not arrays_in(op.operands)

    @cached_property
    def _has_opaque_arrays(self) -> bool:
        """Whether any function could return an array that lies anywhere."""
        ops = (op for function in self._calls.functions for op in function.walk())
        makers = (
            op for op in ops if arrays_in(op.results) and not isinstance(op, _HELD_ARRAY_SOURCES)
        )
        return any(map(self._is_opaque, makers))

    @cached_property
    def _has_addresses(self) -> bool:
        ops = (op for function in self._calls.functions for op in function.walk())
        return any(isinstance(op, raw.WrapOp | raw.ExposeOp | raw.ForeignOp) for op in ops)

    def _may_capture_arrays(self, op: Operation) -> bool:
        if isinstance(op, Call):
            return self._has_addresses or any(v.type == REF for v in (*op.operands, *op.results))
        return isinstance(op, _ESCAPE_POINTS)


def _reused_by(op: Operation) -> list[Value]:
    """The operands in whose memory the results of `op` may lie."""
    if isinstance(op, View):
        return [op.base]
    effects = op.effects()
    operands = arrays_in(op.operands)
    return [array for array in operands if array in effects.writes or not effects.allocates]
