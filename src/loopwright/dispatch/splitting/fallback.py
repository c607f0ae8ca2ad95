"""What runs in place of a function's refused code."""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from loopwright.dispatch.splitting.rewriting import split
from loopwright.dispatch.splitting.running import Compiler, Notice
from loopwright.errors import UnsupportedError


class FallBack:
    """That of one function. `compiler` gives the dispatcher for one of its loops or helpers."""

    def __init__(self, function: FunctionType, compiler: Compiler) -> None:
        self._function, self._compiler = function, compiler
        self._split: dict[CodeType, FunctionType] = {}
        self.notice = Notice(function)

    def __call__(self, refusal: UnsupportedError) -> Callable[..., Any]:
        code = self._function.__code__
        if code not in self._split:
            self._split[code] = split(self._function, refusal, self._compiler, self.notice)
        return self._split[code]
