"""The members of Numba's dispatchers that programs use, for ours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from loopwright.options import Options
from loopwright.stdlib import types


class NumbaMethods:
    __slots__ = ("cache", "declared", "options", "signatures")
    cache: bool
    options: Options
    #: The signatures that the decorator was given.
    declared: Sequence[Any]
    #: The types of the arguments: those that were declared, or else those compiled for so far.
    signatures: list[tuple[types.Type, ...]]

    @property
    def overloads(self) -> dict[tuple[types.Type, ...], None]:
        return dict.fromkeys(self.signatures)

    @property
    def targetoptions(self) -> dict[str, object]:
        return {name: getattr(self.options, name) for name in ("fastmath", "parallel", "nopython")}

    def compile(self, signature: object) -> Any:
        """The function itself. Compiling waits for a call."""
        return self

    def disable_compile(self, val: bool = True) -> None:
        """No effect: a call with other types is still compiled."""

    def recompile(self) -> None:
        """No effect: a call sees by itself that a global has changed."""

    def enable_caching(self) -> None:
        self.cache = True

    def _note_signature(self, arguments: Sequence[object]) -> None:
        row = tuple(map(types.typeof, arguments))
        if not self.declared and row not in self.signatures:
            self.signatures.append(row)


def is_convertible_array(value: object) -> bool:
    """Whether it is of a subclass, which a signature makes a plain array. A mask is never lost."""
    is_subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray
    return is_subclass and not hasattr(value, "_mask")
