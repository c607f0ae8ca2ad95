"""`np.linalg`'s solvers and factorisations, as direct calls of its C loops.

Like NumPy, they compute in double precision, and give single precision only if all operands have
it. A loop reports failure through a floating-point flag, which becomes `LinAlgError` here.
"""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence

import numpy as np

from loopwright.frontend.arrays import elements, lazy
from loopwright.frontend.arrays.arguments import array_like, constant, kind_of
from loopwright.frontend.arrays.gufuncs import (
    Gufunc,
    converted,
    or_scalar,
    require_plain_stacks,
    working_copy,
)
from loopwright.frontend.arrays.lazy import ArrayLike, Computed
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    TRUE,
    Array,
    Constant,
    Item,
    NamedTuple,
    Scalar,
    Tuple,
    is_none,
)
from loopwright.ir.core import Value
from loopwright.ir.types import F64

_LOOPS = importlib.import_module("numpy.linalg._umath_linalg")
#: Where the named tuples of the results are defined.
_WRAPPERS = importlib.import_module("numpy.linalg._linalg")
_SINGULAR = "Singular matrix"
_NO_EIGENVALUES = "Eigenvalues did not converge"
_BAD_QR = "Incorrect argument found while performing QR factorization"
_LOWER, _REDUCED = Constant("L"), Constant("reduced")


class _Problem:
    """The operands of one call. The first is a matrix, or a stack of them."""

    def __init__(self, b: Emitter, *items: Item) -> None:
        self._b = b
        self.operands = [array_like(b, item) for item in items]
        if not 2 <= self.operands[0].ndim <= 3:
            raise NotNative
        require_plain_stacks(b, self.operands)
        self.rows, self.columns = b.shape(self.operands[0])[-2:]
        self.least = b.binary("minsi", self.rows, self.columns)
        dtypes = [array.dtype for array in self.operands]
        self._is_complex = any(dtype.kind == "c" for dtype in dtypes)
        self._is_single = all(dtype.char in "fF" for dtype in dtypes)

    def require_square(self) -> _Problem:
        is_square = self._b.compare("eq", self.rows, self.columns)
        _require(self._b, is_square, "Last 2 dimensions of the array must be square")
        return self

    def run(
        self,
        name: str,
        types: str,
        failure: str = "",
        sizes: Mapping[str, Value] | None = None,
        operands: Sequence[ArrayLike] = (),
    ) -> list[Array]:
        """The loop's working copies, and then its results. `types` are those for complex input."""
        b, operands = self._b, operands or self.operands
        if not hasattr(_LOOPS, name):
            raise NotNative
        codes = types.replace("->", "")
        dtypes = [np.dtype(code) for code in (codes if self._is_complex else codes.lower())]
        loop = Gufunc(getattr(_LOOPS, name), dtypes, [array.ndim for array in operands])
        copies = [working_copy(b, *pair) for pair in zip(operands, dtypes, strict=False)]
        results, failed = loop.run(b, copies, sizes, can_fail=bool(failure), overwrites=True)
        if failure:
            _require(b, b.invert(failed), failure)
        return [*copies, *results]

    def result(self, array: ArrayLike) -> Item:
        """In the precision that the caller gets."""
        narrow = {"d": "f", "D": "F"}.get(array.dtype.char) if self._is_single else None
        array = converted(self._b, array, np.dtype(narrow or array.dtype))
        return or_scalar(self._b, array if isinstance(array, Array) else array.force(self._b))

    def results(self, kind: str, arrays: Sequence[ArrayLike]) -> Item:
        return NamedTuple(tuple(map(self.result, arrays)), getattr(_WRAPPERS, kind))


def _require(b: Emitter, condition: Value, message: str) -> None:
    b.check_or_run(condition, "numpy.linalg.LinAlgError", f"raise error({message!r})")


@implements(np.linalg.solve)
def _solve(emitter: Emitter, /, a: Item, b: Item) -> Item:
    problem = _Problem(emitter, a, b).require_square()
    name = "solve1" if problem.operands[1].ndim == 1 else "solve"
    return problem.result(problem.run(name, "DD->D", _SINGULAR)[-1])


@implements(np.linalg.inv)
def _inv(b: Emitter, a: Item) -> Item:
    problem = _Problem(b, a).require_square()
    return problem.result(problem.run("inv", "D->D", _SINGULAR)[-1])


@implements(np.linalg.det)
def _det(b: Emitter, a: Item) -> Item:
    problem = _Problem(b, a).require_square()
    return problem.result(problem.run("det", "D->D")[-1])


@implements(np.linalg.slogdet)
def _slogdet(b: Emitter, a: Item) -> Item:
    problem = _Problem(b, a).require_square()
    return problem.results("SlogdetResult", problem.run("slogdet", "D->Dd")[1:])


@implements(np.linalg.cholesky)
def _cholesky(b: Emitter, a: Item, /, *, upper: Item = FALSE) -> Item:
    name = "cholesky_up" if _constant_flag(upper) else "cholesky_lo"
    problem = _Problem(b, a).require_square()
    return problem.result(problem.run(name, "D->D", "Matrix is not positive definite")[-1])


@implements(np.linalg.eigh)
def _eigh(b: Emitter, a: Item, UPLO: Item = _LOWER) -> Item:
    name, problem = f"eigh_{_triangle(b, UPLO)}", _Problem(b, a).require_square()
    return problem.results("EighResult", problem.run(name, "D->dD", _NO_EIGENVALUES)[1:])


