"""Tests that keep MLIR input and FileCheck expectations together."""

import contextlib
import io
import tempfile
from pathlib import Path

from filecheck.matcher import Matcher
from filecheck.options import Options as CheckOptions

from loopwright.analysis.context import PassContext
from loopwright.cli.passes import PASSES
from loopwright.ir.text import parse, print_module
from loopwright.options import Options
from loopwright.pipeline import run_passes


def filecheck(output, checks, prefixes="CHECK"):
    """Assert that `output` satisfies the CHECK lines of `checks`, of which there must be some."""
    complaints = io.StringIO()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(complaints):
        checks_path, output_path = Path(folder, "checks"), Path(folder, "output")
        checks_path.write_text(checks, encoding="utf-8")
        output_path.write_text(output, encoding="utf-8")
        options = CheckOptions(str(checks_path), str(output_path), prefixes)
        status = Matcher.from_opts(options).run()
    assert status == 0, f"{complaints.getvalue()}\nThe whole output:\n{output}"


def run_pass(names, text):
    """Run the passes `names`, with commas between them, and return their `PassContext`."""
    context = PassContext(parse(text), Options(verify=True))
    run_passes([PASSES[name] for name in names.split(",")], context)
    return context


def check_pass(names, text):
    """`run_pass`, then check the printed module against the CHECK lines in `text`."""
    filecheck(print_module(run_pass(names, text).module), text)
