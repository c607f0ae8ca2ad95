"""Loops that get into vectors only after their shape has changed, and masks that are not needed."""

import ctypes
import mmap
import re
from functools import partial

import numpy as np
import pytest

from tests.support.data import array, given
from tests.support.remarks import checked_report, verdicts


def test_a_window_that_slides_is_summed_side_by_side():
    def smooth(a, out, reach):
        for i in range(len(a)):
            total = 0.0
            for j in range(max(0, i - reach), min(len(a), i + reach + 1)):
                total += a[j]
            out[i] = total

    makers = (given([n], [n], reach) for n, reach in ((300, 5), (40, 100), (70, 0), (70, -1)))
    report = checked_report(smooth, *makers)
    assert "vectorised" in verdicts(report, "for i")
    assert "skewed" not in verdicts(report, "for j")


def test_only_vectors_at_a_border_have_masks():
    def differences(a, out, edge):
        for i in range(len(a)):
            if i == edge or i == 0 or i >= len(a) - 2:
                out[i] = 0.0
            elif i > 5 and a[i - 6] > 0:
                out[i] = a[i + 2] - a[i - 1]

    report = checked_report(differences, *(given([99], [99], edge) for edge in (0, 41, 98, -3)))
    assert "the lanes disagree" in report.mlir("vectorize")
    assert "run again" not in str(report)


def test_a_test_of_data_is_not_taken_for_one_of_counters():
    def clipped(a, out):
        for i in range(len(a)):
            if a[i] > i:
                out[i] = a[i] / (a[i] + 2.0)

    assert "lanes disagree" not in checked_report(clipped, given([99], [99])).mlir("vectorize")


@pytest.mark.parametrize(("reach", "is_unrolled"), [(1, True), (6, False)])
def test_a_small_window_is_written_out(reach, is_unrolled):
    def box(image, out):
        for y in range(reach, len(image) - reach):
            for x in range(reach, image.shape[1] - reach):
                total = 0
                for dy in range(-reach, reach + 1):
                    for dx in range(-reach, reach + 1):
                        total += int(image[y + dy, x + dx])
                out[y, x] = total // 200

    report = checked_report(box, given([20, 90, np.uint8], [20, 90, np.uint8]))
    assert ("unrolled" in verdicts(report, "for dx")) == is_unrolled


def advance(position, velocity):
    for i in range(len(position)):
        for axis in range(3):
            position[i, axis] += 0.5 * velocity[i, axis]


def numbered(position, velocity):
    for i in range(len(position)):
        for axis in range(3):
            position[i, axis] += axis * velocity[i, axis]


@pytest.mark.parametrize(("function", "is_joined"), [(advance, True), (numbered, False)])
def test_short_rows_run_as_one_only_where_nothing_lies_between_them(function, is_joined):
    def reversed_rows():
        return array(50, 3)[::-1], array(50, 3, seed=1)

    makers = (
        given([50, 3], [50, 3]),
        given([50, 4], [50, 4]),
        given([50, 3], [50, 5]),
        reversed_rows,
    )
    assert ("without a gap" in checked_report(function, *makers).mlir("collapse")) == is_joined


def test_rows_of_a_sparse_matrix_are_checked_at_their_ends():
    def row_sums(starts, values, out):
        for row in range(len(out)):
            for at in range(starts[row], starts[row + 1]):
                out[row] += values[at]

    rows = ([0, 3, 3, 9], [-4, -1, 2, 9], [0, 3, 10, 10], [5, 2, 2, -20])
    report = checked_report(row_sums, *(given(np.array(each), [9], [3]) for each in rows))
    assert "an index may be out of bounds" in report.mlir("indices")


def test_conversions_of_64_bit_integers_round_as_pythons_do():
    def convert(integers, reals, floats, wholes):
        for i in range(len(integers)):
            floats[i] = float(integers[i]) * 0.5 + 0.25
            wholes[i] = int(reals[i] * 0.5) ^ 1

    rng = np.random.default_rng(0)
    integers = rng.integers(-(2**63), 2**63, 2000) >> rng.integers(0, 64, 2000)
    integers[:3] = -(2**63), 2**63 - 1, 2**53 + 1
    report = checked_report(convert, given(integers, integers * 1.3, [2000], [2000, np.int64]))
    assert "vectorised" in verdicts(report, "for i")


@pytest.mark.parametrize(("reach", "is_vectorised"), [(1, True), (-1, False)])
def test_a_loop_may_read_ahead_of_its_stores_but_not_behind(reach, is_vectorised):
    def roll_back(values):
        for i in range(1, len(values) - 1):
            values[i] = 0.5 * (values[i] + values[i + reach])

    report = checked_report(roll_back, given([99]))
    assert verdicts(report, "for i") == {"vectorised" if is_vectorised else "left alone"}


def test_the_last_vector_overlaps_only_where_iterations_can_run_twice():
    def apart(a, out):
        for i in range(1, len(a)):
            out[i] = a[i] - a[i - 1]

    def in_place(a, out):
        for i in range(1, len(a)):
            out[i] += a[i] - a[i - 1]

    makers = [given([n], [n]) for n in range(1, 40)]
    copies = [
        len(re.findall(r"arith\.subf.*vector", checked_report(f, *makers).mlir("vectorize")))
        for f in (apart, in_place)
    ]
    assert copies == [2, 1]


