"""What runs in place of a function's refused code."""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from loopwright.dispatch.observing import Record
from loopwright.dispatch.splitting.rewriting import split
from loopwright.dispatch.splitting.running import Compiler, Notice
from loopwright.errors import UnsupportedError


class FallBack:
    """That of one function. `compiler` gives the dispatcher for one of its loops or helpers."""

    def __init__(self, function: FunctionType, compiler: Compiler, record: Record | None) -> None:
        self._function, self._compiler, self._record = function, compiler, record
        self._split: dict[CodeType, Callable[..., Any]] = {}
        self.notice = Notice(function)
        if record:
            record.reasons.append(self.notice.reasons)

    def __call__(self, refusal: UnsupportedError) -> Callable[..., Any]:
        function, code = self._function, self._function.__code__
        if code not in self._split:
            self._split[code] = split(function, refusal, self._compiler, self.notice, self._record)
        return self._split[code]
