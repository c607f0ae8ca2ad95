"""Parses the labels of axes: the subscripts of `np.einsum`, and the signatures of ufuncs."""

from __future__ import annotations

import re
from collections.abc import Sequence

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"


def core_dimensions(signature: str) -> list[list[str]]:
    """The names of the core dimensions of each operand and result. Optional ones end in `?`."""
    return [re.findall(r"[\w?]+", core) for core in re.findall(r"\((.*?)\)", signature)]


def absent_dimensions(cores: Sequence[Sequence[str]], ranks: Sequence[int]) -> set[str]:
    """The optional core dimensions that operands of these ranks lack."""
    pairs = zip(cores, ranks, strict=False)
    return {name for core, rank in pairs for name in core if rank < len(core) and "?" in name}


def parse_subscripts(text: object, ranks: Sequence[int]) -> tuple[list[str], str] | None:
    """A label for each axis of each operand, and of the result; `None` if NumPy would raise.

    The axes that `...` stands for get labels that sort before the letters.
    """
    plain = text.replace(" ", "") if isinstance(text, str) else "?"
    if not re.fullmatch(rf"{_TERM}(,{_TERM})*(->{_TERM})?", plain):
        return None
    given, arrow, output = plain.partition("->")
    terms = given.split(",")
    if len(terms) != len(ranks):
        return None
    spare = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    hidden = "".join(map(chr, range(max(spare))))
    inputs = [
        t.replace("...", hidden[len(hidden) - n :]) for t, n in zip(terms, spare, strict=True)
    ]
    once = sorted(label for label in given if label.isalpha() and given.count(label) == 1)
    result = output.replace("...", hidden) if arrow else hidden + "".join(once)
    is_valid = len(set(result)) == len(result) and set(hidden) <= set(result) <= set(
        "".join(inputs)
    )
    return (inputs, result) if is_valid and [*map(len, inputs)] == [*ranks] else None
