"""`vectorize` and `guvectorize`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from loopwright.compat import ufuncs
from loopwright.compat.ufuncs import Layout, Loop
from loopwright.dispatch import signatures
from loopwright.dispatch.converting import with_whole_ranges
from loopwright.dispatch.decorator import jit, plain_function
from loopwright.dispatch.dispatcher import Dispatcher
from loopwright.dispatch.recompiling import generated
from loopwright.errors import UnsupportedError
from loopwright.stdlib import declarations, kernels, types
from loopwright.stdlib.declarations import Row

_TARGETS = ("cpu", "parallel")
#: Other operands go to NumPy, which knows what to ask of them.
_PLAIN = frozenset({np.ndarray, bool, int, float, complex, *np.sctypeDict.values()})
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


def _dtype_of(operand: Any) -> str:
    """Without computing an array of Dask's."""
    dtype = getattr(operand, "dtype", None)
    return (dtype if isinstance(dtype, np.dtype) else np.asarray(operand).dtype).char


class _Ufunc(kernels.Vectorized):
    """What the two kinds share. Their NumPy ufuncs are made when they are first needed."""

    __name__: str
    _kernel: Dispatcher
    _declared: Sequence[types.Signature]
    _rows: tuple[Row, ...]
    _layout: Layout
    _made: dict[object, Any]
    identity: Any = None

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

    @property
    def ufunc(self) -> Any:
        """NumPy's own object, for the declared signatures."""
        return self._ufunc(self._rows) if self._rows else self

    def _describe(self, kernel: Dispatcher) -> None:
        functools.update_wrapper(self, kernel.py_func, updated=())  # type: ignore[arg-type]
        self._kernel, self._made = kernel, {}

    def _ufunc(self, rows: tuple[Row, ...]) -> Any:
        if rows not in self._made:
            loops, identity = [*map(self._loop, rows)], ufuncs.IDENTITIES[self.identity]
            recipe = _Ufunc._ufunc, (self, rows)
            made = ufuncs.make(self.__name__, self._layout, loops, identity, recipe)
            self._made.setdefault(rows, made)
        return self._made[rows]

    def _loop(self, row: Row) -> Loop:
        names = [f"x{at}" for at in range(self.nargs)]
        text = "\n    ".join([f"def loop({', '.join(names)}):", *self._body(names, row)])
        kernel: Any = self._kernel
        loop = generated(text, kernel.py_func, kernel=kernel.py_func, **_SCOPE)
        run = Dispatcher(loop, kernel.options, kernel.cache)
        return Loop([*map(_dtype, row)], run, not self.signature and row[0] == row[-1])

    def _body(self, names: Sequence[str], row: Row) -> list[str]:
        """The lines that work through a run of each operand."""
        raise NotImplementedError

    def _element(self, number: str, declared: object) -> str:
        return f"converted({number}, {declared!r})" if self._rows else number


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
        self._by_dtypes: dict[tuple[np.dtype[Any], ...], Any] = {}
        self._reductions: dict[tuple[np.dtype[Any], int], Dispatcher | None] = {}
        if self.__call__ is self.py_func:
            self.__call__ = self._bind_and_call  # type: ignore[method-assign]

    def __get__(self, instance: object, owner: type | None = None) -> DUFunc:
        """A ufunc in a class does not become a method."""
        return self

    def add(self, signature: object) -> None:
        """No effect: without signatures, a ufunc is compiled for the types that it meets."""

    _compile_for_argtys = add

    @staticmethod
    def _completed(kernel: Dispatcher, inputs: Row) -> Row:
        """With the type of the result, which the compiler finds."""
        empty = [np.empty(0, _dtype(each)) for each in inputs]
        return (*inputs, DUFunc(kernel, (), None)._result_dtype(empty).name)

    def _result_dtype(self, empty: Sequence[Any]) -> Any:
        """CPython cannot tell it from empty inputs, so `np.seterr` must not leave it the call."""
        with np.errstate(all="ignore"):
            return self._positional(*empty).dtype

    def _bind_and_call(self, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or not self._are_plain_inputs(args):
            return self._for(args)(*args, **kwargs)
        return self._positional(*args)

    def _missed(self, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or not self._are_plain_inputs(args):
            return self._for(args)(*args, **kwargs)
        return super()._missed(*args)

    def _are_plain_inputs(self, operands: Sequence[object]) -> bool:
        return len(operands) == self.nin and _PLAIN.issuperset(map(type, operands))

    def _fall_back(self, refusal: UnsupportedError) -> Callable[..., Any]:
        """Operands that compiled code does not take are NumPy's to convert."""
        return self.ufunc if self._rows else super()._fall_back(refusal)

    def _for(self, operands: Sequence[Any]) -> Any:
        """The ufunc that has a loop for the inputs among these."""
        dtypes = () if self._rows else self._loop_dtypes(operands[: self.nin])
        if dtypes not in self._by_dtypes:
            rows = self._rows or (tuple(each.name for each in dtypes),)
            self._by_dtypes[dtypes] = self._ufunc(rows)
        return self._by_dtypes[dtypes]

    def ufunc_for(self, method: str, operands: Sequence[Any]) -> Any:
        is_folding = method in ("reduce", "accumulate", "reduceat")
        return self._folding(operands[0], None) if is_folding else self._for(operands)

    def _loop_dtypes(self, inputs: Sequence[Any]) -> tuple[np.dtype[Any], ...]:
        """That of the result is not kept, since rebinding a global may change it."""
        if len(inputs) != self.nin:
            raise TypeError(f"{self.__name__} takes {self.nin} inputs, not {len(inputs)}")
        empty = [np.empty(0, _dtype_of(each)) for each in inputs]
        return (*(each.dtype for each in empty), self._result_dtype(empty))

    def _folding(self, array: Any, dtype: Any) -> Any:
        """The running result is an operand too, so both take its type."""
        if self._rows:
            return self._for(())
        operand = np.empty(0, dtype or _dtype_of(array))
        return self._for([np.empty(0, self._for([operand] * 2).types[0][-1])] * 2)

    def reduce(self, array: Any, axis: Any = 0, dtype: Any = None, **options: Any) -> Any:
        is_plain = type(array) is np.ndarray and type(axis) is int and dtype is None and not options
        if is_plain and array.flags.c_contiguous and -array.ndim <= axis < array.ndim:
            if (key := (array.dtype, axis)) not in self._reductions:
                self._reductions[key] = self._reduction(*key)
            if (reduction := self._reductions[key]) and array.size and self._keeps(array.dtype):
                return reduction(array)
        return self._folding(array, dtype).reduce(array, axis, dtype, **options)

    def _keeps(self, dtype: np.dtype[Any]) -> bool:
        """Whether a loop that stayed in this dtype still does."""
        return bool(self._rows) or self._result_dtype([np.empty(0, dtype)] * 2) == dtype

    def _reduction(self, dtype: np.dtype[Any], axis: int) -> Dispatcher | None:
        """The whole of it as one loop nest, if there is a loop that stays in this dtype."""
        from loopwright.stdlib.numpy.ufunc_methods import folded

        loops = self.types or self._folding(np.empty(0, dtype), None).types
        if not dtype.isnative or f"{dtype.char}{dtype.char}->{dtype.char}" not in loops:
            return None
        identity = None if self.identity == "reorderable" else self.identity
        text = f"def reduce(a):\n    return folded(ufunc, moveaxis(a, {axis}, -1), {identity})\n"
        function = generated(text, self.py_func, ufunc=self, folded=folded, moveaxis=np.moveaxis)
        return Dispatcher(function, self.options, self.cache)

    def accumulate(self, array: Any, axis: int = 0, dtype: Any = None, **options: Any) -> Any:
        return self._folding(array, dtype).accumulate(array, axis, dtype, **options)

    def reduceat(self, array: Any, *args: Any, **options: Any) -> Any:
        return self._folding(array, options.get("dtype")).reduceat(array, *args, **options)

    def outer(self, *operands: Any, **options: Any) -> Any:
        return self._for(operands).outer(*operands, **options)

    def at(self, array: Any, indices: Any, *others: Any) -> None:
        self._for((array, *others)).at(array, indices, *others)

    def _body(self, names: Sequence[str], row: Row) -> list[str]:
        """In `reduce`, the output is the first input, and may be one element over and over."""
        first, *others, out = names

        def step(own: str) -> str:
            elements = map(self._element, [own, *(f"{name}[i]" for name in others)], row)
            return f"cast(kernel({', '.join(elements)}), {row[-1]!r})"

        each = f"for i in range(len({out})):"
        return [
            f"if {first} is not None:",
            f"    {each} {out}[i] = {step(f'{first}[i]')}",
            f"elif {out}.strides[0] != 0:",
            f"    {each} {out}[i] = {step(f'{out}[i]')}",
            f"elif len({out}):",
            f"    total = {out}[0]",
            f"    {each} total = {step('total')}",
            f"    {out}[0] = total",
        ]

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
    checks = (
        f"require_fit({name}, loop[{at}])"
        for at, name in enumerate(names)
        if any(_dtype(row[at]).kind in "iu" for row in rows)
    )
    lines = [f"loop = {loop}", *checks, f"return mapped(element, loop, {listed})"]
    text = "\n    ".join([f"def ufunc({listed}):", *lines])
    return generated(text, function, element=element, require_fit=_require_fit, **_SCOPE)


def _require_fit(operand: Any, dtype: str) -> None:
    """NumPy raises for a Python `int` that the loop's integers cannot hold."""
    if isinstance(operand, int) and np.issubdtype(np.dtype(dtype), np.integer):
        np.dtype(dtype).type(operand)


class GUFunc(_Ufunc):
    """With signatures, `__call__` holds NumPy's ufunc from the first call on."""

    __slots__ = ("__call__",)
    __call__: Callable[..., Any]

    def __init__(
        self, kernel: Dispatcher, declared: Sequence[types.Signature], layout: Layout
    ) -> None:
        self._describe(kernel)
        self._declared, self._layout, self.signature = declared, layout, str(layout)
        if kernel.__code__.co_argcount != self.nargs:
            raise TypeError(f"the layout {layout} does not fit the parameters of {self.__name__}")
        rows = (signatures.row_of(each, self.nargs, self.__name__) for each in declared)
        self._rows = tuple(row[:-1] for row in rows)
        self.__call__ = self._first_call if declared else self._by_operands

    def _first_call(self, *args: Any, **kwargs: Any) -> Any:
        self.__call__ = self._ufunc(self._rows)
        return self(*args, **kwargs)

    def _by_operands(self, *args: Any, **kwargs: Any) -> Any:
        out = kwargs.get("out", ())
        operands = (*args, *(out if isinstance(out, tuple) else (out,)))
        if len(operands) != self.nargs:
            raise TypeError(
                f"{self.__name__} has no signatures, so it takes its outputs too: "
                f"{self.nargs} operands, not {len(operands)}"
            )
        return self.ufunc_for("__call__", operands)(*args, **kwargs)

    def ufunc_for(self, method: str, operands: Sequence[Any]) -> Any:
        return self._ufunc(self._rows or (tuple(map(_dtype_of, operands)),))

    def _body(self, names: Sequence[str], row: Row) -> list[str]:
        """An output without core axes is an array of one element, as an input may be declared."""

        def operand(at: int) -> str:
            if self._layout.cores[at]:
                return f"{names[at]}[i]"
            if at >= self.nin or not declarations.is_number(row[at]):
                return f"{names[at]}[i, None]"
            return self._element(f"{names[at]}[i]", row[at])

        call = f"kernel({', '.join(map(operand, range(self.nargs)))})"
        return [f"for i in range(len({names[0]})): {call}"]

    def __reduce__(self) -> tuple[Any, ...]:
        return GUFunc, (self._kernel, self._declared, self._layout)
