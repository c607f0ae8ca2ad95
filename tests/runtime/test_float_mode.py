"""Flush-to-zero and directed rounding, which a library may switch on for a thread."""

import ctypes
import platform
from contextlib import contextmanager

import numpy as np
import pytest

from loopwright import jit
from loopwright.runtime.native import RUNTIME
from tests.support.oracle import compiled

#: The bits of a `femode_t` that ask for each mode.
MODES = {
    "x86_64": {"flush": 0x8040 << 32, "upward": 0x4000 << 32},
    "aarch64": {"flush": 1 << 24, "upward": 1 << 22},
}[platform.machine()]
TINY, THREE = 1e-300, 3.0


@contextmanager
def mode(name):
    libm, saved = ctypes.CDLL("libm.so.6"), ctypes.c_int64()
    libm.fegetmode(ctypes.byref(saved))
    libm.fesetmode(ctypes.byref(ctypes.c_int64(saved.value | MODES[name])))
    try:
        yield
    finally:
        libm.fesetmode(ctypes.byref(saved))


def bits(numbers):
    return np.asarray(numbers).tobytes()


@pytest.mark.parametrize("name", MODES)
def test_workers_follow_the_callers_mode_there_and_back(name, monkeypatch):
    def scale(a):
        return a * 1e-10

    monkeypatch.setattr(RUNTIME, "thread_count", 3)
    fast, a = compiled(scale), np.linspace(1e-300, 2e-300, 2_000_000)
    usual = bits(scale(a))
    for _ in range(4):
        assert bits(fast(a)) == usual
        with mode(name):
            assert bits(fast(a)) == bits(scale(a)) != usual


def constants():
    return TINY * 1e-10, 1.0 / THREE, np.float32(TINY * 1e260)


@pytest.mark.parametrize("name", MODES)
def test_what_is_compiled_in_another_mode_is_right_later(name, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_CACHE_DIR", str(tmp_path))
    fast = jit(constants, nopython=True)
    with mode(name):
        fast()
    assert bits(fast()) == bits(jit(constants, nopython=True)()) == bits(constants())
