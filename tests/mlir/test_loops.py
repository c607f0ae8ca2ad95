"""Dominators, natural loops, preheaders, the call graph and effects."""

import random

import networkx as nx
import pytest

from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.dataflow.liveness import Liveness
from loopwright.analysis.dominators import Dominators
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.loops import LoopNest
from loopwright.ir.dominance import immediate_dominators
from loopwright.ir.text import parse, print_module
from loopwright.ir.verifier import verify
from loopwright.transforms.loops.preheaders import LoopEditor
from tests.support.filecheck import run_pass


def function_of(successors):
    lines = ["func.func @f(%c: i1) {"]
    for block, targets in enumerate(successors):
        jump = ("return", "cf.br ^b{}", "cf.cond_br %c, ^b{}, ^b{}")[len(targets)].format(*targets)
        lines.append(f"^b{block}: {jump}" if block else jump)
    return "\n".join([*lines, "}"])


def region_of(successors):
    module = parse(function_of(successors))
    return module, module.functions()["f"].regions[0]


def shape_of(nest):
    return {
        loop.header: (set(loop.blocks()), loop.parent and loop.parent.header) for loop in nest.loops
    }


def test_a_self_loop():
    _, region = region_of([(1,), (1, 2), ()])
    assert shape_of(LoopNest(Dominators(region))) == {region.blocks[1]: ({region.blocks[1]}, None)}


def test_an_irreducible_cycle_is_no_loop():
    _, region = region_of([(1, 2), (2,), (1,)])
    nest = LoopNest(Dominators(region))
    assert not nest.loops
    assert [set(cycle) for cycle in nest.irreducible_cycles()] == [set(region.blocks[1:])]


@pytest.mark.parametrize("seed", range(60))
def test_dominators_and_loops_stay_right_as_preheaders_are_added(seed):
    rng = random.Random(seed)
    count = rng.randint(3, 10)
    module, region = region_of(
        [[rng.randrange(1, count) for _ in range(rng.randint(1, 2))] for _ in range(count)]
    )
    editor = LoopEditor(region)
    for loop in list(editor.nest.loops):
        assert editor.preheader(loop).successors == [loop.header]
    editor.finish()
    verify(module)
    graph = nx.DiGraph([(block, to) for block in region.blocks for to in block.successors])
    fresh = Dominators(region)
    for block, immediate in nx.immediate_dominators(graph, region.entry).items():
        if block is not region.entry:
            assert editor.dominators.immediate(block) is fresh.immediate(block) is immediate
    assert shape_of(editor.nest) == shape_of(LoopNest(fresh))


def test_immediate_dominators_of_random_graphs():
    for seed in range(300):
        graph = nx.gnm_random_graph(2 + seed % 25, seed % 70, seed, directed=True)
        graph.add_edges_from([(0, 1), (1, 1)])
        expected = {
            node: above for node, above in nx.immediate_dominators(graph, 0).items() if node
        }
        assert immediate_dominators(0, graph.successors) == expected


def test_a_chain_of_ten_thousand_blocks():
    text = function_of([*((block + 1,) for block in range(9999)), (1, 10_000), ()])
    module = run_pass("fold,licm,dce", text).module
    assert Liveness(module).run()[module.functions()["f"].parameters[0]]
    assert print_module(module).count("cf.br") == 9999


CALLS = """
func.func @f(%x: i64) { func.call @g(%x) : (i64) -> ()
  func.call @g(%x) : (i64) -> ()
  return }
func.func private @g(%x: i64) { func.call @h(%x) : (i64) -> ()
  return }
func.func private @h(%x: i64) { BODY
  return }
func.func private @outside()
"""


def test_the_call_graph_has_an_edge_for_each_call_and_puts_callees_first():
    graph = CallGraph(parse(CALLS.replace("BODY", "")))
    assert len(graph.edges()) == 3
    assert [function.symbol for function in graph.order][:3] == ["h", "g", "f"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("", (True, True, True, True)),
        ("%q = arith.divsi %x, %x : i64", (True, True, False, True)),
        ("func.call @g(%x) : (i64) -> ()", (True, True, False, False)),
        ("func.call @outside() : () -> ()", (False, False, False, False)),
    ],
    ids=["pure", "traps", "recursive", "unknown"],
)
def test_effects_reach_the_callers(body, expected):
    module = parse(CALLS.replace("BODY", body))
    found = EffectAnalysis(module).of_function(module.functions()["f"])
    assert (found.consistent, found.effect_free, found.no_throw, found.terminates) == expected
