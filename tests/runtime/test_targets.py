"""Code for other processors than this one."""

import pytest

from benchmarks.fields import FIELDS
from benchmarks.kernels import ARRAYS, LOOPS
from loopwright import backend, pipeline
from loopwright.options import Options
from loopwright.runtime.classify import classify
from loopwright.runtime.target import Target, host
from tests.support.oracle import assert_agrees

KERNELS = LOOPS | ARRAYS | FIELDS
X86 = "x86_64-unknown-linux-gnu"
AVX2 = Target(X86, "haswell", "+avx,+avx2,+fma")
AVX512 = Target(X86, "skylake-avx512", "+avx,+avx2,+fma,+avx512f")
ARM = Target("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon")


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
