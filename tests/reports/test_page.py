"""The HTML page, in a real browser."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.support.oracle import compiled

PROBE = """<script>
const all = selector => [...document.querySelectorAll(selector)];
all("button").find(button => button.textContent === "total").click();
const found = {
  lit: all(".line.lit .text").map(line => line.textContent.trim()),
  injected: [all("img, svg script, svg b").length, window.injected ?? null],
  source: document.querySelector(".source").textContent,
  graph: document.querySelector("svg").textContent,
  dashes: Object.fromEntries(
    all(".arc").map(arc => [arc.classList[1], getComputedStyle(arc).strokeDasharray])),
  carried: all(".arc.carried").length,
  stages: all("summary").map(summary => summary.textContent),
  code: document.querySelector(".code").textContent,
  fetched: performance.getEntriesByType("resource").length,
};
document.body.innerHTML = "<pre id=found></pre>";
document.getElementById("found").textContent = JSON.stringify(found);
</script>"""


def marked_up(a, b):
    total = 0.0  # </span><img src=x onerror="window.injected=1">
    for i in range(1, len(a)):
        a[i] = a[i - 1] + len("</text><b>&")
        total += a[i]
        a[i] = 0.5
    b[0] = 7.0
    return total


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    folder = tmp_path_factory.mktemp("page")
    page = compiled(marked_up).explain(np.ones(9), np.ones(9, np.float32)).to_html()
    (folder / "page.html").write_text(page.replace("</body>", f"{PROBE}</body>"), encoding="utf-8")
    flags = "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"
    command = ["chromium", *flags, f"--user-data-dir={folder}", "--dump-dom", "page.html"]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=200)
    return json.loads(html.unescape(re.search('<pre id="found">(.*)</pre>', done.stdout)[1]))


def test_a_click_lights_up_what_a_variable_depends_on(found):
    assert "total += a[i]" in found["lit"]
    assert any(line.startswith("a[i] = a[i - 1]") for line in found["lit"])
    assert "return total" not in found["lit"]


def test_the_users_text_stays_text(found):
    assert found["injected"] == [0, None]
    assert "<img src=x" in found["source"]
    assert "</text><b>&" in found["graph"]


def test_kinds_of_edges_look_different(found):
    assert len({found["dashes"][kind] for kind in ("RAW", "WAR", "WAW")}) == 3
    assert found["carried"]


def test_the_page_holds_the_code_and_the_stages_and_fetches_nothing(found):
    assert "for i in range(" in found["code"]
    assert re.fullmatch(r"frontend, [\d.]+ ms", found["stages"][0])
    assert found["fetched"] == 0


def test_the_optimised_code_means_what_it_says():
    def mixed(a, b, c, flag):
        return (a | b) ^ c, -a + b, a + -b // c, not flag

    page = compiled(mixed).explain(1, 2, 3, True).to_html()
    code = html.unescape(re.search(r"def mixed\(a, b, c, flag\):\n[^<]*return[^<]*", page)[0])
    shown = {}
    exec(code, shown)
    assert shown["mixed"](5, 7, 3, True) == mixed(5, 7, 3, True)
    assert "not flag" in code
