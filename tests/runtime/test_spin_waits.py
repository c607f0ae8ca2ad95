"""Loops that wait for another thread to set an array element."""

import math
import signal
import threading

import numpy as np
import pytest

from tests.support.oracle import compiled
from tests.support.remarks import checked_report, said

GLOBAL = np.zeros(2, np.int64)
LONG = 10**15


def equal_to_zero(flag, data):
    while flag[0] == 0:
        pass
    return data[0]


def searching(flag, data):
    x = 1
    while not flag[0]:
        x = (x * 1103515245 + 12345) % 2147483648
    return data[0] + x // 2147483648


def breaking(flag, data):
    before = data[0]
    while True:
        if flag[0] > 0:
            break
    return data[0] - before


def is_set(flag):
    return flag[0] != 0


def through_a_helper(flag, data):
    while not is_set(flag):
        pass
    return data[0]


def is_any_set(flag, at):
    return at < len(flag) and (flag[at] != 0 or is_any_set(flag, at + 1))


def through_recursion(flag, data):
    while not is_any_set(flag, 0):
        pass
    return data[0]


def on_a_global(flag, data):
    while not GLOBAL[0]:
        pass
    return data[0]


def counted(flag, data):
    for _ in range(LONG):
        if flag[0]:
            return data[0]
    return data[1]


def raising(flag, data):
    for _ in range(LONG):
        if flag[0]:
            raise InterruptedError
    return data[1]


def asserting(flag, data):
    while True:
        assert not flag[0]


def through_a_variable(flag, data):
    done = False
    while not done:
        done = flag[0] == 1
    return data[0]


def on_a_whole_array(flag, data):
    while not flag.any():
        pass
    return data[0]


def on_a_sum_of_a_view(flag, data):
    while flag[:1].sum() < 1:
        pass
    return data[0]


def scanning(flag, data):
    while True:
        for at in range(2):
            if flag[at]:
                return data[0]


def writing_beside_it(flag, data):
    while flag[0] == 0:
        flag[1] += 1
    return 7


def against_a_counter(flag, data):
    turns = 0
    while turns > flag[0] - 1:
        turns = (turns + 1) & 255
    return 7


def adding_up(flag, data):
    total = 0
    while total < 3:
        total += flag[0]
    return 7


def for_each_item(flag, data):
    total = 0
    for at in range(len(flag) - 1):
        while not flag[at]:
            pass
        total += data[0]
    return total


def with_a_limit_for_each_item(flag, data):
    seen = 0
    for at in range(len(flag) - 1):
        for _ in range(LONG):
            if flag[at]:
                seen += 7
                break
    return seen


def around_work(flag, data):
    work = np.ones(100)
    while not flag[0]:
        work = np.sqrt(work + 1.0)
    return data[0]


def outcome_of_waiting(function):
    flag, data = GLOBAL, np.zeros(2, np.int64)

    def publish():
        data[0], flag[0] = 7, 1

    def give_up(*_):
        pytest.fail("the loop did not see the flag")

    def call():
        try:
            return function(flag, data)
        except (InterruptedError, AssertionError):
            return 7

    publish()
    call()
    flag[:] = data[:] = 0
    previous = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(2)
    threading.Timer(0.05, publish).start()
    try:
        return call(), flag[0]
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize(
    "function",
    [
        *(equal_to_zero, searching, through_a_helper, through_recursion, on_a_global, counted),
        *(raising, asserting, through_a_variable, on_a_whole_array, on_a_sum_of_a_view, scanning),
        *(writing_beside_it, against_a_counter, adding_up, for_each_item, around_work),
        with_a_limit_for_each_item,
    ],
)
def test_a_loop_sees_what_another_thread_stores(function):
    assert outcome_of_waiting(compiled(function)) == (7, 1)


def test_a_helper_that_is_not_inlined_sees_it_too():
    assert outcome_of_waiting(compiled(through_a_helper, disable=["inline", "fold"])) == (7, 1)


def test_a_read_after_the_wait_is_not_taken_from_before_it():
    flag, data, fast = np.ones(1, np.int64), np.zeros(1, np.int64), compiled(breaking)
    fast(flag, data)
    flag[0] = 0

    def publish():
        data[0], flag[0] = 7, 1

    threading.Timer(0.5, publish).start()
    assert fast(flag, data) == 7


def partition(a, limits):
    at = 0
    while a[at] < limits[1]:
        at += 1
    return at


def newton(a, limits):
    out = np.empty_like(a)
    for i in range(len(a)):
        x = 1.0
        while abs(x * x - a[i]) > limits[0]:
            x = 0.5 * (x + a[i] / x)
        out[i] = x
    return out


def validated(a, limits):
    out = np.empty_like(a)
    for i in range(len(a)):
        if limits[0] < 0:
            raise ValueError("negative")
        out[i] = math.exp(a[i] * limits[0])
    return out


def converging(a, limits):
    x = np.zeros_like(a)
    while np.abs(x - a).max() > 0.1:
        x += 0.5 * (a - x)
    return x


def decaying(a, limits):
    x = 100.0
    while x > 1.0:
        x = x * math.exp(-limits[1])
    return x


def arguments():
    return np.arange(1.0, 40.0), np.array([1e-6, 5.0])


@pytest.mark.parametrize("function", [partition, validated, converging, decaying])
def test_ordinary_loops_are_left_alone(function):
    assert not said(checked_report(function, arguments), "spin-waits")


def test_a_loop_that_ends_by_itself_rereads_only_its_limit():
    remarks = said(checked_report(newton, arguments), "spin-waits")
    assert remarks == "`limits[0]` is read anew, in case another thread changes it"
