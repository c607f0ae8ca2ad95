"""Code for macOS, which cannot be run here, and systems for which there is none."""

import math
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from loopwright import backend, pipeline
from loopwright.options import Options
from loopwright.runtime import support, systems
from loopwright.runtime.classify import classify
from loopwright.runtime.target import Target
from tests.support.processes import output_of, write

APPLE = Target("arm64-apple-darwin", "apple-m1", "")
#: Each is an export for arm64 in `libSystem.tbd`, the SDK's stub of the library.
LIBSYSTEM = """
    bzero calloc free malloc memcpy memset realloc clock_gettime sched_yield usleep
    feclearexcept fetestexcept fegetenv fesetenv cos exp sin __udivti3 __umodti3
    pthread_attr_destroy pthread_attr_init pthread_attr_setstacksize
    pthread_cond_broadcast pthread_cond_init pthread_cond_wait pthread_create pthread_detach
    pthread_get_stackaddr_np pthread_get_stacksize_np pthread_getspecific pthread_key_create
    pthread_mutex_init pthread_mutex_lock pthread_mutex_unlock pthread_self pthread_setspecific
""".split()


def symbols(path, code, which):
    """The C names of the symbols that `llvm-nm` lists with the option `which`."""
    path.write_bytes(code)
    listing = subprocess.check_output(["llvm-nm", "-j", which, path], text=True)
    return {name.removeprefix("_") for name in listing.split()}


@pytest.mark.skipif(not shutil.which("llvm-nm"), reason="needs llvm-nm")
def test_code_for_macos_needs_only_python_and_libsystem(tmp_path):
    def function(a, n):
        return np.sin(a) * math.exp(a[0]), pow(n, n, n + 5)

    made = pipeline.optimize(function, (classify(np.ones(9)), classify(3)), Options(), target=APPLE)
    kernel = backend.compile_program(made.program, made.options, APPLE).kernel
    runtime, path = backend.runtime_code(APPLE), tmp_path / "code.o"
    assert kernel[:4] == runtime[:4] == b"\xcf\xfa\xed\xfe"
    needed = symbols(path, runtime, "-u") | symbols(path, kernel, "-u")
    needed -= symbols(path, runtime, "--defined-only")
    from_system = {name for name in needed if not name.startswith(("Py", "_Py"))}
    assert {"pthread_get_stackaddr_np", "exp", "__umodti3"} <= from_system <= set(LIBSYSTEM)


def test_each_obstacle_is_named(monkeypatch):
    def found(patch, *change):
        with monkeypatch.context() as context:
            getattr(context, patch)(*change)
            return support.obstacle.__wrapped__()

    here = systems.this_system()
    assert support.obstacle() is None
    assert "not for freebsd14" in found("setattr", sys, "platform", "freebsd14")
    assert "(s390x)" in found("setattr", support.platform, "machine", lambda: "s390x")
    assert "with the GIL" in found("setattr", sys, "abiflags", "t")
    assert "cannot read" in found("setitem", support.OBJECT_OFFSETS, "Array.ndim", 64)
    for field in ("arithmetic_library", "get_float_mode"):
        lacking = replace(here, **{field: "no_such_thing"})
        assert "no_such_thing" in found("setitem", systems.SYSTEMS, here.name, lacking)


ELSEWHERE = """
    import multiprocessing.reduction, os, sys
    import llvmlite.binding, numpy

    sys.platform = "plan9"
    del os.register_at_fork, os.sched_getaffinity

    import loopwright
    from loopwright.runtime import support, threads

    assert threads.thread_count() >= 1
    print(support.obstacle())
"""


def test_the_package_imports_where_it_cannot_compile(tmp_path):
    script = write(tmp_path, "elsewhere.py", ELSEWHERE)
    output = output_of(tmp_path, script, LOOPWRIGHT_NUM_THREADS=None, OMP_NUM_THREADS=None)
    assert "Loopwright compiles for Linux (x86_64 or aarch64) and macOS (arm64), not" in output


def test_where_nothing_compiles_cpython_runs_after_one_warning(tmp_path):
    text = """
        import platform, warnings
        platform.machine = lambda: "riscv64"
        with warnings.catch_warnings(record=True) as given:
            warnings.simplefilter("always")
            from loopwright import jit, njit
            print(jit(lambda x: x + 1)(1), njit("i8(f8)")(lambda x: x * 2)(1.25))
        print(len(given), given[0].message)
    """
    lines = output_of(tmp_path, write(tmp_path, "main.py", text)).splitlines()
    assert lines[0] == "2 2"
    assert lines[1].startswith("1 Loopwright compiles for") and "riscv64" in lines[1]
