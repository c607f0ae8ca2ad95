"""Scripts that run in a real process of their own."""

import os
import subprocess
import sys
import textwrap


def write(folder, name, text):
    path = folder / name
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def start(folder, *arguments, **variables):
    """`variables` change the environment; None removes one."""
    wanted = os.environ | {"LOOPWRIGHT_CACHE_DIR": str(folder / "cache")} | variables
    environment = {name: value for name, value in wanted.items() if value is not None}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-B", *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, env=environment, encoding="utf-8", **pipes)


def finish(process, text=None):
    """The exit status, the output and the error output."""
    try:
        output, errors = process.communicate(text, timeout=200)
    finally:
        process.kill()
    return process.returncode, output, errors


def output_of(folder, *arguments, **variables):
    status, output, errors = finish(start(folder, *arguments, **variables))
    assert status == 0, errors
    return output.strip()
