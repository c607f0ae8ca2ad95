"""The algorithms on statement graphs, on the cases that define them."""

import itertools

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopwright.analysis.statements.dependence import Mode, Occurrence, Scope, dependency_graph
from loopwright.analysis.statements.directions import Direction, choose_directions
from loopwright.analysis.statements.graph import (
    Graph,
    add_edge,
    add_node,
    all_edges,
    reaching,
)
from loopwright.analysis.statements.groups import GroupCycle, schedule_groups
from loopwright.analysis.statements.traversal import traverse

FORWARD, BACKWARD, BOTH = Direction.FORWARD, Direction.BACKWARD, Direction.BOTH
LOOP = (Scope("loop"),)


def multigraph():
    graph = Graph()
    for _ in range(3):
        add_node(graph)
    for source, target in ((0, 1), (1, 2), (1, 2), (2, 2)):
        add_edge(graph, source, target, offsets=[source])
    return graph


def test_parallel_edges_and_self_loops():
    graph = multigraph()
    assert [edge[:3] for edge in all_edges(graph)] == [(0, 1, 0), (1, 2, 1), (1, 2, 2), (2, 2, 3)]


def assignment(target, reads="", scopes=(), name=None):
    return Occurrence(name or object(), tuple(reads), (target,), (target,), scopes)


def edges(occurrences, mode):
    graph = dependency_graph(occurrences, mode)
    assert nx.is_frozen(graph)
    assert mode is Mode.INCLUDE or nx.is_directed_acyclic_graph(graph)
    return sorted(f"{d['kind']} {s}>{t}{'*' * d['carried']}" for s, t, _, d in all_edges(graph))


def test_back_edges_in_the_three_modes():
    code = [
        assignment("x"),
        assignment("y", "x", LOOP),
        assignment("x", "y", LOOP),
        assignment("z", "x"),
    ]
    plain = ["RAW 0>1", "RAW 0>3", "RAW 1>2", "RAW 2>3", "WAR 1>2", "WAW 0>2"]
    assert edges(code, Mode.IGNORE) == plain
    assert edges(code, Mode.INCLUDE) == sorted([*plain, "RAW 2>1*"])
    assert edges(code, Mode.REVERSE) == sorted([*plain, "WAR 1>2"])


def test_duplicates_share_their_readers():
    first, second = (assignment("x", "", LOOP, name="x = f()") for _ in range(2))
    code = [first, assignment("y", "x", LOOP), second, assignment("z", "x", LOOP)]
    plain = ["RAW 0>1", "RAW 2>3", "WAR 1>2", "WAW 0>2"]
    assert edges(code, Mode.IGNORE) == plain
    assert edges(code, Mode.INCLUDE) == sorted([*plain, "RAW 0>3", "RAW 2>1*"])
    assert edges(code, Mode.REVERSE) == sorted([*plain, "RAW 0>3", "WAR 1>2"])


def test_a_statement_of_the_first_iteration_initialises_the_later_ones():
    once = assignment("x", "", (*LOOP, Scope("first", is_loop=False)))
    code = [once, assignment("y", "x", LOOP), assignment("x", "y", LOOP)]
    assert {"RAW 0>1", "RAW 2>1*"} <= set(edges(code, Mode.INCLUDE))


def test_what_reaches_no_output_is_dead():
    code = [
        assignment("x"),
        assignment("y", "x", LOOP),
        assignment("x", "x", LOOP),
        assignment("z", "x"),
    ]
    assert reaching(dependency_graph(code, Mode.INCLUDE), [3]) == {0, 2, 3}


def test_groups_stay_together_or_report_a_cycle():
    group = {0: "group", 2: "group"}
    assert schedule_groups(range(4), [(1, 2), (0, 3)], group) == [1, 0, 2, 3]
    with pytest.raises(GroupCycle):
        schedule_groups(range(3), [(0, 1), (1, 2)], group)


def test_nested_groups():
    parents = {0: "inner", 3: "inner", "inner": "outer", 2: "outer"}
    assert schedule_groups(range(4), [(2, 3), (1, 2)], parents) == [1, 2, 0, 3]


def test_one_clone_serves_both_sweeps():
    p, q, r, f, b, x = range(6)
    flows = [(p, f), (p, x), (q, b), (q, x), (r, b), (r, x)]
    chosen = choose_directions(range(6), flows, {f: FORWARD, b: BACKWARD})
    assert list(chosen.values()) == [BOTH, BACKWARD, BACKWARD, FORWARD, BACKWARD, BACKWARD]
    assert set(choose_directions(range(6), flows, {}).values()) == {FORWARD}
    assert choose_directions(range(2), [(0, 1)], {0: FORWARD, 1: BACKWARD}) == {
        0: BOTH,
        1: BACKWARD,
    }


@settings(max_examples=300)
@given(st.data())
def test_the_cut_clones_no_more_than_exhaustive_search(data):
    nodes = range(data.draw(st.integers(2, 8)))
    flows = data.draw(
        st.lists(st.sampled_from(list(itertools.combinations(nodes, 2))), unique=True)
    )
    pins = data.draw(st.dictionaries(st.sampled_from(nodes), st.sampled_from([FORWARD, BACKWARD])))
    free = [node for node in nodes if node not in pins and all(p != node for p, _ in flows)]

    def needs(leaves):
        need = {node: (pins | leaves).get(node, Direction(0)) for node in nodes}
        for producer, consumer in sorted(flows, reverse=True):
            need[producer] |= need[consumer]
        return need

    choices = itertools.product([FORWARD, BACKWARD], repeat=len(free))
    fewest = min(
        list(needs(dict(zip(free, each, strict=True))).values()).count(BOTH) for each in choices
    )
    chosen = choose_directions(nodes, flows, pins)
    assert list(chosen.values()).count(BOTH) == fewest
    assert chosen == needs({node: chosen[node] for node in free})


def test_the_traversal_goes_forward_and_then_exactly_back():
    forward, backward = [], []
    traverse(
        ["ab", "", "a"],
        ["c", "a", "b"],
        lambda n: bool(forward.append(n)),
        lambda n: bool(backward.append(n)),
    )
    assert (forward, backward) == ([1, 2, 0], [0, 2, 1])


def test_the_traversal_repeats_a_cycle_until_it_settles():
    level = [0, 0]

    def climb(node):
        before, level[node] = level[node], min(level[1 - node] + 1, 9)
        return level[node] != before

    traverse(["b", "a"], ["a", "b"], climb, lambda _: False)
    assert level == [9, 9]
