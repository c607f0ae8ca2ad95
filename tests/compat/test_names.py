"""The rest of Numba's names."""

import importlib
import pickle
import time

import numpy as np
import pytest
from loopwright.experimental import jitclass
from loopwright.typed import Dict, List

import loopwright
from loopwright import (
    UnsupportedError,
    extending,
    float64,
    get_num_threads,
    get_thread_id,
    int32,
    literal_unroll,
    literally,
    njit,
    objmode,
    pndindex,
    prange,
    set_num_threads,
    types,
)
from loopwright.extending import intrinsic, register_jitable
from tests.support.processes import output_of, write


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("core.types", "Type"),
        ("core.errors", "TypingError"),
        ("core", "config"),
        ("np.numpy_support", "as_dtype"),
        ("np.ufunc.gufunc", "GUFunc"),
        ("cuda", "is_available"),
        ("core.typing.typeof", "typeof_impl"),
        ("core.imputils", "lower_builtin"),
    ],
)
def test_modules(module, name):
    assert hasattr(importlib.import_module(f"loopwright.{module}"), name)


def test_there_is_no_gpu_and_no_numba(tmp_path):
    text = "import sys, loopwright as nb\nprint(nb.cuda.is_available(), 'numba' in sys.modules)"
    assert output_of(tmp_path, write(tmp_path, "main.py", text)).split() == ["False", "False"]


def test_typed_containers_are_pythons_own():
    @njit
    def grouped(a):
        groups = Dict.empty(key_type=types.UniTuple(types.int64, 2), value_type=float64[:])
        order, seen = List.empty_list(types.int64), List()
        for i in range(len(a)):
            groups[i, i] = a[i]
            order.append(i)
            seen.append(len(List([i, i])) + len(Dict()))
        return len(groups), order, seen

    assert grouped(np.ones((2, 3))) == (2, [0, 1], [2, 2])
    outside = List([1, 2])
    njit(lambda items: items.append(3))(outside)
    assert outside == [1, 2, 3]
    assert isinstance(outside, List)


@register_jitable
def twice(x):
    return 2 * x


def test_hints():
    @njit
    def hinted(a, n):
        total = 0.0
        for at in pndindex(a.shape):
            total += a[at]
        for each in literal_unroll((1, 2.5, True)):
            total += twice(each)
        return total + literally(n)

    assert hinted(np.ones((2, 2)), 3) == 16


def test_a_total_for_each_thread():
    @njit(parallel=True)
    def total(a):
        parts = np.zeros(get_num_threads())
        for i in prange(len(a)):
            parts[get_thread_id()] += a[i]
        return parts.sum(), len(parts)

    before = get_num_threads()
    try:
        set_num_threads(3)
        assert total(np.ones(1_000_000)) == (1_000_000, 3)
    finally:
        set_num_threads(before)


LOG = []


def test_python_runs_an_objmode_block():
    @njit
    def timed(a, n):
        total = 0.0
        for i in range(n):
            with objmode(now="float64", order="intp[:]", label=types.unicode_type):
                now, label = time.time_ns(), ascii(i)
                LOG.append(i)
                order = np.array(sorted(range(len(a)), key=a.__getitem__))
                a[0] += 1
            total += order[0] + len(label) + (now > 0)
        return total

    a = np.array([0.5, 1.0])
    assert (timed(a, 2), LOG, a[0]) == (5, [0, 1], 2.5)


SHARED = np.zeros(2)


def bumped():
    SHARED[0] += 1
    return SHARED


def test_an_objmode_block_may_change_and_give_arrays_that_it_was_not_given():
    def watch(a):
        total = 0.0
        for _ in range(10):
            total += a[0]
            with objmode(same="float64[:]"):
                same = bumped()
        before = a[1]
        same[1] = 7
        return total, a[1] - before

    assert njit(watch)(SHARED) == (45, 7)


def undeclared(items):
    x = 0
    with objmode():
        x = 1
    return x


def copied(items):
    with objmode:
        items.append(1)


def left(items):
    for _ in range(3):
        with objmode():
            break


@pytest.mark.parametrize(
    ("function", "cause"), [(undeclared, "`x` is assigned"), (copied, "copy"), (left, "middle")]
)
def test_a_block_that_could_lose_an_effect_is_refused(function, cause):
    with pytest.raises(UnsupportedError, match=cause):
        njit(function)([1])


@jitclass([("count", int32), ("values", float64[:])])
class Bag:
    mean: float

    def __init__(self, n):
        self.count, self.mean = n, 0
        self.values = np.zeros(self.count)

    @property
    def size(self):
        return self.values.size

    def fill(self, x):
        for i in range(self.count):
            self.values[i] = x * i
        self.mean = self.values.sum() / self.size


def test_a_jitclass_converts_its_fields_and_compiles_its_methods():
    @njit
    def made(n):
        bag = Bag(n)
        bag.fill(2)
        return bag.count, bag.mean

    bag = Bag(3.7)
    assert isinstance(bag.mean, float)
    bag.fill(2)
    assert (bag.count, bag.mean) == made(3.7) == (3, 2.0)
    assert Bag.fill.compilations == 1
    assert njit(Bag.class_type.instance_type(Bag.class_type.instance_type))(lambda b: b)(bag) is bag


