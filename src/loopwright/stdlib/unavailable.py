"""Numba's names for writing LLVM's IR and for GPUs. They import, and are refused where used."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from loopwright.errors import UnsupportedError

T = TypeVar("T")


class Unavailable(type):
    """Each is a class, so that a module can derive from it or test for its instances."""

    def __getattr__(cls, name: str) -> Unavailable:
        return member_of(cls.__name__, name)

    def __getitem__(cls, _: object) -> Unavailable:
        return cls

    def __call__(cls, *arguments: object, **keywords: object) -> NoReturn:
        raise UnsupportedError(*cls.refusal)


def unavailable(name: str) -> Unavailable:
    refusal = f"`{name}` needs Numba's own compiler", "write what it does in plain Python"
    return Unavailable(name, (), {"refusal": refusal})


def member_of(owner: str, name: str) -> Unavailable:
    """Tools that inspect objects ask for private and special names, and get none."""
    if name.startswith("_") or name == "py_func":
        raise AttributeError(name)
    return unavailable(f"{owner}.{name}")


def without_effect(*arguments: object, **options: object) -> Callable[[T], T]:
    """A decorator that teaches Numba's compiler a class. Ours reads the class itself."""
    return lambda target: target


def kernel_for_gpu(function: Any = None, /, *arguments: object, **options: object) -> Any:
    """`cuda.jit`, with or without a signature."""
    is_bare = hasattr(function, "__code__")
    return unavailable(f"cuda.jit({function.__name__})") if is_bare else kernel_for_gpu
