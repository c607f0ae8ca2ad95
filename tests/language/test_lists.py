"""Lists and comprehensions, as variables, arguments and results."""

import math
import sys

import numpy as np
import pytest

from loopwright import UnsupportedError
from tests.support.data import given
from tests.support.oracle import assert_agrees, compiled

TABLE = [1.0, 2.5]


def primes(n):
    found = []
    for k in range(2, n):
        if all(k % p for p in found if p * p <= k):
            found.append(k)
    return found


def mixed(n):
    items = [0] * n
    for i in range(1, n):
        items[i] = items[i - 1] + (0.5 if i > 2 else 1)
    return items, [None, *items, "end", (1, [np.float32(n)])]


def grid(n):
    rows = [[i * j for j in range(n) if j != i] for i in range(n)]
    shared = [[0] * 2] * n
    shared[0][1] = 7
    return rows, shared, [x for row in rows for x in row[::-2]]


def editing(n):
    a = list(range(n))
    a.insert(-2, 100)
    a.insert(99, 101)
    a += a
    a.extend(k * k for k in range(3))
    a.remove(100)
    a[1:3] = [-1, -2, -3, -4]
    a[::3] = [0] * len(a[::3])
    del a[2::4], a[0]
    a.reverse()
    last, first = a.pop(), a.pop(0)
    b = a.copy()
    a *= 2
    b.clear()
    return a, b, last, first, a.count(0), a.index(0, 1), 101 in a, bool(b)


