"""The benchmarks' kernels give CPython's answers at their checked sizes."""

import pytest

from benchmarks.fields import FIELDS
from benchmarks.kernels import ARRAYS, LOOPS
from benchmarks.programs import PROGRAMS
from benchmarks.spellings import SPELLINGS
from tests.support.oracle import assert_same_outcome, compiled, outcome_of

EXACT = LOOPS | FIELDS | SPELLINGS


def assert_kernel_agrees(kernel, tolerance=0.0, **options):
    function, make_arguments, _, size = kernel
    expected = outcome_of(function, make_arguments(size))
    assert expected.error is None
    actual = outcome_of(compiled(function, **options), make_arguments(size))
    assert_same_outcome(actual, expected, tolerance)


# The checked sizes are too small for real tiles and threads; `stress` brings those in.
tilings = pytest.mark.parametrize("stress", [False, True], ids=["default", "stress"])


@tilings
@pytest.mark.parametrize("name", EXACT)
def test_loops_are_bit_identical_to_cpython(name, stress):
    assert_kernel_agrees(EXACT[name], stress=stress)


@tilings
@pytest.mark.parametrize("name", ARRAYS)
def test_array_code_agrees_with_numpy(name, stress):
    """Sums, products and `np.exp` may round differently; the other two kernels have none."""
    tolerance = 0.0 if name in ("diffuse", "two_way_smooth") else 1e-13
    assert_kernel_agrees(ARRAYS[name], tolerance, stress=stress)


#: These have products of small arrays, a norm, `np.exp` or `np.log`, whose rounding is open.
ROUNDED = {"lj_forces", "rk45_namedtuple", "kalman_filter", "hodgkin_huxley", "hmm_forward"}
ROUNDED |= {"rotate_chain", "triangle_areas", "garch_nll", "lyapunov_exponent"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_whole_programs_agree_with_cpython(name):
    assert_kernel_agrees(PROGRAMS[name], 1e-11 if name in ROUNDED else 0.0)
