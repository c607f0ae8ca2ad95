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
