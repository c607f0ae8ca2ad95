"""What packages written for Numba do with its names."""

import ctypes
import importlib
import pickle

import numpy as np
import pytest
from loopwright.typed import List

import loopwright
from loopwright import UnsupportedError, float64, int64, njit, stencil, typeof, types, vectorize
from loopwright.extending import get_cython_function_address, overload


def test_an_overload_may_compare_types_by_identity():
    def code(x):
        raise NotImplementedError

    @overload(code)
    def _(x):
        found = 1 if x is float64 else 2 if x is types.boolean else 3 * (x.dtype is int64)
        return lambda x: found

    assert njit(lambda a: (code(0.5), code(True), code(a)))(np.arange(2)) == (1, 2, 3)


def test_there_is_one_object_for_each_type_of_number():
    assert typeof(1.0) is types.from_dtype("f8") is pickle.loads(pickle.dumps(float64)) is float64
    assert types.Integer.from_bitwidth(8, signed=False) is types.uint8
    assert types.complex64.underlying_float is types.float32
    assert (types.int8.minval, types.int8.maxval) == (-128, 127)
    assert typeof(1) in types.integer_domain
    assert max(types.int8, int64) is int64


def test_a_tuple_of_equal_types_is_a_unituple():
    assert types.Tuple([int64, int64]) == types.UniTuple(int64, 2) == typeof((1, 2))
    mixed = types.Tuple.from_types([int64, float64])
    assert pickle.loads(pickle.dumps(mixed)) == mixed == typeof((1, 2.0))


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[s]", "U3", "S3", [("a", "f8")]])
def test_arrays_of_any_dtype_have_a_type(dtype):
    assert typeof(np.zeros(2, dtype)) == types.from_dtype(dtype)[:] != float64[:]


def test_an_array_type_is_copied_with_changes():
    frozen = float64[:, ::1].copy(readonly=True)
    assert (frozen.mutable, frozen.is_contig) == (False, True)
    assert str(int64(frozen)) == "(readonly array(float64, 2d, C)) -> int64"


def test_small_integers_do_not_wrap_in_a_stencil():
    blur = stencil(lambda a: (a[-1] + a[1]) / 2, nopython=True)
    assert blur(np.array([200, 0, 250], np.uint8)).tolist() == [0, 225, 0]
    assert blur.neighborhood == ((-1, 1),)


def test_a_small_integer_that_a_stencil_updates_does_not_wrap():
    @stencil(nopython=True)
    def doubled(a):
        total = a[0]
        total *= 2
        return total

    assert doubled(np.array([200, 3], np.uint8)).tolist() == [400, 6]


def test_a_small_integer_that_a_stencil_negates_does_not_wrap():
    slope = stencil(lambda a: -a[-1] + a[1], nopython=True)
    assert slope(np.array([200, 0, 50], np.uint8)).tolist() == [0, -150, 0]


