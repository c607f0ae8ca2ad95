"""Generators, iterators that are kept, `itertools`, `functools` and `operator`."""

import functools
import heapq
import itertools as it
import operator
from collections import Counter

import numpy as np
import pytest

from loopwright import UnsupportedError, jit
from tests.support.oracle import assert_agrees, compiled


def neighbours(i, j, n):
    if i > 0:
        yield i - 1, j
    for step in (1, 2):
        if j + step < n:
            yield i, j + step
    yield from ((j, i),)


def running(a, log):
    total = 0
    for at, x in enumerate(a):
        log.append(at)
        if x < 0:
            continue
        if x > 8:
            break
        total += x
        yield total
        total -= 1
    else:
        yield None


def fibonacci():
    a, b = 0, 1
    while True:
        yield a
        a, b = b, a + b


def halves(low, high):
    if high - low > 1:
        yield from halves(low, (low + high) // 2)
        yield from halves((low + high) // 2, high)
    else:
        yield low


def inverses(a):
    for x in a:
        try:
            yield 1 / int(x - 3)
        except ZeroDivisionError:
            x = -x
        else:
            yield x


class Countdown:
    def __init__(self, n):
        self.n = n

    def __iter__(self):
        return self

    def __next__(self):
        if not self.n:
            raise StopIteration
        self.n -= 1
        return self.n


class Bag:
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        yield from self.items


def runs_no_further_than_asked(a):
    log = []
    steps = running(a, log)
    first = next(steps, "none")
    before = len(log)
    return first, before, list(zip(range(2), steps, strict=False)), log, list(steps), list(steps)


def pairs_from_one(a):
    items = iter(a)
    return list(zip(items, items, strict=False)), next(items, None)


def reads_variables_late(a):
    scale = 1
    scaled = (x * scale for x in a if x)
    scale = 10

    def offset(items):
        for x in items:
            yield x + scale

    first = next(steps := offset(scaled))
    scale = 100
    return first, list(enumerate(steps))


def keeps_functions(a):
    shift = a[0]

    def shifted():
        yield from (x + shift for x in a)

    return [f(1) for f in [lambda x: x + shift] * 2], list(shifted())


def squares_of(a, k):
    return (x * x + k for x in a)


def is_finished_by_an_error(a):
    steps = (1 // int(x - 3) for x in a)
    try:
        return list(steps)
    except ZeroDivisionError:
        return next(steps, "over")


def queens(a):
    size, columns, count = len(a), [], 0

    def is_free(column):
        return all(abs(column - c) not in (0, len(columns) - r) for r, c in enumerate(columns))

    def place():
        nonlocal count
        count += len(columns) == size
        for column in filter(is_free, range(size)):
            columns.append(column)
            place()
            columns.pop()

    place()
    return count


def halved(f, low, high, depth):
    return f(low) if not depth else halved(f, low, (low + high) / 2, depth - 1) + f(high)


def merges(a):
    streams = [halves(0, n) for n in range(1, 4)]
    return [next(stream, -1) for _ in range(3) for stream in streams]


def unpacks(a):
    x, y = map(int, a[:2])
    first, *rest = halves(0, 3)
    (z,) = (v for v in a if v > 8)
    return x, y, first, rest, z


@pytest.mark.parametrize(
    "function",
    [
        *(runs_no_further_than_asked, pairs_from_one, reads_variables_late, queens, merges),
        *(is_finished_by_an_error, unpacks, keeps_functions),
        lambda a: [p for i in range(3) for p in neighbours(i, i, len(a))],
        lambda a: (list(it.islice(fibonacci(), 2, 20, 3)), sum(halves(0, 9)), list(inverses(a))),
        lambda a: (list(Countdown(3)), next(Countdown(1)), max(Bag(a)), 3 in Bag(a)),
        lambda a: (list(squares_of(a, 1)), halved(lambda x: x * a[0], 0, 1, 5)),
        lambda a: next(x for x in a if x > 8),
        lambda a: next(a),
        lambda a: (list(map(max, a, a[1:])), list(filter(None, a)), list(map(str, range(3)))),
        lambda a: list(zip(a, range(3), strict=True)),
        lambda a: list(zip(halves(0, 3), a, a, strict=True)),
        lambda a: (list(it.product(a, "xy")), list(it.product((0, 1), repeat=3))),
        lambda a: (list(it.combinations(a, 3)), list(it.combinations_with_replacement(a, 2))),
        lambda a: (list(it.permutations(range(4))), list(enumerate(it.permutations(a, 2)))),
        lambda a: (list(it.chain(a, [1], "ab")), list(it.chain.from_iterable([a, a[1:]]))),
        lambda a: (list(it.accumulate(a)), list(it.accumulate(a, max, initial=4))),
        lambda a: (list(it.pairwise(a)), list(it.zip_longest(a, "abcd", fillvalue=0))),
        lambda a: (list(it.takewhile(lambda x: x < a[1] + 1, a)), list(it.dropwhile(bool, a))),
        lambda a: list(zip(a, it.count(1, 0.5), it.cycle("ab"), it.repeat(2), strict=False)),
        lambda a: (list(it.compress(a, a > 2)), list(it.starmap(pow, [(2, 3)] * len(a)))),
        lambda a: (
            functools.reduce(operator.mul, a),
            functools.partial(round, ndigits=1)(a[0] / 3),
        ),
        lambda a: sorted(enumerate(a), key=operator.itemgetter(1, 0)),
        lambda a: [operator.attrgetter("n")(Countdown(2)), operator.neg(1), dict.fromkeys(a, 0)],
        lambda a: (heapq.nsmallest(2, a), heapq.nlargest(3, a, key=abs), a.reshape(1, -1).tolist()),
        lambda a: (
            Counter(a) + Counter(a[:2]),
            Counter(a) - Counter(a[1:]),
            Counter(a) & Counter([3]),
        ),
        lambda a: {frozenset(pair): hash(frozenset(pair)) for pair in it.pairwise(a)},
    ],
)
def test_the_outcome_is_cpythons(function):
    rows = [[2, 3, -1, 5, 9, 4], [20, 1, 0], [3, 3]]
    assert_agrees(function, *[lambda row=row: (np.array(row, float),) for row in rows])


def test_a_generator_that_one_loop_uses_up_is_not_allocated():
    def total(n):
        return sum(x for _, x in zip(range(n), fibonacci(), strict=False))

    assert "lw.new" not in compiled(total).explain(9).mlir("lower")


def cleans_up_when_dropped():
    try:
        yield 1
    finally:
        print("dropped")


def is_sent_to():
    print((yield))


@pytest.mark.parametrize(
    "function",
    [
        fibonacci,
        lambda: fibonacci(),
        lambda: next(cleans_up_when_dropped()),
        lambda: next(is_sent_to()),
    ],
)
def test_what_is_refused(function):
    with pytest.raises(UnsupportedError, match=r"generator|yield"):
        compiled(function)()


def outlives_errors(words):
    found = []
    plain, numbered = map(int, words), enumerate(map(int, words))
    for _ in range(len(words) + 1):
        try:
            found.append(next(plain, None))
        except ValueError:
            found.append(-1)
        try:
            found.append(next(numbered, None))
        except ValueError:
            found.append(-1)
    return found


def made_before_a_change(items, grow):
    backwards, forwards = reversed(items), iter(items)
    items.append(4) if grow else items.pop()
    first = list(backwards), list(forwards)
    items.append(5)
    return first, list(backwards), list(forwards)


def keys_after_a_change(table):
    keys = iter(table)
    table[3] = 4
    return next(keys)


def test_kept_iterators_have_cpythons_state():
    assert_agrees(outlives_errors, lambda: (["1", "x", "3"],))
    assert_agrees(made_before_a_change, lambda: ([1, 2, 3], True), lambda: ([1, 2, 3], False))
    assert_agrees(keys_after_a_change, lambda: ({1: 2},), lambda: ({3: 2},))


def test_flat_is_not_mistaken_for_a_plain_iterator():
    def compared(a):
        return a.flat == 1

    def kept_and_compared(a):
        flat = a.flat
        return flat != 1

    def kept_and_indexed(a):
        flat = a.flat
        flat[0] = len(flat)
        return flat[1]

    a = np.arange(4.0).reshape(2, 2)
    for function in (compared, kept_and_compared, kept_and_indexed):
        with pytest.raises(UnsupportedError, match="flat"):
            compiled(function)(a)
    assert jit(compared)(a).tolist() == [False, True, False, False]
