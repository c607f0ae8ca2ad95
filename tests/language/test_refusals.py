"""What cannot be compiled is refused before anything runs, in a form that helps."""

import contextlib
import random
import re
from collections import OrderedDict

import numpy as np
import pytest

from loopwright import UnsupportedError, njit
from tests.support.calls import imported
from tests.support.oracle import assert_same, compiled

TABLE = bytearray(1)


def makes_a_class(a):
    a[0] = 1

    class Local:
        pass


def catches(a):
    with contextlib.suppress(IndexError):
        return a[9]


def assigns_a_global(a):
    global TABLE
    TABLE = a


def uses_a_helper(a):
    return catches(a)


REFUSED = [
    (makes_a_class, "class"),
    (catches, "with"),
    (assigns_a_global, "global"),
    (uses_a_helper, "called from"),
    (lambda a: {np: 2}, "cannot be a key"),
    (lambda a: TABLE[0], "bytearray"),
    (lambda a: np.random.normal(a), "single numbers"),
    (lambda a: np.random.default_rng().random(out=a), "these arguments"),
    (lambda a: random.randbytes(1), "randbytes"),
    (lambda a: a.sum(keepdims=a[0] > 0), "keepdims"),
    (lambda a: np.squeeze(a), "depends on the sizes"),
    (lambda a: a.astype(np.float16), "float16"),
    (lambda a: open(a), "open"),
    (lambda a: np.save("never", a), "save"),
    (lambda a: undefined_name, "not defined"),  # noqa: F821
]


@pytest.mark.parametrize(("function", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_refusal_has_the_line_a_caret_the_cause_and_a_rewrite(function, cause):
    a = np.zeros(3)
    with pytest.raises(UnsupportedError, match=cause) as raised:
        compiled(function)(a)
    lines = str(raised.value).splitlines()
    assert len(lines) <= 6
    assert "test_refusals.py" in lines[1]
    assert lines[3].strip() == "^"
    assert lines[-1].startswith("Instead: ")
    assert not a.any()


@pytest.mark.parametrize(
    ("argument", "name"),
    [
        (np.ma.masked_array([1.0]), "masked array"),
        (np.ones((1, 1)).view(np.matrix), "np.matrix"),
        (np.ones(2, ">f8"), "byte order"),
        (np.array(["text"]), "dtype"),
        (OrderedDict({0: 1.0}), "subclass of dict"),
    ],
)
def test_an_argument_whose_meaning_would_be_lost_is_refused_by_name(argument, name):
    with pytest.raises(UnsupportedError, match=name):
        compiled(lambda a: a[0])(argument)


class Own:
    """Subclasses that change nothing."""

    List, Dict, Set, Tuple, Int, Float = (
        type("Own", (base,), {}) for base in (list, dict, set, tuple, int, float)
    )


@pytest.mark.parametrize(
    ("argument", "function"),
    [
        (Own.List([1, 2.5]), lambda x: sum(x)),
        (Own.Dict({1: 2}), lambda x: x[1]),
        (OrderedDict({2: 1, 1: 2}), lambda x: list(x)),
        (Own.Set({1, 9}), lambda x: 9 in x),
        (Own.Tuple((1, 2)), lambda x: x[::-1]),
        (Own.Int(3), lambda x: x // 2),
        (Own.Float(3), lambda x: x / 2),
        (np.arange(3).view(np.recarray), lambda x: x[1]),
        (np.arange(3.0).astype(">f8"), lambda x: x[1] / 3),
        (np.arange(3).astype(">M8[D]"), lambda x: x[1] - x[0]),
        (np.array(["ab", "c"]), lambda x: len(x[0])),
        (np.array([1, None]), lambda x: x[0]),
        (bytearray(b"ab"), lambda x: int(x[1])),
        (np.ones((2, 2)).view(np.matrix), lambda x: (x @ x)[1, 1]),
    ],
)
def test_the_advised_rewrite_of_an_argument_gives_the_same_answer(argument, function):
    with pytest.raises(UnsupportedError) as raised:
        compiled(function)(argument)
    advice = re.match("pass `(.*?)`", raised.value.rewrite)[1]
    assert_same(compiled(function)(eval(advice, {"x": argument, "np": np})), function(argument))


def load(path, text, **how):
    path.write_text(text, **({"encoding": "utf-8"} | how))
    return imported(path)


SOURCE = 'def größe(α):\n\t"""é"""\n\tfor ı in range(2):\n\t\tα += ı\n\treturn α\n'  # noqa: RUF001


@pytest.mark.parametrize("how", [{}, {"newline": "\r\n"}, {"encoding": "utf-8-sig"}])
def test_files_as_people_save_them(tmp_path, how):
    fast = njit(load(tmp_path / "naïve file.py", SOURCE, **how).größe)
    assert fast(2) == 3
    assert "größe" in str(fast.explain(2))


def test_an_edit_before_or_after_decorating_changes_nothing(tmp_path):
    module = load(
        tmp_path / "edited.py", "def f(x):\n    return x + 1\ndef g(x):\n    return x + 1\n"
    )
    fast = njit(module.f)
    (tmp_path / "edited.py").write_text(
        "def f(x):\n    return x + 22\ndef g(x):\n    return x - 1\n"
    )
    assert fast(1) == njit(module.g)(1) == 2


def test_a_notebook_cell():
    shell = pytest.importorskip("IPython").InteractiveShell()
    shell.run_cell("import math\nfrom loopwright import njit\ndef half(x):\n    return x / 2")
    shell.run_cell("import math\n@njit\ndef f(x):\n    return math.sqrt(half(x))\nfirst = f(8)")
    shell.run_cell("def half(x):\n    return x * 2\nsecond = f(8)").raise_error()
    assert (shell.user_ns["first"], shell.user_ns["second"]) == (2.0, 4.0)


def test_long_functions_compile_and_longer_ones_are_refused(tmp_path):
    def lines(count):
        return "def f(x):\n" + "    x = x * 0.5 + 1\n" * count + "    return x" + " + x" * 400

    function = load(tmp_path / "long.py", lines(500)).f
    assert njit(function)(1.0) == function(1.0)
    with pytest.raises(UnsupportedError, match="too large"):
        njit(load(tmp_path / "longer.py", lines(5000)).f)(1.0)