def test_a_stencil_divides_a_small_integer_by_one_beyond_its_type():
    digits = stencil(lambda a: a[0] // -2 + a[0] % 256, nopython=True)
    assert digits(np.array([200], np.uint8)).tolist() == [100]


@pytest.mark.parametrize(
    "kernel",
    [
        lambda a: sum(a[k] for k in range(-1, 2)),
        lambda a: sum([a[k] for k in range(-1, 2)]),
        lambda a: sum((a[-1], a[0], a[1])),
        lambda a: sum(a[-1:2]),
    ],
)
def test_small_integers_that_a_stencil_gives_to_sum_do_not_wrap(kernel):
    total = stencil(kernel, neighborhood=((-1, 1),), nopython=True)
    assert total(np.full(3, 200, np.uint8)).tolist() == [0, 600, 0]


def test_a_stencil_defined_in_compiled_code_is_refused_by_name():
    with pytest.raises(UnsupportedError, match="define it outside"):
        njit(lambda x: stencil(lambda a: a[1])(x))(np.ones(3))


def test_a_large_integer_reaches_a_ufunc_whole():
    half = vectorize(["f8(f8)"])(lambda x: x / 2)
    assert half(2**70) == 2.0**69
    assert half.compilations
    assert half.ufunc.types == ["d->d"]


def test_a_ufunc_in_a_class_is_no_method():
    class Model:
        activation = vectorize(["f8(f8)"])(lambda x: x)

    assert Model().activation is Model.activation


def test_a_function_of_cython_is_called_by_its_address():
    pytest.importorskip("scipy")
    module = "scipy.special.cython_special"
    address = get_cython_function_address(module, "cbrt")
    assert ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(address)(27.0) == 3.0
    with pytest.raises(ValueError, match="exports no"):
        get_cython_function_address(module, "absent")


def test_settings_without_meaning_here_are_accepted():
    same = njit(signature_or_function="f8(f8)", _nrt=False, no_rewrites=True)(lambda x: x)
    assert type(same.py_func(1)) is float
    assert loopwright.set_parallel_chunksize(8) == loopwright.get_parallel_chunksize() == 0
    assert loopwright.threading_layer() == "threadsafe"
    assert List(lsttype=types.ListType(int64)) == []


@pytest.mark.parametrize(
    "path",
    [
        "core.types.misc.NoneType",
        "typed.typedlist.List",
        "core.decorators.njit",
        "core.typing.typeof.typeof",
        "core.errors.NumbaValueError",
        "np.ufunc.vectorize",
        "np.numpy_support.is_nonelike",
    ],
)
def test_names_are_found_where_numba_has_them(path):
    module, _, name = f"loopwright.{path}".rpartition(".")
    assert callable(getattr(importlib.import_module(module), name))


def test_a_chunk_size_may_be_given_in_compiled_code():
    @njit
    def fill(a):
        with loopwright.parallel_chunksize(8):
            for i in loopwright.prange(len(a)):
                a[i] = i
        return a

    assert fill(np.zeros(3)).tolist() == [0, 1, 2]


def test_a_type_of_number_may_be_an_argument():
    filled = njit(lambda kind: np.full(1, kind(300.5), kind))
    assert [filled(kind).item() for kind in (float64, int64, float64)] == [300.5, 300, 300.5]


@pytest.mark.parametrize("method", ["__call__", "explain"])
def test_a_refusal_comes_without_the_compilers_frames(method):
    with pytest.raises(UnsupportedError) as raised:
        getattr(njit(lambda name: open(name)), method)("x")
    assert len(raised.traceback) < 6


class ErrorFunction(types.WrapperAddressProtocol):
    def __wrapper_address__(self):
        return ctypes.cast(ctypes.CDLL(None).erf, ctypes.c_void_p).value

    def signature(self):
        return float64(float64)


ERF = ErrorFunction()


def test_an_object_that_gives_an_address_and_a_signature_is_a_c_function():
    assert njit(lambda x: ERF(x))(0.5) == njit(lambda f, x: f(x))(ERF, 0.5) == ERF(0.5)
    assert ERF(0.5) == pytest.approx(0.5204998778)


def test_tuples_are_built_from_a_vector_and_changed_at_a_variable_place():
    set_item = importlib.import_module("loopwright.cpython.unsafe.tuple").tuple_setitem
    to_tuple = importlib.import_module("loopwright.np.unsafe.ndarray").to_fixed_tuple

    def flattened_along(a, axis):
        return np.zeros(set_item(to_tuple(np.array(a.shape), a.ndim), axis, 1)).shape

    a = np.ones((2, 3, 4))
    for axis, shape in enumerate([(1, 3, 4), (2, 1, 4), (2, 3, 1)]):
        assert njit(flattened_along)(a, axis) == flattened_along(a, axis) == shape


def test_equal_types_that_are_passed_as_arguments_share_their_code():
    @njit(cache=False)
    def pairs(kind):
        items = List.empty_list(kind)
        items.append((1.5, 2))
        return items

    for _ in range(2):
        assert pairs(types.Tuple([float64, int64])) == [(1.5, 2)]
    assert (pairs.compilations, types.Tuple([float64, int64]).count) == (1, 2)
