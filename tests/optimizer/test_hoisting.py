"""LICM, effects and removed checks, on Python."""

import math
import re

import numpy as np

from benchmarks.hoisting import add_twice
from loopwright.backend.modules import module_text
from loopwright.backend.symbols import Symbols
from tests.support.data import given
from tests.support.remarks import checked_report, said


def damped(x):
    total = 0.0
    for _ in range(400):
        total = total * 0.99 + x
    return total


def test_a_pure_helper_runs_once():
    report = checked_report(add_twice, given([50], 0.3), given([0], 0.3))
    assert "`series(x) + series(x)` moved out of the loop" in said(report, "licm")
    assert report.mlir().count("call @series") <= 2, "once in the fast code, once behind the guard"


def test_a_function_that_may_raise_is_hoisted_but_not_past_an_empty_loop():
    def adds_sines(A, x):
        for i in range(len(A)):
            A[i] = A[i] + (math.sin(x) + math.sin(x))

    report = checked_report(
        adds_sines, given([50], 0.3), given([0], math.inf), given([50], math.inf)
    )
    assert "math.sin(x)" in said(report, "licm")


def test_a_division_raises_only_after_the_stores_before_it():
    def divides(A, B, p, q):
        for i in range(len(A)):
            B[i] = 1
            A[i] = p // q

    checked_report(
        divides,
        given([50], [50], 7, 2),
        given([50], [50], 7, 0),
        given([0], [0], 7, 0),
        given([50], [50], 7, -2),
    )


def test_an_invariant_inner_loop_leaves_and_a_clobbered_load_stays():
    def sums(A, n):
        for i in range(len(A)):
            s = 0.0
            for k in range(n):
                s += 1.0 / (k + 1.5)
            A[i] = A[0] + s

    report = checked_report(sums, given([50], 40), disable=["regions"])
    assert re.search(r"the loop on line \d+ moved out", said(report, "licm"))
    assert "`A[0]` stays" in said(report, "licm", applied=False)


def test_effects_become_llvm_attributes():
    def scales(A, x):
        for i in range(len(A)):
            A[i] *= damped(x)

    made = checked_report(scales, given([50], 0.3)).compilation
    text = module_text(Symbols(made.program, made.options, made.target))
    assert re.search(r"define .*damped.*willreturn memory\(none\)", text)


def test_ranges_remove_the_checks_that_cannot_fail():
    def safe(a):
        count = 0
        for i in range(1, len(a) - 1):
            count += a[i - 1] < math.sqrt(a[i + 1] * a[i + 1] + 1.0)
        return count

    def unsafe(a):
        count = 0
        for i in range(len(a)):
            count += a[i + 1] < math.sqrt(a[i])
        return count

    assert "lw.check" not in checked_report(safe, given([50]), disable=["regions"]).mlir()
    text = checked_report(unsafe, given(np.ones(50)), disable=["regions"]).mlir()
    assert "IndexError" in text
    assert "ValueError" in text


def weighted(weight, n, depth):
    total = weighted(weight, n, depth - 1) if depth else 0.0
    for _ in range(n):
        total += 1.0
        if weight is not None:
            total = total * 0.5 + weight[()]
    return total


def test_an_array_that_may_be_none_is_not_read_ahead_of_its_test():
    def optional(weight, n, is_used):
        return weighted(weight if is_used else None, n, 2)

    checked_report(optional, given(np.array(2.0), 50, False), given(np.array(2.0), 50, True))


def test_an_error_that_is_caught_outside_a_loop_still_frees_the_arrays():
    def retries(n, start):
        total = 0
        for size in range(999, 999 + n):
            try:
                a, at, divisor = np.ones(size), 1, start
                while at // divisor < 100:
                    at += int(a[at])
                    divisor -= 1
                total += at
            except ZeroDivisionError:
                total += 1
        return total

    blocks = re.split(r"\n\s*\^", checked_report(retries, given(3, 5)).mlir())
    (before,) = (block.split("ZeroDivisionError")[0] for block in blocks if "divsi" in block)
    assert "lw.unwind" in before
