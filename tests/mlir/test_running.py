"""What `opt` writes is in MLIR's own dialects, and computes the same bits under its runner."""

import copy

import numpy as np
import pytest

from benchmarks.affine_source import in_affine
from benchmarks.kernels import LOOPS
from benchmarks.mlir import OURS, optimized
from benchmarks.mlir_runner import mlir_opt, run
from tests.support.mlir_opt import needs_mlir_opt
from tests.support.random_nests import random_nests

pytestmark = needs_mlir_opt

PASSES = (
    *("inline", "fold", "dce", "licm", "unroll", "equalities", "ranges", "counters", "latches"),
    *(
        "signatures",
        "rotations",
        "sroa",
        "registers",
        "lower,licm",
        "privatise",
        "forward",
        "delicm",
    ),
    *("directions", "fuse", "wavefronts", "tile", OURS, "tile,tile"),
    "inline,privatise,forward,delicm,directions,fuse,wavefronts,tile,lower",
)


def bits(arrays):
    """A NaN's sign and payload are up to LLVM."""
    return [np.where(np.isnan(each), np.nan, each).tobytes() for each in arrays]


def results(module, arguments, result=None):
    return bits(run(module, arguments, result, level=0).arrays)


@pytest.mark.parametrize("name", LOOPS)
def test_a_kernel_is_optimized_and_gives_what_python_does(name):
    function, make_arguments, _, size = LOOPS[name]
    changed = copy.deepcopy(arguments := make_arguments(size))
    result = function(*changed)
    module = optimized(in_affine(function, arguments), verify=True)
    assert "lw." not in module
    assert "vector.load" in module or name == "seidel_2d"
    expected = [each for each in (*changed, result) if isinstance(each, np.ndarray)]
    assert results(module, arguments, result) == bits(expected)


def test_arguments_that_overlap_take_the_loops_as_written():
    function, make_arguments, _, size = LOOPS["matmul"]
    a, b, _ = make_arguments(size)
    module = optimized(in_affine(function, (a, a, b)))
    assert "scf.parallel" in module
    found = results(module, (a, a, b))
    function(a, a, b)
    assert found == bits([a, a, b])


def check_passes(seed, passes=PASSES):
    text, calls = random_nests(seed)
    expected = [results(mlir_opt(text), arguments) for arguments in calls]
    outputs = {optimized(text, each, verify=True, stress=seed % 2 == 0): each for each in passes}
    for module, names in outputs.items():
        assert "lw." not in module, names
        count = 2 if "extract_aligned_pointer" in module else 1
        assert [results(module, each) for each in calls[:count]] == expected[:count], names


@pytest.mark.parametrize("seed", range(6))
def test_each_pass_keeps_the_results_of_random_nests(seed):
    check_passes(seed)


@pytest.mark.parametrize("seed", range(6, 26))
def test_all_passes_together_keep_the_results_of_random_nests(seed):
    check_passes(seed, PASSES[-1:])


def test_dce_alone_keeps_the_affine_dialect():
    function, make_arguments, _, size = LOOPS["matmul"]
    text = in_affine(function, make_arguments(size))
    assert "affine.load" in optimized(text, "dce")
    assert "affine." not in optimized(text, "dce,fold")


def kernel(body, signature="%a: memref<?x?xf64>"):
    return f"func.func @kernel({signature}) {{\n{body}\nreturn\n}}"


