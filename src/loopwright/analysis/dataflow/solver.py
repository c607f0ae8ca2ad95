"""The fixed-point engine under every data-flow analysis.

Invariants: each value has one state, which starts at `bottom` and only rises. Reading a state
while an operation is visited subscribes that operation, and a change puts its subscribers back on
the worklist. So when the worklist is empty, no visit would change anything.
"""

from __future__ import annotations

import heapq
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Generic, Self, TypeVar

from loopwright.ir.core import Operation, Value

State = TypeVar("State")


class Solver(ABC, Generic[State]):
    """A worklist solver over a lattice of states.

    States are immutable and compare with `==`. `analysis[value]` reads one.
    """

    bottom: State

    def __init__(self, ops: list[Operation]) -> None:
        """Of the operations that are waiting, the earliest in `ops` is visited first."""
        self.ops = ops
        self.states: dict[Value, State] = {}
        self._ranks = {op: rank for rank, op in enumerate(ops)}
        self._waiting = bytearray(len(ops))
        self._worklist: list[int] = []
        self._readers: dict[Value, list[int]] = {}
        self._visiting: int | None = None

    @abstractmethod
    def join(self, left: State, right: State) -> State:
        """The least state above both."""

    @abstractmethod
    def start(self) -> None:
        """Schedule the first operations."""

    @abstractmethod
    def visit(self, op: Operation) -> None:
        """Read some states and `update` others."""

    def run(self) -> Self:
        self.start()
        while self._worklist:
            self._visiting = rank = heapq.heappop(self._worklist)
            self._waiting[rank] = False
            self.visit(self.ops[rank])
        self._visiting = None
        self._readers.clear()
        return self

    def __getitem__(self, value: Value) -> State:
        if self._visiting is not None:
            self._readers.setdefault(value, []).append(self._visiting)
        return self.states.get(value, self.bottom)

    def update(self, value: Value, state: State) -> None:
        """Raise the state of `value` so that it covers `state`."""
        old = self.states.get(value, self.bottom)
        new = state if old is self.bottom else self.join(old, state)
        if new is old or new == old:
            return
        assert old is self.bottom or self.join(new, old) == new, (
            f"{type(self).__name__}.join is not monotone: {value!r} fell from {old!r} to {new!r}"
        )
        self.states[value] = new
        self._wake(self._readers.pop(value, ()))

    def schedule(self, ops: Iterable[Operation]) -> None:
        self._wake([self._ranks[op] for op in ops])

    def _wake(self, ranks: Iterable[int]) -> None:
        for rank in ranks:
            if not self._waiting[rank]:
                self._waiting[rank] = True
                heapq.heappush(self._worklist, rank)
