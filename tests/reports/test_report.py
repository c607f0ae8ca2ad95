"""What `explain` returns: verdicts, reasons, advice and dependencies, in the user's words."""

import json
import re

import numpy as np
import pytest

from benchmarks.kernels import LOOPS, matmul
from loopwright import jit
from loopwright.report.drawing import draw
from tests.support.data import array
from tests.support.oracle import compiled
from tests.support.remarks import said, verdicts


def power(x, n, unused):
    result = 1.0
    for _ in range(n):
        result *= x
    return result


def through_memory(a, b, c, k):
    kept, other = np.zeros(4), np.zeros(4)
    kept[0] = a
    other[0] = b
    side = other[0]
    if k > 0:
        kept[1] = c
    return kept[0] + kept[1]


def test_dependencies_with_and_without_control():
    report = compiled(power).explain(2.0, 3, 0)
    assert report.dependencies() == {"x"}
    assert report.dependencies(control=True) == {"x", "n"}
    with pytest.raises(ValueError, match="no variable `total`"):
        report.dependencies("total")


def test_dependencies_follow_values_through_arrays():
    report = compiled(through_memory).explain(1.0, 2.0, 3.0, 1)
    assert report.dependencies() == {"a", "c"}
    assert report.dependencies(control=True) == {"a", "c", "k"}
    assert report.dependencies("side") == {"b"}


def test_explaining_runs_nothing_and_shows_every_level():
    C = np.zeros((9, 9))
    report = compiled(matmul).explain(C, array(9, 9), array(9, 9))
    assert not C.any()
    assert "`s` now lives in `C[i, j]`" in str(report)
    assert {"pass", "applied", "line", "message"} <= report.to_dict()["remarks"][0].keys()
    assert json.loads(json.dumps(report.to_dict())) == report.to_dict()
    assert "scf.for" in report.mlir("frontend")
    assert "scf.for" not in report.mlir()
    assert "fmul <" in report.llvm()
    assert re.search(r"^\s+(v?mulpd|fmul)\s", report.assembly(), re.MULTILINE)
    assert "<iframe" in report._repr_html_()


def test_following_the_advice_frees_a_loop():
    def dot(a, b):
        s = 0.0
        for i in range(len(a)):
            s += a[i] * b[i]
        return s

    a = array(99)
    exact, free = (compiled(dot, fastmath=flag).explain(a, a) for flag in (False, True))
    assert verdicts(exact, "for i") == {"left alone"}
    assert "`fastmath=True`" in str(exact)
    assert "on threads" in verdicts(free, "for i")


def test_a_recurrence_is_named_with_its_lines():
    def running(a):
        for i in range(1, len(a)):
            a[i] += a[i - 1]

    line = running.__code__.co_firstlineno + 2
    expected = f"`a[i - 1]` on line {line} reads what line {line} wrote one iteration earlier"
    assert expected in str(compiled(running).explain(array(99)))


def test_verdicts_follow_the_options():
    arguments = array(9, 9), array(9, 9), array(9, 9)
    assert "on threads" in str(compiled(matmul).explain(*arguments))
    assert "on threads" not in str(compiled(matmul, parallel=False).explain(*arguments))
    assert "vectorised" not in str(compiled(matmul, disable=["schedule"]).explain(*arguments))


def test_failed_guards_are_counted():
    fast, A, B = compiled(matmul), array(9, 9), array(9, 9)
    for C in (A, A, np.zeros((9, 9))):
        fast(C, A, B)
    assert [each["count"] for each in fast.explain(A, A, B).to_dict()["guard_failures"]] == [2]


@pytest.mark.parametrize("name", ["two_mm", "lu", "jacobi_2d", "seidel_2d", "deriche"])
def test_every_loop_has_a_verdict_and_no_word_of_the_ir(name):
    function, make_arguments, _, size = LOOPS[name]
    report = compiled(function).explain(*make_arguments(size))
    assert all(
        line.verdicts for line in report.listing.lines if line.text.lstrip().startswith("for ")
    )
    assert not re.search(r"%\w|\b[vp]\d+\b|scf\.|memref|isl", str(report).split("\n", 2)[2])


def test_a_scratch_array_that_is_cleared_for_the_next_row_gets_advice():
    def commonest(labels, counts, out):
        for i in range(len(labels)):
            for j in range(labels.shape[1]):
                counts[labels[i, j]] += 1
            out[i] = counts.argmax()
            counts[:] = 0

    report = compiled(commonest).explain(np.zeros((9, 9), int), np.zeros(99, int), array(9))
    assert "needs `counts` for itself" in str(report)


def test_a_plain_variable_is_advised_only_for_one_element():
    def one(a, out):
        for i in range(len(a)):
            out[0] += a[i]

    function, make_arguments, _, size = LOOPS["atax"]
    assert "plain variable" in str(compiled(one).explain(array(99), array(1)))
    assert "plain variable" not in str(compiled(function).explain(*make_arguments(size)))


def test_an_expression_is_not_said_to_move_when_only_an_operand_does():
    def scaled(a, x, out):
        for i in range(len(a)):
            t = 0.0
            for j in range(len(x)):
                t += a[i, j] * x[j]
            for j in range(len(x)):
                out[j] += t * a[i, j]
        return a.T @ out

    assert not said(compiled(scaled).explain(array(9, 9), array(9), array(9)), "licm")


def test_the_graph_of_a_region_has_only_the_dependences_that_exist():
    def own_element(a):
        for i in range(1, len(a)):
            a[i] = a[i] * 2.0

    def neighbour(a):
        for i in range(1, len(a)):
            a[i] = a[i - 1] * 2.0

    def carried(function):
        report = jit(function).explain(np.ones(9))
        made = report.compilation
        module = next(stage.module for stage in made.stages if stage.name == "regions")
        return [arc.kind for arc in draw(module, made.graphs, report.listing).arcs if arc.carried]

    assert carried(own_element) == []
    assert carried(neighbour) == ["RAW"]


def test_strings_and_times_are_named_in_the_signature():
    def count(texts, when):
        return len(texts[0]), when

    report = jit(count).explain(["ACGT"], np.datetime64("2020-01-01"))
    assert report.to_dict()["signature"].endswith("count(texts: list[str], when: datetime64[D])")
