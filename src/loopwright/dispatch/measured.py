"""Loaded code whose calls are counted and timed."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any

from loopwright.dispatch.observing import Record
from loopwright.dispatch.store import Built
from loopwright.errors import UnsupportedError
from loopwright.runtime.loader import Specialisation


class MeasuredSpecialisation(Specialisation):
    """Its entries are Python functions, which tell its meter when a call begins and ends."""

    def __init__(
        self,
        built: Built,
        function: FunctionType,
        record: Record,
        repeat: Callable[..., Any] | None,
    ) -> None:
        def repeat_measured(*arguments: object) -> Any:
            assert repeat is not None
            refusal = UnsupportedError(
                "Its integers need more than 64 bits",
                "use floats, or reduce them as they grow",
            )
            with record.in_cpython(function, refusal):
                return repeat(*arguments)

        super().__init__(built.code, function, built.interface, record, repeat and repeat_measured)
        use = record.uses[built.code.kernel]
        use.native, self._meter = self, use.meter
        self.call, self.run = use.meter.around(self.call), use.meter.around(self.run)

    @property
    def fallback(self) -> Callable[..., Any]:
        return super().fallback

    @fallback.setter
    def fallback(self, fallback: Callable[..., Any]) -> None:
        self._state[0] = self._meter.passing_on(fallback)
