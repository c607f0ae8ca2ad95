"""The processor that code is generated for."""

from __future__ import annotations

import ctypes
import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm

from loopwright.runtime.systems import LINUX, SYSTEMS, System, this_system

#: The functions whose error bounds we rely on, and the first glibc that states those bounds.
BOUNDED_FUNCTIONS = ("pow", "powf", "exp", "log", "sin", "cos")
_FIRST_GLIBC = (2, 29)


@dataclass(frozen=True)
class Target:
    """A processor. `features` is LLVM's list, and `level1` the bytes of its first data cache."""

    triple: str
    cpu: str
    features: str
    level1: int = LINUX.usual_level1
    #: Those of `BOUNDED_FUNCTIONS` that are glibc's own.
    glibc_functions: tuple[str, ...] = ()

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def system(self) -> System:
        return next(system for name, system in SYSTEMS.items() if f"-{name}" in self.triple)

    @property
    def vector_bytes(self) -> int:
        return 64 if self.has("avx512f") else 32 if self.has("avx") else 16

    @property
    def fuses(self) -> bool:
        """Whether it has a fused multiply-add."""
        return self.has("fma") or not self.triple.startswith("x86")

    @property
    def converts_lane_by_lane(self) -> bool:
        """Whether it lacks vector conversions between 64-bit integers and floats."""
        return self.triple.startswith("x86") and not self.has("avx512dq")

    @property
    def vector_registers(self) -> int:
        return 16 if self.triple.startswith("x86") and not self.has("avx512f") else 32


@cache
def host() -> Target:
    """This machine."""
    triple, cpu = llvm.get_process_triple(), llvm.get_host_cpu_name()
    return Target(triple, cpu, _features(), _level1(this_system()), _glibc_functions())


def _features() -> str:
    """The host's features. If LLVM cannot list them, it takes those that its name implies."""
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:
        return ""


def _level1(system: System) -> int:
    entries = sorted(Path(system.cache_folder).glob("index*")) if system.cache_folder else []
    sizes = (
        int((entry / "size").read_text().strip().removesuffix("K")) * 1024
        for entry in entries
        if int((entry / "level").read_text()) == 1
        and (entry / "type").read_text().strip() != "Instruction"
        and (entry / "size").exists()
    )
    return next(sizes, system.usual_level1)


def _glibc_functions() -> tuple[str, ...]:
    """The bounded functions that resolve to glibc, and not to a library that is preloaded."""
    name, version = platform.libc_ver()
    if name != "glibc" or tuple(map(int, version.split(".")[:2])) < _FIRST_GLIBC:
        return ()
    process, glibc = ctypes.CDLL(None), ctypes.CDLL(LINUX.math_library)

    def address(library: ctypes.CDLL, function: str) -> int | None:
        return ctypes.cast(getattr(library, function, None), ctypes.c_void_p).value  # type: ignore[arg-type]

    return tuple(f for f in BOUNDED_FUNCTIONS if address(process, f) == address(glibc, f))