def test_a_small_insertion_sort_is_written_out_but_no_other_search():
    def middle(a, out):
        kept = np.empty(5)
        for row in range(len(a)):
            for i in range(5):
                j = i - 1
                while j >= 0 and kept[j] > a[row, i]:
                    kept[j + 1] = kept[j]
                    j -= 1
                kept[j + 1] = a[row, i]
            out[row] = kept[2]

    def halved(a, out):
        for row in range(len(a)):
            for i in range(5):
                x = abs(a[row, i])
                while x > 0.1:
                    x /= 2
                out[row] += x

    makers = given([70, 5], [70]), given([70, 4], [70])
    assert "unrolled" in verdicts(checked_report(middle, *makers), "for i")
    assert "unrolled" not in verdicts(checked_report(halved, *makers), "for i")


def test_the_channels_of_pixels_are_loaded_whole_and_shuffled():
    def grey(pixels):
        out = np.empty(len(pixels) // 3)
        for i in range(len(out)):
            out[i] = 0.3 * pixels[3 * i] + 0.6 * pixels[3 * i + 1] + 0.1 * pixels[3 * i + 2] / 7
        return out

    report = checked_report(grey, given([999, np.uint8]), given([192, np.float32]), given([2]))
    assert "vectorised" in verdicts(report, "for i")


def test_a_function_is_a_formula_in_a_sum_and_a_call_on_a_chain():
    def summed(x):
        return np.sum(np.exp(x))

    def chained(x):
        level = 0.0
        for value in x:
            level = np.exp(-level) + abs(value)
        return level

    total, chain = (checked_report(f, given([999]), tolerance=1e-12) for f in (summed, chained))
    assert "math.exp" not in total.mlir("lower")
    assert "math.exp" in chain.mlir("lower")


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, np.int32, np.uint8])
def test_integers_are_divided_as_floats_until_one_is_too_long(dtype):
    def divide(a, b):
        return a // b, a % b, a // 7, a % 7

    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    makers = []
    for bits in (6, 31, 49, 50, 51, 53, 64):
        low, high = max(limits.min, -(2**bits)), min(limits.max, 2**bits)
        a, b = rng.integers(low, high, (2, 200), dtype, endpoint=True)
        b[::2] >>= min(bits, limits.bits) // 2
        a[::3] = a[::3] // (b[::3] | 1) * (b[::3] | 1) - 1
        makers.append(given(a, b | 1))
    assert "arith.divf" in checked_report(divide, *makers).mlir("quotients").split("lw.splat", 1)[1]


def add_to_rows(totals, labels, x):
    for i in range(len(x)):
        for j in range(x.shape[1]):
            totals[labels[i], j] += x[i, j]


def add_to_cells(totals, labels, x):
    for i in range(len(x)):
        for j in range(x.shape[1]):
            totals[labels[j], j] += x[i, j]


def add_to_first_column(totals, labels, x):
    for i in range(len(x)):
        for j in range(x.shape[1]):
            totals[labels[i], 0] += x[i, j]


@pytest.mark.parametrize("function", [add_to_rows, add_to_cells, add_to_first_column])
def test_a_row_that_data_choose_is_walked_in_lanes(function):
    def labelled(stray):
        labels = np.arange(90) % 7 - 2
        labels[50] = stray
        return lambda: (array(5, 70), labels, array(90, 70))

    report = checked_report(function, labelled(1), labelled(5))
    assert ("vectorised" in verdicts(report, "for j")) == (function is add_to_rows)
    assert function is not add_to_rows or "interchanged" not in verdicts(report, "for j")


def test_a_lane_whose_inner_loop_has_ended_does_not_wrap_back_into_it():
    def decay(starts, stops, out):
        for i in range(len(out)):
            total = 0.0
            for _ in range(starts[i], stops[i]):
                total = total * 0.5 + 1.0
            out[i] = total

    starts, stops = np.zeros(4096, np.int64), np.full(4096, 20)
    starts[5], starts[70], stops[70] = 2**63 - 1, 2**63 - 3, 2**63 - 1
    report = checked_report(decay, given(starts, stops, [4096]))
    assert "vectorised" in verdicts(report, "for i")


def test_short_rows_get_narrow_vectors_and_a_lone_loop_does_not():
    def add_rows(out, a, width):
        for i in range(len(a)):
            for j in range(width):
                out[i, j] += a[i, j]

    def add(out, a):
        for i in range(len(a)):
            out[i] += a[i]

    def widths(report):
        return set(re.findall(r"vector<(\d+)xf32>", report.mlir("vectorize")))

    rows, row = (partial(array, *shape, dtype=np.float32) for shape in ([5, 70], [70]))
    makers = (lambda width=width: (rows(), rows(), width) for width in (-1, 3, 8, 15, 39, 70))
    assert len(widths(checked_report(add_rows, *makers))) == 2
    assert len(widths(checked_report(add, lambda: (row(), row())))) == 1


def before_a_forbidden_page(values):
    """A copy of `values` that ends where readable memory does."""
    size = -(-values.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    end = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(end, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = memory[size - values.nbytes : size].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def test_lanes_outside_a_statements_domain_load_nothing():
    def margins(weights, a, out, left, right):
        for i in range(weights.shape[1]):
            if i < left or i > right:
                for j in range(len(weights)):
                    weight = weights[j, i]
                    if weight > 0.3:
                        out[i] = (out[i] * weight + a[j, i]) / (weight * weight + 1.0)

    def arguments(width):
        narrow = before_a_forbidden_page(array(20, width))
        return lambda: (array(20, 64), narrow, array(64), width, 70)

    report = checked_report(margins, *map(arguments, range(35, 45)))
    assert "vectorised" in verdicts(report, "for i")
