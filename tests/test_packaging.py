"""The example runs outside the checkout, from a wheel and from a git URL. No network is used."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


def run(*command, cwd, **variables):
    environment = os.environ | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_example_runs(requirement, folder):
    site = folder / "site"
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", site, requirement, cwd=folder)
    shutil.copy(ROOT / "examples" / "demo.py", folder)

    def python(*arguments):
        variables = {"PYTHONPATH": str(site), "LOOPWRIGHT_CACHE_DIR": str(folder / "cache")}
        return run(sys.executable, *arguments, cwd=folder, PYTHONUTF8="1", **variables)

    assert python("-c", "import loopwright; print(loopwright.__file__)").startswith(str(site))
    output = python("demo.py")
    assert "The results are identical" in output
    assert "schedule" in output
    assert "explain" in python(site / "bin" / "loopwright", "--help")


def test_example_runs_from_a_built_wheel(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, ROOT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("loopwright-*-py3-none-any.whl")
    assert_example_runs(wheel, tmp_path)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_example_runs_from_a_git_url(tmp_path):
    """This installs the last commit, so it also finds a file that was never added."""
    assert_example_runs(f"git+{ROOT.as_uri()}", tmp_path)
