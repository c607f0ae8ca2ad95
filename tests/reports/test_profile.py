"""What `profile` measures, and what its report then says."""

import json
import math
import time
from fractions import Fraction

import numpy as np
import pytest

from loopwright import grad, jit
from tests.support.oracle import compiled
from tests.support.remarks import verdicts

pytestmark = pytest.mark.filterwarnings("ignore::loopwright.PerformanceWarning")


def text_at(report, entry):
    return next(line.text.strip() for line in report.listing.lines if line.number == entry["line"])


def hottest(report):
    return text_at(report, report.to_dict()["times"][0])


def slowest(report):
    """The text, the cause and the advice with which the report leads."""
    first = report.to_dict()["slow"][0]
    return text_at(report, first), first["cause"], first["advice"]


def two_loops(a, first, second):
    x = y = 0.5
    for _ in range(first):
        x = math.sin(x) + 1.0
    for _ in range(second):
        y = math.cos(y) + 1.0
    a[0] += 1.0
    return x + y


@pytest.mark.parametrize(
    ("counts", "text"),
    [((2_000_000, 2000), "x = math.sin(x) + 1.0"), ((2000, 2_000_000), "y = math.cos(y) + 1.0")],
)
def test_the_line_with_a_thousand_times_the_work_comes_first(counts, text):
    a = np.zeros(1)
    report = compiled(two_loops).profile(a, counts[0], second=counts[1])
    found = json.loads(json.dumps(report.to_dict()))
    seconds = [entry["seconds"] for entry in found["times"]]
    assert a[0] == 1.0
    assert hottest(report) == text
    assert seconds == sorted(seconds, reverse=True)
    assert set(found["times"][0]) == {"line", "seconds"}
    assert found["loops"][0]["line"] == found["times"][0]["line"] - 1
    assert found["loops"][0]["seconds"] >= seconds[0]
    assert str(report).splitlines()[3].endswith(text)


def test_ordinary_calls_have_no_marks_and_measured_ones_raise_as_they_do():
    fast = compiled(two_loops)
    assert "lw.mark" in fast.profile(np.zeros(1), 1, 1).mlir()
    with pytest.raises(IndexError):
        fast.profile(np.zeros(0), 1, 1)
    assert fast.compilations == 0
    plain = fast.explain(np.zeros(1), 1, 1)
    assert "lw.mark" not in plain.mlir()
    assert "times" not in plain.to_dict()


def chain(x, n):
    for _ in range(n):
        x = x * 0.999 + 0.5
    return x


def rare_and_common(n):
    total = 0.0
    for i in range(4):
        total += chain(float(i), n)
        for _ in range(n // 1000):
            total = total * 0.5 + 1.0
    return total


def test_a_helpers_line_gets_its_time_and_counts_in_the_loop_around_its_call():
    report = compiled(rare_and_common).profile(5_000_000)
    found = report.to_dict()
    assert hottest(report) == "x = x * 0.999 + 0.5"
    assert text_at(report, found["loops"][0]) == "for i in range(4):"
    assert found["loops"][0]["seconds"] >= found["times"][0]["seconds"]
    assert "passes from each iteration to the next" in slowest(report)[1]


def waves(a, b):
    for i in range(len(a)):
        a[i] = math.exp(math.sin(b[i]))


def test_verdicts_are_those_of_the_run():
    fast = compiled(waves)
    assert verdicts(fast.explain(np.ones(3), np.ones(3)), "for i") == {"on threads", "vectorised"}
    short = fast.profile(np.ones(3), np.ones(3))
    assert verdicts(short, "for i") == {"left alone"}
    assert "too few iterations" in str(short)
    assert verdicts(fast.profile(np.ones(99), np.ones(99)), "for i") == {"vectorised"}
    long = fast.profile(np.ones(6_000_000), np.ones(6_000_000))
    assert verdicts(long, "for i") == {"on threads", "vectorised"}
    assert "it ran on threads and vectorised" in str(long)


def test_a_failed_guard_is_the_cause():
    a = np.ones(500_000)
    report = compiled(waves).profile(a[1:], a[:-1])
    _, cause, advice = slowest(report)
    assert verdicts(report, "for i") == {"left alone"}
    assert "its guard failed" in cause
    assert "overlap" in advice


def spectra(rows):
    total = 0.0
    for i in range(len(rows)):
        total += abs(np.fft.rfft(rows[i])[1])
        total *= 0.5
    return total


def test_a_call_into_python_is_the_cause():
    text, cause, advice = slowest(compiled(spectra).profile(np.ones((3000, 64))))
    assert "np.fft.rfft" in text
    assert "`rfft` is called in Python" in cause
    assert "outside the loop" in advice


@jit(cache=False)
def compiled_chain(x, n):
    for _ in range(n):
        x = x * 0.998 + 0.25
    return x


def split(seconds, plain, jitted, scale=2):
    exact = Fraction(1, 3)
    for _ in range(2):
        time.sleep(seconds)  # <script>
        exact *= scale
        chain(1.0, plain)
        compiled_chain(1.0, jitted)
    return exact


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((0.1, 9, 9), "time.sleep(seconds)  # <script>"),
        ((0.0, 30_000_000, 9), "x = x * 0.999 + 0.5"),
        ((0.0, 9, 30_000_000), "x = x * 0.998 + 0.25"),
    ],
)
def test_each_line_of_a_split_function_gets_its_time_but_not_that_of_compiling(arguments, text):
    report = jit(split, cache=False).profile(*arguments)
    found, page = report.to_dict(), report.to_html()
    assert hottest(report) == text
    assert ("CPython runs it" in slowest(report)[1]) == ("sleep" in text)
    assert found["loops"][0]["seconds"] >= found["times"][0]["seconds"]
    assert "is slow, and takes" in page
    assert "# &lt;script&gt;" in page
    assert "# <script>" not in page


def test_a_function_whose_source_cannot_be_recovered_is_timed_as_a_whole():
    scope = {}
    exec("def nap(seconds=0.02):\n    import time\n    time.sleep(seconds)", scope)
    report = jit(scope["nap"]).profile()
    assert [entry["line"] for entry in report.to_dict()["times"]] == [1]
    assert "source of `nap` is not available" in str(report)


def loss(w, x):
    total = w[0] * w[1]
    for i in range(len(x)):
        total += math.sin(w[0] * x[i])
    return total


def test_a_derivative_is_measured_on_its_functions_lines():
    report = grad(loss).profile(np.ones(2), np.ones(2_000_000))
    assert hottest(report) == "total += math.sin(w[0] * x[i])"
    assert "takes" in report._repr_html_()


def test_long_inner_loops_count_as_work_beside_a_deeper_statement():
    def ragged(out, a, lengths):
        for i in range(len(out)):
            for j in range(len(lengths)):
                total = 0.0
                for k in range(lengths[j]):
                    for m in range(lengths[j] - k):
                        total = total * 0.5 + a[m] * i
                for k in range(out.shape[2]):
                    out[i, j, k] = total

    report = compiled(ragged).profile(np.zeros((40, 200, 2)), np.ones(99), np.full(200, 99))
    assert "on threads" in verdicts(report, "for i")
