"""Products with vectors and with small matrices, complex numbers, and reductions that stop."""

import math
import re

import numpy as np
import pytest

from benchmarks.kernels import LOOPS
from tests.support.data import array, given
from tests.support.remarks import checked_report, said, verdicts


def takes_turns(report):
    return "lw.await_turn" in report.mlir("guard")


def test_products_from_both_sides_share_one_pass():
    def both(A, u, v):
        return A @ u, v @ A

    makers = given([50, 21], [21], [50]), given([1500, 300], [300], [1500])
    assert takes_turns(checked_report(both, *makers, tolerance=1e-9))


def test_the_tasks_add_to_each_column_in_the_order_of_the_rows():
    assert takes_turns(
        checked_report(LOOPS["atax"][0], given([900, 200], [200]), given([1, 1], [1]))
    )


def test_no_pass_is_shared_if_the_second_product_needs_all_of_the_first():
    def reversed_(A, x, y, z):
        n, m = A.shape
        for i in range(n):
            for j in range(m):
                y[i] += A[i, j] * x[j]
        for j in range(m):
            for i in range(n):
                z[j] += A[i, j] * y[n - 1 - i]

    assert not takes_turns(checked_report(reversed_, given([50, 21], [21], [50], [21])))


def test_a_task_that_fails_holds_up_no_other():
    def weighed(A, x, z):
        for i in range(len(A)):
            s = 0.0
            for j in range(len(x)):
                s += A[i, j] * x[j]
            root = math.sqrt(s)
            for j in range(len(x)):
                z[j] += A[i, j] * root

    rows = np.abs(array(900, 200))
    rows[500] *= -1
    assert takes_turns(checked_report(weighed, given(rows, np.ones(200), [200])))


@pytest.mark.parametrize(
    "shapes", [([40, 3, 3], [40, 3, 2]), ([40, 2, 5], [5, 4]), ([3, 3], [7, 3, 3])]
)
def test_a_stack_of_small_products_runs_as_loops(shapes):
    def product(a, b):
        return a @ b

    large, unequal = ([[*shape[:-2], 9, size] for shape in shapes] for size in (9, 8))
    single = [[1, 4, 4][-len(shapes[0]) :], [5, 4, 4][-len(shapes[1]) :]]
    makers = (given(*each) for each in (shapes, large, unequal, single))
    assert "on threads" in verdicts(checked_report(product, *makers, tolerance=1e-12), "a @ b")


def test_a_product_with_a_small_matrix_fuses_with_its_neighbours():
    def moved(points, rotation, shift):
        return np.maximum(points @ rotation.T + shift, 0.0)

    small, large = (given([500, n], [n, n], [n]) for n in (3, 30))
    assert "lw.gufunc" not in checked_report(moved, small, tolerance=1e-12).mlir()
    assert "lw.gufunc" in checked_report(moved, large, tolerance=1e-12).mlir()


def test_a_long_sum_is_packed_a_tile_at_a_time():
    maker = given(1.5, 1.2, [7, 33], [7, 1100], [1100, 33])
    assert "tiled" in verdicts(checked_report(LOOPS["gemm"][0], maker), "for k")


def test_slices_that_begin_at_the_diagonal_make_a_matrix_product():
    def gram(data):
        out = np.zeros((data.shape[1], data.shape[1]))
        for i in range(data.shape[1]):
            out[i, i:] = data[:, i] @ data[:, i:]
        return out

    assert "unrolled" in verdicts(checked_report(gram, given([30, 45]), tolerance=1e-9), "for i")


def spin(z, a, limit):
    for i in range(len(z)):
        if a[i].real < limit:
            z[i] = a[i] * z[i] + 1j


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_neighbouring_complex_numbers_are_loaded_and_stored_in_whole_vectors(dtype):
    report = checked_report(
        spin, *(given([n, dtype], [n, dtype], x) for n, x in ((99, 1), (99, 9)))
    )
    assert "vectorised" in verdicts(report, "for i")
    assert not re.search("gather|scatter", report.llvm())


def test_complex_numbers_with_gaps_between_them_are_not_typed_as_neighbours():
    def gapped():
        return array(198, dtype=complex)[::2], array(99, dtype=complex)[::-1], 1

    dense = checked_report(spin, given([99, complex], [99, complex], 1))
    assert "strided<[2, 1]" in dense.mlir("frontend")
    assert "strided<[2, 1]" not in checked_report(spin, gapped).mlir("frontend")


@pytest.mark.parametrize("shape", [[5000], [300, 7]])
def test_any_and_all_look_at_growing_blocks(shape):
    def tests(a):
        return (a > 5).any(), np.all(a < 5), a.all(), a.any()

    def with_one(place):
        return given((np.arange(math.prod(shape)) == place).reshape(shape) * 9.0)

    places = -1, 0, 27, 28, 255, 256, 2099
    report = checked_report(tests, *map(with_one, places), given([0] * len(shape)))
    assert "scf.while" in report.mlir("frontend")


def test_a_weighted_histogram_rounds_as_numpys_does():
    def bins(values, weights):
        return np.histogram(values, 7, weights=weights, density=True)

    report = checked_report(bins, given([150_000], [150_000]), given([5], [6]), given([0], [0]))
    assert not said(report, "callouts", applied=False)


def test_the_first_extreme_of_each_row_is_found_by_skimming():
    def places(a):
        return a.argmax(axis=1), np.argmin(a, axis=-1, keepdims=True)

    ties = np.round(array(9, 700))
    ties[4, 600] = np.nan
    report = checked_report(places, given(ties), given(ties[:, :30].copy()), given([0, 300]))
    assert said(report, "skim")
