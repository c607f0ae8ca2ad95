"""`loopwright opt` and `analyze` answer long or damaged files, or say where and why they cannot."""

import random
import re

import pytest
from typer.testing import CliRunner

from loopwright.cli import app
from loopwright.ir.text import parse, print_module
from loopwright.pipeline import PIPELINE
from loopwright.report import mlir_structure
from tests.support.random_mlir import random_module

ALL_PASSES = ("opt", "--passes", ",".join(step.name for step in PIPELINE))
ANALYSES = [
    ("analyze", *words.split())
    for words in ("liveness", "written-to", "dependencies --control", "loops", "graph")
]


@pytest.fixture
def run(tmp_path):
    def run(content, *command):
        path = tmp_path / "in.mlir"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        result = CliRunner().invoke(app, [*command, str(path)], catch_exceptions=False)
        return result.exit_code, result.output.replace(str(path), path.name)

    return run


def function(*lines):
    header = "func.func @f(%a: memref<?xindex>, %v0: index, %c: i1) {"
    return "\n".join([header, *lines, "return", "}"])


def additions(count):
    sums = [f"%v{at + 1} = arith.addi %v{at}, %v0 : index" for at in range(count)]
    return function(*sums, f"memref.store %v{count}, %a[%v0] : memref<?xindex>")


def nested_cycles(depth):
    levels = [
        f"^head{at}: cf.br ^head{at + 1} ^latch{at + 1}: cf.cond_br %c, ^head{at}, ^latch{at}"
        for at in range(depth)
    ]
    return function("cf.br ^head0", *levels, f"^head{depth}: cf.br ^latch{depth}", "^latch0:")


def test_a_long_chain_goes_through_every_pass(run):
    status, output = run(additions(3000), *ALL_PASSES)
    assert (status, output.count("arith.addi")) == (0, 3000)


def test_deeply_nested_cycles_are_optimized(run):
    status, output = run(nested_cycles(2000), "opt", "--passes", "licm")
    assert (status, output.count("cf.cond_br")) == (0, 2000)


def test_a_helper_that_ends_in_an_unknown_operation_stays_a_call(run):
    helper = 'func.func private @g() { "my.end"() : () -> () }\n'
    status, output = run(helper + function("func.call @g() : () -> ()"), *ALL_PASSES)
    assert (status, output.count("func.call @g")) == (0, 1)


WIDE = f'"my.op"({", ".join(["%c"] * 5000)}) : ({", ".join(["i1"] * 5000)}) -> ()'
STORES = ["memref.store %v0, %a[%v0] : memref<?xindex>"] * 1500
LANES = "%x = arith.addi %v0, %v0 {lw.lanes = 4} : index"
REFUSED = {
    "operands": (function(WIDE), "opt", "2:1: .* limit of 4,096"),
    "dependencies": (
        additions(4000),
        "analyze dependencies",
        r"3\d\d\d:\d+: .* limit of 5,000,000",
    ),
    "branches": (nested_cycles(1500), "analyze dependencies --control", "1003:.* limit of 1,000"),
    "statements": (function(*STORES), "analyze graph", "1002:1: .* limit of 1,000 statements"),
    "cycles": (nested_cycles(150), "analyze loops", "103:.* limit of 100 levels"),
    "lanes": (function(LANES), "opt --passes vectorize", "2:6: .* on an 'scf.for'"),
    "Latin-1": (function("// caf\xe9").encode("latin-1"), "opt", "2:7: .* not UTF-8"),
    "UTF-16": (function().encode("utf-16"), "opt", "1:1: .* not UTF-8"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_has_its_place_and_its_cause(run, name):
    content, command, message = REFUSED[name]
    status, output = run(content, *command.split())
    assert status == 1
    assert re.match(rf"in\.mlir:{message}", output), output


def test_a_file_saved_on_windows_is_the_same_file(run):
    text = f"{additions(2)}\n// -----\n{additions(3)}\n"
    assert run(text.replace("\n", "\r\n").encode("utf-8-sig"), "opt") == run(text, "opt")


def test_a_fault_of_ours_is_named_so_and_spares_the_other_parts(run, monkeypatch):
    answers = iter(["first"])
    monkeypatch.setattr(mlir_structure, "loops_text", lambda module: next(answers))
    status, output = run(f"{function()}\n// -----\n{function()}", "analyze", "loops")
    assert status == 1
    assert re.match(r"first\nin\.mlir:5:1: error: .* a fault of its own: StopIteration", output)


def damaged(text, rng):
    """`text` cut short, or with a token dropped, or replaced by another or by one of its kind."""
    tokens = re.findall(r'\s*(?:"[^"]*"|[%^@]?[\w.]+|\S)', text)
    at = rng.randrange(len(tokens))
    alike = [token for token in tokens if token.strip()[0] == tokens[at].strip()[0]]
    rest = "".join(tokens[at + 1 :])
    endings = ["", rest, rng.choice(tokens) + rest, *[rng.choice(alike) + rest] * 2]
    return "".join(tokens[:at]) + rng.choice(endings)


def test_damaged_files_are_answered_or_refused(run):
    statuses = set()
    for seed in range(60):
        rng, text = random.Random(seed), random_module(seed % 6)
        text = damaged(print_module(parse(text), generic=True) if seed % 2 else text, rng)
        status, output = run(text, *rng.choice([ALL_PASSES, *ANALYSES]))
        assert status == 0 or re.match(r"in\.mlir:\d+:\d+: error: (?!Loopwright failed)", output)
        statuses.add(status)
    assert statuses == {0, 1}
