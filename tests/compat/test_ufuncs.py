"""`vectorize`, `guvectorize` and `stencil`. A fall-back to CPython warns, and so fails here."""

import gc
import math
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import dask.array as da
import numpy as np
import pytest

from loopwright import float32, float64, guvectorize, int64, njit, stencil, vectorize
from tests.support.data import array
from tests.support.oracle import assert_same

pytestmark = pytest.mark.filterwarnings("error")


@vectorize([float32(float32, float32), float64(float64, float64)], identity=0)
def plus(x, y):
    return x + y


@vectorize
def ramp(x, edge):
    if x < edge:
        return 0
    return x - edge


@pytest.mark.parametrize(
    "operands",
    [
        (array(3, 1), array(4)),
        (array(5, dtype=np.float32), 0.1),
        (array(5, dtype=np.float32), array(5)),
        (array(4, 6).T[::2], 2),
        (1.5, 2),
        (array(0), 1.0),
        ([1.0, 2.0], (3.0, 4.0)),
        (array(3).astype(">f8"), np.float64(2)),
    ],
)
def test_a_ufunc_broadcasts_and_chooses_its_loop_as_numpy_does(operands):
    assert_same(plus(*operands), np.add(*operands))


@pytest.mark.parametrize(("dtype", "number"), [("f4", 2.0), ("f4", 1j), ("i8", 1), ("i8", True)])
def test_a_python_number_takes_the_first_safe_loop_with_or_without_options(dtype, number):
    declared = [f"{each}({each}, {each})" for each in ("f8", "c8", "f4", "i8")]
    total, a = vectorize(declared)(lambda x, y: x + y), np.ones(3, dtype)
    assert_same(total(a, number), total(a, number, order="K"))
    assert total.compilations == 1


