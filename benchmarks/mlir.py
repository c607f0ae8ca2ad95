"""`LOOPS` in the affine dialect: `loopwright opt` beside MLIR's own passes, on one thread."""

import math
import statistics
import subprocess
import sys

from benchmarks.affine_source import in_affine
from benchmarks.kernels import LOOPS
from benchmarks.mlir_runner import mlir_opt, run
from loopwright import njit
from loopwright.analysis.context import PassContext
from loopwright.cli.passes import passes_for
from loopwright.ir.text import parse, print_module
from loopwright.options import Options
from loopwright.pipeline import run_passes

OURS = "inline,delicm,schedule,tile"
_TIDY = ("-affine-scalrep", "-affine-loop-invariant-code-motion")
#: None of these changes the order of a sum.
_THEIRS = {
    "scalrep": _TIDY,
    "fusion": ("-affine-loop-fusion", *_TIDY),
    "tile": ("-affine-loop-tile=tile-size=32", *_TIDY),
    "unroll-jam": ("-affine-loop-unroll-jam", *_TIDY),
    "vectorize": ("-affine-super-vectorize=virtual-vector-size=8", *_TIDY),
}


def optimized(text, names=OURS, **options):
    """What `loopwright opt --passes` prints."""
    module = parse(text)
    run_passes(passes_for(module, names.split(",")), PassContext(module, Options(**options)))
    return print_module(module)


def _seconds(module, arguments, result, expected):
    """The time of the module's kernel; infinite if any bit of its results is wrong."""
    done = run(module, arguments, result)
    pairs = zip(done.arrays, expected, strict=True)
    return done.seconds if all(a.tobytes() == b.tobytes() for a, b in pairs) else math.inf


def _row(name):
    function, make_arguments, size, _ = LOOPS[name]
    result, arguments = njit(function)(*make_arguments(size)), make_arguments(size)
    plain = mlir_opt(text := in_affine(function, arguments))
    first = run(plain, arguments, result)
    theirs, seen = {"none": first.seconds}, {plain}
    for label, flags in _THEIRS.items():
        try:
            if (module := mlir_opt(text, *flags)) not in seen:
                seen.add(module)
                theirs[label] = _seconds(module, arguments, result, first.arrays)
        except (RuntimeError, subprocess.TimeoutExpired):
            continue
    best = min(theirs, key=theirs.get)
    ours = _seconds(optimized(text), arguments, result, first.arrays)
    print(f"| {name} | {best} | {theirs[best] / ours:.2f}x |", flush=True)
    return theirs[best] / ours


def main():
    print("| Kernel | MLIR's best | Speed-up |\n|---|---|---|")
    ratios = [_row(name) for name in sys.argv[1:] or LOOPS]
    if not all(ratios):
        return "A speed-up of 0 stands for a wrong result."
    print(f"\nGeomean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x.")
    return 0
