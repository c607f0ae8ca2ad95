"""The disk cache is never stale, never runs a damaged entry, and never stops a program."""

import os
import stat

import pytest

from loopwright.dispatch.disk import DiskCache
from tests.support.processes import finish, output_of, start, write

SCRIPT = """
    import sys
    import numpy as np
    from helpers import weight
    from loopwright import jit

    SCALE = float(sys.argv[1])

    @jit
    def total(a):
        s = 0.0
        for x in a:
            s += weight(x) * SCALE
        return s

    print(total(np.arange(4.0)), "compiled" if "loopwright.pipeline" in sys.modules else "cached")
    assert ("islpy" in sys.modules) == ("loopwright.pipeline" in sys.modules)
"""


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, "helpers.py", "def weight(x):\n    return x + 1")
    write(tmp_path, "main.py", SCRIPT)
    return tmp_path


def test_a_hit_needs_no_compiler_and_an_edit_or_a_global_is_a_miss(folder):
    assert output_of(folder, "main.py", 1) == "10.0 compiled"
    assert output_of(folder, "main.py", 1) == "10.0 cached"
    assert output_of(folder, "main.py", 2) == "20.0 compiled"
    write(folder, "helpers.py", "def weight(x):\n    return x + 2")
    assert output_of(folder, "main.py", 1) == "14.0 compiled"
    for path in (folder / "cache", *(folder / "cache").iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_a_damaged_or_shared_entry_is_rebuilt(folder):
    output_of(folder, "main.py", 1)
    (entry,) = (folder / "cache").iterdir()
    data = entry.read_bytes()
    for damaged in (data[:100], data[:-500] + bytes([data[-500] ^ 1]) + data[-499:]):
        entry.write_bytes(damaged)
        assert output_of(folder, "main.py", 1) == "10.0 compiled"
    entry.chmod(0o666)
    assert output_of(folder, "main.py", 1) == "10.0 compiled"
    assert output_of(folder, "main.py", 1) == "10.0 cached"


def test_processes_may_compile_at_once(folder):
    for process in [start(folder, "main.py", 1) for _ in range(2)]:
        status, output, errors = finish(process)
        assert (status, output.split()[0]) == (0, "10.0"), errors
    assert len(os.listdir(folder / "cache")) == 1
    assert output_of(folder, "main.py", 1) == "10.0 cached"


def test_a_folder_that_cannot_be_written(folder):
    """Not even root can make a folder inside a file."""
    nowhere = str(folder / "main.py" / "cache")
    assert output_of(folder, "main.py", 1, LOOPWRIGHT_CACHE_DIR=nowhere) == "10.0 compiled"
    assert "cannot be written" in output_of(
        folder, "-m", "loopwright", "cache", "info", LOOPWRIGHT_CACHE_DIR=nowhere
    )


def test_a_write_that_runs_out_of_room_leaves_nothing_behind(folder):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))\nimport main"
    write(folder, "limited.py", limit)
    assert output_of(folder, "limited.py", 1) == "10.0 compiled"
    assert not os.listdir(folder / "cache")


def test_info_and_clear_touch_only_entries(folder):
    output_of(folder, "main.py", 1)
    write(folder / "cache", "notes.txt", "mine")
    assert "entries: 1 of" in output_of(folder, "-m", "loopwright", "cache", "info")
    assert "Removed 1 entry" in output_of(folder, "-m", "loopwright", "cache", "clear")
    assert os.listdir(folder / "cache") == ["notes.txt"]


def test_the_least_recently_used_entries_go(tmp_path):
    cache, keys = DiskCache(tmp_path, max_bytes=3500), [f"{at:032x}" for at in range(4)]
    for key in keys[:3]:
        cache.write(key, key, bytes(1000))
    cache.touch(keys[0], keys[0])
    cache.write(keys[3], keys[3], bytes(1000))
    assert [bool(list(cache.read(key))) for key in keys] == [True, False, True, True]
