"""Functions without source, which are compiled from a text recovered from their bytecode."""

import ast
import math
import pickle
import time
from random import Random

import numpy as np
import pytest

from loopwright import (
    PerformanceWarning,
    UnsupportedError,
    guvectorize,
    int64,
    jit,
    njit,
    vectorize,
)
from loopwright.frontend.syntax import decompiling
from loopwright.frontend.syntax.decompiling import decompiled
from tests.fuzz.cases import NESTS, generate
from tests.support.processes import output_of

TOTAL = """
def f(a):
    total = 0.0
    for i in range(len(a)):
        total += 1 / float(a[i])
    return total
"""


def made(text, **scope):
    """The function `f` that `text`, or a syntax tree, defines."""
    scope = {"__name__": "made", "np": np, **scope}
    exec(compile(text, "<string>", "exec"), scope)
    return scope["f"]


def with_body(body, parameters="a, x"):
    return made("\n    ".join([f"def f({parameters}):", *body.split("\n")]))


def assert_compiles(function, *arguments, **keywords):
    fast = njit(function, cache=False)
    assert repr(fast(*arguments, **keywords)) == repr(function(*arguments, **keywords))
    assert fast.compilations == 1


@pytest.mark.parametrize(
    "body",
    [
        "s = 0\nfor v in a:\n  if 0 < v <= x or v == 7:\n    s += v\nreturn s",
        "for i, v in enumerate(a):\n  if not 0 <= v < x and i:\n    return i\nreturn -1",
        "for v in a:\n  if v > x:\n    break\nelse:\n  v = -v\nreturn v",
        "n = 0\nwhile x > 1 and n < 99:\n  n += 1\n  if x % 2:\n    x += 1\n    continue\n"
        "  x //= 2\nreturn n",
        "b = a.copy()\nb[0], b[1] = b[1], b[0]\nb[2:] *= 2\nb[::2] += x\nreturn b",
        "assert x > 0, str(x)\nreturn 1 < x < 9, x and -0.0, 1 if x is None else 2",
        "return np.sum(a[1:], axis=0) + max(*a.shape, x)",
        "return 1 if x < 2 else x * f(a, x - 1)",
    ],
)
def test_loops_branches_and_arithmetic(body):
    assert_compiles(with_body(body), np.array([3, 0, 7, 9, 2]), 5)


def test_parameters_of_every_kind_keep_their_defaults():
    function = with_body("return a + b * len(rest) + c", "a, /, b=2, *rest, c=0.5")
    assert_compiles(function, 1)
    assert_compiles(function, 1, 3, 4, 5, c=1.5)


def test_lambdas_closures_helpers_and_methods():
    text = """
class Größe:
    def __init__(self, x):
        self.__x = x
    def twice(self):
        return 2 * self.__x
def scaled(k):
    return lambda x: k * x + Größe(x).twice()
f = scaled(3)
"""
    assert_compiles(made(text), 2.0)


def test_the_methods_of_a_dataclass_are_not_taken_for_generated_ones():
    text = """
import dataclasses
@dataclasses.dataclass
class Point:
    x: float
    def __init__(self, x):
        self.x = x + 1
def f(x):
    return Point(x).x
"""
    assert_compiles(made(text, __name__=__name__), 2.0)


def test_a_rewritten_tree_whose_file_has_other_code(tmp_path):
    (path := tmp_path / "kernel.py").write_text(TOTAL)
    tree = ast.parse(TOTAL)
    tree.body[0].body[0].value.value = 100.0
    exec(compile(tree, str(path), "exec"), scope := {})
    assert njit(scope["f"])(np.ones(2)) == 102.0


def test_signatures_and_locals_convert():
    function = with_body("y = x / 2\nreturn y + 0.75", "x")
    assert repr(njit("int64(float64)")(function)(5)) == "3"
    assert njit(locals={"y": int64})(function)(5) == 2.75


@pytest.mark.filterwarnings("error")
def test_ufuncs():
    a = np.arange(6.0).reshape(2, 3)
    double = vectorize(["float64(float64)"])(eval("lambda x: 2 * x"))
    assert np.array_equal(double(a), 2 * a)
    kernel = with_body("__out[0] = 0\nfor i in range(n):\n  __out[0] += a[i]", "a, n, __out")
    head = guvectorize(["void(float64[:], float64, float64[:])"], "(k),()->()")(kernel)
    assert head(a, 2.0).tolist() == [1.0, 7.0]


def test_reports_and_errors_show_the_recovered_text():
    fast, a = njit(made(TOTAL)), np.ones(9)
    assert "for i in range(len(a)):" in str(fast.explain(a))
    report = fast.profile(np.ones(3_000_000))
    assert "total += 1 / float(a[i])" in str(report)
    assert "<decompiled " in str(report)
    assert not any("file" in entry for entry in report.to_dict()["times"])
    with pytest.raises(ZeroDivisionError, match=r"<decompiled \w+>, line 4"):
        fast(0 * a)
    with pytest.raises(UnsupportedError, match=r"return open\(x\)"):
        njit(with_body("return open(x)", "x"))(1)


