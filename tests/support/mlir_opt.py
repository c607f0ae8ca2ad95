"""MLIR's own tool, as an oracle."""

import shutil

import pytest

from benchmarks.mlir_runner import mlir_opt

needs_mlir_opt = pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs mlir-opt-22")


def generic_form(text):
    """With its maps in place, since their aliases are numbered in order of appearance."""
    return mlir_opt(text, "--mlir-print-op-generic", "--mlir-print-local-scope")
