"""What the patterns of a `match` ask of their subject."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

#: In a pattern of one of these classes, the one positional pattern is for the subject itself.
_MATCH_THEMSELVES = (int, float, str, bytes, tuple, list, dict, set, frozenset)


def is_sequence(subject: Any) -> bool:
    return isinstance(subject, Sequence) and not isinstance(subject, (str, bytes))


def name_at(kind: Any, position: int) -> str | None:
    """The name of the attribute for a positional pattern; `None` for the subject itself."""
    is_named = hasattr(kind, "__match_args__")
    if position >= (len(kind.__match_args__) if is_named else issubclass(kind, _MATCH_THEMSELVES)):
        raise TypeError("the class takes fewer positional sub-patterns")
    return kind.__match_args__[position] if is_named else None


def has_part(subject: Any, name: str | None) -> bool:
    return name is None or hasattr(subject, name)


def part(subject: Any, name: str | None) -> Any:
    return subject if name is None else getattr(subject, name)
