"""Signal handlers during a long call, and the polls that let them run."""

import math
import signal
import threading
import time
from collections import namedtuple
from contextlib import contextmanager

import numpy as np
import pytest

from loopwright import pipeline
from loopwright.ir.dialects import scf
from loopwright.options import Options
from loopwright.runtime import referents
from loopwright.runtime.classify import classify
from tests.support.oracle import assert_agrees, compiled
from tests.support.processes import finish, output_of, start, write


@contextmanager
def alarms(handler):
    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def chaos(n):
    x = 0.3
    for _ in range(n):
        x = 3.9 * x * (1.0 - x)
    return x


def nested(n):
    a = np.ones(50)
    for _ in range(n):
        for i in range(1, len(a)):
            a[i] = a[i - 1] * 0.5 + 1.0
    return a[-1]


def in_a_ring(n):
    a, total = np.ones(7), 0.0
    for i in range(n):
        total += math.sin(a[i % 7] + total)
    return total


def may_end_early(n):
    x = 0.3
    for _ in range(n):
        x = 3.9 * x * (1.0 - x)
        if x > 2.0:
            break
    return x


def in_a_helper(n):
    return sum(chaos(n) * k for k in range(n))


def in_tasks(n):
    out = np.zeros(4096)
    for i in range(4096):
        for k in range(n):
            out[i] = out[i] * 0.5 + k
    return out[0]


@pytest.mark.parametrize(
    "function", [chaos, nested, in_a_ring, may_end_early, in_a_helper, in_tasks]
)
def test_a_handler_may_return_call_compiled_code_or_raise(function):
    fast, answers = compiled(function), []
    fast(3)

    def handler(*_):
        answers.append(fast(3))
        if len(answers) == 2:
            raise TimeoutError

    with pytest.raises(TimeoutError), alarms(handler):
        fast(10**11)
    assert answers[:2] == [function(3)] * 2
    assert fast(4) == function(4)


def test_values_in_registers_outlive_a_handler():
    def wait(stop, x, y, n):
        while not stop[0]:
            x, y, n = y, x, -n
        return x * y, abs(n)

    fast, stop = compiled(wait), np.ones(1, bool)
    fast(stop, 1.0, 1.0, 1)
    stop[0] = False
    with alarms(lambda *_: stop.fill(np.linalg.norm(np.arange(99.0)) > 0)):
        assert fast(stop, 1.5, 4.0, 9) == (6.0, 9)


def interrupt_once(monkeypatch, owner, name):
    """Make the next call of a Python function raise, as a signal handler inside it would."""
    original = getattr(owner, name)

    def interrupted(*_):
        monkeypatch.setattr(owner, name, original)
        raise TimeoutError

    monkeypatch.setattr(owner, name, interrupted)


def test_a_handler_raises_while_numpys_error_settings_are_read(monkeypatch):
    fast = compiled(chaos)
    fast(3)
    interrupt_once(monkeypatch, np, "geterr")
    with np.errstate(all="ignore"), pytest.raises(TimeoutError):
        fast(3)


def test_a_handler_raises_while_scipys_error_settings_are_read(monkeypatch):
    special = pytest.importorskip("scipy.special")

    def bessel(x):
        return special.kv(1.5, x)

    fast = compiled(bessel)
    fast(1.0)
    interrupt_once(monkeypatch, special, "geterr")
    with pytest.raises(TimeoutError):
        fast(1.0)
    assert fast(1.0) == bessel(1.0)


def test_a_handler_raises_while_a_container_is_written_back(monkeypatch):
    def drop_first(points):
        del points[0]

    def interrupted(kind, items):
        if pending:
            raise pending.pop()
        return kind(*items)

    pending, point = [TimeoutError], namedtuple("point", "x y")
    monkeypatch.setattr(referents, "_from_tuple", interrupted)
    points = {at: point(at, 1.0) for at in range(3)}
    with pytest.raises(TimeoutError):
        compiled(drop_first)(points)
    assert points == {1: (1, 1.0), 2: (2, 1.0)}


