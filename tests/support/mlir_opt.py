"""MLIR's own tool, as an oracle."""

import shutil
import subprocess

import pytest

needs_mlir_opt = pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs mlir-opt-22")


def mlir_opt(text, *flags):
    command = ["mlir-opt-22", "--allow-unregistered-dialect", *flags]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def generic_form(text):
    return mlir_opt(text, "--mlir-print-op-generic")
