"""Derivatives are made long before LLVM sees them, so most tests can skip its passes."""

import pytest

from tests.support.differences import without_llvm_passes


@pytest.fixture
def no_llvm_passes():
    with without_llvm_passes():
        yield
