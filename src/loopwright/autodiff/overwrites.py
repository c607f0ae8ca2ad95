"""Whether what an operation reads is still there when the reverse sweep comes back for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from loopwright.analysis.aliases import arrays_in
from loopwright.autodiff.activity import Activity
from loopwright.autodiff.array_rules import CLoop
from loopwright.autodiff.structure import is_allocated_in, is_arbitrary
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import c_loops, func, heap, lw, memref
from loopwright.ir.interfaces import Access, Call
from loopwright.polyhedral.conflicts import Conflicts, Forms, loops_around


def _written_by(op: Operation) -> Iterable[Value]:
    if isinstance(op, c_loops.ArrayLoopOp):
        return CLoop.of(op).outputs
    if isinstance(op, heap.SetOp | Call) or lw.OBSERVES in op.attributes:
        return ()
    if isinstance(op, lw.CalloutOp) and "fresh" not in op.attributes:
        return arrays_in(op.operands)
    return [each for each in op.effects().writes if isinstance(each, Value)]


class Overwrites:
    """Queries on the writes of some functions, as they were before differentiation.

    `exposed` arrays may be changed by the root's caller before the reverse sweep.
    """

    def __init__(
        self, activity: Activity, exposed: Iterable[Value] = (), is_swept_once: bool = False
    ) -> None:
        self.sharing = sharing = activity.sharing
        self.conflicts = Conflicts(Forms())
        self._root = next(iter(activity.functions.values()))
        self._exposed, self.is_swept_once = list(exposed), is_swept_once
        self._ranks = {op: rank for rank, op in enumerate(sharing.ops)}
        self._writes: dict[Value, list[tuple[Operation, Value]]] = defaultdict(list)
        for op in sharing.ops:
            for array in (
                *_written_by(op),
                *(sharing.outside_arrays() if is_arbitrary(op) else ()),
            ):
                self._writes[sharing.of(array)].append((op, array))
        self._changed_fields = {op.field for op in sharing.slot_ops if isinstance(op, heap.SetOp)}
        self._calls = [op for op in sharing.ops if isinstance(op, Call)]

    def knows(self, op: Operation) -> bool:
        return op in self._ranks

    def is_written(self, array: Value) -> bool:
        writes = self._writes[self.sharing.of(array)]
        return any(self.sharing.may_ever_meet(array, other) for _, other in writes)

    def written(self) -> list[Value]:
        """The arrays through which anything is written."""
        return list(dict.fromkeys(x for writes in self._writes.values() for _, x in writes))

    def is_constant_field(self, op: heap.GetOp) -> bool:
        return op.field not in self._changed_fields and not self._exposed

    def _writers(self, op: Operation, array: Value) -> Iterator[tuple[Operation, Value | None]]:
        """The operations in the function of `op` that may write the array, and through which.

        A call stands for the writes of all other functions, and comes with `None`.
        """
        function, is_elsewhere = op.enclosing(func.FuncOp), False
        for writer, other in self._writes[self.sharing.of(array)]:
            is_elsewhere |= (
                writer.enclosing(func.FuncOp) is not function or function is not self._root
            )
            if writer.enclosing(func.FuncOp) is function and self.sharing.may_ever_meet(
                array, other
            ):
                yield writer, other
        for call in self._calls if is_elsewhere else ():
            if call.enclosing(func.FuncOp) is function:
                yield call, None

    def _changes_after_return(self, op: Operation, array: Value) -> bool:
        sharing, function = self.sharing, op.enclosing(func.FuncOp)
        if function is self._root:
            return any(sharing.may_ever_meet(array, other) for other in self._exposed)
        is_exposed = any(sharing.of(array) is sharing.of(other) for other in self._exposed)
        return is_exposed or (bool(self._writes[sharing.of(array)]) and not _is_private(array))

    def stays(self, op: Operation, array: Value) -> bool:
        """Whether nothing later changes what `op` reads of the array."""
        if self._changes_after_return(op, array):
            return False
        return not any(self.may_follow(op, array, *writer) for writer in self._writers(op, array))

    def is_written_in(self, loop: Operation, array: Value) -> bool:
        """Whether a loop or a call may write an array that is defined outside it."""
        return any(
            loop in (writer, *writer.ancestors())
            and not (other and self.sharing.are_apart(array, other))
            for writer, other in self._writers(loop, array)
        )

    def changes_from(self, loop: Operation, array: Value) -> bool:
        """Whether what the array holds as an iteration begins may change, then or later."""
        for writer, other in self._writers(loop, array):
            is_new = other is not None and is_allocated_in(other, loop)
            if self._ranks[writer] > self._ranks[loop] and not is_new:
                return True
        return self._changes_after_return(loop, array)

    def is_first(self, store: memref.StoreOp) -> bool:
        """Whether it is the first write to an element of a new array, whose shadow is then dead."""
        array = store.array
        if not isinstance(array.op, lw.EmptyOp) or not (self.is_swept_once or _is_private(array)):
            return False
        writers = self._writers(store, array)
        return not any(
            self._ranks[op] > self._ranks[array.op]
            and (other is None or self.may_follow(op, other, store, array))
            for op, other in writers
        )

    def is_undisturbed(self, load: memref.LoadOp, store: memref.StoreOp) -> bool:
        """Whether nothing writes the array between these two, which are in one block."""
        first, last = self._ranks[load], self._ranks[store]
        return not any(first < self._ranks[op] < last for op, _ in self._writers(load, load.array))

    def may_follow(
        self, first: Operation, array: Value, second: Operation, other: Value | None
    ) -> bool:
        """Whether `second` may, at a later time, touch through `other` what `first` does."""
        shared = [loop for loop in loops_around(first) if loop in second.ancestors()]
        loops: list[Operation | None] = [None] * (self._ranks[first] < self._ranks[second])
        for loop in (*loops, *shared):
            if other is None:
                return True
            if loop is not None and is_allocated_in(other, loop):
                continue
            if loop is not None and (loop.defines(array) or loop.defines(other)):
                return True
            if array is other and isinstance(first, Access) and isinstance(second, Access):
                if self.conflicts.meet(first, second, loop):
                    return True
            elif not self.sharing.are_apart(array, other):
                return True
        return False


def _is_private(array: Value) -> bool:
    plain = (memref.LoadOp, memref.StoreOp, memref.DimOp)
    return isinstance(array.op, lw.EmptyOp) and all(isinstance(op, plain) for op in array.users)
