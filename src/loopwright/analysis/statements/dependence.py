"""The dependency graph of statements that read and write whole variables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import networkx as nx

from loopwright.analysis.statements.graph import Graph, Kind, add_edge, add_node, reaching


class Mode(StrEnum):
    """What becomes of a loop-carried flow edge: it is kept, turned into a WAR edge, or dropped."""

    INCLUDE = "include"
    REVERSE = "reverse"
    IGNORE = "ignore"


@dataclass(frozen=True)
class Scope:
    """A loop or a branch around a statement."""

    identity: Hashable
    is_loop: bool = True


@dataclass(frozen=True)
class Occurrence:
    """A statement at one place in the program, with the variables that it reads and writes.

    Occurrences with the same `statement` are duplicates.
    `kills` are the variables that it overwrites in full, and in every iteration.
    """

    statement: Hashable
    reads: tuple[Hashable, ...] = ()
    writes: tuple[Hashable, ...] = ()
    kills: tuple[Hashable, ...] = ()
    scopes: tuple[Scope, ...] = ()
    is_output: bool = False


def dependency_graph(occurrences: Sequence[Occurrence], mode: Mode) -> Graph:
    """The graph whose node `n` is `occurrences[n]`. It is acyclic unless the mode is `INCLUDE`."""
    return _Builder(occurrences, mode).build()


def live(occurrences: Sequence[Occurrence]) -> set[int]:
    """The numbers of the occurrences whose values reach an output."""
    outputs = [at for at, each in enumerate(occurrences) if each.is_output]
    return reaching(dependency_graph(occurrences, Mode.INCLUDE), outputs)


class _Builder:
    def __init__(self, occurrences: Sequence[Occurrence], mode: Mode) -> None:
        self._all, self._mode, self._graph = occurrences, mode, Graph()
        self._flows: dict[tuple[int, int], None] = {}
        self._users: dict[Hashable, list[int]] = defaultdict(list)
        for each in occurrences:
            node = add_node(self._graph, occurrence=each)
            for variable in dict.fromkeys(each.reads + each.writes):
                self._users[variable].append(node)

    def build(self) -> Graph:
        for node, each in enumerate(self._all):
            flows = [w for variable in each.reads for w in self._writers_for(node, variable)]
            for writer in sorted(set(flows)):
                self._flow(writer, node)
            before = [(v, n) for v in each.writes for n in self._back_to_kill(v, node, each.scopes)]
            for source in sorted({n for v, n in before if v in self._all[n].reads}):
                add_edge(self._graph, source, node, kind=Kind.WAR, carried=False)
            for source in sorted({n for v, n in before if v in self._all[n].writes}):
                add_edge(self._graph, source, node, kind=Kind.WAW, carried=False)
        if self._mode is not Mode.IGNORE:
            self._share_readers()
        frozen: Graph = nx.freeze(self._graph)
        return frozen

    def _back_to_kill(
        self, variable: Hashable, end: int, scopes: tuple[Scope, ...]
    ) -> Iterator[int]:
        """Its users before `end`, latest first, up to one that is sure to have overwritten it."""
        for node in reversed(self._users[variable]):
            if node < end:
                yield node
                if self._kills(node, variable, scopes):
                    return

    def _kills(self, node: int, variable: Hashable, scopes: tuple[Scope, ...]) -> bool:
        each = self._all[node]
        return variable in each.kills and each.scopes == scopes[: len(each.scopes)]

    def _writers_for(self, reader: int, variable: Hashable) -> list[int]:
        scopes = self._all[reader].scopes
        found = list(self._back_to_kill(variable, reader, scopes))
        is_killed = bool(found) and self._kills(found[-1], variable, scopes)
        for depth in range(len(self._all[found[-1]].scopes) if is_killed else 0, len(scopes)):
            if scopes[depth].is_loop:
                loop = scopes[: depth + 1]
                inside = [
                    n for n in self._users[variable] if self._all[n].scopes[: depth + 1] == loop
                ]
                found += [
                    n for n in self._back_to_kill(variable, inside[-1] + 1, loop) if n >= reader
                ]
        writers = [node for node in found if variable in self._all[node].writes]
        latest = {self._all[node].statement: node for node in sorted(writers) if node < reader}
        return [*latest.values(), *(node for node in writers if node >= reader)]

    def _flow(self, writer: int, reader: int) -> None:
        self._flows[writer, reader] = None
        if writer < reader or self._mode is Mode.INCLUDE:
            add_edge(self._graph, writer, reader, kind=Kind.RAW, carried=writer >= reader)
        elif self._mode is Mode.REVERSE and writer != reader:
            add_edge(self._graph, reader, writer, kind=Kind.WAR, carried=False)

    def _share_readers(self) -> None:
        """Let the duplicates of a statement feed each other's readers in a common loop."""
        twins: dict[Hashable, list[int]] = defaultdict(list)
        for node, each in enumerate(self._all):
            twins[each.statement].append(node)
        for writer, reader in list(self._flows):
            for twin in twins[self._all[writer].statement]:
                loops = [
                    {s for s in self._all[n].scopes if s.is_loop} for n in (writer, twin, reader)
                ]
                if set.intersection(*loops) and (twin, reader) not in self._flows:
                    self._flow(twin, reader)
