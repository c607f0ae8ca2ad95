"""The members of Numba's dispatchers that programs use, for ours."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from loopwright.options import Options
from loopwright.runtime.records import Structured, is_record_or_recarray
from loopwright.stdlib import types

#: What a subclass of `ndarray` defines to keep attributes of its own.
_BOOKKEEPING = ("array_finalize", "doc", "init", "new", "reduce", "repr", "setstate", "str")
_BEHAVIOUR = frozenset(dir(np.ndarray)) - {f"__{name}__" for name in _BOOKKEEPING}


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

    def _takes_as_plain(self, value: object) -> bool:
        """Whether `njit` views it as an `ndarray`: if a signature asks, or its class only adds."""
        bases = type(value).__mro__
        added = bases[: bases.index(np.ndarray)] if np.ndarray in bases else ()
        if is_record_or_recarray(value):
            return True
        if not added or added == (np.memmap,) or hasattr(value, "_mask"):
            return False
        return bool(self.declared) or all(_BEHAVIOUR.isdisjoint(vars(base)) for base in added)

    def _on_plain_views(self, run: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """An argument that is returned keeps its class."""
        pairs = [(x, np.asarray(x) if self._takes_as_plain(x) else x) for x in arguments]
        result = run(*(Structured(y, type(x)) if is_record_or_recarray(x) else y for x, y in pairs))
        return next((x for x, view in pairs if view is result), result)
