"""Numba's signatures, in all their spellings, as the types that they declare."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from loopwright.stdlib import types
from loopwright.stdlib.declarations import Declared, Row, declared_by
from loopwright.stdlib.type_names import evaluate


@dataclass(frozen=True)
class Signature:
    """Pickles of format 1 hold these. Their functions converted nothing, and still do not."""

    text: str
    parameters: Row
    result: Declared


def is_signature(item: object) -> bool:
    """Whether it is one of ours or of Numba's own, or a tuple of the parameters' types."""
    if isinstance(item, tuple):
        return all(map(is_signature, item))
    is_numbas = type(item).__module__.startswith(("numba.core.types", "numba.core.typing"))
    return is_numbas or isinstance(item, str | types.Type | types.Signature)


def listed(given: Any) -> list[types.Signature]:
    """From none, one or a list of them."""
    is_several = isinstance(given, list) or (
        isinstance(given, tuple) and any(isinstance(x, str) or hasattr(x, "args") for x in given)
    )
    return [read(each) for each in (given if is_several else [] if given is None else [given])]


def read(signature: Any) -> types.Signature:
    found = evaluate(signature) if isinstance(signature, str) else signature
    if hasattr(found, "return_type"):
        return types.Signature(found.return_type, tuple(found.args))
    return types.Signature(None, found if isinstance(found, tuple) else (found,))


def row_of(signature: types.Signature, count: int, name: str) -> Row:
    """`count` is how many parameters the function `name` has."""
    if len(signature.args) != count:
        raise TypeError(
            f"the signature has {len(signature.args)} parameters, but {name} has {count}"
        )
    return tuple(map(declared_by, (*signature.args, signature.return_type)))