def test_no_signal_is_taken_over_or_sent(tmp_path):
    script = """
    import os, signal, threading
    from loopwright import jit

    def caught():
        with open("/proc/self/status") as lines:
            mask = next(int(line.split()[1], 16) for line in lines if line.startswith("SigCgt"))
        return mask & (2**31 - 1)

    @jit
    def spin(x, steps):
        for _ in range(steps):
            x = 3.9 * x * (1.0 - x)
        return x

    signal.signal(signal.SIGINT, signal.default_int_handler)
    before = caught()
    spin(0.3, 1)
    assert caught() == before
    signal.signal(signal.SIGURG, lambda *_: print("urgent"))
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        spin(0.3, 10**14)
    except KeyboardInterrupt:
        print("stopped")
    """
    assert output_of(tmp_path, write(tmp_path, "main.py", script)) == "stopped"


INTERRUPTED = """
    import signal
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    import numpy as np
    from loopwright import jit

    @jit
    def endless(n):
        x = 1
        while n > 5:
            x = (x * 3 + 1) & 255
        return n

    @jit
    def on_threads(n):
        out = np.zeros(64)
        for i in range(64):
            for k in range(n):
                out[i] = out[i] * 0.5 + k
        return 64 + int(out.min() * 0)

    @jit
    def recursive(n):
        return 1 if n < 3 else recursive(min(n, 90) - 1) + recursive(min(n, 90) - 2)

    for function in (endless, on_threads, recursive):
        function(5)
        try:
            print("running", flush=True)
            function(10**12)
        except KeyboardInterrupt:
            print("stopped", function(5), flush=True)
"""


def test_ctrl_c_stops_any_loop_and_the_next_call_works(tmp_path):
    process = start(tmp_path, write(tmp_path, "main.py", INTERRUPTED))
    watchdog = threading.Timer(150, process.kill)
    watchdog.start()
    try:
        for answer in (5, 64, 5):
            assert process.stdout.readline() == "running\n"
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == f"stopped {answer}\n"
        assert finish(process)[0] == 0
    finally:
        watchdog.cancel()
        process.kill()


def test_strips_cover_a_loop_exactly():
    def mix(first, stop):
        h = 0
        for i in range(first, stop):
            h = (h * 31 + (i & 1023)) & 0xFFFFF
        return h

    top = 2**63 - 1
    spans = (0, 0), (5, -5), (0, 2**17), (-7, 300_001), (top - 200_000, top), (-top, 70_000 - top)
    assert_agrees(mix, *(lambda span=span: span for span in spans))


def polling_lines(function, *arguments):
    """For each loop, outermost first: its line, counted from the `def`, and whether it polls."""
    types, options = tuple(map(classify, arguments)), Options(disable=frozenset(["regions"]))
    stages = pipeline.optimize(function, types, options, keep_stages=True).stages
    module = next(stage.module for stage in stages if stage.name == "polls")
    loops = [op for op in module.walk() if isinstance(op, scf.ForOp | scf.WhileOp)]
    first = function.__code__.co_firstlineno
    return [(op.location.line - first, scf.POLLS in op.attributes) for op in loops]


def test_loops_along_rows_and_brief_loops_do_not_poll():
    def rows(a):
        for i in range(len(a)):
            for j in range(a.shape[1]):
                a[i, j] += 1.0
            k = a.shape[1] - 1
            while k > 0 and a[i, k] > 0.0:
                a[i, k] = 0.0
                k -= 1
            for _ in range(100):
                a[i, 0] *= 1.5

    assert polling_lines(rows, np.ones((2, 2))) == [(1, True), (2, False), (5, False), (8, False)]


def test_a_long_counted_loop_polls_only_between_strips():
    assert polling_lines(chaos, 5) == [(2, True), (2, False)]
