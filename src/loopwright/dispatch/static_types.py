"""What type checkers and editors see of a compiled function: its own parameters and result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeAlias, TypeVar, overload

from loopwright.report import Report
from loopwright.report.splitting import SplitReport
from loopwright.stdlib.types import Signature

P = ParamSpec("P")
Rest = ParamSpec("Rest")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

Signatures: TypeAlias = str | Signature | Sequence[Any] | None


class Compiled(Protocol[P, R_co]):
    __name__: str

    @property
    def py_func(self) -> Callable[P, R_co]: ...
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...
    def explain(self, *args: P.args, **kwargs: P.kwargs) -> Report | SplitReport: ...
    def profile(self, *args: P.args, **kwargs: P.kwargs) -> Report | SplitReport: ...
    def __getattr__(self, name: str) -> Any: ...
    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...
    @overload
    def __get__(
        self: Compiled[Concatenate[Any, Rest], R], instance: object, owner: type, /
    ) -> Callable[Rest, R]: ...


class Decorator(Protocol):
    def __call__(self, function: Callable[P, R], /) -> Compiled[P, R]: ...
