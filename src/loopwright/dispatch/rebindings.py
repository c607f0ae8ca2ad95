"""Which numbers change so often that compiled code should read them on each call."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import CodeType, FunctionType

from loopwright.dispatch.assumptions import is_same
from loopwright.dispatch.fingerprints import is_value, of_value
from loopwright.runtime.boundary import Path
from loopwright.runtime.paths import follow

#: A number that has been rebound this often is read on each call, no longer compiled in.
REBINDINGS_OF_AN_INPUT = 2
#: So is one that has had this many values in the compiled closures of one `def`.
VALUES_OF_AN_INPUT = 8
_DEFINITIONS_KEPT = 256


class Rebindings:
    """The history of one function, and of the others in `scope` that have its code."""

    def __init__(self, function: FunctionType, scope: object) -> None:
        self._function = function
        self._counts: Counter[Path] = Counter()
        self._values = _captured_values(scope, function.__code__)

    def changing(self) -> frozenset[Path]:
        rebound = [path for path, count in self._counts.items() if count >= REBINDINGS_OF_AN_INPUT]
        varied = [path for path, seen in self._values.items() if len(seen) >= VALUES_OF_AN_INPUT]
        return frozenset(rebound + varied)

    def note_compiled_in(self, numbers: Mapping[Path, object]) -> None:
        for path, number in numbers.items():
            is_captured = path[0].kind in ("closure", "default")
            if is_captured and len(self._values[path]) < VALUES_OF_AN_INPUT:
                self._values[path].add(of_value(number))

    def note_miss(self, numbers: Mapping[Path, object], arguments: Sequence[object]) -> None:
        """Code with these numbers in it could not serve a call."""
        for path, old in numbers.items():
            new = follow(self._function, path, arguments)
            self._counts[path] += is_value(new) and not is_same(new, old)


@lru_cache(maxsize=_DEFINITIONS_KEPT)
def _captured_values(scope: object, code: CodeType) -> defaultdict[Path, set[object]]:
    return defaultdict(set)
