"""Random programs agree with CPython, and the fuzzer can tell when one does not."""

import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.fuzz.applications import lookup
from tests.fuzz.campaign import Tally, numbered_case
from tests.fuzz.cases import PASSES, Case, generate
from tests.fuzz.idioms import IDIOMS
from tests.fuzz.numba_names import NUMBA_NAMES
from tests.fuzz.shrink import shrink
from tests.fuzz.worker import AGREES, CRASHES, DIFFERS, HANGS, REFUSED, Verdict, Worker
from tests.support.differences import LATE_PASSES

SEEDED_PROGRAMS = 16
STEERED_PROGRAMS = 8

SPECULATABLE = Case(
    "def program(a):\n    a[0] += 1.0",
    {"with_plain": "def with_plain():\n    return (data((3,), 'float64', 0),)"},
    {"stress": True},
)
WRONG_RULE = """\
from loopwright import custom_jvp
cube = custom_jvp(lambda x: x * x * x)
cube.defjvp(lambda x, dx: (cube(x[0]), 2 * x[0] * x[0] * dx[0]))"""


@pytest.fixture(scope="module")
def worker():
    with Worker() as started:
        yield started


def judged(worker, case):
    verdict = worker.judge(case)
    if verdict.failed:
        case, verdict = shrink(case, verdict, worker.judge, seconds=20)
        pytest.fail(f"{case.script()}\n{verdict.detail}", pytrace=False)
    return verdict


def called_with(*lines):
    maker = "\n    ".join(["def with_plain():", *lines])
    return replace(SPECULATABLE, makers={"with_plain": maker})


def test_seeded_programs_agree_and_reach_every_pass(worker):
    tally = Tally()
    for number in range(SEEDED_PROGRAMS):
        tally.add(judged(worker, numbered_case(0, number)))
    for number in range(50):
        if not all(tally.passes[name] for name in PASSES):
            shapes = IDIOMS if tally.passes["inspect"] else {lookup: 1}
            tally.add(judged(worker, generate(Random(number), shapes)))
    assert all(tally.passes[name] for name in PASSES), str(tally)
    assert tally.statuses[REFUSED] <= SEEDED_PROGRAMS // 10, str(tally)
    # A call that raises runs the checked loops, so most must not, or the fast ones go untested.
    assert tally.valid["with_large"] >= 0.7 * tally.calls["with_large"], str(tally)


@pytest.mark.parametrize("shape", NUMBA_NAMES, ids=lambda shape: shape.__name__)
def test_programs_with_numbas_names_compile_and_agree(worker, shape):
    verdict = judged(worker, generate(Random(0), {shape: 1}))
    assert verdict.status == AGREES
    assert verdict.valid


def test_seeded_programs_agree_when_they_are_split(worker):
    verdicts = [judged(worker, numbered_case(1, number, split=True)) for number in range(10)]
    assert {each.status for each in verdicts} == {AGREES}
    assert any(each.passes for each in verdicts)


def test_seeded_derivatives_agree_with_dual_numbers(worker):
    cases = [numbered_case(0, number, derivatives=True) for number in range(9)]
    assert len({case.comparison.partition(",")[0] for case in cases}) == 3
    for case in cases:
        verdict = judged(worker, case)
        assert verdict.status == AGREES
        assert verdict.valid


@pytest.mark.parametrize("kind", ["Gradients", "Pullbacks", "SecondDerivatives"])
def test_a_wrong_derivative_is_noticed(worker, kind):
    """The rule is right for the value, and dual numbers never see it."""
    case = replace(
        called_with("return data((2,), 'float64', 0),"),
        program="def program(a):\n    return cube(a[0])" + ", a" * (kind == "Pullbacks"),
        prelude=(WRONG_RULE,),
        options={"disable": LATE_PASSES, "verify": False},
        tolerance=1e-9,
        comparison=f"partial({kind}, positions=(0,))",
    )
    assert worker.judge(case).cause == "a different derivative"


@settings(
    max_examples=STEERED_PROGRAMS, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(case=st.randoms(use_true_random=False).map(generate))
def test_programs_that_hypothesis_steers_agree(worker, case):
    """Hypothesis favours extreme and repeated choices, which even odds seldom make."""
    judged(worker, case)


def test_a_difference_is_noticed_and_its_script_shows_it(worker, tmp_path):
    """The two runs get different data, as if the compiled code had computed something else."""
    case = called_with("return (np.random.random(4)[1:],)")
    assert worker.judge(case).status == DIFFERS
    (tmp_path / "case.py").write_text(case.script())
    done = subprocess.run([sys.executable, "case.py"], cwd=tmp_path, capture_output=True, text=True)
    assert "Arrays are not equal" in done.stderr


def test_a_write_beside_an_array_is_noticed(worker):
    case = called_with("a = data((3,), 'float64', 0)", "a.base[0] = np.random.rand()", "return a,")
    assert worker.judge(case).status == DIFFERS


@pytest.mark.parametrize(
    "ending", ["print(K)", "return a if K else a + 0", "return np.ones(2 + 2 * K)[:: K + 1]"]
)
def test_other_output_or_another_layout_is_noticed(worker, ending):
    """`K` differs between the two runs, and the numbers that they give do not."""
    case = called_with("global K; K = next(runs)", "return data((2, 2), 'float64', 0),")
    program = f"def program(a):\n    {ending}"
    case = replace(case, program=program, prelude=("runs = iter([0, 1])",))
    assert worker.judge(case).status == DIFFERS


def test_the_run_goes_on_after_a_crash(worker):
    assert worker.judge(called_with("import os", "os._exit(1)")).status == CRASHES
    assert worker.judge(SPECULATABLE).status == AGREES


def test_a_hang_is_cut_short():
    with Worker(patience=0.2) as impatient:
        assert impatient.judge(called_with("import time", "time.sleep(600)")).status == HANGS


def test_shrinking_keeps_only_what_the_failure_needs():
    def judge(case):
        return Verdict(DIFFERS, "division") if "/ a[1]" in case.program else Verdict(AGREES)

    lines = ["def program(a):", "a[0] = 1", "if a[0]:", "    a[2] = 2 + (a[0] + 3) / a[1]"]
    case = replace(SPECULATABLE, program="\n    ".join(lines))
    smallest, _ = shrink(case, judge(case), judge, seconds=60)
    assert smallest.program == "def program(a):\n    a[2] = a[0] / a[1]"
