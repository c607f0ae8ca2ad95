"""`vectorize` and `guvectorize`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from loopwright.compat import ufuncs
from loopwright.compat.ufuncs import PLAIN, Layout, Loop, Made
from loopwright.dispatch import signatures
from loopwright.dispatch.converting import with_whole_ranges
from loopwright.dispatch.decorator import jit, plain_function
from loopwright.dispatch.dispatcher import Dispatcher
from loopwright.dispatch.recompiling import generated
from loopwright.errors import UnsupportedError
from loopwright.stdlib import declarations, kernels, types
from loopwright.stdlib.declarations import Row

_TARGETS = ("cpu", "parallel")
_SCOPE = {
    "cast": types.cast,
    "converted": declarations.converted,
    "loop_for": declarations.loop_for,
    "mapped": kernels.mapped,
}


def vectorize(first: Any = None, /, *, identity: Any = None, **options: Any) -> Any:
    """Make a ufunc of a function of numbers, for a list of signatures or for any types."""
    if identity not in ufuncs.IDENTITIES:
        raise ValueError(f"`identity` is 0, 1, None or 'reorderable', not {identity!r}")
    is_bare = callable(first) and not signatures.is_signature(first)

    def decorate(function: Any) -> DUFunc:
        declared = [] if is_bare else signatures.listed(first)
        return DUFunc(_kernel(function, options), declared, identity)

    return decorate(first) if is_bare else decorate


def guvectorize(*given: Any, writable_args: object = (), **options: Any) -> Any:
    """Make a generalised ufunc: `guvectorize(signatures, layout)`, or the layout alone.

    The function fills its outputs, which are its last parameters.
    """
    if len(given) not in (1, 2):
        raise TypeError("guvectorize takes a list of signatures and a layout, or a layout alone")
    declared = signatures.listed(given[0]) if len(given) == 2 else []
    layout = Layout.read(given[-1])
    options.pop("identity", None)
    return lambda function: GUFunc(_kernel(function, options), declared, layout)


def _kernel(function: Any, options: dict[str, Any]) -> Any:
    """What cannot be compiled is left to CPython, with a warning, whatever `nopython` says."""
    if options.get("target", "cpu") not in _TARGETS:
        raise ValueError(f"`target` is 'cpu' or 'parallel', not {options['target']!r}")
    kept = {name: value for name, value in options.items() if name not in ("target", "nopython")}
    return jit(with_whole_ranges(plain_function(function)), **kept)


def _dtype(declared: object) -> np.dtype[Any]:
    if not isinstance(declared, str):
        raise TypeError("the operands of a ufunc are numbers, or arrays of them")
    return np.dtype(declared.removesuffix("[]"))


class _Ufunc:
    """What the two kinds share. Their NumPy ufuncs are made when they are first needed."""

    __name__: str
    _kernel: Dispatcher
    _declared: Sequence[types.Signature]
    _rows: Sequence[Row]
    _layout: Layout
    _made: dict[object, Made]
    identity: Any = None
    signature: str | None = None

    @property
    def nin(self) -> int:
        return self._layout.inputs

    @property
    def nargs(self) -> int:
        return len(self._layout.cores)

    @property
    def nout(self) -> int:
        return self.nargs - self.nin

    @property
    def types(self) -> list[str]:
        codes = ("".join(_dtype(each).char for each in row) for row in self._rows)
        return [f"{code[: self.nin]}->{code[self.nin :]}" for code in codes]

    @property
    def ntypes(self) -> int:
        return len(self._rows)

    def _describe(self, kernel: Dispatcher) -> None:
        functools.update_wrapper(self, kernel.py_func, updated=())  # type: ignore[arg-type]
        self._kernel, self._made = kernel, {}

    def _ufunc(self, rows: Sequence[Row]) -> Any:
        if (key := tuple(rows)) not in self._made:
            loops = [Loop([*map(_dtype, row)], self._loop(row)) for row in rows]
            identity = ufuncs.IDENTITIES[self.identity]
            made = ufuncs.make(self.__name__, self._layout, loops, identity, bool(self.signature))
            self._made.setdefault(key, made)
        return self._made[key].ufunc

    def _loop(self, row: Row) -> Dispatcher:
        names = [f"x{at}" for at in range(self.nargs)]
        text = (
            f"def loop({', '.join(names)}):\n"
            f"    for i in range(len(x0)):\n"
            f"        {self._step(names, row)}\n"
        )
        kernel: Any = self._kernel
        loop = generated(text, kernel.py_func, kernel=kernel.py_func, **_SCOPE)
        return Dispatcher(loop, kernel.options, kernel.cache)

    def _step(self, names: Sequence[str], row: Row) -> str:
        """The statement for position `i` of the operands."""
        raise NotImplementedError

    def _element(self, name: str, declared: object) -> str:
        return f"converted({name}[i], {declared!r})" if self._rows else f"{name}[i]"


class DUFunc(_Ufunc, Dispatcher):
    """A plain call is a compiled function of its own, which other compiled code may call too."""

    __call__ = Dispatcher.__call__

    def __init__(
        self, kernel: Dispatcher, declared: Sequence[types.Signature], identity: Any
    ) -> None:
        function, count = kernel.py_func, kernel.py_func.__code__.co_argcount
        rows = [signatures.row_of(each, count, function.__qualname__) for each in declared]
        self._declared, self._layout = declared, Layout(((),) * (count + 1), count)
        self._rows = tuple(row if row[-1] else self._completed(kernel, row[:-1]) for row in rows)
        self.identity = identity
        Dispatcher.__init__(self, _whole(function, self._rows), kernel.options, kernel.cache)
        self._describe(kernel)
        if self.__call__ is self.py_func:
            self.__call__ = self._bind_and_call  # type: ignore[method-assign]

    @staticmethod
    def _completed(kernel: Dispatcher, inputs: Row) -> Row:
        """With the type of the result, which the compiler finds."""
        empty = [np.empty(0, _dtype(each)) for each in inputs]
        return (*inputs, DUFunc(kernel, (), None)(*empty).dtype.name)

    def _bind_and_call(self, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != self.nin or not PLAIN.issuperset(map(type, args)):
            return self._in_general(*args, **kwargs)
        return self._positional(*args)

    def _missed(self, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != self.nin or not PLAIN.issuperset(map(type, args)):
            return self._in_general(*args, **kwargs)
        return super()._missed(*args)

    def _fall_back(self, refusal: UnsupportedError) -> Callable[..., Any]:
        """Operands that compiled code does not take are NumPy's to convert."""
        return self._in_general if self._rows else super()._fall_back(refusal)

    def _in_general(self, *args: Any, **kwargs: Any) -> Any:
        return self._apply("__call__", args[: self.nin], args, kwargs)

    def _apply(
        self, method: str, operands: Sequence[Any], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> Any:
        if (result := ufuncs.overridden(self, method, args, kwargs)) is not NotImplemented:
            return result
        if len(operands) != self.nin:
            raise TypeError(f"{self.__name__} takes {self.nin} inputs, not {len(operands)}")
        rows = self._rows or [self._row_for(tuple(np.asarray(x).dtype.name for x in operands))]
        return getattr(self._ufunc(rows), method)(*args, **kwargs)

    @functools.cache  # noqa: B019
    def _row_for(self, dtypes: tuple[str, ...]) -> Row:
        return (*dtypes, self._positional(*(np.empty(0, each) for each in dtypes)).dtype.name)

    def _folded(self, method: str, array: Any, *args: Any, **kwargs: Any) -> Any:
        operand = np.empty(
            0, kwargs.get("dtype") or getattr(array, "dtype", np.asarray(array).dtype)
        )
        if not self._rows and self.nin == 2:
            # The running result is an operand too, so both take its type.
            operand = np.empty(0, self._row_for((operand.dtype.name,) * 2)[-1])
        return self._apply(method, [operand] * 2, (array, *args), kwargs)

    reduce = functools.partialmethod(_folded, "reduce")
    accumulate = functools.partialmethod(_folded, "accumulate")
    reduceat = functools.partialmethod(_folded, "reduceat")

    def outer(self, *operands: Any, **kwargs: Any) -> Any:
        return self._apply("outer", operands, operands, kwargs)

    def at(self, array: Any, indices: Any, *others: Any) -> None:
        self._apply("at", (array, *others), (array, indices, *others), {})

    def _step(self, names: Sequence[str], row: Row) -> str:
        elements = ", ".join(map(self._element, names[:-1], row))
        return f"{names[-1]}[i] = cast(kernel({elements}), {row[-1]!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return DUFunc, (self._kernel, self._declared, self.identity)


def _whole(function: FunctionType, rows: Sequence[Row]) -> FunctionType:
    """The function of whole operands."""
    names = [f"x{at}" for at in range(function.__code__.co_argcount)]
    listed = ", ".join(names)
    converted = ", ".join(f"converted({name}, loop[{at}])" for at, name in enumerate(names))
    result = f"cast(kernel({converted}), loop[-1])" if rows else f"kernel({listed})"
    text = f"def element(loop, {listed}):\n    return {result}\n"
    element = generated(text, function, kernel=function, **_SCOPE)
    loop = f"loop_for({rows!r}, {listed})" if rows else "None"
    text = f"def ufunc({listed}):\n    return mapped(element, {loop}, {listed})\n"
    return generated(text, function, element=element, **_SCOPE)


class GUFunc(_Ufunc):
    def __init__(
        self, kernel: Dispatcher, declared: Sequence[types.Signature], layout: Layout
    ) -> None:
        self._describe(kernel)
        self._declared, self._layout, self.signature = declared, layout, str(layout)
        if kernel.__code__.co_argcount != self.nargs:
            raise TypeError(f"the layout {layout} does not fit the parameters of {self.__name__}")
        self._rows = [signatures.row_of(each, self.nargs, self.__name__)[:-1] for each in declared]
        self._all: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs or not PLAIN.issuperset(map(type, args)):
            result = ufuncs.overridden(self, "__call__", args, kwargs)
            if result is not NotImplemented:
                return result
        if not self._rows:
            return self._ufunc([self._row_for(args, kwargs.get("out", ()))])(*args, **kwargs)
        self._all = self._all or self._ufunc(self._rows)
        return self._all(*args, **kwargs)

    def _row_for(self, args: Sequence[Any], out: Any) -> Row:
        operands = (*args, *(out if isinstance(out, tuple) else (out,)))
        if len(operands) != self.nargs:
            raise TypeError(
                f"{self.__name__} has no signatures, so it takes its outputs too: "
                f"{self.nargs} operands, not {len(operands)}"
            )
        return tuple([np.asarray(each).dtype.char for each in operands])

    def _step(self, names: Sequence[str], row: Row) -> str:
        """An output without core axes is an array of one element, as an input may be declared."""

        def operand(at: int) -> str:
            if self._layout.cores[at]:
                return f"{names[at]}[i]"
            if at >= self.nin or not declarations.is_number(row[at]):
                return f"{names[at]}[i, None]"
            return self._element(names[at], row[at])

        return f"kernel({', '.join(map(operand, range(self.nargs)))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return GUFunc, (self._kernel, self._declared, self._layout)
