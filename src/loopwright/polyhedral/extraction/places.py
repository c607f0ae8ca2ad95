"""Where the code of a block runs."""

from __future__ import annotations

from dataclasses import dataclass

from loopwright.polyhedral.model.sets import Set


@dataclass(frozen=True)
class Place:
    """Code runs at most in `domain`, and if `is_exact`, in all of it."""

    domain: Set
    is_exact: bool = True
    #: Whether no condition stands between it and the start of the region.
    is_main: bool = True
    #: In a branch: the domain of the innermost loop around it.
    unconditional: Set | None = None
