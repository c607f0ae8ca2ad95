"""Code for other processors and C libraries than this machine's."""

import shutil
import subprocess
from functools import partial

import pytest

from benchmarks.fields import FIELDS
from benchmarks.kernels import ARRAYS, LOOPS
from loopwright import backend, pipeline
from loopwright.options import Options
from loopwright.runtime.classify import classify
from loopwright.runtime.target import BOUNDED_FUNCTIONS, Target, host
from tests.support.oracle import assert_agrees
from tests.support.processes import output_of, write

KERNELS = LOOPS | ARRAYS | FIELDS
X86 = "x86_64-unknown-linux-gnu"
with_glibc = partial(Target, glibc_functions=BOUNDED_FUNCTIONS)
AVX2 = with_glibc(X86, "haswell", "+avx,+avx2,+fma")
AVX512 = with_glibc(X86, "skylake-avx512", "+avx,+avx2,+fma,+avx512f")
ARM = with_glibc("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon")


@pytest.mark.parametrize("name", ["gemm", "mixture_density", "mandelbrot"])
@pytest.mark.parametrize(("target", "register"), [(AVX2, "ymm"), (AVX512, "zmm"), (ARM, ".2d")])
def test_code_assembles_and_uses_the_widest_vectors(name, target, register):
    function, make_arguments, _, size = KERNELS[name]
    types = tuple(map(classify, make_arguments(size)))
    made = pipeline.optimize(function, types, Options(verify=True), target=target)
    assert register in backend.assembly(made.program, made.options, target)
    assert backend.compile_program(made.program, made.options, target).kernel[:4] == b"\x7fELF"


@pytest.mark.skipif(not host().has("avx2"), reason="needs AVX2")
@pytest.mark.parametrize("name", ["gemm", "deriche", "viterbi"])
@pytest.mark.parametrize("target", [Target(X86, "x86-64", "+sse2"), AVX2])
def test_code_for_an_older_processor_is_right(monkeypatch, name, target):
    function, make_arguments, _, size = KERNELS[name]
    monkeypatch.setattr(pipeline, "host", lambda: target)
    assert_agrees(function, lambda: make_arguments(size))


@pytest.mark.parametrize("name", ["gemm", "syrk", "deriche", "blur"])
def test_the_tiles_for_avx512_are_right(monkeypatch, name):
    """LLVM splits their vectors into those that this machine has."""
    function, make_arguments, _, size = KERNELS[name]
    compile_program = backend.compile_program
    monkeypatch.setattr(pipeline, "host", lambda: AVX512)
    monkeypatch.setattr(
        backend,
        "compile_program",
        lambda program, options, _: compile_program(program, options, host()),
    )
    assert_agrees(function, lambda: make_arguments(size))


ROUNDING_UP = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <math.h>

    double pow(double x, double y) {
        double (*next)(double, double) = dlsym(RTLD_NEXT, "pow");
        return nextafter(next(x, y), INFINITY);
    }

    double sin(double x) {
        double (*next)(double) = dlsym(RTLD_NEXT, "sin");
        return nextafter(next(x), INFINITY);
    }
"""
POWERS_AND_SINES = """
    import math
    import numpy as np
    from loopwright import jit
    from loopwright.runtime.target import host

    def table(a):
        out = np.empty((3, len(a)))
        for i in range(len(a)):
            out[0, i], out[1, i], out[2, i] = a[i] ** 2, a[i] ** -1.5, math.sin(a[i])
        return out

    a = np.linspace(1, 2, 500)
    assert np.array_equal(jit(table)(a), table(a))
    print(*host().glibc_functions)
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_another_librarys_functions_are_called_even_if_glibcs_code_is_cached(tmp_path):
    source, library = write(tmp_path, "other.c", ROUNDING_UP), tmp_path / "other.so"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-lm", "-ldl"], check=True)
    script = write(tmp_path, "script.py", POWERS_AND_SINES)
    assert output_of(tmp_path, script) == "pow powf exp log sin cos"
    assert output_of(tmp_path, script, LD_PRELOAD=str(library)) == "powf exp log cos"
