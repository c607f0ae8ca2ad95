"""The benchmarks' own checks and summaries can be trusted. Nothing here depends on a time."""

from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks.chart import draw
from benchmarks.fields import FIELDS
from benchmarks.gradients import agreement
from benchmarks.kernels import ARRAYS, LOOPS
from benchmarks.table import Cost, Ratio, Seconds, Table
from benchmarks.timing import MismatchError, Timing, check, measure
from benchmarks.work import OPERATIONS, least_traffic, size_with_work


def leaving(*outputs):
    return Timing(1.0, 1.0, outputs)


def test_every_run_gets_fresh_arguments_in_their_own_layout():
    def increment(a):
        a += 1

    original = np.zeros((2, 3), order="F")
    _, left = measure(increment, [original], [original]).outputs
    assert not original.any()
    assert (left == 1).all()
    assert left.flags.f_contiguous


@pytest.mark.parametrize("wrong", [np.nextafter(0.0, 1.0), -0.0, np.nan])
def test_one_wrong_bit_is_a_mismatch(wrong):
    expected = leaving(None, np.array([1.0, 0.0]))
    check(leaving(None, np.array([1.0, 0.0])), expected)
    with pytest.raises(MismatchError, match="argument 1"):
        check(leaving(None, np.array([1.0, wrong])), expected)


@pytest.mark.parametrize("wrong", [1.0 + 1e-9, np.nan, None])
def test_a_tolerance_has_its_limit(wrong):
    check(leaving(1.0 + 1e-14), leaving(1.0), 1e-12)
    with pytest.raises(MismatchError, match="the result"):
        check(leaving(wrong), leaving(1.0), 1e-12)


@pytest.mark.parametrize("tolerance", [0.0, 1e-12])
@pytest.mark.parametrize(("first", "second"), [([1, 5], [np.inf, 1]), ([np.inf, 5], [np.inf, 1])])
def test_an_infinity_hides_no_mismatch(first, second, tolerance):
    one, other = leaving(np.array(first, float)), leaving(np.array(second, float))
    for pair in ((one, other), (other, one)):
        with pytest.raises(MismatchError, match="the result"):
            check(*pair, tolerance)


@pytest.mark.parametrize("tolerance", [0.0, 1e-12])
def test_arrays_of_nothing_but_nans_agree(tolerance):
    check(leaving(np.full(3, np.nan)), leaving(np.full(3, np.nan)), tolerance)


def test_a_failed_kernel_is_shown_and_left_out_of_the_summary(capsys):
    def cells(name):
        if name == "wrong":
            raise MismatchError("the result differs")
        return [Ratio({"a<b": 0.5, "fast": 32}[name])]

    table = Table("Title", ("kernel", "gain")).fill(["a<b", "wrong", "fast"], cells)
    printed = " ".join(capsys.readouterr().out.split())
    assert "| wrong | FAILED |" in printed
    assert "| **geomean of 2** | 4.00x | | **worst of 2** | 0.50x |" in printed
    words = set(ElementTree.fromstring(draw([table])).itertext())
    assert {"a<b", "0.50x", "fast", "32.0x"} <= words


def test_the_worst_cost_is_the_highest(capsys):
    rows = {"a": (Cost(1), "text", Seconds(0.5)), "b": (Cost(4), "text", Seconds(2))}
    Table("Title", ("kernel", "cost", "note", "time")).fill(rows, rows.get)
    printed = " ".join(capsys.readouterr().out.split())
    assert "| 2.00x | | 1.00 s | | **worst of 2** | 4.00x | | 2.00 s |" in printed


@pytest.mark.parametrize("wrong", [[1e-6, 100.0], [np.nan, 100.0], [[0.0, 100.0]]])
def test_a_gradient_must_agree_relative_to_its_own_largest_entry(wrong):
    expected = [1e9, np.array([0.0, 100.0])]
    assert agreement([1e9, np.array([1e-8, 100.0])], expected) == pytest.approx(1e-10)
    with pytest.raises(MismatchError):
        agreement([1e9, np.array(wrong)], expected)


def test_work_is_known_for_every_kernel():
    assert OPERATIONS.keys() == (LOOPS | ARRAYS | FIELDS).keys()
    assert size_with_work("matmul", 100, 8) == 200
    read, written = np.zeros(10), np.zeros(5)
    assert least_traffic("matmul", [read, written], (None, read, written + 1)) == 80 + 2 * 40