def growing_while_looping(n):
    queue = [n]
    for item in queue:
        if item > 1:
            queue.append(item // 2)
    pairs = [(at, x, y) for at, (x, y) in enumerate(zip(queue, reversed(queue), strict=False), 1)]
    return queue, pairs


def comparing(n):
    a, b = [1, 2, n], [1, 2.0, 3]
    return a == b, a != b, a < b, a >= [1], a is b, a is a, a == (1, 2, 3), [a] == [b]


def unpacking(n):
    first, *middle, last = range(n)
    x, y = middle[:2]
    head, *tail = (1, 2.0, n)
    return first, middle, last, x, y, head, tail


def of_arrays(n):
    blocks = [np.zeros(k) for k in range(n)]
    for block in blocks:
        block += len(block)
    blocks.append(blocks[-1][1:])
    blocks[-1] *= 2
    return blocks, np.concatenate(blocks)


def into_numpy(n):
    ints, reals = list(range(n)), [0.5 * k if k % 2 else k for k in range(n)]
    rows = [(k, k + 0.5) for k in ints]
    out = np.arange(10.0)
    out[ints] += 1
    out[:n] = reals
    return np.array(ints), np.asarray(reals), np.array(rows), np.array(ints, float), out * 1


def with_numpy(n):
    ints = [k + 1 for k in range(n)]
    return np.arange(n) * ints, np.sum(ints), np.sqrt(ints), list(np.arange(n))


def ordering(n):
    keys = [(k * 7919) % 13 for k in range(n * 20)]
    pairs = sorted(enumerate(keys), key=lambda pair: pair[1], reverse=True)
    reals = [math.nan if key == 5 else key / 2 for key in keys]
    keys.sort()
    return keys, pairs, sorted(reals), max(pairs, key=lambda p: p[1] % 5, default=None)


def _merged(a):
    if len(a) < 2:
        return a
    left, right, result = _merged(a[: len(a) // 2]), _merged(a[len(a) // 2 :]), []
    while left and right:
        result.append((left if left[0] <= right[0] else right).pop(0))
    return result + left + right


def recursive(n):
    return _merged([(k * 37) % 11 for k in range(n)])


def nested_without_end(n):
    chain = []
    for _ in range(n):
        chain = [chain]
    return chain


def chosen_in_a_branch(n):
    evens, odds = [], []
    for k in range(n):
        (odds if k % 2 else evens).append(k if k < 4 else k / 2)
    return evens, odds


LOCALS = [
    *(primes, mixed, grid, editing, growing_while_looping, comparing, unpacking, of_arrays),
    *(into_numpy, with_numpy, ordering, recursive, nested_without_end, chosen_in_a_branch),
]


@pytest.mark.parametrize("function", LOCALS, ids=lambda function: function.__name__)
def test_a_function_that_builds_lists(function):
    assert_agrees(function, *(given(n) for n in (9, 0, 1, 3, 5)))


ERRORS = {
    "index": lambda a: a[3],
    "float index": lambda a: a[1.0],
    "pop": lambda a: [a.pop() for _ in range(4)],
    "remove": lambda a: a.remove(9),
    "attribute": lambda a: a._size,
    "add": lambda a: a + (1,),  # noqa: RUF005
    "too many": lambda a: a * 2**62,
    "ragged": lambda a: np.array([a[:k] for k in (2, 1)]),
}


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_is_pythons(name):
    assert_agrees(ERRORS[name], lambda: ([1, 2, 3],))


def test_a_failure_inside_the_library_names_the_call_that_failed():
    def twice(a, x):
        a.index(1)
        return a.index(x - 1) + a.index(x)

    with pytest.raises(ValueError) as raised:
        compiled(twice, disable=["inline"])([1, 2], 3)
    assert f"line {twice.__code__.co_firstlineno + 2}" in raised.value.__notes__[0]


def push(items, item):
    items.append(item)
    return len(items)


def test_an_argument_shows_the_changes_whatever_it_holds():
    lists = [], [1], [1.5, 2], [None, "a", True], [(1, 2.0)], [np.arange(3)], [2**70], [[1], []]
    assert_agrees(push, *(lambda a=a: (a.copy(), 2.5) for a in lists))


def test_an_argument_keeps_its_identity():
    def link(rows, row):
        rows.pop().append(1.5)
        rows.append(row)
        return rows, row, [row]

    row, last = [0], [1]
    rows = [row, last]
    result = compiled(link)(rows, row)
    assert result[0] is rows and result[1] is result[2][0] is rows[0] is rows[1] is row
    assert last == [1, 1.5]


def test_a_list_passed_twice_is_one_list():
    def both(a, b):
        a.append(1)
        return len(b), a is b

    fast, items = compiled(both), [0]
    assert (fast(items, items), fast(items, [0])) == ((2, True), (1, False))


def test_changes_show_after_an_exception():
    def fill(items, n):
        for k in range(n, -1, -1):
            items.append(6 // k)

    assert_agrees(fill, lambda: ([], 3))


def test_a_list_that_is_only_read_is_not_rewritten():
    items = [0.5, 1e300]
    first = items[0]
    assert compiled(lambda a: sum(a))(items) == 1e300
    assert items[0] is first


def test_a_list_that_holds_itself():
    def loop():
        ring = [1]
        ring.append(ring)
        return ring

    ring = compiled(loop)()
    assert ring[1] is ring
    with pytest.raises(UnsupportedError, match="holds itself"):
        compiled(push)(ring, 1)


def test_a_global_list_is_read_on_each_call_and_shows_changes(monkeypatch):
    def log(x):
        TABLE.append(x * TABLE[-1])

    monkeypatch.setitem(globals(), "TABLE", [2.0])
    fast = compiled(log)
    fast(3)
    TABLE[-1] = 1
    fast(0.5)
    assert TABLE == [2.0, 1, 0.5]


def test_print_sees_the_list_as_it_is(capsys):
    def show(rows):
        print(rows, [1, 2])
        rows[0].append(2)
        print(rows)

    compiled(show)([[1]])
    assert capsys.readouterr().out == "[[1]] [1, 2]\n[[1, 2]]\n"


def test_no_reference_is_kept_or_lost():
    def shuffle(rows, arrays, fails):
        rows.reverse()
        arrays.append(arrays.pop(0))
        return [rows[0], rows[1 // (1 - fails)]]

    rows, arrays, fast = [[1], [2]], [np.ones(2), np.ones(3)], compiled(shuffle)
    watched = (rows, arrays, *rows, *arrays)
    fast(rows, arrays, 0)
    before = list(map(sys.getrefcount, watched))
    for _ in range(50):
        fast(rows, arrays, 0)
        with pytest.raises(ZeroDivisionError):
            fast(rows, arrays, 1)
    assert list(map(sys.getrefcount, watched)) == before


def test_a_long_chain_is_freed_without_recursion():
    assert compiled(lambda n: len(nested_without_end(n)))(1_000_000) == 1


def test_a_display_that_nothing_keeps_is_not_allocated():
    def f(x):
        return np.array([[x, 1], [2, 3]]), x in [1, 2], min([x, 5]), [x, 2][x]

    assert "lw.new" not in assert_agrees(f, given(1)).explain(1).mlir("fold")


def test_the_length_is_read_once_unless_the_loop_changes_it():
    def reading(items, out):
        for i in range(len(out)):
            out[i] = len(items) * 0.5

    def appending(items, out):
        for i in range(len(out)):
            out[i] = len(items) * 0.5
            items.append(0)

    def hoisted(function):
        report = assert_agrees(function, lambda: ([1], np.zeros(50))).explain([1], np.zeros(50))
        return "`len(items) * 0.5` moved out" in str(report)

    assert (hoisted(reading), hoisted(appending)) == (True, False)


def test_what_a_list_cannot_hold_is_refused():
    def ever_deeper(n):
        items = [0]
        for _ in range(n):
            items.append((items[-1], items[-1]))

    with pytest.raises(UnsupportedError, match="tuples one length"):
        compiled(ever_deeper)(3)
    with pytest.raises(UnsupportedError, match="reads changing variables"):
        compiled(lambda n: [lambda: k for k in range(n)])(3)


INNER = np.s_[1:-1]


def added_to_in_place(items, other):
    items += other
    return items


def test_numpys_operator_comes_before_the_lists():
    others = np.ones(2), np.float64(2), (3,)
    assert_agrees(added_to_in_place, *(lambda x=x: ([1.0, 2.0], x) for x in others))


def test_a_sort_key_finds_the_list_empty_and_a_failure_loses_nothing():
    def by_count(items, k):
        items.sort(key=lambda x: items.count(x) + 1 // (x - k))
        return items.pop(None) if k == 9 else items

    assert_agrees(by_count, *(lambda k=k: ([1, 1, 2, 5], k) for k in (-5, 2, 9)))


def test_a_sort_looks_no_further_than_it_must():
    assert_agrees(lambda a: sorted([(2.0, a), (1.0, a * 2)]), given([3]))


def test_a_global_slice():
    assert_agrees(lambda a: (a[INNER], [*a][INNER], a[np.s_[::2]]), given([5]))
