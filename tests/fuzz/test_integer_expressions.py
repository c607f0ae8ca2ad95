"""Random expressions on Python ints give CPython's answer, or raise `OverflowError` if they may."""

import random
import runpy

import pytest

from tests.support.oracle import assert_same_outcome, compiled, outcome_of

_MASKS = (2**32 - 1, 2**63 - 1, 2**64 - 1, 2**128 - 1)
_CONSTANTS = (1, 2, 31, -5, 2**32, 6364136223846793005, 2**63, 2**64, 0x9E3779B97F4A7C15, 10**19)
_COUNTS = ("1", "13", "32", "63", "64", "70", "(c & 63)", "(c & 127)", "k")
_EDGES = (0, 1, -1, 7, 2**31, 2**63 - 1, -(2**63))
#: The intervals of the three types with which an int is passed in.
_ARGUMENTS = ((-(2**63), 2**63), (2**63, 2**64), (2**64, 2**100))
_ANY = (
    *("({x} + {y})", "({x} - {y})", "({x} * {y})", "({x} * {y})", "({x} // {y})", "({x} % {y})"),
    *("({x} & {y})", "({x} | {y})", "({x} ^ {y})", "({x} << {count})", "({x} >> {count})"),
    *("({x} & {mask})", "({x} % {constant})", "({x} * {constant})", "(-{x})", "(~{x})", "abs({x})"),
    *("min({x}, {y})", "({x} if {y} > {constant} else c)", "({x} ** 2)", "({x} + ({y} < a))"),
)
#: These keep an unsigned word, so they never may raise `OverflowError`.
_ON_WORDS = (
    *("(({x} + {y}) & M)", "(({x} - {y}) % 2**64)", "({x} * {y} & M)", "({x} * {constant} & M)"),
    *("({x} ^ {y})", "({x} | {y})", "({x} >> {count})", "(({x} << {count}) & M)", "(~{x} & M)"),
    *("({x} * {y} >> 64)", "({x} * {y} % ({y} | 1))", "({x} // ({y} | 1))", "max({x}, {y})"),
)


def _expression(rng, shapes, leaves, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(leaves)
    x, y = (_expression(rng, shapes, leaves, depth - 1) for _ in range(2))
    pools = {"count": _COUNTS, "mask": _MASKS, "constant": _CONSTANTS}
    return rng.choice(shapes).format(x=x, y=y, **{k: rng.choice(v) for k, v in pools.items()})


def _program(rng, on_words):
    shapes = _ON_WORDS if on_words else _ANY
    leaves = ("a", "a", "b", "b", "(c & M)" if on_words else "c", str(abs(rng.choice(_CONSTANTS))))
    first, second, last = (_expression(rng, shapes, leaves, rng.randint(1, 3)) for _ in range(3))
    ending = rng.choice(("{}", "{} & M", "{} & 1023", "float({})", "{} / 2**64", "{} > 2**63"))
    return (
        f"M = 2**64 - 1\ndef helper(a, b, c, k):\n    return {second}\n"
        f"def f(a, b, c, k):\n    {'a, b = a & M, b & M' if on_words else 'pass'}\n"
        f"    for _ in range(k % 3):\n        a, b = {first} & M, helper(a, b, c, k)\n"
        f"    return {ending.format(last)}\n"
    )


def _arguments(rng, intervals):
    def one(low, high):
        edges = [low, high - 1, *(edge for edge in _EDGES if low <= edge < high)]
        number = rng.randrange(low, high)
        return rng.choice((rng.choice(edges), number, max(low, number >> rng.randrange(64))))

    return (*(one(*interval) for interval in intervals), rng.randrange(-1, 130))


@pytest.mark.parametrize("seed", range(24))
def test_an_expression_is_right_or_raises(seed, tmp_path):
    rng, on_words = random.Random(seed), seed % 3 == 0
    (path := tmp_path / "program.py").write_text(source := _program(rng, on_words))
    function = runpy.run_path(str(path))["f"]
    fast, intervals = compiled(function), rng.choices(_ARGUMENTS, (4, 2, 1), k=3)
    for _ in range(200):
        arguments = _arguments(rng, intervals)
        actual = outcome_of(fast, arguments)
        if on_words or not isinstance(actual.error, OverflowError):
            try:
                assert_same_outcome(actual, outcome_of(function, arguments))
            except AssertionError as error:
                raise AssertionError(f"{source}{arguments}") from error
