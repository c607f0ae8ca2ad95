"""LLVM's own tests of liveness and written-to, read in place from the folder beside the project."""

from pathlib import Path

import pytest

from loopwright.ir.interfaces import Call
from loopwright.ir.registry import register
from loopwright.ir.text import Source, parse_source, print_module, register_template
from loopwright.report.mlir_dataflow import liveness_text, written_to_text
from tests.support.filecheck import filecheck

FOLDER = Path(__file__).parents[3] / "shared" / "conformance"
pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="needs ../shared/conformance")


@register
class CallOnDevice(Call):
    NAME = "test.call_on_device"

    @property
    def argument_positions(self):
        return range(len(self.operands) - 1)


register_template(
    CallOnDevice.NAME, " {symbol:callee}({operands}), {operand}{attributes} : {signature}"
)


def check_file(name, analyse, prefixes="CHECK"):
    parts = Source((FOLDER / name).read_text(), name).split()
    parts = [part for part in parts if "llvm.func" not in part.text]
    assert len(parts) > 5
    for part in parts:
        module = parse_source(part)
        if "CHECK" in part.text or "IP" in part.text:
            filecheck(analyse(module) + print_module(module), part.text, prefixes)


@pytest.mark.parametrize("commit", ["a9ab845", "1d1f68e"])
def test_liveness(commit):
    check_file(f"{commit}/test-liveness-analysis.mlir", liveness_text)


def test_written_to():
    check_file("a9ab845/test-written-to.mlir", written_to_text)


@pytest.mark.parametrize(
    ("prefix", "interprocedural", "writes"),
    [("IP", True, False), ("LOCAL", False, False), ("IP_AW", True, True), ("LC_AW", False, True)],
)
def test_written_to_across_calls(prefix, interprocedural, writes):
    def analyse(module):
        return written_to_text(module, interprocedural=interprocedural, assume_func_writes=writes)

    check_file("797df63/test-written-to.mlir", analyse, f"CHECK,{prefix}")
