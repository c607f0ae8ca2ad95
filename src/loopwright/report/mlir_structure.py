"""Dependencies, loops and statement graphs of an MLIR module, as text."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.analysis.dataflow.dependencies import Dependencies
from loopwright.analysis.dominators import Dominators
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.loops import LoopNest
from loopwright.analysis.statements.dependence import Mode, dependency_graph, live
from loopwright.analysis.statements.from_ir import is_statement, occurrences_of
from loopwright.analysis.statements.graph import Graph, all_edges
from loopwright.ir.core import Block, LimitError, Operation, Value
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Function, Loop
from loopwright.ir.text import value_names
from loopwright.ir.text.source import MAX_NESTING
from loopwright.transforms.scalar.scoped_walk import defined_functions

#: The most statements in a function's graph, and the most branches whose conditions are followed.
#: Both answers can grow as the square of the input.
MAX_STATEMENTS = MAX_BRANCHES = 1000

_STYLES = {"RAW": "solid", "WAR": "dashed", "WAW": "dotted"}


def _values(function: Function) -> Iterator[Value]:
    for op in function.walk():
        yield from op.results
        yield from (v for region in op.regions for block in region.blocks for v in block.arguments)


def _check_count(ops: list[Operation], limit: int, what: str) -> None:
    if len(ops) > limit:
        raise LimitError(ops[limit], f"is past the limit of {limit:,} {what} in one function")


def _check_branches(module: ModuleOp) -> None:
    for function in defined_functions(module):
        branches = [op for op in function.walk() if len(op.successors) > 1]
        _check_count(branches, MAX_BRANCHES, "conditional branches")


def dependencies_text(module: ModuleOp, *, control: bool) -> str:
    """Each value's dependencies. One in another function is written with that function's name."""
    if control:
        _check_branches(module)
    found, names = Dependencies(module, control=control).run(), value_names(module)
    owners = {
        value: function for function in defined_functions(module) for value in _values(function)
    }
    rank = {value: at for at, value in enumerate(owners)}
    lines = []
    for function in defined_functions(module):
        lines.append(f"@{function.symbol}:")
        for value in _values(function):
            inputs = sorted(filter(rank.__contains__, found.of(value)), key=rank.__getitem__)
            shown = (
                names[v] if owners[v] is function else f"@{owners[v].symbol}:{names[v]}"
                for v in inputs
            )
            lines.append(f"  {names[value]}: [{' '.join(shown)}]")
    return "".join(f"{line}\n" for line in lines)


def loops_text(module: ModuleOp) -> str:
    lines = []
    for function in defined_functions(module):
        lines += [f"@{function.symbol}:", *(list(_loops(function)) or ["  no loops"])]
    return "".join(f"{line}\n" for line in lines)


def _loops(function: Function) -> Iterator[str]:
    region = function.regions[0]
    rank = {block: at for at, block in enumerate(region.blocks)}

    def labels(blocks: list[Block]) -> str:
        ordered = sorted(set(blocks), key=rank.__getitem__)
        return " ".join(f"^{block.name or f'bb{rank[block]}'}" for block in ordered) or "none"

    nest = LoopNest(Dominators(region))
    for loop in sorted(nest.loops, key=lambda each: rank[each.header]):
        if loop.depth > MAX_NESTING:
            cause = f"is in loops that nest deeper than the limit of {MAX_NESTING} levels"
            raise LimitError(loop.header.terminator, cause)
        exits = labels([to for _, to in loop.exit_edges()])
        parts = f"blocks {labels(loop.blocks())}; latches {labels(loop.latches)}; exits {exits}"
        yield f"  loop {labels([loop.header])} at depth {loop.depth}: {parts}"
    for cycle in nest.irreducible_cycles():
        yield f"  irreducible cycle: {labels(cycle)}"
    for op in function.walk():
        if isinstance(op, Loop):
            depth = 1 + sum(isinstance(outer, Loop) for outer in op.ancestors())
            yield f"  {op.name} on line {op.location.line} at depth {depth}"


def graph_text(module: ModuleOp, mode: Mode, *, dot: bool) -> str:
    _check_branches(module)
    effects, lines = EffectAnalysis(module), []
    for function in defined_functions(module):
        statements = [op for op in function.walk() if is_statement(op, effects)]
        _check_count(statements, MAX_STATEMENTS, "statements")
        found = occurrences_of(function, effects)
        occurrences = list(found.values())
        needed = live(occurrences)
        labels = [_label(op) + " (dead)" * (at not in needed) for at, op in enumerate(found)]
        lines += (_as_dot if dot else _as_text)(
            function.symbol, labels, dependency_graph(occurrences, mode)
        )
    return "".join(f"{line}\n" for line in lines)


def _label(op: Operation) -> str:
    return f"{op.name} on line {op.location.line}"


def _kind(edge: dict[str, object]) -> str:
    return f"{edge['kind']} carried" if edge["carried"] else str(edge["kind"])


def _as_text(name: str, labels: list[str], graph: Graph) -> list[str]:
    edges = (f"  {s} -> {t} {_kind(d)}" for s, t, _, d in all_edges(graph))
    return [f"@{name}:", *(f"  {at}: {label}" for at, label in enumerate(labels)), *edges]


def _as_dot(name: str, labels: list[str], graph: Graph) -> list[str]:
    nodes = (
        f"  {at} [shape=box, label={_quoted(f'{at}: {text}')}];" for at, text in enumerate(labels)
    )
    edges = (
        f'  {s} -> {t} [label="{_kind(d)}", style={_STYLES[d["kind"]]}];'
        for s, t, _, d in all_edges(graph)
    )
    return [f"digraph {_quoted(name)} {{", *nodes, *edges, "}"]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
