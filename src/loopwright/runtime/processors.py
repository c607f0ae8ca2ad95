"""How many threads to use when the program does not say."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path

from loopwright.runtime.layout import MAX_THREADS
from loopwright.runtime.support import obstacle
from loopwright.runtime.systems import this_system


def default_thread_count() -> int:
    """What the environment asks for, or else the processors that this process may keep busy."""
    if own := os.environ.get("LOOPWRIGHT_NUM_THREADS", "").strip():
        if not (own.isdecimal() and int(own) > 0):
            raise ValueError(f"LOOPWRIGHT_NUM_THREADS must be a positive integer, not {own!r}")
        return min(int(own), MAX_THREADS)
    # OpenMP allows a list, with one count for each level of nesting.
    shared = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if shared.isdecimal() and int(shared) > 0:
        return min(int(shared), MAX_THREADS)
    is_bound = not obstacle() and this_system().has_affinity
    processors = len(os.sched_getaffinity(0)) if is_bound else os.cpu_count() or 1
    return min(processors, MAX_THREADS, *quotas(Path("/")))


def quotas(root: Path) -> Iterator[int]:
    """The CPU quota, rounded up, of each control group that holds this process and has one."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        relative = Path(group.lstrip("/"))
        for folder in (relative, *relative.parents):
            fields = " ".join(_read(mount / folder / name) for name in files).split()
            if len(fields) == 2 and fields[0].isdecimal():
                yield math.ceil(int(fields[0]) / int(fields[1]))


def _read(path: Path) -> str:
    """The file's text; none where the group is hidden from us or has no such setting."""
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
