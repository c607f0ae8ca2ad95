"""Names that steer Numba's compiler, and need no more than their plain meaning here."""

from __future__ import annotations

from collections.abc import Callable
from types import TracebackType
from typing import Any, NoReturn, TypeVar

from loopwright.errors import UnsupportedError

T = TypeVar("T")


def literally(value: T) -> T:
    """`value`. What must be a constant is compiled in without being asked."""
    return value


def literal_unroll(items: T) -> T:
    """`items`. A loop over a tuple of several types needs no hint."""
    return items


def get_thread_id() -> int:
    """0, since `prange` means what `range` does, on however many threads it runs."""
    return 0


class objmode:
    """`with objmode(x="float64"):` has Python run the block, and declares what it assigns."""

    def __init__(self, **outputs: object) -> None:
        self.outputs = outputs

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        pass


class Intrinsic:
    """A function that writes LLVM's IR for Numba. It is refused where it is called."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__name__ = function.__name__
        self.refusal = (
            f"`{self.__name__}` is an `intrinsic`, which writes IR for Numba's compiler",
            "write it in Python, as `x.bit_count()` or `x.view(np.int32)`",
        )

    def __call__(self, *arguments: object) -> NoReturn:
        raise UnsupportedError(*self.refusal)
