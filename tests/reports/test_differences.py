"""The report points out the lines for which Numba's answer is not Python's, and no others."""

import math

import numba
import numpy as np
import pytest

from loopwright import njit
from tests.support.remarks import said

U8, I8, I32, U64, I64, F32 = np.uint8, np.int8, np.int32, np.uint64, np.int64, np.float32
BYTES, SINGLES, LONGS = np.array([200, 100], U8), np.array([0.1, 0.7], F32), np.array([3], U64)


def total(a):
    s = 0
    for i in range(len(a)):
        s += a[i] + a[i] * a[i]
    return s


def widened_total(a):
    s = 0
    for i in range(len(a)):
        x = np.int64(a[i])
        s += x + x * x
    return s


def stored_back(a):
    out = a.copy()
    out[0] = a[0] * a[1] + a[1]
    out[1] += a[0] << 1
    out += U8(100)
    return out


def averaged(a):
    out = a.copy()
    out[0] = (a[0] + a[1]) // 2
    return out


def stored_wider(a):
    out = np.zeros(1, I32)
    out[0] = a[0] + a[1]
    return out


def through_helper(a):
    return total(a)


#: A function, its arguments, words of its note, and the function as the advice would have it.
DIFFERENT = {
    "sum": (total, (BYTES,), "`uint8` wraps", widened_total),
    "bytes": (lambda a, b: a + b, (U8(200), U8(99)), "`uint8`", lambda a, b: U64(a) + U64(b)),
    "product": (lambda a: a * 3, (I32(2**30),), "`int32` wraps", lambda a: I64(a) * 3),
    "shift": (lambda a: a << 4, (I8(100),), "`int8` wraps", lambda a: I64(a) << 4),
    "byte array": (lambda a: a + 100, (BYTES,), "`uint8`", lambda a: a.astype(I64) + 100),
    "truths": (lambda a: a + a, (np.True_,), "their `or`", lambda a: I64(a) + a),
    "single": (lambda x: x * 0.3, (F32(0.1),), "in double", lambda x: np.float64(x) * 0.3),
    "single, int": (lambda x: x / 3, (F32(0.1),), "Python `int`", lambda x: np.float64(x) / 3),
    "singles": (lambda a: a * 0.3, (SINGLES,), "in double", lambda a: a.astype(np.float64) * 0.3),
    "compared": (lambda x: x == 0.1, (F32(0.1),), "is rounded", lambda x: np.float64(x) == 0.1),
    "root": (lambda x: math.sqrt(x), (F32(2),), "`sqrt` of", lambda x: F32(math.sqrt(x))),
    "unsigned": (lambda a: a - 5, (U64(3),), "gives a `uint64`", lambda a: I64(a) - 5),
    "signs": (lambda a, b: a + b, (U64(2**62), I64(1)), "`float64`", lambda a, b: I64(a) + b),
    "bits": (lambda a, b: a | b, (U64(2), I64(1)), "`TypeError`", lambda a, b: I64(a) | b),
    "longs": (lambda a: a - 5, (LONGS,), "`float64`", lambda a: a.astype(np.float64) - 5),
    "power": (lambda n: n**-1, (2,), "gives a float", lambda n: int(float(n) ** -1)),
    "negated": (lambda n, k: n**-k, (I64(2), 1), "ValueError", lambda n, k: int(float(n) ** -k)),
    "range": (lambda x: len(range(x)), (2.5,), "`range` raises", lambda x: len(range(int(x)))),
    "slice": (lambda a, x: a[:x], (BYTES, 1.5), "A slice raises", lambda a, x: a[: int(x)]),
    "invert": (lambda x: ~(x > 0), (1,), "negates its truth", lambda x: not x > 0),
    "average": (averaged, (BYTES,), "`uint8` wraps", None),
    "stored wider": (stored_wider, (BYTES,), "`uint8` wraps", None),
}
ALIKE = {
    "widened": (widened_total, (BYTES,)),
    "stored back": (stored_back, (BYTES,)),
    "cast back": (lambda a, b: np.uint8(a * b + a), (U8(200), U8(99))),
    "cannot overflow": (lambda a, b: (a // 3, a >> 1, a & 7, a * b), (U8(200), I8(100))),
    "next index": (lambda i: i + 1, (I32(5),)),
    "two arrays": (lambda a: a + a, (BYTES,)),
    "singles": (lambda x, a: (x * x, x**2, x > 0.5, x < 3, (a * 3)[0]), (F32(0.1), SINGLES)),
    "doubles": (lambda x, n: math.sqrt(x * 0.3) + n**2, (np.float64(0.1), I64(3))),
    "unsigned": (lambda a: (a + U64(1), a >> 1, a & 255), (U64(2**63 + 5),)),
    "our library": (lambda a: np.median(a) + np.searchsorted(a, 3), (BYTES,)),
}


def notes(function, *arguments):
    remarks = njit(function).explain(*arguments).to_dict()["remarks"]
    return [remark for remark in remarks if remark["pass"] == "numba"]


def answer(function, arguments):
    try:
        with np.errstate(all="ignore"):
            result = function(*arguments)
    except (TypeError, ValueError) as error:
        return type(error)
    return [np.asarray(x).tolist() for x in (result if isinstance(result, tuple) else [result])]


@pytest.mark.parametrize("name", DIFFERENT)
def test_a_line_that_differs_gets_one_note(name):
    function, arguments, words, _ = DIFFERENT[name]
    (note,) = notes(function, *arguments)
    assert words in note["message"]
    assert note["advice"].startswith("for Numba's answer, write `")


@pytest.mark.parametrize("name", ALIKE)
def test_a_line_that_agrees_gets_none(name):
    function, arguments = ALIKE[name]
    assert notes(function, *arguments) == []


@pytest.mark.filterwarnings("ignore:Bitwise inversion")
def test_the_notes_and_their_advice_are_true_of_numba():
    for name, (function, arguments, _, advised) in DIFFERENT.items():
        theirs = answer(numba.njit(function), arguments)
        assert answer(function, arguments) != theirs, name
        assert advised is None or answer(advised, arguments) == theirs, name
    for name in ALIKE.keys() - {"our library"}:
        function, arguments = ALIKE[name]
        assert answer(function, arguments) == answer(numba.njit(function), arguments), name


def test_a_note_stands_at_its_line_in_a_helper_in_the_text_and_the_page():
    report = njit(through_helper).explain(BYTES)
    (line,) = (line for line in report.listing.lines if "a[i] * a[i]" in line.text)
    assert said(report, "numba", applied=False) in [note.message for note in line.notes]
    assert "wraps at that width" in str(report)
    assert "wraps at that width" in report.to_html()
