"""Our reading, printing and analyses of MLIR agree with MLIR's own."""

import re
from pathlib import Path

import pytest

from benchmarks.kernels import LOOPS
from benchmarks.mlir_runner import mlir_opt
from loopwright.ir.text import parse, print_module
from loopwright.report.mlir_dataflow import liveness_text, written_to_text
from tests.support.mlir_opt import generic_form, needs_mlir_opt
from tests.support.oracle import compiled
from tests.support.random_mlir import random_module

pytestmark = needs_mlir_opt


def states(text):
    """The analysis's lines, with labels in order."""
    lines = re.findall(
        r"^(?:test_tag| +(?:operand|result|region:|argument:) #).*", text, re.MULTILINE
    )
    return [
        re.sub(r"\[(.*)\]", lambda labels: str(sorted(labels[1].split())), line) for line in lines
    ]


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_get_the_same_answers(seed):
    text = random_module(seed)
    module = parse(text)
    assert states(liveness_text(module)) == states(mlir_opt(text, "-test-liveness-analysis"))
    assert states(written_to_text(module)) == states(mlir_opt(text, "-test-written-to"))
    local = mlir_opt(text, "-test-written-to=interprocedural=false assume-func-writes=true")
    assert states(
        written_to_text(module, interprocedural=False, assume_func_writes=True)
    ) == states(local)


FORMS = Path(__file__).with_name("inputs") / "forms.mlir"


@pytest.mark.parametrize("source", [*range(5), FORMS], ids=lambda each: Path(str(each)).name)
def test_both_of_our_forms_mean_what_was_read(source):
    text = FORMS.read_text(encoding="utf-8") if source is FORMS else random_module(source)
    expected = generic_form(text)
    for module in (parse(text), parse(expected), parse(mlir_opt(text))):
        assert generic_form(print_module(module)) == expected
        assert generic_form(print_module(module, generic=True)) == expected


@pytest.mark.parametrize("name", LOOPS)
def test_the_ir_of_a_kernel_is_mlir(name):
    function, make_arguments, _, size = LOOPS[name]
    report = compiled(function).explain(*make_arguments(size))
    for text in (report.mlir(), report.mlir("frontend"), report.mlir("vectorize")):
        module = parse(text)
        assert print_module(module) == text
        assert generic_form(print_module(module, generic=True)) == generic_form(text)
