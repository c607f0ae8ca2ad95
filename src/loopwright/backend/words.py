"""Values in the 64-bit words through which they pass to and from the runtime."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.backend.text import Lines, Term, term_types, word
from loopwright.ir.program import machine_types
from loopwright.runtime.boundary import Array, BoundaryType, Either, Scalar, Tuple
from loopwright.runtime.layout import ARRAY_HEADER_WORDS, WORD


def word_types(boundary: BoundaryType) -> list[str]:
    return [name for type_ in machine_types(boundary) for name in term_types(type_)]


def write_words(w: Lines, words: Term, terms: Sequence[Term]) -> None:
    for at, term in enumerate(terms):
        wide = w.cast("zext", term, "i64") if term.type == "i1" else term
        w.store(wide, words, WORD * at)


def stack_words(w: Lines, terms: Sequence[Term]) -> Term:
    """The address of a C array on the stack, with a word for each term."""
    write_words(w, words := w.reserve(WORD * len(terms)), terms)
    return words


def read_words(w: Lines, words: Term, boundary: BoundaryType) -> list[Term]:
    terms = [w.load(type_, words, WORD * at) for at, type_ in enumerate(word_types(boundary))]
    for at, number in _implied_words(boundary, 0):
        terms[at] = word(number)
    return terms


def _implied_words(boundary: BoundaryType, start: int) -> Iterator[tuple[int, int]]:
    """The position and value of each word that unboxing leaves out: those of a `last_axis`."""
    match boundary:
        case Array(_, ndim) if boundary.last_axis:
            last_size = start + ARRAY_HEADER_WORDS + ndim
            last_stride = last_size + 1 + ndim
            yield from zip((last_size, last_stride), boundary.last_axis, strict=True)
        case Either(members):
            yield from _implied_words(Tuple((Scalar(int), *members)), start)
        case Tuple(items):
            for item in items:
                yield from _implied_words(item, start)
                start += len(word_types(item))
