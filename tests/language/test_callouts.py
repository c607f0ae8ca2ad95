"""The calls that stay in Python: each rule gives the type of what NumPy really returns."""

from operator import attrgetter

import numpy as np
import pytest
from scipy import special

from loopwright import UnsupportedError, njit
from loopwright.frontend import translate
from loopwright.frontend.interop.callouts import RULES
from loopwright.runtime.callbacks import has_type
from loopwright.runtime.classify import classify
from tests.support.calls import Inputs, function_of
from tests.support.oracle import (
    assert_same,
    assert_same_layout,
    assert_same_outcome,
    compiled,
    outcome_of,
)

CALLS = """
np.sum(A, axis=(0, 1), where=A != 0), A.prod(0, initial=2), np.nansum(T, 1, where=True), np.nanprod(v, initial=1)
A.mean(1, where=True), np.nanmean(T, dtype=complex), np.var(A, where=True), T.std((0, 2), where=True)
np.nanvar(A, 0, where=True), np.nanstd(v, where=True), A.min(initial=0), np.amax(T, 1, initial=0, keepdims=True)
np.nanmin(A, initial=0), np.nanmax(A, 1, initial=0), np.any(A, where=True), T.all(0, where=True)
np.median(T, (0, 1)), np.nanmedian(A, overwrite_input=False), np.average(A, 0, A[:, 0] != 99, True)
np.quantile(v, 0.3, method='lower'), np.percentile(A, [10, 20], 0, method='midpoint')
np.round(A, -1), v.round(k), np.nan_to_num(v, copy=False), np.unwrap(v), np.i0(v)
np.isreal(v), np.iscomplex(x), np.fix(A), np.array_equiv(v, A), np.may_share_memory(v, A)
np.clip(A, None, x), v.clip(x, None), np.choose(c % 2, (v, w)), np.polyval(A, v)
np.interp(A, s, s, period=7), np.searchsorted(v, x, sorter=np.argsort(v)), np.isin(A, v, kind='sort')
np.unwrap(v, period=6), np.logspace(0, v[0] / 9, 3), np.choose(c % 2, (v, 0)), np.concatenate((v, 1), axis=None)
np.emath.sqrt(v), np.emath.log(x), np.emath.arccos(v)
np.rollaxis(T, 2), np.rot90(A), np.matrix_transpose(T), np.trim_zeros(v), v.byteswap(), np.sort_complex(v)
np.roll(A, 1), np.roll(T, (1, 2), (0, 2)), np.fft.fftshift(A), np.pad(A, 2, 'mean'), A.copy('A')
np.array(v, ndmin=2), np.asarray(A, order='F'), np.asfortranarray(A), v.view(np.uint8), np.require(v, float)
A.ravel('F'), T.flatten('K'), A.reshape(-1, order='F'), np.resize(v, (2, 9)), np.broadcast_arrays(v, A)
np.atleast_2d(v, x), np.copyto(v, w), np.place(v, c > 1, w), A.partition(1), A.item(1), np.putmask(v, c, w)
np.zeros_like(A, subok=False), np.eye(3, order='F'), np.arange(stop=k), np.linspace(v, w, 4, retstep=True)
np.logspace(0, 1, 5), np.geomspace(1, 9.5, 3), np.hanning(9), np.kaiser(5, 2), np.fft.rfftfreq(8, 0.1)
np.indices(A.shape), np.meshgrid(v, c, sparse=True), np.ix_(i, c > 1), np.diag_indices(3), np.triu_indices_from(Q)
np.diag_indices_from(Q), np.tril(A.T), np.triu(v), np.concatenate(T), np.vstack((A.T, B.T)), np.hstack((v, c), dtype=complex)
np.stack((A.T, B.T), 1), np.dstack((A.T, B.T)), np.block([[A, B], [B, A]]), np.block([v, x]), np.append(A.T, B.T, 1)
np.insert(v, [1, 3], x), np.delete(A, [0, 2], 1), np.tile(A.T, 2), v.compress(c > 0)
np.partition(A, 1), v.argpartition(k), np.lexsort((v, c)), np.sort(A, kind='heapsort'), np.argsort(A, None, 'heapsort')
np.unique(A, axis=0, return_counts=True), np.unique(v, equal_nan=False), np.intersect1d(v, w), np.setxor1d(v, c), np.setdiff1d(v, w)
np.histogram(v, 3, weights=w * 1j, density=True), np.histogram(v, 'sturges'), np.histogram2d(v, w, 3), np.histogram2d(v, w, (s, s))
np.unravel_index(c, A.shape), np.ravel_multi_index((c, c), A.shape), np.packbits(A != 0), np.diff(A, 2), np.diff(v, prepend=0.5)
np.gradient(A), np.gradient(v, s[2:]), np.ediff1d(v, to_end=x), np.dot(T, v), np.dot(x, v), np.inner(T, A)
np.tensordot(A, B), np.tensordot(T, A, ([2], [1])), np.einsum('ij->ji', A), np.einsum('ij,ij', A, B, optimize=True)
np.kron(v, A), np.cross(A[:3], B[:3], axis=0), np.trace(T, dtype=float), np.polymul(v, w), np.polyder(v), np.trapezoid(T, T[0])
np.cov(A, B), np.cov(v, aweights=c + 1), np.corrcoef(A, B), np.polyfit(v, w, 2), np.polyfit(c, A.T, 1), np.roots(v[:4])
np.fft.fft(v), np.fft.ifft2(A), np.fft.rfft(A, 4, axis=1), np.fft.irfft(v), np.fft.fftn(T), np.fft.fft(A, axis=0)
np.linalg.pinv(A), np.linalg.cond(Q), np.linalg.matrix_rank(A), np.linalg.eig(Q), np.linalg.eigvals(Q)
np.linalg.qr(A, 'complete'), np.linalg.svd(Q, hermitian=True), np.linalg.multi_dot([Q, Q, Q]), np.linalg.matrix_power(Q.T, 2)
np.linalg.inv(Q[None, None]), np.linalg.det(Q[None, None]), np.linalg.eigh(Q[None, None]), np.linalg.slogdet(Q[None, None])
np.linalg.solve(Q[None, None], Q), np.linalg.norm(T, axis=(1, 2)), np.linalg.norm(A, 'nuc'), np.linalg.vector_norm(A)
np.add(A, 1, dtype=complex), np.multiply(v, w, out=v, where=c > 1), np.matmul(T[None], v), np.vecdot(A, B, axis=0)
np.add.reduceat(v, c), np.hypot.reduce(A, axis=None), np.add.outer(v, w, dtype=complex), np.arctan2.accumulate(v), np.negative.at(v, c)
math.fsum(v), math.dist(v, w), math.perm(5, k), math.ulp(x), cmath.acos(x), round(float(x), k), complex(1j, x)
""".strip().splitlines()


