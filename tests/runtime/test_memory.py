"""What compiled code allocates is freed on every path, and not before."""

import ctypes
import gc
import sys
from collections import deque

import numpy as np
import pytest

from tests.support.oracle import compiled, outcome_of


class _Statistics(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_size_t) for name in names.split()]


def bytes_in_use():
    """The bytes that `malloc` has handed out. Unlike the resident size, that count is exact."""
    if not hasattr(library := ctypes.CDLL(None), "mallinfo2"):
        pytest.skip("needs glibc")
    library.mallinfo2.restype = _Statistics
    gc.collect()
    found = library.mallinfo2()
    return found.uordblks + found.hblkhd


def in_use_at_the_end(fast, *arguments):
    """The bytes in use when `fast` calls `trim_zeros`, as a profiler's hook sees them."""
    seen = []
    sys.setprofile(
        lambda frame, *_: frame.f_code.co_name == "trim_zeros" and seen.append(bytes_in_use())
    )
    try:
        fast(*arguments)
    finally:
        sys.setprofile(None)
    return seen[-1]


def returns(a, k):
    return (a * 2.0)[1:], np.zeros(k)


def swaps(a, k):
    old, new = a.copy(), np.empty_like(a)
    for _ in range(k):
        new[:] = old + 1.0
        old, new = new, old * 2.0
    return old[0]


def raises(a, k):
    b = np.cumsum(a)
    for i in range(k):
        c = np.sort(b) if i else b + 1.0
        c[i * 200] = 1.0


def middles(a, out, rounds):
    """The last row reads what the one before it left, so each attempt is given up."""
    done = 0
    while done != rounds:
        kept = np.zeros(a.shape[1] + 100_000)
        for i in range(len(a)):
            top = 0
            for j in range(a.shape[1]):
                if a[i, j] > 0:
                    kept[top] = a[i, j]
                    top += 1
            out[i] = kept[top // 2]
        done += 1
    return np.trim_zeros(out)


def test_attempts_that_are_given_up_free_what_they_made():
    fast, a = compiled(middles), np.ones((4, 40))
    a[-1] = 0
    assert "of its own" in str(fast.explain(a, np.zeros(4), 1))

    before = in_use_at_the_end(fast, a, np.zeros(4), 1)
    assert in_use_at_the_end(fast, a, np.zeros(4), 500) - before < 20_000_000


class Link:
    def __init__(self, payload):
        self.payload, self.next = payload, self


def returns_objects(a, k):
    links = {str(i): Link([a[i:], "x" * i]) for i in range(k)}
    return links["1"].payload, links["0"]


def raises_with_objects(a, k):
    return returns_objects(a, k)[0][k]


@pytest.mark.parametrize("function", [returns, swaps, raises, returns_objects, raises_with_objects])
def test_memory_is_flat_over_many_calls(function):
    fast, a = compiled(function), np.ones(100)

    def call(count):
        failures = 0
        for _ in range(count):
            try:
                fast(a, 3)
            except IndexError:
                failures += 1
        assert failures == (count if "raises" in function.__name__ else 0)
        return bytes_in_use(), sys.getallocatedblocks(), sys.getrefcount(a)

    before, after = call(1000), call(100_000)
    assert after[0] - before[0] < 200_000
    assert after[1] - before[1] < 2000
    assert after[2] == before[2]


def test_a_returned_view_keeps_its_base_alive():
    of_argument, of_own = compiled(lambda a: (a[2:], (a + 1.0)[2:]))(np.full(100_000, 7.0))
    gc.collect()
    others = [np.zeros(100_000) for _ in range(8)]
    assert not any(
        np.shares_memory(view, other) for view in (of_argument, of_own) for other in others
    )
    assert (of_argument == 7).all()
    assert (of_own == 8).all()


def builds_lists(a, k):
    rows = [[a + i, (i, [a[:i]])] for i in range(50)]
    queue = deque(rows, 20)
    for i in range(200):
        queue.append([a * i, (i, rows[i % 50][1][1][:])])
        rows[i % 50] = queue.popleft()
    return rows[k]


@pytest.mark.parametrize("k", [0, 50], ids=["returns", "raises"])
def test_containers_and_what_they_hold_are_freed(k):
    fast, a = compiled(builds_lists), np.ones(1000)
    outcomes = [outcome_of(fast, (a, k)).error is None for _ in range(3)]
    before = bytes_in_use()
    for _ in range(100):
        outcome_of(fast, (a, k))
    assert bytes_in_use() - before < 100_000
    assert outcomes == [k == 0] * 3


def fails_while_holding(a, i):
    held = [a + i], f"text {i}", Link([a * 2])
    for part in held[0], held[2].payload:
        yield {"key": part}[held[1][:3]]


def catches_errors(a, rounds):
    caught = 0
    for i in range(rounds):
        try:
            extra = a[: i % 3] + 1.0
            caught += len(extra) * len(list(fails_while_holding(a, i))) if i % 9 == 0 else extra[5]
        except LookupError:
            caught += 1
    return caught, np.trim_zeros(a)


def drops_cycles(a, rounds):
    kept = Link([a])
    for i in range(rounds):
        ring = Link([a + i])
        ring.next = Link(kept.payload if i % 2 else [a * i])
        ring.next.next = ring
        kept.next = ring if i % 1000 == 0 else kept.next
    return kept.next.next.payload[0][0], np.trim_zeros(a)


@pytest.mark.parametrize("function", [catches_errors, drops_cycles])
def test_memory_is_flat_within_a_call(function):
    fast, a = compiled(function), np.ones(20)
    assert fast(a, 30_000)[0] == function(a, 30_000)[0]
    assert in_use_at_the_end(fast, a, 1_000_000) - in_use_at_the_end(fast, a, 10) < 20_000_000
