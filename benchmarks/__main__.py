"""Time Loopwright beside its peers, check the results, and print Markdown tables.

suites:
  speed      loops, fields and arrays (the default)
  loops      loop nests, beside Numba's @njit and hand-tuned Numba
  fields     kernels from other fields, beside @njit
  arrays     array code, beside NumPy, with peak memory
  programs   whole jobs as they are first written, beside @njit
  nests      loop nests in awkward spellings, beside @njit
  calls      awkward array code, beside NumPy
  spellings  five ways to write the matrix product
  ablation   time and memory with each pass and without it
  passes     the gain or cost of the five ideas' passes on every kernel
  cliffs     other sizes, and Fortran order, beside @njit
  blas       the matrix product beside OpenBLAS
  library    NumPy's functions in loops beside @njit, and on large arrays beside NumPy
  gradients  `value_and_grad` beside JAX, and the memory of a checkpointed loop
  numba_names  `vectorize`, `guvectorize`, `stencil` and `cfunc`, beside Numba's own
  scaling    the analyses on large programs
  hoisting   loop-invariant code motion
  latency    the time to compile, to start and to call
  stdlib     `jit` on functions of the standard library, beside CPython
  mlir       `loopwright opt` on affine loop nests, beside MLIR's own passes
"""

import argparse
import importlib
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

_SPEED = ("loops", "fields", "arrays")
_TABLES = (
    *_SPEED,
    "programs",
    "nests",
    "calls",
    "spellings",
    "ablation",
    "passes",
    "cliffs",
    "blas",
    "library",
)
#: These are modules with a `main()` of their own.
_SCRIPTS = ("gradients", "scaling", "hoisting", "latency", "stdlib", "mlir", "numba_names")


def _parser():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    suites = ("speed", *_TABLES, *_SCRIPTS)
    parser.add_argument("suite", nargs="?", default="speed", choices=suites, metavar="suite")
    parser.add_argument("kernels", nargs="*", metavar="kernel", help="run only these rows")
    parser.add_argument("--threads", type=int, default=2, help="for every side (default: 2)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the speed-ups as SVG")
    return parser


def _describe_machine(threads):
    from loopwright.runtime.target import host

    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "llvmlite"))
    processor = f"{host().cpu} with {8 * host().vector_bytes}-bit vectors"
    print(f"{processor}, {threads} threads; Python {platform.python_version()}, {packages}.")


def _run_tables(parser, settings):
    from benchmarks.chart import draw
    from benchmarks.suites import SUITES

    suites = [SUITES[name] for name in (_SPEED if settings.suite == "speed" else [settings.suite])]
    known = [kernel for suite in suites for kernel in suite.kernels]
    if unknown := [kernel for kernel in settings.kernels if kernel not in known]:
        parser.error(f"{settings.suite} has no {', '.join(unknown)}; it has {', '.join(known)}")
    _describe_machine(settings.threads)
    tables = [
        suite.run(names)
        for suite in suites
        if (names := [name for name in settings.kernels or known if name in suite.kernels])
    ]
    if settings.chart:
        settings.chart.write_text(draw(tables), encoding="utf-8")
    return 1 if any(table.failures for table in tables) else 0


def main():
    parser = _parser()
    settings = parser.parse_args()
    # Libraries read these when they are first imported, hence the late imports in this file.
    for library in ("LOOPWRIGHT", "NUMBA", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = str(settings.threads)
    if settings.suite in _SCRIPTS:
        sys.argv[1:] = settings.kernels
        return importlib.import_module(f"benchmarks.{settings.suite}").main()
    return _run_tables(parser, settings)


if __name__ == "__main__":
    raise SystemExit(main())
