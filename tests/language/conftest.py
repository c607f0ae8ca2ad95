"""These tests are of the front end, yet much of their time would go to the verifier and to LLVM."""

import zlib

import pytest

from tests.support import oracle
from tests.support.differences import without_llvm_passes


@pytest.fixture(autouse=True)
def one_in_four_is_thorough(request, monkeypatch):
    """The others verify no IR and skip LLVM's own optimizer, unless `--exhaustive` is given."""
    if request.config.getoption("exhaustive") or zlib.crc32(request.node.name.encode()) % 4 == 0:
        yield
        return
    monkeypatch.setattr(oracle, "VERIFIES", False)
    with without_llvm_passes():
        yield
