"""Statement graphs: networkx multigraphs whose nodes and edges are numbered in creation order.

An edge's key is its number. It runs from the statement that must go first, and its data are its
`kind`, whether it is `carried` round a loop, and whatever else its maker needs.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Any, TypeAlias

import networkx as nx

if TYPE_CHECKING:
    Graph: TypeAlias = nx.MultiDiGraph[int]
else:
    Graph = nx.MultiDiGraph


class Kind(StrEnum):
    RAW = "RAW"
    WAR = "WAR"
    WAW = "WAW"


Edge: TypeAlias = tuple[int, int, int, dict[str, Any]]


def add_node(graph: Graph, **data: Any) -> int:
    graph.add_node(node := len(graph), **data)
    return node


def add_edge(graph: Graph, source: int, target: int, **data: Any) -> int:
    number: int = graph.graph.get("edges", 0)
    graph.add_edge(source, target, number, **data)
    graph.graph["edges"] = number + 1
    return number


def all_edges(graph: Graph) -> list[Edge]:
    return sorted(graph.edges(keys=True, data=True), key=lambda edge: edge[2])


def reaching(graph: Graph, outputs: list[int]) -> set[int]:
    """The statements whose values flow into an output. All others are dead."""
    flow: nx.DiGraph[int] = nx.DiGraph()
    flow.add_edges_from((t, s) for s, t, _, data in all_edges(graph) if data["kind"] is Kind.RAW)
    flow.add_edges_from((-1, output) for output in outputs)
    return nx.descendants(flow, -1) if outputs else set()


def lifted(graph: Graph, parts: Iterable[Iterable[int]]) -> list[tuple[int, int]]:
    """The edges between different parts of the graph, by the parts' numbers."""
    part_of = {node: at for at, part in enumerate(parts) for node in part}
    ends = ((part_of[source], part_of[target]) for source, target in graph.edges())
    return list(dict.fromkeys(pair for pair in ends if pair[0] != pair[1]))


def components(graph: Graph) -> list[list[int]]:
    """The statements that cannot be put in separate loops, in order of their first members."""
    return sorted(sorted(members) for members in nx.strongly_connected_components(graph))
