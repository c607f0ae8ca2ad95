"""The processor that code is generated for."""

from __future__ import annotations

import ctypes
import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm

_CACHE_FOLDER = Path("/sys/devices/system/cpu/cpu0/cache")
#: The functions whose error bounds we rely on, and the first glibc that states those bounds.
BOUNDED_FUNCTIONS = ("pow", "powf", "exp", "log", "sin", "cos")
_FIRST_GLIBC = (2, 29)


@dataclass(frozen=True)
class Target:
    """`features` is LLVM's list. `level1` is the size of the first data cache, in bytes."""

    triple: str
    cpu: str
    features: str
    level1: int = 32 * 1024
    #: Those of `BOUNDED_FUNCTIONS` that are glibc's own.
    glibc_functions: tuple[str, ...] = ()

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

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
    """This machine. Where the system does not tell its cache's size, a common one stands in."""
    sizes = [
        int((entry / "size").read_text().strip().removesuffix("K")) * 1024
        for entry in sorted(_CACHE_FOLDER.glob("index*"))
        if int((entry / "level").read_text()) == 1
        and (entry / "type").read_text().strip() != "Instruction"
        and (entry / "size").exists()
    ]
    features = llvm.get_host_cpu_features().flatten()
    triple, level1 = llvm.get_process_triple(), next(iter(sizes), Target.level1)
    return Target(triple, llvm.get_host_cpu_name(), features, level1, _glibc_functions())


def _glibc_functions() -> tuple[str, ...]:
    """Another library may come first in the process, as with `LD_PRELOAD` or Intel's Python."""
    name, version = platform.libc_ver()
    if name != "glibc" or tuple(map(int, version.split(".")[:2])) < _FIRST_GLIBC:
        return ()
    process, glibc = ctypes.CDLL(None), ctypes.CDLL("libm.so.6")

    def address(library: ctypes.CDLL, function: str) -> int | None:
        return ctypes.cast(getattr(library, function, None), ctypes.c_void_p).value  # type: ignore[arg-type]

    return tuple(f for f in BOUNDED_FUNCTIONS if address(process, f) == address(glibc, f))