def test_a_python_int_must_fit_the_integers_of_the_loop():
    mean = vectorize(["u1(u1, u1)", "f8(f8, f8)"])(lambda x, y: (x + y) // 2)
    a = np.array([201], np.uint8)
    assert mean(a, 255).tolist() == [228]
    for number in (256, -1):
        with pytest.raises(OverflowError):
            mean(a, number)
    assert mean.compilations == 1
    assert mean(np.zeros(1), 2**70).tolist() == [2.0**69]
    assert mean.compilations == 2


def test_integers_are_cast_and_complex_numbers_are_not():
    assert_same(plus(np.arange(3), 1), np.arange(1.0, 4))
    with pytest.raises(TypeError):
        plus(np.ones(2, complex), 1.0)


def test_out_and_where():
    a, out = array(20000), np.zeros(20000)
    assert plus(a, 1.0, out=out, where=a > 0) is out
    assert_same(out, np.where(a > 0, a + 1, 0))
    expected = a[:-1] + a[1:]
    assert_same(plus(a[:-1], a[1:], a[1:]), expected)


def test_methods():
    a = array(4, 5)
    assert_same(plus.reduce(a, axis=0), a.sum(0))
    assert_same(plus.accumulate(a, axis=1), a.cumsum(1))
    assert plus.reduce(a[0]) == a[0].cumsum()[-1]
    assert plus.reduce(a[0, :0]) == 0
    assert_same(plus.outer(a[0], a[1]), np.add.outer(a[0], a[1]))
    counts = np.zeros(3)
    plus.at(counts, [0, 0, 2], 1.0)
    assert counts.tolist() == [2, 0, 1]
    assert (plus.nin, plus.nout, plus.types, plus.__name__) == (2, 1, ["ff->f", "dd->d"], "plus")


@pytest.mark.parametrize("identity", [None, "reorderable", 1])
@pytest.mark.parametrize("declared", [["f8(f8, f8)", "f4(f4, f4)", "u1(u1, u1)"], []])
def test_a_reduction_in_one_loop_nest_is_that_of_numpys_ufunc(declared, identity):
    mixed = vectorize(declared, identity=identity)(lambda x, y: x * 3 - y)
    for dtype, axis in [(np.float64, 0), (np.float32, -1), (np.uint8, 1)]:
        a = np.abs(array(5, 6, 7) * 9).astype(dtype)
        assert_same(mixed.reduce(a, axis), mixed.reduce(a, axis, keepdims=False))
        assert mixed._reductions[a.dtype, axis].compilations == 1
    with pytest.raises(np.exceptions.AxisError):
        mixed.reduce(a, 3)


TABLE = np.arange(3)


def test_a_reduction_keeps_the_kernels_checks():
    with pytest.raises(IndexError):
        vectorize(["i8(i8, i8)"])(lambda x, y: TABLE[y]).reduce(np.arange(9))


def test_without_signatures_the_result_holds_every_return():
    a = array(7)
    assert_same(ramp(a, 0.1), np.maximum(a - 0.1, 0))
    assert_same(ramp(np.arange(4), 1), np.array([0, 0, 1, 2]))
    assert_same(ramp(-a * a, 0.1, out=np.ones(7)), np.zeros(7))
    assert ramp.reduce(np.array([9, 2, 3])) == 4


def test_the_type_of_the_result_follows_a_rebinding():
    scale = 2
    step, a = vectorize(lambda x, y: x * scale + y), np.arange(1, 4)
    assert (step([1, 3], 0).tolist(), step.reduce(a)) == ([2, 6], 11)
    scale = 0.5
    assert (step([1, 3], 0).tolist(), step.reduce(a)) == ([0.5, 1.5], 4.25)


def test_the_type_of_the_result_is_found_while_errors_raise():
    with np.errstate(all="raise"):
        ufuncs = [vectorize(declared)(lambda x: x + 1) for declared in ([], [(int64,)])]
        for ufunc in ufuncs:
            assert_same(ufunc([2**60]), np.array([2**60 + 1]))


def test_small_integers_are_widened_and_the_result_wraps():
    mean = vectorize(["u1(u1, u1)"])(lambda x, y: (x + y) // 2 + 100)
    a = np.array([200, 10], np.uint8)
    assert mean(a, a).tolist() == mean(a, a, out=a.copy()).tolist() == [44, 110]


def test_compiled_code_calls_a_ufunc_on_numbers_and_on_arrays():
    @njit
    def mixed(a):
        return plus(a[0], 1.0) * ramp(a * 2, 0.1)

    a = array(9)
    assert_same(mixed(a), (a[0] + 1) * np.maximum(a * 2 - 0.1, 0))


@pytest.mark.parametrize("options", [{}, {"out": np.zeros(3000)}])
def test_an_error_of_the_kernel_is_raised(options):
    root = vectorize(["f8(f8)"])(lambda x: math.sqrt(x))
    with pytest.raises(ValueError, match="math domain"):
        root(-np.ones(3000), **options)


@guvectorize([(float64[:], int64, float64[:]), (int64[:], int64, int64[:])][::-1], "(n),()->(n)")
def lagged(a, lag, out):
    for i in range(len(a)):
        out[i] = a[i] - a[max(0, i - lag)]


@guvectorize(["void(f8[:, :], f8[:], f8[:], f8[:])"], "(m, n), (n) -> (m), ()", target="parallel")
def applied(matrix, vector, out, total):
    total[0] = 0
    for i in range(len(out)):
        out[i] = 0
        for j in range(len(vector)):
            out[i] += matrix[i, j] * vector[j]
        total[0] += out[i]


def test_a_generalised_ufunc_broadcasts_and_takes_an_axis():
    a = array(3, 4, 5)
    expected = np.diff(a, axis=1, prepend=a[:, :1])
    assert_same(lagged(a, 1, axis=1), expected)
    assert_same(lagged(a, 1, axes=[1, (), 1], out=np.zeros_like(a)), expected)
    assert lagged([1, 4, 9], [1, 2]).tolist() == [[0, 3, 5], [0, 3, 8]]
    out, total = applied(a, a[0, 0])
    np.testing.assert_allclose(out, a @ a[0, 0])
    np.testing.assert_allclose(total, out.sum(1))
    with pytest.raises(ValueError, match="core dimension"):
        applied(a, np.ones(4))


def test_without_signatures_it_takes_its_outputs():
    @guvectorize("(n),()->(m)")
    def head(a, by, out):
        out[:] = a[: len(out)] * by

    out = np.zeros((2, 2), np.float32)
    head(np.arange(6).reshape(2, 3), 0.5, out)
    assert out.tolist() == [[0, 0.5], [1.5, 2]]
    with pytest.raises(TypeError, match="outputs too"):
        head(np.ones(3), 2)
    with pytest.raises(ValueError, match="broadcast"):
        head(np.ones(3), 2, np.ones(5))


def test_a_kernel_may_give_range_a_float_and_have_no_outputs():
    @guvectorize(["(f8, f8[:])"], "(),(n)")
    def count(stop, out):
        for i in range(np.round(stop)):
            out[i] = i + 1

    out = np.zeros((2, 3))
    count([1.2, 1.8], out)
    assert out.tolist() == [[1, 0, 0], [1, 2, 0]]


def test_dask_and_pickles():
    a = array(6, 4)
    lazy = da.from_array(a, chunks=(2, 4))
    assert isinstance(plus(lazy, 1.0), da.Array)
    assert_same(plus(lazy, 1.0).compute(), a + 1)
    assert_same(lagged(lazy, 1).compute(), lagged(a, 1))
    assert_same(pickle.loads(cloudpickle.dumps(ramp(lazy, 0.1))).compute(), ramp(a, 0.1))
    assert pickle.loads(pickle.dumps(np.add)) is np.add
    for ufunc in (plus, lagged):
        assert_same(pickle.loads(pickle.dumps(ufunc))(a, 1), ufunc(a, 1))


def test_threads_share_a_ufunc():
    inputs = [array(40, 5000, seed=seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda a: lagged(a, 1), inputs))
    for a, result in zip(inputs, results, strict=True):
        assert_same(result, np.diff(a, prepend=a[:, :1]))


def test_a_ufunc_lives_as_long_as_dask_needs_it_and_no_longer():
    doubled = vectorize(["f8(f8)"])(lambda x: 2 * x)
    lazy, watched = doubled(da.ones(4)), weakref.ref(doubled)
    del doubled
    gc.collect()
    assert lazy.compute().tolist() == [2] * 4
    del lazy
    gc.collect()
    assert watched() is None


def test_a_masked_array_keeps_its_mask():
    assert plus(np.ma.array([1.0, 2.0], mask=[0, 1]), 1.0).tolist() == [2.0, None]


@stencil
def cross(a):
    return 0.25 * (a[0, 1] + a[1, 0] + a[0, -1] + a[-1, 0])


def test_a_stencil_leaves_a_border():
    a = array(5, 6)
    expected = np.pad(0.25 * (a[1:-1, 2:] + a[2:, 1:-1] + a[1:-1, :-2] + a[:-2, 1:-1]), 1)
    assert_same(cross(a), expected)
    assert_same(cross.py_func(a), expected)
    assert_same(njit(lambda a: cross(a) + 1)(a), expected + 1)
    assert cross(a, out=np.full((5, 6), 7.0))[0, 0] == 7
    assert_same(cross(a[:1]), np.zeros((1, 6)))
    with pytest.raises(ValueError, match="2 axes"):
        cross(a[0])


def test_a_stencil_with_a_neighbourhood_weights_and_a_fill():
    @stencil(neighborhood=((-2, 0),), standard_indexing=("w",), cval=-1)
    def trailing(a, w, scale=2):
        total = a[-2:1].sum()
        for k in range(-2, 1):
            total += a[k] * w[k + 2]
        return total * scale

    assert_same(trailing(np.arange(5), np.array([1, 0, 0])), np.array([-1, -1, 6, 14, 22]))
    with pytest.raises(ValueError, match="neighborhood"):
        stencil(lambda a, k: a[k])


@pytest.mark.parametrize("names", [("weight",), "weights"])
def test_standard_indexing_must_name_parameters(names):
    with pytest.raises(ValueError, match="no parameter"):
        stencil(lambda a, weights: a[-1] * weights[0], standard_indexing=names)
