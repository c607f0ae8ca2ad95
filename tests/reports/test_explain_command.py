"""`loopwright explain`, as a user runs it."""

import json

from loopwright import __version__
from tests.support.processes import finish, output_of, start, write

SCRIPT = """
    import sys
    import numpy as np
    from loopwright import jit

    @jit
    def shift(a, b):
        for i in range(len(b)):
            a[i] = b[i] * 2.0

    a = np.ones(99)
    for _ in range(3):
        shift(a[1:], a[:-1])
    print("arguments", sys.argv[1:])
    assert "fail" not in sys.argv, "as asked"
"""
COMMAND = "-m", "loopwright"


def test_plain_text_a_page_and_failed_guards_also_with_a_warm_cache(tmp_path):
    write(tmp_path, "größe.py", SCRIPT)
    output_of(tmp_path, "größe.py")
    text = output_of(tmp_path, *COMMAND, "explain", "größe.py", "--html", "r.html", "--", "--json")
    assert "arguments ['--json']" in text
    assert text.index("Where the time went") < text.index("in 3 calls")
    assert "left alone: its guard failed" in text
    assert "vectorised" not in text
    assert "3 times" in text
    assert "\x1b" not in text
    assert "3 times" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_json_stays_json_when_the_script_prints_and_fails(tmp_path):
    write(tmp_path, "main.py", SCRIPT)
    status, output, errors = finish(
        start(tmp_path, *COMMAND, "explain", "main.py", "--json", "--", "fail")
    )
    (report,) = json.loads(output)
    assert (status, report["function"]) == (1, "shift")
    assert "AssertionError: as asked" in errors
    assert "runpy" not in errors


def test_functions_come_hottest_first_and_closures_share_a_report(tmp_path):
    script = """
        import time
        from loopwright import jit

        def make():
            return jit(lambda x: x + 1)

        @jit
        def waits(seconds):
            for _ in range(2):
                time.sleep(seconds)

        assert sum(make()(n) for n in range(30)) == 465
        waits(0.2)
    """
    write(tmp_path, "main.py", script)
    first, second = json.loads(output_of(tmp_path, *COMMAND, "explain", "main.py", "--json"))
    assert (first["function"], first["times"][0]["line"]) == ("waits", 11)
    assert second["calls"] == 30


def test_a_script_finds_its_own_file_after_it_changes_folder(tmp_path):
    script = """
        import os
        os.chdir("..")
        print("found", os.path.exists(__file__))
    """
    write(tmp_path, "main.py", script)
    assert output_of(tmp_path, *COMMAND, "explain", "main.py").startswith("found True")


def test_help_version_and_misuse(tmp_path):
    assert "Examples:" in output_of(tmp_path, *COMMAND, "explain", "--help")
    assert output_of(tmp_path, *COMMAND, "--version") == f"loopwright {__version__}"
    script = write(tmp_path, "main.py", "pass")
    for arguments in (["missing.py"], ["main.py", "--html", "main.py"]):
        status, _, errors = finish(start(tmp_path, *COMMAND, "explain", *arguments))
        assert status == 2
        assert "Traceback" not in errors
    assert script.read_text() == "pass"
