"""NumPy ufuncs whose loops are compiled functions.

NumPy itself then broadcasts, casts, and serves `out`, `where`, `axes`, `reduce` and the like.
"""

from __future__ import annotations

import copyreg
import ctypes
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from loopwright.dispatch.decorator import plain_function
from loopwright.dispatch.dispatcher import Dispatcher
from loopwright.errors import UnsupportedError
from loopwright.options import Options
from loopwright.runtime.support import obstacle

#: Where `PyUFunc_FromFuncAndDataAndSignature` stands in NumPy's table.
_CONSTRUCTOR = 31
#: NumPy's code for each.
IDENTITIES = {None: -1, "reorderable": -2, 0: 0, 1: 1}
_OPERAND = r"\((?:\w+(?:,\w+)*)?\)"
_OPERANDS = rf"{_OPERAND}(?:,{_OPERAND})*"


@dataclass(frozen=True)
class Layout:
    """The names of each operand's core axes, and how many of the operands are inputs."""

    cores: tuple[tuple[str, ...], ...]
    inputs: int

    @classmethod
    def read(cls, text: str) -> Layout:
        bare = "".join(text.split())
        if not re.fullmatch(rf"{_OPERANDS}(?:->(?:{_OPERANDS})?)?", bare):
            raise ValueError(f"cannot read the layout {text!r}; write one like '(n),()->(n)'")
        cores = (tuple(re.findall(r"\w+", each)) for each in re.findall(_OPERAND, bare))
        return cls(tuple(cores), bare.partition("->")[0].count("("))

    def __str__(self) -> str:
        operands = [f"({','.join(core)})" for core in self.cores]
        sides = operands[: self.inputs], operands[self.inputs :]
        return "->".join(",".join(side) for side in sides if side)


@dataclass(frozen=True)
class Loop:
    """`run` takes one array for each operand, with an outer axis before its core axes.

    If it `works_in_place`, it takes `None` for a first operand that is the output.
    """

    dtypes: Sequence[np.dtype[Any]]
    run: Callable[..., object]
    works_in_place: bool


@dataclass(frozen=True)
class _Owned:
    """What a ufunc points into, and the call that makes it again in another process."""

    tables: object
    recipe: tuple[Any, ...]


_OWNED: WeakValueDictionary[int, _Owned] = WeakValueDictionary()


def make(name: str, layout: Layout, loops: Sequence[Loop], identity: int, recipe: Any) -> Any:
    """`recipe` is what `__reduce__` would give for the ufunc."""
    from loopwright.runtime.c_loops import give_to

    cores = layout.cores
    spares = [
        [np.empty((0,) * (1 + len(core)), x)[:] for x, core in zip(each.dtypes, cores, strict=True)]
        for each in loops
    ]
    plans = [_plan(layout, *pair) for pair in zip(loops, spares, strict=True)]
    tables = (
        np.full(len(loops), _inner_loop(), np.uintp),
        np.array([plan.ctypes.data for plan in plans], np.uintp),
        np.array([dtype.num for loop in loops for dtype in loop.dtypes], np.int8),
    )
    label, outputs = name.encode(), len(layout.cores) - layout.inputs
    ufunc = _constructor()(
        *(table.ctypes.data for table in tables),
        *(len(loops), layout.inputs, outputs, identity, label, None, 0),
        str(layout).encode() if any(layout.cores) else None,
    )
    _OWNED[id(ufunc)] = owned = _Owned((loops, spares, plans, tables, label), recipe)
    give_to(ufunc, owned)
    return ufunc


def _plan(layout: Layout, loop: Loop, spares: Sequence[object]) -> Any:
    """See `backend/native/ufuncs.ll`."""
    names = list(dict.fromkeys(name for core in layout.cores for name in core))
    words = [id(loop.run), len(layout.cores), loop.works_in_place]
    for spare, core in zip(spares, layout.cores, strict=True):
        words += [id(spare), *(1 + names.index(axis) for axis in core)]
    return np.array(words, np.intp)


def _pickled(ufunc: np.ufunc, as_numpy: Any = copyreg.dispatch_table[np.ufunc]) -> Any:
    """Dask and xarray are handed the ufunc itself, which NumPy could pickle only by name."""
    return owned.recipe if (owned := _OWNED.get(id(ufunc))) else as_numpy(ufunc)


def _nothing() -> None:
    pass


@cache
def _inner_loop() -> int:
    from loopwright.runtime.native import RUNTIME

    if reason := obstacle():
        raise UnsupportedError(reason, "use `np.vectorize`")
    if not RUNTIME.loaded:
        # The runtime comes with the first compiled function, from the cache if it is there.
        Dispatcher(plain_function(_nothing), Options(nopython=True), cache=True)._specialise()
    assert RUNTIME.loaded
    return RUNTIME.loaded.ufunc_loop


@cache
def _constructor() -> Any:
    from loopwright.runtime.c_loops import api_function

    copyreg.pickle(np.ufunc, _pickled)
    address, text, number = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int
    kind = ctypes.PYFUNCTYPE(
        ctypes.py_object, *[address] * 3, *[number] * 4, text, text, number, text
    )
    return kind(api_function("_UFUNC_API", _CONSTRUCTOR))