@implements(np.linalg.eigvalsh)
def _eigvalsh(b: Emitter, a: Item, UPLO: Item = _LOWER) -> Item:
    name, problem = f"eigvalsh_{_triangle(b, UPLO)}", _Problem(b, a).require_square()
    return problem.result(problem.run(name, "D->d", _NO_EIGENVALUES)[-1])


@implements(np.linalg.svd)
def _svd(b: Emitter, a: Item, full_matrices: Item = TRUE, compute_uv: Item = TRUE) -> Item:
    if not constant(b, compute_uv, "compute_uv"):
        return _singular_values(b, a)
    name, problem = "svd_f" if _constant_flag(full_matrices) else "svd_s", _Problem(b, a)
    arrays = problem.run(name, "D->DdD", "SVD did not converge", {"p": problem.least})
    return problem.results("SVDResult", arrays[1:])


@implements(np.linalg.svdvals)
def _singular_values(b: Emitter, x: Item, /) -> Item:
    problem = _Problem(b, x)
    arrays = problem.run("svd", "D->d", "SVD did not converge", {"p": problem.least})
    return problem.result(arrays[-1])


@implements(np.linalg.qr)
def _qr(b: Emitter, a: Item, mode: Item = _REDUCED) -> Item:
    how = constant(b, mode, "mode")
    if how not in ("reduced", "r"):
        raise NotNative
    problem = _Problem(b, a)
    factors, scales = problem.run("qr_r_raw", "D->D", _BAD_QR, {"p": problem.least})

    def upper(at: Sequence[Value]) -> Scalar:
        entry, is_upper = elements.load(b, factors, at), b.compare("sle", at[-2], at[-1])
        return Scalar.of(entry.kind, *(b.select(is_upper, part, 0.0) for part in entry.values))

    shape = [*b.shape(factors)[:-2], problem.least, problem.columns]
    triangle = Computed(factors.dtype, shape, upper, (factors.value,))
    if how == "r":
        return problem.result(triangle)
    orthogonal = problem.run("qr_reduced", "DD->D", _BAD_QR, operands=[factors, scales])[-1]
    return problem.results("QRResult", [orthogonal, triangle])


@implements(np.linalg.lstsq)
def _lstsq(emitter: Emitter, /, a: Item, b: Item, rcond: Item = NONE) -> Item:
    return _least_squares(emitter, _Problem(emitter, a, b), rcond)


def _least_squares(b: Emitter, problem: _Problem, rcond: Item) -> Item:
    matrix, sides = problem.operands
    if matrix.ndim != 2 or sides.ndim not in (1, 2):
        raise NotNative
    rows, columns, zero = problem.rows, problem.columns, b.constant(0)
    cutoff = _cutoff(b, problem, rcond)
    _require(b, b.compare("eq", rows, b.shape(sides)[0]), "Incompatible dimensions")
    count = b.shape(sides)[1] if sides.ndim == 2 else b.constant(1)
    # LAPACK needs at least one right-hand side.
    padded = Computed(
        sides.dtype,
        [rows, b.binary("maxsi", count, 1)],
        lambda at: _zero_unless(b, b.compare("slt", at[1], count), sides, at[: sides.ndim]),
    )
    *_, solution, residuals, rank, values = problem.run(
        "lstsq",
        "DDd->Ddid",
        "SVD did not converge in Linear Least Squares",
        {"p": problem.least},
        [matrix, padded, cutoff],
    )
    found, has_rows = elements.load(b, rank, []), b.compare("ne", rows, 0)

    def unknown(at: Sequence[Value]) -> Scalar:
        return _zero_unless(b, has_rows, solution, [*at, zero][:2])

    is_full_rank = b.compare("eq", b.single(casts.cast(b, found, int)), columns)
    length = b.select(b.both(is_full_rank, b.compare("sgt", rows, columns)), count, zero)
    x = Computed(solution.dtype, [columns, count][: sides.ndim], unknown)
    misfit = Computed(residuals.dtype, [length], lazy.reader(b, residuals))
    return Tuple((problem.result(x), problem.result(misfit), found, problem.result(values)))


def _cutoff(b: Emitter, problem: _Problem, rcond: Item) -> ArrayLike:
    if is_none(rcond):
        longest = b.convert(b.binary("maxsi", problem.rows, problem.columns), F64)
        rcond = Scalar.of(float, b.binary("mulf", longest, float(np.finfo(float).eps)))
    cutoff = array_like(b, rcond)
    if cutoff.ndim or cutoff.dtype.kind == "c":
        raise NotNative
    return cutoff


def _zero_unless(
    b: Emitter, condition: Value, array: ArrayLike, indices: Sequence[Value]
) -> Scalar:
    read, kind = lazy.reader(b, array), kind_of(array.dtype)
    zero = Scalar.literal(kind(0))
    choice = b.if_(condition, lambda: b.parts(read(indices)), lambda: b.parts(zero))
    return Scalar.of(kind, *choice.results)


def _constant_flag(item: Item) -> bool:
    if not isinstance(item, Scalar) or item.constant is None:
        raise NotNative
    return bool(item.constant)


def _triangle(b: Emitter, item: Item) -> str:
    name = constant(b, item, "UPLO")
    if name not in ("L", "l", "U", "u"):
        raise NotNative
    return "lo" if name in "Ll" else "up"
