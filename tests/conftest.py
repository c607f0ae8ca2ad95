"""Every run of the tests has a disk cache of its own, two threads and the same random examples."""

import os
import tempfile
import zlib
from contextlib import nullcontext

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory(prefix="loopwright-cache-")
    config.add_cleanup(folder.cleanup)
    os.environ["LOOPWRIGHT_CACHE_DIR"] = folder.name
    os.environ.setdefault("LOOPWRIGHT_NUM_THREADS", "2")
    # With this set, every comparison with CPython would compare CPython with itself.
    os.environ.pop("LOOPWRIGHT_DISABLE_JIT", None)


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="try every dtype and layout")


@pytest.fixture(autouse=True)
def one_in_four_is_thorough(request, monkeypatch):
    """The others verify no IR, and those of the language also skip LLVM's own optimizer."""
    # Loopwright reads the variables above when it is imported.
    from tests.support import differences, oracle

    if request.config.getoption("exhaustive") or zlib.crc32(request.node.name.encode()) % 4 == 0:
        yield
        return
    monkeypatch.setattr(oracle, "VERIFIES", False)
    is_language = request.path.parent.name == "language"
    with differences.without_llvm_passes() if is_language else nullcontext():
        yield
