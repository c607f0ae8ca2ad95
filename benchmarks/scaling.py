"""How the analyses and the compiler grow with the size of their input."""

import tempfile

import numpy as np

from benchmarks.table import Cost, Table, milliseconds
from benchmarks.timing import compiled, imported, seconds_of
from loopwright.analysis.context import PassContext
from loopwright.analysis.dataflow.dependencies import Inputs
from loopwright.analysis.dataflow.liveness import Liveness
from loopwright.ir.text import parse
from loopwright.transforms.loops.licm import hoist_invariants

_LOOP = """
  %r{n} = scf.for %i = %zero to %n step %one iter_args(%s = %r{before}) -> f64 {{
    %a = arith.mulf %x, %x : f64
    %b = arith.addf %a, %x : f64
    %c = arith.addf %s, %b : f64
    scf.yield %c : f64
  }}"""
_BLOCK = """
  cf.br ^b{n}(%r{before} : f64)
^b{n}(%s{n}: f64):
  %a{n} = arith.mulf %x, %x : f64
  %b{n} = arith.addf %a{n}, %x : f64
  %r{n} = arith.addf %s{n}, %b{n} : f64
  cf.cond_br %more, ^b{n}(%r{n} : f64), ^after{n}
^after{n}:"""
_NEST = """
    for i in range(1, len(a) - 1):
        for j in range(1, len(a) - 1):
            {0}[i, j] = {1}[i - 1, j] * {2} + {1}[i, j + 1]
"""


def _module(piece, operations):
    count = operations // 5
    head = (
        "func.func @f(%r0: f64, %x: f64, %n: index, %zero: index, %one: index, %more: i1) -> f64 {"
    )
    body = "".join(piece.format(n=n, before=n - 1) for n in range(1, count + 1))
    return f"{head}{body}\n  return %r{count} : f64\n}}"


def _one_query(module):
    Inputs(module, control=True).closure(
        module.functions()["f"].regions[0].blocks[-1].last.operands
    )


_ANALYSES = {
    "liveness": lambda module: Liveness(module).run(),
    "LICM": lambda module: hoist_invariants(module, PassContext(module)),
    "dependencies of one value": _one_query,
}


def _growth(small, large):
    return milliseconds(small), milliseconds(large), Cost(large / small)


def _analysis_cells(name):
    step, shape = name.split(", ")
    texts = [_module(_LOOP if shape == "scf" else _BLOCK, size) for size in (5_000, 50_000)]
    if step == "parsing":
        return _growth(*(seconds_of(parse, text) for text in texts))
    return _growth(*(seconds_of(_ANALYSES[step], parse(text)) for text in texts))


def _compile_seconds(body):
    with tempfile.TemporaryDirectory() as folder:
        module = imported(f"def f(a, b):\n{body}", folder)
        return seconds_of(compiled(module.f), np.ones((9, 9)), np.ones((9, 9)))


def _nests(count):
    return "".join(_NEST.format(*"ab"[:: 1 if n % 2 else -1], 1 / (n + 2)) for n in range(count))


def _statements(count):
    lines = (f"        a[i, {n % 9}] += b[i, {n * 5 % 9}] * {1 / (n + 2)}\n" for n in range(count))
    return "    for i in range(len(a)):\n" + "".join(lines)


def _deep(depth):
    loops = "".join(f"{'    ' * (n + 1)}for i{n} in range(len(a) // 4):\n" for n in range(depth))
    indices = [" + ".join(f"i{n}" for n in range(start, depth, 2)) for start in (0, 1)]
    return f"{loops}{'    ' * (depth + 1)}a[i0, i1] += b[{', '.join(indices)}]\n"


_PROGRAMS = {
    "4 and 40 nests": (_nests, 4, 40),
    "50 and 500 statements": (_statements, 50, 500),
    "2 and 8 deep": (_deep, 2, 8),
}


def _compile_cells(name):
    write, *sizes = _PROGRAMS[name]
    return _growth(*(_compile_seconds(write(size)) for size in sizes))


def main():
    names = [f"{step}, {shape}" for step in ("parsing", *_ANALYSES) for shape in ("scf", "blocks")]
    columns = ("step", "5,000 operations, ms", "50,000, ms", "growth")
    Table("The analyses on ten times the input", columns).fill(
        names, _analysis_cells, summary=False
    )
    _compile_seconds(_nests(1))
    columns = ("function", "small, ms", "large, ms", "growth")
    Table("The time to compile", columns).fill(list(_PROGRAMS), _compile_cells, summary=False)
