"""Python's threads, the GIL, the pool's threads and `fork`."""

import ctypes
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.kernels import matmul
from loopwright import cfunc
from loopwright.runtime.processors import default_thread_count, quotas
from tests.support.data import array
from tests.support.oracle import compiled
from tests.support.processes import output_of, write

PARALLEL = """
    import os, time
    import numpy as np
    from loopwright import jit

    @jit
    def roots(a):
        return np.sqrt(a) + 1.0

    a = np.full(2_000_000, 4.0)
    before = len(os.listdir("/proc/self/task"))
    assert (roots(a) == 3).all()
"""


def test_many_python_threads_make_their_first_calls_at_once():
    fast, gate = compiled(matmul), threading.Barrier(6)

    def work(number):
        A, B = (
            array(90, 90, dtype=(np.float32, np.float64)[number % 2], seed=s) for s in (number, 9)
        )
        gate.wait()
        results = [np.zeros_like(A) for _ in range(20)]
        for C in results:
            fast(C, A, B)
        np.testing.assert_allclose(results[0], A @ B, atol=1e-2)
        return all(np.array_equal(C, results[0]) for C in results)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(6)))


def test_long_work_releases_the_gil():
    def chaos(n):
        x = 0.5
        for _ in range(n):
            x = 3.9 * x * (1.0 - x)
        return x

    fast, turns = compiled(chaos), 0
    fast(1)
    thread = threading.Thread(target=fast, args=(300_000_000,))
    thread.start()
    while thread.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 10, "with the GIL held, only a turn before the call and one after it can run"


holds_gil = ctypes.CDLL(None).PyGILState_Check
holds_gil.argtypes, holds_gil.restype = [], ctypes.c_int


def asks_at_once(x):
    return holds_gil()


def asks_after_a_call_out(x):
    return len(np.trim_zeros(np.full(2, x))) * holds_gil()


def asks_after_an_error_in_python(x):
    try:
        np.linalg.matrix_power(np.full((2, 3), x), 2)
    except np.linalg.LinAlgError:
        return holds_gil()
    return -1


@pytest.mark.parametrize(
    "function", [asks_at_once, asks_after_a_call_out, asks_after_an_error_in_python]
)
def test_a_ctypes_function_runs_without_the_gil_even_in_quick_calls(function):
    """It may wait for a Python thread."""
    for fast in (compiled(function), cfunc("i8(f8)", nopython=True)(function).ctypes):
        assert {fast(1.0) for _ in range(100)} == {function(1.0)} == {0}


def test_a_forked_child_has_a_pool_of_its_own(tmp_path):
    rest = """
    assert len(os.listdir("/proc/self/task")) > before
    if (child := os.fork()) == 0:
        is_right = (roots(a) == 3).all() and len(os.listdir("/proc/self/task")) > 1
        os._exit(0 if is_right else 1)
    print(os.waitpid(child, 0)[1], roots(a)[-1])
    """
    write(tmp_path, "main.py", PARALLEL + rest)
    assert output_of(tmp_path, "main.py", LOOPWRIGHT_NUM_THREADS="2") == "0 3.0"


def test_idle_workers_sleep(tmp_path):
    rest = """
    def states():
        others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
        texts = [open(f"/proc/self/task/{task}/stat").read() for task in others]
        return {text.rpartition(")")[2].split()[0] for text in texts}

    for _ in range(200):
        if (seen := states()) == {"S"}:
            break
        time.sleep(0.05)
    print(*seen)
    """
    write(tmp_path, "main.py", PARALLEL + rest)
    assert output_of(tmp_path, "main.py", LOOPWRIGHT_NUM_THREADS="3") == "S"


def test_the_thread_count_follows_the_environment_and_then_the_affinity(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5,2")
    monkeypatch.setenv("LOOPWRIGHT_NUM_THREADS", "3")
    assert default_thread_count() == 3
    monkeypatch.setenv("LOOPWRIGHT_NUM_THREADS", "many")
    with pytest.raises(ValueError, match="LOOPWRIGHT_NUM_THREADS"):
        default_thread_count()
    monkeypatch.delenv("LOOPWRIGHT_NUM_THREADS")
    assert default_thread_count() == 5
    monkeypatch.delenv("OMP_NUM_THREADS")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert default_thread_count() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("group", "files", "expected"),
    [
        ("0::/jobs/a", {"jobs/cpu.max": "250000 100000", "jobs/a/cpu.max": "max 100000"}, [3]),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "100"}, [1]),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, []),
    ],
)
def test_container_quotas(tmp_path, group, files, expected):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": group}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(quotas(tmp_path)) == expected
