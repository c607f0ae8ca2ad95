"""Statement graphs: networkx multigraphs whose nodes and edges are numbered in creation order.

An edge's key is its number. It runs from the statement that must go first, and its data are its
`kind`, whether it is `carried` round a loop, and whatever else its maker needs.
"""

from __future__ import annotations

import copy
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


def _in_order(edges: Any) -> list[Edge]:
    return sorted(edges, key=lambda edge: edge[2])


def all_edges(graph: Graph) -> list[Edge]:
    return _in_order(graph.edges(keys=True, data=True))


def incoming(graph: Graph, node: int) -> list[Edge]:
    return _in_order(graph.in_edges(node, keys=True, data=True))


def edges_at(graph: Graph, node: int) -> list[Edge]:
    """Incoming edges, then outgoing ones, so a self-loop appears twice."""
    return incoming(graph, node) + _in_order(graph.out_edges(node, keys=True, data=True))


def clone_node(graph: Graph, node: int) -> int:
    """A new node with copies of the data and the edges of `node`."""
    new = add_node(graph, **graph.nodes[node])
    for source, target, _, data in {edge[2]: edge for edge in edges_at(graph, node)}.values():
        ends = (new if end == node else end for end in (source, target))
        add_edge(graph, *ends, **{name: copy.copy(value) for name, value in data.items()})
    return new


def reaching(graph: Graph, outputs: list[int]) -> set[int]:
    """The statements whose values flow into an output. All others are dead."""
    flow: nx.DiGraph[int] = nx.DiGraph()
    flow.add_edges_from((t, s) for s, t, _, data in all_edges(graph) if data["kind"] is Kind.RAW)
    flow.add_edges_from((-1, output) for output in outputs)
    return nx.descendants(flow, -1) if outputs else set()


def components(graph: Graph) -> list[list[int]]:
    """The statements that cannot be put in separate loops, in order of their first members."""
    return sorted(sorted(members) for members in nx.strongly_connected_components(graph))