def separately(line):
    """The calls of a line, which are apart where no bracket is open."""
    depth, start = 0, 0
    for at, letter in enumerate(line + ","):
        depth += (letter in "([") - (letter in ")]")
        if letter == "," and not depth:
            yield line[start:at].strip()
            start = at + 1


@pytest.mark.parametrize("line", CALLS, ids=lambda line: line[:30])
def test_compiled_code_takes_what_numpy_gives(line, tmp_path):
    function, inputs = function_of(line, tmp_path), Inputs(length=19)
    actual, expected = (
        outcome_of(f, inputs.arguments(line)) for f in (compiled(function), function)
    )
    assert expected.error is None
    assert_same_outcome(actual, expected, 1e-12)
    assert_same_layout(actual, expected)


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8", "complex128"])
@pytest.mark.parametrize("line", CALLS, ids=lambda line: line[:30])
def test_a_rule_gives_the_type_of_the_result(line, dtype, tmp_path):
    for text in separately(line):
        function, arguments = function_of(text, tmp_path), Inputs(dtype, length=19).arguments(text)
        outcome = outcome_of(function, arguments)
        if outcome.error is None and getattr(outcome.result, "dtype", None) != np.float16:
            result = translate(function, tuple(map(classify, arguments))).interface.result
            assert has_type(outcome.result, result), f"{text} is no {result}"


def test_no_function_is_run_when_compiling(monkeypatch):
    def spectrum(v):
        return np.fft.fft(v) if len(v) else v + 0j

    monkeypatch.setattr(np.fft._pocketfft, "_raw_fft", lambda *_, **__: pytest.fail("it ran"))
    assert compiled(spectrum)(np.zeros(0)).dtype == complex


def test_every_rule_names_a_function():
    lacking = {"cumulative_sum", "cumulative_prod"}  # They came with NumPy 2.1.
    lacking.add("row_stack")  # It is deprecated.
    for name in RULES.keys() - lacking:
        assert callable(attrgetter(name)(np)), name


def untyped(v):
    return np.apply_along_axis(np.sum, 0, v)


def transforms_nothing(v):
    np.fft.fftn(v, axes=())[0] = 3
    return v[0]


def calls_scipy(v):
    return special.logsumexp(v)


def reshapes_its_argument(v):
    v.shape = 2, -1


@pytest.mark.parametrize(
    "function", [untyped, transforms_nothing, calls_scipy, reshapes_its_argument]
)
def test_without_a_rule_cpython_runs_the_function(function):
    v, expected = np.ones(4), np.ones(4)
    assert (njit(function)(v), v.shape) == (function(expected), expected.shape)
    with pytest.raises(UnsupportedError):
        compiled(function)(np.ones(4))


def test_the_report_names_the_function_and_its_cost():
    def spectra(A, out):
        for i in range(len(A)):
            out[i] = abs(np.fft.fft(A[i])[1])

    report = " ".join(str(compiled(spectra).explain(np.ones((9, 9)), np.ones(9))).split())
    assert "`fft` is called in Python" in report and "microsecond" in report


def test_an_empty_list_of_ints_is_an_array_of_floats():
    def shifted(n):
        return np.fft.fftshift(list(range(n))), np.setxor1d(list(range(n)), ar2=[1])

    assert_same(compiled(shifted)(3), (np.array([2, 0, 1]), np.array([0, 2])))
    assert_same(compiled(shifted)(0), (np.array([]), np.array([1.0])))


def test_a_trimmed_list_is_a_list():
    def trimmed(n):
        return np.trim_zeros(list(range(n)))

    assert njit(trimmed)(3) == [1, 2]
