"""The code in the manual and in `examples/` runs, and prints what the manual shows."""

import re
import shlex
from pathlib import Path

import pytest

from loopwright.pipeline import PIPELINE
from tests.support.processes import output_of, write

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


def words(text):
    """Without what depends on the width of the processor's vectors."""
    return re.sub(r"\d+ iterations", "iterations", " ".join(text.split()))


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_is_one_script(page, tmp_path):
    output = words(output_of(tmp_path, write(tmp_path, "page.py", "".join(blocks(page, "python")))))
    for line in "".join(blocks(page, "text")).splitlines():
        assert words(line) in output


def test_the_mlir_commands(tmp_path):
    page = ROOT / "docs/mlir.md"
    write(tmp_path, "scale.mlir", *blocks(page, "mlir"))
    commands = "".join(blocks(page, "console")).split("$ ")[1:]
    assert commands
    for command, _, expected in (text.partition("\n") for text in commands):
        assert output_of(tmp_path, "-m", *shlex.split(command)) == expected.strip()


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda p: p.name)
def test_an_example_runs(example, tmp_path):
    assert output_of(tmp_path, example)


def test_links_lead_somewhere_and_every_pass_is_described():
    for page, text in PAGES.items():
        for target in re.findall(r"\]\(([\w./]+)[#)]", text):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert all(f"`{step.name}`" in PAGES[ROOT / "docs/architecture.md"] for step in PIPELINE)
