"""Code that still imports Numba calls that library's own objects."""

import math

import numba
import numpy as np
import pytest

from loopwright import UnsupportedError, njit


@numba.vectorize
def toward_zero(x):
    return math.ceil(x) if x < 0 else math.floor(x)


@numba.vectorize(["int8(int8, int8)", "float32(float32, float32)"])
def tripled_sum(x, y):
    return 3 * (x + y)


@numba.extending.intrinsic
def bits(context, x):
    return x(x), lambda context, builder, signature, values: builder.ctpop(values[0])


def assert_same(function, *arguments):
    ours, pythons = njit(function)(*arguments), function(*arguments)
    for got, want in zip(ours, pythons, strict=True):
        assert type(got) is type(want)
        np.testing.assert_array_equal(got, want, strict=True)


def test_types_of_numbers_cast():
    assert_same(lambda x: (numba.int32(x), numba.types.float32(x), numba.boolean(x)), 2.7)
    with pytest.raises(OverflowError):
        njit(lambda x: numba.uint8(x))(300)


def test_the_cache_tells_types_of_one_class_apart():
    def converter(kind):
        return njit(lambda x: kind(x), cache=True)

    assert [type(converter(kind)(3)) for kind in (numba.int8, numba.int16)] == [np.int8, np.int16]


def test_ufuncs():
    assert_same(lambda a: (toward_zero(a), toward_zero(a[0])), np.array([-1.5, 2.5]))
    for dtype in (np.int8, np.int16, np.float32):
        assert_same(lambda a: (tripled_sum(a, a[:1]),), np.array([100, 7], dtype))
    with pytest.raises(UnsupportedError, match="only be given its inputs"):
        njit(lambda a: toward_zero(a, out=a))(np.ones(2))


def test_the_signature_of_a_helper_converts_and_is_part_of_the_caches_key():
    def caller(signature):
        helper = numba.njit(signature)(lambda a, x: a[0] * x)
        return lambda a: (helper(a, 2.5), helper(x=3, a=a))

    for signature in ("i4(i8[:], i8)", "i2(i8[:], i8)", "f4(i8[:], f8)"):
        function, a = caller(signature), np.array([2**30 + 1])
        assert repr(njit(function, cache=True)(a)) == repr(function(a))


def test_containers_are_pythons_own():
    @njit
    def grouped(a):
        seen = numba.typed.List.empty_list(numba.float64[::1])
        places = numba.typed.Dict.empty(numba.types.UniTuple(numba.int64, 2), numba.float64)
        for index in numba.pndindex(a.shape):
            seen.append(a[index[0]])
            places[index] = a[index]
        return numba.typed.List([len(row) for row in seen]), places

    assert grouped(np.array([[1.0, 2.0]])) == ([2, 2], {(0, 0): 1.0, (0, 1): 2.0})


def test_the_thread_count_is_numbas():
    def counts():
        before = numba.get_num_threads()
        numba.set_num_threads(1)
        during = numba.get_num_threads()
        numba.set_num_threads(before)
        return before, during, numba.get_thread_id()

    assert_same(counts)


@pytest.mark.parametrize("decorate", [numba.njit, njit])
def test_compiled_functions_are_equal_only_to_themselves(decorate):
    first, second = decorate(assert_same), decorate(assert_same)
    compare = njit(lambda f: (f == first, f != second, f == assert_same))
    assert [compare(first), compare(second)] == [(True, True, False), (False, False, False)]


def test_an_intrinsic_is_refused():
    with pytest.raises(UnsupportedError, match="`bits` is an `intrinsic`"):
        njit(lambda x: bits(x))(3)
