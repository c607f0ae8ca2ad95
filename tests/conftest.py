"""Every run of the tests has a disk cache of its own, two threads and the same random examples."""

import os
import tempfile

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
