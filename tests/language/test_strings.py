"""`str` and `bytes`."""

import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from loopwright import UnsupportedError
from tests.support.loads import observe
from tests.support.oracle import assert_agrees, assert_same, compiled

ALPHABET = "aab ,\n\rB0-é\x1cß²Σ\u2003😀\ud800"
COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A"}


def samples(kind, count=250):
    rng = random.Random(0)
    for _ in range(count):
        letters = ALPHABET[: rng.choice([3, 8, 10, len(ALPHABET)])]
        s, t = ("".join(rng.choices(letters, k=rng.randrange(size))) for size in (12, 3))
        strings = [s, t] if kind is str else [x.encode("utf-8", "ignore") for x in (s, t)]
        numbers = rng.randint(-14, 14), rng.randint(-14, 14)
        yield lambda strings=strings, numbers=numbers: (strings[:], *numbers)


EXPRESSIONS = {
    "index": lambda s, t, i, j: (s[i], s[i] == s[-1], s[i] in t),
    "slices": lambda s, t, i, j: (s[i:j], s[i:], s[::-1], s[i : j : i % 3 + 1], len(s[:j])),
    "order": lambda s, t, i, j: (s == t, s != t, s < t, s <= t, s > t, s[:1] >= t, max(s, t)),
    "operators": lambda s, t, i, j: (s + t, t * i, j * t, t in s, s or t, s == i, hash(s)),
    "iteration": lambda s, t, i, j: (list(s), sorted(s), list(zip(reversed(s), t, strict=False))),
    "find": lambda s, t, i, j: (s.find(t), s.find(t, i), s.rfind(t, i, j), s.count(t, i, j)),
    "index_of": lambda s, t, i, j: (s.index(t), s.rindex(t, None, j)),
    "ends": lambda s, t, i, j: (s.startswith(t, i), s.endswith((t, s[:1]), i, j)),
    "strip": lambda s, t, i, j: (s.strip(), s.lstrip(t), s.rstrip(t), s.removeprefix(t)),
    "words": lambda s, t, i, j: (s.split(), s.split(None, i), s.rsplit(maxsplit=j)),
    "split": lambda s, t, i, j: (s.split(t), s.rsplit(t, i), s.partition(t), s.rpartition(t)),
    "lines": lambda s, t, i, j: (s.splitlines(), s.splitlines(True)),
    "join": lambda s, t, i, j: (t.join(s.split()), s.join((t, t)), t.join(x for x in [s] * i)),
    "replace": lambda s, t, i, j: (s.replace(t, s), s.replace(t, t[:0], i)),
    "classes": lambda s, t, i, j: (t.isalpha(), t.isdigit(), t.isspace(), t.isalnum()),
    "case": lambda s, t, i, j: (s.upper(), s.lower(), t.isupper(), t.islower(), s.title()),
    "padding": lambda s, t, i, j: (s.zfill(i), s.center(j), repr(s), str(t)),
    "numbers": lambda s, t, i, j: (int(t + t), float(t), int(t, 16)),
    "code": lambda s, t, i, j: ord(t),
    "sets": lambda s, t, i, j: ({*s.split(), t, s}, list({s[k : k + 2] for k in range(9)})),
    "dicts": lambda s, t, i, j: (Counter(s), {s[:k]: k for k in range(i)}.get(t)),
}


@pytest.mark.parametrize("kind", [str, bytes])
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_an_expression_on_any_strings(name, kind):
    expression = EXPRESSIONS[name]
    fast = assert_agrees(lambda pair, i, j: expression(pair[0], pair[1], i, j), *samples(kind))
    assert fast.compilations == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (str(x), f"{x}", f"<{x!r:>{8}}|{x:+.3f}{x}>", "%s" % x, "{:5}".format(x)),  # noqa: UP031, UP032
        lambda x: (chr(x), ord(chr(x)) + 1, hex(x), bytes([x, 1])),
        lambda x: int(str(x)),
        lambda x: "x" + x,
        lambda x: "abc"[x],
    ],
)
def test_numbers_as_text(function):
    numbers = [0, -1, 97, 300, 2**21, 2**63 - 1, -(2**63), True, 0.1, np.uint64(5), np.int8(-128)]
    assert_agrees(function, *[lambda x=x: (x,) for x in numbers])


def encoded(s):
    return s.encode(), s.encode("utf-16").decode("utf-16"), np.frombuffer(s.encode(), np.uint8)


def run_lengths(s):
    out, last, count = "", "", 0
    for c in s + "\0":
        if c != last and count:
            out += f"{count}{last}"
            count = 0
        last, count = c, count + 1
    return out


def reverse_complement(s):
    return "".join([COMPLEMENT[c] for c in reversed(s)])


def anagrams(s):
    groups = defaultdict(list)
    for word in s.lower().split():
        groups["".join(sorted(word))].append(word)
    return {key: words for key, words in groups.items() if len(words) > 1}


def labelled(s):
    label = None
    for c in s:
        label = "vowel" if c in "AEIOU" else c if c.isupper() else label
    return label, [label, "none", "x"], {"a": 1, "bb": 2.0, "c": s, s: None}


def keeps_the_old_string(s):
    text, history = s + "", []
    for _ in range(3):
        history.append(text)
        before = text
        text += text[:1] + "!"
        history.append(before)
    return text, history


@pytest.mark.parametrize(
    "function",
    [encoded, run_lengths, reverse_complement, anagrams, labelled, keeps_the_old_string],
)
def test_one_compilation_serves_all_strings(function):
    texts = ["GATTACA", "", "A", "Listen to silent ot", "naïve", "ACGT" * 500]
    assert assert_agrees(function, *[lambda s=s: (s,) for s in texts]).compilations == 1


def test_containers_of_strings_from_outside():
    def update(table, words, seen):
        for word in words:
            table[word] = table.get(word, "") + word[:1]
            seen.add(word.upper())
        words.sort(key=len)
        return list(seen)

    def make():
        words = [f"w{n * 7 % 200}" for n in range(300)]
        return dict.fromkeys(words[:99], "-"), words, set(words[5:50])

    assert_agrees(update, make)


def test_a_string_that_numpy_needs_stays_a_constant():
    def smoothed(a, mode):
        return np.convolve(a, a[:2], mode), mode.upper()

    assert_agrees(
        smoothed, *[lambda m=m: (np.arange(5.0), m) for m in ("same", "full", "valid") * 2]
    )


def test_a_label_that_keeps_changing_is_read_on_each_call():
    fast = compiled(lambda name, x: x + (name == "n7"))
    with observe() as uses:
        assert_same([fast(f"n{n}", 1) for n in range(99)], [1 + (n == 7) for n in range(99)])
    assert len(uses) <= 3


@pytest.mark.parametrize(
    "function",
    [
        lambda s: np.array([s + "x"]),
        lambda s: np.array(s.split()),
        lambda s: np.arange(3) == s + "x",
        lambda s: np.zeros(3, s + "8"),
        lambda s: s + "x" is s,
    ],
)
def test_what_is_refused(function):
    with pytest.raises(UnsupportedError):
        compiled(function)("f")
