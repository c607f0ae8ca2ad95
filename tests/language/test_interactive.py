"""Functions that are typed in IPython's timed cells and at Python's prompt."""

import sys

import pytest

from loopwright import UnsupportedError
from tests.support.processes import finish, start


@pytest.fixture
def shell(tmp_path):
    shell = pytest.importorskip("IPython").InteractiveShell(ipython_dir=str(tmp_path))
    shell.run_cell("from __future__ import annotations\nfrom loopwright import njit")
    return shell


def test_timed_cells_compile_although_they_share_a_file_name(shell):
    cells = [
        "%%time\ndef half(x: Unknown):\n    return x / 2",
        "%%time\nold = half\ndef half(x):\n    return x / 4",
        "%%time\nnot Python (",
        "%%time\n%pwd\n@njit\ndef f(x):\n    return old(x) + half(x)\nfirst = f(8)\nfirst",
        "%time second = njit(lambda x:  f(x) + 1)(4)",
    ]
    assert [shell.run_cell(cell).success for cell in cells] == [True, True, False, True, True]
    assert (shell.user_ns["first"], shell.user_ns["second"]) == (6.0, 4.0)


def test_a_refusal_is_shown_in_a_few_lines_with_its_own_source(shell, capsys):
    shell.run_cell("%%time\ndef helper(x):\n    import os\n    return x")
    shell.run_cell("%%time\n@njit\ndef f(x):\n    return helper(x)")
    capsys.readouterr()
    assert isinstance(shell.run_cell("f(1)").error_in_exec, UnsupportedError)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("UnsupportedError: `import`")
    assert (lines[2].strip(), len(lines)) == ("import os", 6)


TYPED = """
from loopwright import njit
def half(x):
    return sum([x / 4 for _ in range(2)])

@njit
def f(x):
    return half(x) + 1

print(f(8))
"""


def test_the_prompt_keeps_its_source_from_3_13_on(tmp_path):
    """Only source will do for `half`, since comprehensions are not decompiled."""
    _, output, errors = finish(start(tmp_path, "-i"), TYPED)
    if sys.version_info >= (3, 13):
        assert output == "5.0\n", errors
    else:
        assert "The source of `half` is not available" in errors
