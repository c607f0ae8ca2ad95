"""NumPy ufuncs whose loops are compiled functions.

NumPy itself then broadcasts, casts, and serves `out`, `where`, `axes`, `reduce` and the like.
"""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from loopwright.dispatch.decorator import plain_function
from loopwright.dispatch.dispatcher import Dispatcher
from loopwright.options import Options

#: Where `PyUFunc_FromFuncAndDataAndSignature` stands in NumPy's table.
_CONSTRUCTOR = 31
#: NumPy's code for each.
IDENTITIES = {None: -1, "reorderable": -2, 0: 0, 1: 1}
#: They have no `__array_ufunc__` of their own.
PLAIN = frozenset({np.ndarray, bool, int, float, complex, *np.sctypeDict.values()})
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
    """`run` takes one array for each operand, with an outer axis before its core axes."""

    dtypes: Sequence[np.dtype[Any]]
    run: Callable[..., object]


@dataclass(frozen=True)
class Made:
    """The ufunc points into what is `kept`."""

    ufunc: Any
    kept: object


def make(name: str, layout: Layout, loops: Sequence[Loop], identity: int, is_general: bool) -> Made:
    names = list(dict.fromkeys(name for core in layout.cores for name in core))
    plans = []
    for loop in loops:
        words = [id(loop.run), len(layout.cores)]
        for dtype, core in zip(loop.dtypes, layout.cores, strict=True):
            words += [id(dtype), len(core), *(1 + names.index(axis) for axis in core)]
        plans.append(np.array(words, np.intp))
    tables = (
        np.full(len(loops), _inner_loop(), np.uintp),
        np.array([plan.ctypes.data for plan in plans], np.uintp),
        np.array([dtype.num for loop in loops for dtype in loop.dtypes], np.int8),
    )
    label, outputs = name.encode(), len(layout.cores) - layout.inputs
    ufunc = _constructor()(
        *(table.ctypes.data for table in tables),
        *(len(loops), layout.inputs, outputs, identity, label, None, 0),
        str(layout).encode() if is_general else None,
    )
    return Made(ufunc, (loops, plans, tables, label))


def _nothing() -> None:
    pass


@cache
def _inner_loop() -> int:
    from loopwright.runtime.native import RUNTIME

    if not RUNTIME.loaded:
        # The runtime comes with the first compiled function, from the cache if it is there.
        Dispatcher(plain_function(_nothing), Options(nopython=True), cache=True)._specialise()
    assert RUNTIME.loaded
    return RUNTIME.loaded.ufunc_loop


@cache
def _constructor() -> Any:
    from loopwright.runtime.c_loops import api_function

    address, text, number = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int
    kind = ctypes.PYFUNCTYPE(
        ctypes.py_object, *[address] * 3, *[number] * 4, text, text, number, text
    )
    return kind(api_function("_UFUNC_API", _CONSTRUCTOR))


def overridden(ufunc: object, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    """What an array of xarray, Dask or pandas makes of the call, or else `NotImplemented`.

    They are given our object, which pickles, rather than NumPy's.
    """
    out = options.get("out", ())
    outputs = out if isinstance(out, tuple) else (out,)
    named = options | ({"out": outputs} if outputs else {})
    for operand in (*inputs, *outputs):
        handler = getattr(type(operand), "__array_ufunc__", None)
        if handler not in (None, np.ndarray.__array_ufunc__):
            result = operand.__array_ufunc__(ufunc, method, *inputs, **named)
            if result is not NotImplemented:
                return result
    return NotImplemented