STRIDED = kernel(
    """affine.for %i = 0 to %n { affine.for %j = 0 to %n { affine.for %k = 0 to %n {
      %x = affine.load %a[%i * symbol(%n) + %k] : memref<?xf64>
      %y = affine.load %a[%k * symbol(%n) + %j] : memref<?xf64>
      %old = affine.load %out[%i * symbol(%n) + %j] : memref<?xf64>
      %product = arith.mulf %x, %y : f64
      %new = arith.addf %old, %product : f64
      affine.store %new, %out[%i * symbol(%n) + %j] : memref<?xf64> } } }""",
    "%a: memref<?xf64>, %out: memref<?xf64>, %n: index",
)
VARIABLE_AXES = kernel(
    """%one = arith.constant 1.0 : f64
    %rows = memref.dim %a, %p : memref<?x?xf64>
    %columns = memref.dim %a, %q : memref<?x?xf64>
    affine.for %j = 0 to %columns { affine.for %i = 0 to %rows {
      affine.store %one, %a[%i, %j] : memref<?x?xf64> } }""",
    "%a: memref<?x?xf64>, %p: index, %q: index",
)
CHOSEN = kernel(
    """affine.for %j = 0 to 40 { affine.for %i = 0 to 40 {
      %is_early = arith.cmpi slt, %j, %n : index
      %source = arith.select %is_early, %a, %b : memref<?x?xf64>
      %x = affine.load %source[%j, %i] : memref<?x?xf64>
      affine.store %x, %b[%i, %j] : memref<?x?xf64> } }""",
    "%a: memref<?x?xf64>, %b: memref<?x?xf64>, %n: index",
)
SWAPPED = kernel(
    """%last:2 = affine.for %t = 0 to %n iter_args(%u = %a, %v = %b)
        -> (memref<?x?xf64>, memref<?x?xf64>) {
      affine.for %i = 1 to 39 { affine.for %j = 1 to 39 {
        %x = affine.load %u[%i - 1, %j] : memref<?x?xf64>
        %y = affine.load %u[%i, %j + 1] : memref<?x?xf64>
        %difference = arith.subf %x, %y : f64
        affine.store %difference, %v[%i, %j] : memref<?x?xf64> } }
      affine.yield %v, %u : memref<?x?xf64>, memref<?x?xf64> }""",
    "%a: memref<?x?xf64>, %b: memref<?x?xf64>, %n: index",
)
IN_VECTORS = kernel(
    """affine.for %j = 0 to 38 { affine.for %i = 0 to 38 {
      %v = "affine.vector_load"(%a, %i, %j) <{map = affine_map<(x, y) -> (x + 1, y)>}>
        : (memref<?x?xf64>, index, index) -> vector<2xf64>
      "affine.vector_store"(%v, %a, %j, %i) <{map = affine_map<(x, y) -> (x, y)>}>
        : (vector<2xf64>, memref<?x?xf64>, index, index) -> () } }"""
)
ON_THE_STACK = """func.func private @helper(%a: memref<?x?xf64>) {
      %room = memref.alloca() : memref<64xf64>
      %x = affine.load %a[0, 0] : memref<?x?xf64>
      affine.for %i = 0 to 64 { affine.store %x, %room[%i] : memref<64xf64> }
      %y = affine.load %room[7] : memref<64xf64>
      affine.store %y, %a[1, 1] : memref<?x?xf64>
      return
    }
    """ + kernel("affine.for %i = 0 to 100000 { func.call @helper(%a) : (memref<?x?xf64>) -> () }")


@pytest.mark.parametrize(
    ("text", "shapes", "numbers"),
    [
        (STRIDED, [(1600,), (1600,)], [40]),
        (VARIABLE_AXES, [(50, 40)], [0, 1]),
        (CHOSEN, [(40, 40)] * 2, [17]),
        (SWAPPED, [(40, 40)] * 2, [5]),
        (IN_VECTORS, [(40, 40)], []),
        (ON_THE_STACK, [(2, 2)], []),
    ],
    ids=["strided", "variable axes", "chosen", "swapped", "in vectors", "on the stack"],
)
def test_an_awkward_nest_keeps_its_results(text, shapes, numbers):
    arguments = (*map(np.random.default_rng(0).random, shapes), *numbers)
    module = optimized(text, f"rotations,{OURS}", verify=True)
    assert "lw." not in module
    assert results(module, arguments) == results(mlir_opt(text), arguments)


@pytest.mark.parametrize(
    ("element", "has_lanes"),
    [("f32", True), *((each, False) for each in ("i4", "i24", "f80", "bf16", "vector<4xf32>"))],
)
def test_only_elements_that_lie_as_in_a_vector_get_lanes(element, has_lanes):
    array = f"memref<128x128x{element}>"
    body = f"""affine.for %j = 0 to 128 {{ affine.for %i = 0 to 128 {{
      affine.store %x, %a[%i, %j] : {array} }} }}"""
    module = optimized(kernel(body, f"%a: {array}, %x: {element}"), verify=True)
    assert ("vector.store" in mlir_opt(module)) == has_lanes
