"""Tests that keep MLIR input and FileCheck expectations together."""

import contextlib
import io
import tempfile
from pathlib import Path

from filecheck.matcher import Matcher
from filecheck.options import Options as CheckOptions

from loopwright.analysis.context import PassContext
from loopwright.ir.text import parse, print_module
from loopwright.ir.verifier import verify
from loopwright.options import Options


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


def run_pass(passes, text, **options):
    """Run passes on `text`, verifying after each, and return their `PassContext`.

    `passes` is a function, a list of functions or names, or names with commas between them.
    """
    if isinstance(passes, str):
        passes = passes.split(",")
    module = parse(text)
    context = PassContext(module, Options(**options))
    for step in [passes] if callable(passes) else passes:
        context.pass_name = step if isinstance(step, str) else step.__name__
        (_named(step) if isinstance(step, str) else step)(module, context)
        context.drop_analyses()
        verify(module)
    return context


def check_pass(passes, text, **options):
    """`run_pass`, then check the printed module against the CHECK lines in `text`."""
    context = run_pass(passes, text, **options)
    filecheck(print_module(context.module), text)
    return context


def _named(name):
    from loopwright.pipeline import PIPELINE

    return {step.name: step.run for step in PIPELINE}[name]
