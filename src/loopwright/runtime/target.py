"""The processor that code is generated for."""

from __future__ import annotations

import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm

_CACHE_FOLDER = Path("/sys/devices/system/cpu/cpu0/cache")


@dataclass(frozen=True)
class Target:
    """`features` is LLVM's list. `level1` is the size of the first data cache, in bytes."""

    triple: str
    cpu: str
    features: str
    level1: int = 32 * 1024
    #: Whether the C library is GNU's, whose rounding errors are known.
    has_glibc: bool = False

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
    level1, has_glibc = next(iter(sizes), Target.level1), platform.libc_ver()[0] == "glibc"
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features, level1, has_glibc)