@jitclass([("x", float64)])
class Vector:
    def __init__(self, x):
        self.x = x

    def plus(self, other):
        return Vector(self.x + other.x)


def test_a_method_of_a_jitclass_may_name_its_class():
    assert Vector(1).plus(Vector(2)).x == 3
    assert Vector.plus.compilations == 1


class Counting:
    count: int32

    def set(self, x):
        self.count = self.level = self.limit = x
        self.pair = x, x


def test_a_jitclass_converts_by_any_annotation_and_in_the_methods_that_it_inherits():
    @jitclass
    class Gauge(Counting):
        level: "loopwright.uint8"
        limit: int | None
        pair: tuple[int, float]
        following: "Gauge | None"

        def __init__(self):
            self.set(0)

    gauge = Gauge()
    gauge.set(300.5)
    assert (gauge.count, gauge.level, gauge.limit, gauge.pair) == (300, 44, 300, (300, 300.5))
    assert Gauge.set.compilations
    assert not hasattr(Counting.set, "py_func")


def test_an_intrinsic_is_refused_by_name_where_it_is_called():
    @intrinsic
    def popcount(context, x):
        raise AssertionError

    with pytest.raises(loopwright.TypingError, match="`popcount` is an `intrinsic`"):
        njit(lambda x: popcount(x))(3)


def test_what_needs_numbas_compiler_imports_and_is_refused_by_name_where_it_is_used():
    cgutils = importlib.import_module("loopwright.core.cgutils")

    @loopwright.cuda.jit("void(f8[:])", device=True)
    def kernel(a):
        raise AssertionError

    with pytest.raises(UnsupportedError, match=r"cuda.jit\(kernel\)` needs Numba's"):
        kernel[1, 32](np.ones(3))
    with pytest.raises(UnsupportedError, match=r"cgutils.for_range` needs Numba's"):
        njit(lambda n: cgutils.for_range(n))(3)


def test_a_class_that_is_taught_to_numba_compiles_as_it_is_written():
    class Interval:
        def __init__(self, low, high):
            self.low, self.high = low, high

    class IntervalType(types.Type):
        pass

    @extending.register_model(IntervalType)
    class IntervalModel(extending.models.StructModel):
        pass

    @extending.typeof_impl.register(Interval)
    @extending.unbox(IntervalType)
    def never_called(*arguments):
        raise AssertionError

    extending.make_attribute_wrapper(IntervalType, "low", "low")
    assert njit(lambda each: each.high - each.low)(Interval(1.0, 3.5)) == 2.5


def test_a_dispatcher_lists_its_signatures():
    lazy, declared = njit(lambda x: x + x), njit("f8(f8)")(lambda x: x + x)
    assert (lazy.signatures, declared.signatures) == ([], [(float64,)])
    for value in (1, np.ones(2), 2):
        lazy(value)
    declared(1)
    assert lazy.signatures == list(lazy.overloads) == [(types.int64,), (float64[::1],)]
    assert pickle.loads(pickle.dumps(declared)).signatures == [(float64,)]
    assert lazy.compile("f4(f4)")(0.25) == 0.5


class Tagged(np.ndarray):
    def __array_finalize__(self, other):
        self.tag = getattr(other, "tag", None)


class Reversed(np.ndarray):
    def __getitem__(self, at):
        return super().__getitem__(-1 - at)


def doubled(a):
    a *= 2
    return a


def test_njit_takes_a_subclass_of_arrays_that_overrides_nothing():
    tagged, function = np.ones(3).view(Tagged), njit(doubled)
    assert function(tagged) is function(tagged) is tagged
    assert (tagged.tolist(), function.compilations) == ([4, 4, 4], 1)
    with pytest.raises(UnsupportedError, match="Reversed"):
        function(np.ones(3).view(Reversed))


def test_a_signature_asks_for_a_plain_array_but_never_drops_a_mask():
    first = njit("i8(i8[:])")(lambda a: a[0])
    assert first(np.arange(3).view(Reversed)) == 0
    with pytest.raises(UnsupportedError, match="masked array"):
        first(np.ma.array([1, 2], mask=[True, False]))


def test_jit_keeps_the_class_of_what_is_made_from_a_subclass():
    assert type(loopwright.jit(lambda a: a + 1)(np.ones(3).view(Tagged))) is Tagged


def test_jit_module_compiles_the_modules_own_functions(tmp_path):
    text = """
        from os.path import join
        from loopwright import jit_module

        def square(x): return x * x

        jit_module(cache=False)
        print(square(3), square.compilations, type(join).__name__)
    """
    assert output_of(tmp_path, write(tmp_path, "main.py", text)).split() == ["9", "1", "function"]


def test_type_checkers_see_the_signature(tmp_path):
    text = """
        from loopwright import jit, njit

        @jit
        def plain(x: int) -> float: return x

        class Model:
            @njit(cache=False)
            def method(self, x: int) -> str: return ""

        reveal_type((plain(1), Model().method(1)))
        plain("1")
    """
    api = pytest.importorskip("mypy.api")
    script = str(tmp_path / write(tmp_path, "main.py", text))
    said, *_ = api.run([script, "--follow-imports=silent", "--ignore-missing-imports"])
    assert "float, str]" in said.replace("builtins.", "")
    assert 'incompatible type "str"; expected "int"' in said
