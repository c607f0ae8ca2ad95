"""Values in the 64-bit words through which they pass to and from the runtime."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.backend.text import Lines, Term, term_types, word
from loopwright.ir.program import machine_types
from loopwright.runtime.boundary import Array, BoundaryType, Either, Scalar, Tuple

WORD = 8


def word_types(boundary: BoundaryType) -> list[str]:
    return [name for type_ in machine_types(boundary) for name in term_types(type_)]


def write_words(w: Lines, words: Term, terms: Sequence[Term]) -> None:
    for at, term in enumerate(terms):
        wide = w.cast("zext", term, "i64") if term.type == "i1" else term
        w.store(wide, words, WORD * at)


def read_words(w: Lines, words: Term, boundary: BoundaryType) -> list[Term]:
    terms = [w.load(type_, words, WORD * at) for at, type_ in enumerate(word_types(boundary))]
    for at, number in _unwritten(boundary, 0):
        terms[at] = word(number)
    return terms


def _unwritten(boundary: BoundaryType, start: int) -> Iterator[tuple[int, int]]:
    """The size and stride of an array's `last_axis`, of which NumPy does not know."""
    match boundary:
        case Array(_, ndim) if boundary.last_axis:
            yield from zip(
                (start + 3 + ndim, start + 4 + 2 * ndim), boundary.last_axis, strict=True
            )
        case Either(members):
            yield from _unwritten(Tuple((Scalar(int), *members)), start)
        case Tuple(items):
            for item in items:
                yield from _unwritten(item, start)
                start += len(word_types(item))
