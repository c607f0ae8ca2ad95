"""Dependencies, liveness, written-to, constants and ranges, on the cases that define them."""

import pytest

from loopwright.analysis.dataflow.constants import Constants
from loopwright.analysis.dataflow.dependencies import Dependencies, Inputs
from loopwright.analysis.dataflow.liveness import Liveness
from loopwright.analysis.dataflow.ranges import Ranges
from loopwright.analysis.dataflow.written_to import WrittenTo
from loopwright.ir.text import parse, value_names
from tests.support.random_mlir import random_module


def read(text):
    module = parse(text)
    return module, {name[1:]: value for value, name in value_names(module).items()}


def dependencies(text, name, control=False):
    module, values = read(text)
    found = Dependencies(module, control=control).run().of(values[name])
    return {each for each, value in values.items() if value in found} - {"zero", "one"}


POWER = """
func.func @power(%x: i64, %n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  cf.br ^test(%n, %one : i64, i64)
^test(%n1: i64, %r1: i64):
  %c = arith.cmpi sgt, %n1, %zero : i64
  cf.cond_br %c, ^body, ^done
^body:
  %n2 = arith.subi %n1, %one : i64
  %r2 = arith.muli %r1, %x : i64
  cf.br ^test(%n2, %r2 : i64, i64)
^done:
  return %r1 : i64
}"""


def test_dependencies_round_a_loop():
    expected = {"n1": "n n2", "n2": "n n1", "c": "n n1 n2", "r1": "x r2", "r2": "x r1"}
    assert {name: dependencies(POWER, name) for name in expected} == {
        k: set(v.split()) for k, v in expected.items()
    }
    assert dependencies(POWER, "r1", control=True) == {"x", "r2", "c", "n", "n1", "n2"}


@pytest.mark.parametrize(
    "body",
    [
        "cf.cond_br %c, ^l, ^r\n^l: cf.br ^j(%a : i64)\n^r: cf.br ^j(%b : i64)\n^j(%y: i64):",
        "%y = scf.if %c -> i64 { scf.yield %a : i64 } else { scf.yield %b : i64 }",
    ],
)
def test_dependencies_of_a_choice(body):
    text = f"func.func @f(%a: i64, %b: i64, %c: i1) -> i64 {{\n{body}\nreturn %y : i64\n}}"
    assert dependencies(text, "y") == {"a", "b"}
    assert dependencies(text, "y", control=True) == {"a", "b", "c"}


def test_dependencies_of_rotating_values():
    text = """func.func @f(%a: i64, %b: i64, %c: i64, %d: i64) {
      cf.br ^loop(%a, %b, %c : i64, i64, i64)
    ^loop(%a1: i64, %b1: i64, %c1: i64):
      cf.br ^loop(%b1, %c1, %d : i64, i64, i64)
    }"""
    assert dependencies(text, "a1") == {"a", "b", "c", "d", "b1", "c1"}


@pytest.mark.parametrize("control", [False, True])
def test_a_query_for_one_value_agrees_with_the_fixed_point(control):
    module = parse(random_module(3))
    solved, inputs = Dependencies(module, control=control).run(), Inputs(module, control=control)
    for value in value_names(module):
        assert set(inputs.closure([value])) - {value} == solved.of(value)


def operand_states(text, name):
    module = parse(text)
    op = next(op for op in module.walk() if op.name == name)
    live, labels = Liveness(module).run(), WrittenTo(module).run()
    return [(live[value], " ".join(sorted(labels[value]))) for value in op.operands]


PICK = """
func.func private @pick(%p: i64, %q: i64) -> i64 BODY
func.func @f(%x: i64, %y: i64, %m: memref<i64>) {
  %a = arith.addi %x, %x : i64
  %b = arith.muli %y, %y : i64
  %r = func.call @pick(%a, %b) : (i64, i64) -> i64
  memref.store %r, %m[] {tag_name = "out"} : memref<i64>
  return
}"""


def test_operands_of_a_call():
    private = PICK.replace("BODY", "{ return %p : i64 }")
    assert operand_states(private, "func.call") == [(True, "out"), (False, "")]
    external = PICK.replace("%p: i64, %q: i64) -> i64 BODY", "i64, i64) -> i64")
    assert operand_states(external, "func.call") == [(True, "callarg0"), (True, "callarg1")]


def test_operands_of_a_for():
    text = """func.func @f(%l: index, %n: index, %s: index, %a0: i64, %b0: i64, %m: memref<i64>) {
      %a, %b = scf.for %i = %l to %n step %s iter_args(%p = %a0, %q = %b0) -> (i64, i64) {
        %p2 = arith.addi %p, %p : i64
        %q2 = arith.addi %q, %p : i64
        scf.yield %p2, %q2 : i64, i64
      }
      memref.store %a, %m[] {tag_name = "out"} : memref<i64>
      return
    }"""
    bounds = [(True, f"brancharg{at}") for at in range(3)]
    assert operand_states(text, "scf.for") == [*bounds, (True, "out"), (False, "")]


def test_a_while_that_yields_more_than_it_returns():
    text = """func.func @f(%a0: i64, %b0: i64, %c0: i64, %k: i64, %m: memref<i64>) {
      %r = scf.while (%a = %a0, %b = %b0, %c = %c0) : (i64, i64, i64) -> i64 {
        %t = arith.cmpi slt, %a, %k : i64
        scf.condition(%t) %b : i64
      } do {
      ^bb0(%v: i64):
        scf.yield %v, %v, %v : i64, i64, i64
      }
      memref.store %r, %m[] {tag_name = "out"} : memref<i64>
      return
    }"""
    assert operand_states(text, "scf.while") == [
        (True, "brancharg0"),
        (True, "brancharg0 out"),
        (False, ""),
    ]


def test_constants_cross_calls_and_skip_dead_branches():
    module, values = read("""
    func.func private @id(%p: i1) -> i1 { return %p : i1 }
    func.func @f(%x: i64) -> i64 {
      %yes = arith.constant true
      %c = func.call @id(%yes) : (i1) -> i1
      %seven = arith.constant 7 : i64
      %y = scf.if %c -> i64 { scf.yield %seven : i64 } else { scf.yield %x : i64 }
      %z = arith.addi %y, %x : i64
      return %z : i64
    }""")
    constants = Constants(module).run()
    assert (constants.integer(values["y"]), constants.integer(values["z"])) == (7, None)


def test_ranges_of_counters_and_of_what_may_wrap():
    module, values = read("""func.func @f(%x: index) {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %ten = arith.constant 10 : index
      %r = scf.for %i = %zero to %ten step %one iter_args(%sum = %zero) -> index {
        %square = arith.muli %i, %i : index
        %next = arith.addi %sum, %square : index
        %low = arith.andi %x, %ten : index
        scf.yield %next : index
      }
      return
    }""")
    ranges = Ranges(module).run()
    assert [ranges.of(values[name]) for name in ("i", "square", "low")] == [
        (0, 9),
        (0, 81),
        (0, 10),
    ]
    assert ranges.of(values["r"]) == (-(2**63), 2**63 - 1)