def test_plain_jit_splits_it():
    text = TOTAL.replace("    total = 0.0", "    total = float(Fraction(1, 2))")
    fast = jit(made("from fractions import Fraction" + text))
    assert fast(np.ones(99)) == 99.5
    assert fast.explain(np.ones(99)).parts


def test_pickles_carry_it():
    for decorator in (njit, njit("float32(float64[:])")):
        copy = pickle.loads(pickle.dumps(decorator(made(TOTAL))))
        assert copy(np.ones(3)) == 3.0


def test_the_disk_cache_tells_namesakes_apart(tmp_path):
    script = """
import sys
from loopwright import njit
fast = [njit(eval(f"lambda x: x + {k}")) for k in (1, 2)]
print([f(1) for f in fast], "loopwright.pipeline" in sys.modules)
"""
    outputs = [output_of(tmp_path, "-c", script) for _ in range(2)]
    assert outputs == ["[2, 3] True", "[2, 3] False"]


def test_decorating_decompiles_nothing(monkeypatch):
    monkeypatch.setattr(decompiling, "decompiled", pytest.fail)
    njit(made(TOTAL))


@pytest.mark.parametrize(
    "body",
    [
        "yield x",
        "return x\nyield",
        "return [v for v in a]",
        "return lambda: x",
        "try:\n  return a[x]\nexcept IndexError:\n  return 0",
        "global y\ny = x",
        "return y\ny = 1",
        "while y := x:\n  x -= y",
        "for v in {1, 9, 17}:\n  return v",
    ],
)
def test_what_cannot_be_recovered_is_refused(body):
    with pytest.raises(UnsupportedError, match="`f` is not available, and it cannot be decompiled"):
        njit(with_body(body))(np.ones(2), 1)


def test_plain_jit_leaves_that_to_cpython():
    with pytest.warns(PerformanceWarning, match="cannot be decompiled"):
        assert jit(with_body("for v in {1, 1}:\n  x += v\nreturn x", "x"))(1) == 2


def with_constant(value):
    code = with_body("return x + 0.5").__code__
    return code.replace(co_consts=tuple(value if x == 0.5 else x for x in code.co_consts))


class Impostor(float):
    """It prints as a float does."""


def test_constants_are_the_same_to_the_bit():
    for value in (-0.0, math.inf, 2**70, (1, 1.0, True), "é\n", b"", -2 + 1j):
        assert repr(eval(decompiled(with_constant(value)).split("+", 1)[1].strip())) == repr(value)
    for value in (Impostor(0.5), np.float64(0.5), [1], 10**5000):
        assert decompiled(with_constant(value)) is None
    assert None in [decompiled(with_constant(nan)) for nan in (math.nan, -math.nan)]
    assert "x in {1, 17, 9}" in decompiled(with_body("return x in {1, 9, 17}").__code__)


def test_names_mean_what_they_meant():
    code = with_body("return __y + x").__code__
    for name in ("class", "<odd name>", "x", "__y"):
        assert decompiled(code.replace(co_name=name))
    assert decompiled(code.replace(co_qualname="Owner.f")) is None
    for name in ("x", "None", "a + b", "\N{LATIN SMALL LIGATURE FI}"):
        assert decompiled(code.replace(co_names=(name,))) is None
    assert decompiled(code.replace(co_varnames=("\N{LATIN SMALL LIGATURE FI}", "x"))) is None


@pytest.mark.parametrize(
    "other",
    [
        "def f(a, x): return a if x > 1.0 else -a",
        "def f(a, x): return -a if x > 1 else a",
        "def f(a, x): return -a if x <= 1 else a",
        "def f(x, a): return a if x > 1 else -a",
        "def f(a, *x): return a if x > 1 else -a",
        "def f(a, *, x): return a if x > 1 else -a",
        "async def f(a, x): return a if x > 1 else -a",
    ],
)
def test_a_wrong_text_is_noticed(monkeypatch, other):
    code = with_body("return a if x > 1 else -a").__code__
    assert decompiled(code)
    monkeypatch.setattr(decompiling, "_text", lambda _: other)
    assert decompiled(code) is None


def test_long_code_whose_instructions_all_have_one_place():
    tree = ast.parse("def f(x):\n" + " if x > 1:\n  x -= 1\n" * 1000 + " return x")
    for node in ast.walk(tree):
        vars(node).update(lineno=1, end_lineno=1, col_offset=0, end_col_offset=0)
    code, began = made(tree).__code__, time.process_time()
    assert decompiled(code)
    assert time.process_time() - began < 10


def test_the_fuzzers_programs_are_recovered():
    codes = [made(generate(Random(n), NESTS).program + "\nf = program").__code__ for n in range(60)]
    assert sum(decompiled(code) is not None for code in codes) >= 54
