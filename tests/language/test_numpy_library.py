"""Each of NumPy's functions that is compiled, beside NumPy.

Every call is tried on float64, and on one other dtype and layout. `--exhaustive` tries them all.
"""

import zlib
from dataclasses import replace

import numpy as np
import pytest

from tests.support.calls import Inputs, function_of
from tests.support.oracle import (
    assert_agrees,
    assert_same_layout,
    assert_same_outcome,
    compiled,
    outcome_of,
)

EXACT = """
np.searchsorted(s, x), s.searchsorted(A, side='right'), np.searchsorted(s, 0.5)
np.digitize(v, s[s == s]), np.digitize(x, s[s == s][::-1], right=k > 0)
np.digitize(x, v[v == v])
np.median(v), np.nanmedian(A), np.median(A, axis=0, keepdims=True)
np.nanmedian(T, axis=k)
np.percentile(v, 30), np.nanquantile(A, 0.45, axis=-1)
np.quantile(v, k / 2.5)
np.percentile(A / 1, [0, 25, 62.5, 100], axis=1), np.nanpercentile(v, (5, 95))
np.nanmin(v), np.nanmax(A, axis=0)
np.nanargmax(v), np.nanargmin(A, axis=1)
np.nancumsum(v), np.nanprod(v[:5]), np.nancumprod(A[:, :4], axis=1)
np.ptp(v), np.ptp(A, axis=k)
np.argmin(v), np.argmax(A), A.argmax(axis=k)
np.cross(v[:3], w[-3:]), np.cross(A[:, :3], v[:3])
np.cross(v[:k], w[:3]), np.cross(v[: k + 1], w[: k + 1])
np.diag(v, k), np.diag(A, k), T.diagonal(k, 2, 0), np.diagflat(A[:2, :2])
np.fill_diagonal(A, x)
np.fill_diagonal(Q, np.diag(Q)[::-1]), np.fill_diagonal(A, -np.diag(A)[::-1])
np.tril(A, k), np.triu(T), np.tri(len(v), 4, k), np.triu_indices(len(v), k)
np.kron(v, w), np.kron(A, B[:2]), np.vander(v, 4)
np.concatenate((v, w, s)), np.concatenate([[1], v]), np.concatenate((A, B), axis=None)
np.concatenate((A, B[:, 1:]), axis=k)
np.concatenate([v[:n] for n in range(k + 1)])
np.vstack((v, w)), np.hstack((A, B)), np.hstack((x, v)), np.dstack((A, B)), np.column_stack((v, A.T.copy()))
np.stack((A, B), axis=k), np.stack([v * n for n in (1, 2)], -1)
np.append(v, x), np.append(A, [1, 2]), np.append(A, B, axis=0)
np.insert(v, k, x), np.insert(v, 0, w), np.insert(A, k, A[:, 0], axis=1)
np.delete(v, k), np.delete(A, -1, axis=1), np.delete(v, i), np.delete(v, slice(1, None, 2))
np.split(v, k), np.array_split(A, 4, axis=1), np.split(v, [2, k]), np.hsplit(A, (1,))
np.atleast_1d(x), np.atleast_2d(v), np.atleast_3d(A), np.moveaxis(T, (0, 1), (-1, 0))
np.repeat(v, k), A.repeat(2, axis=0), np.repeat(x, 3), np.repeat(v, c), np.repeat(T, c, axis=-1)
np.tile(v, k), np.tile(A, (2, 3)), np.tile(v, (2, 1)), np.tile(x, 2)
np.pad(v, k), np.pad(A, ((1, 0), (2, 3)), constant_values=(1, 2))
np.pad(v, (k, 25), mode='reflect'), np.pad(A, 2, 'edge')
np.pad(v, (23, 2), mode='wrap'), np.pad(A, (1, 12), 'symmetric')
np.meshgrid(v, s), np.meshgrid(v, s, c, indexing='ij')
np.nonzero(A), np.flatnonzero(A), np.argwhere(v), np.argwhere(A > B)
np.take(v, i), A.take(k), np.take(T, [0, k], axis=-1), np.take(v, c * 9, mode='wrap')
np.take(A, c, axis=k, mode='clip')
np.put(v, i, w[:2]), A.put([k, 0], x)
np.take_along_axis(A, np.argsort(B, axis=1), axis=1), np.take_along_axis(v, i, 0)
np.put_along_axis(A, np.argsort(B, axis=1)[:, :1], x, axis=1)
np.compress(v > w, A, axis=1), np.extract(A > B, A), np.putmask(v, v > w, x)
np.select([v > w, v == w], [v, w], x), np.unravel_index(k + 2, A.shape)
np.unique(v), np.unique(A, return_counts=True)
np.unique(A, True, True, True)
np.isin(v, w), np.isin(x, v), np.isin(A, (1, 2), invert=True)
np.union1d(v, w), np.intersect1d(c, i), np.setdiff1d(i, c)
np.bincount(c), np.bincount(c + k, minlength=9)
np.bincount(c, v), np.bincount(c, weights=s)
np.histogram(v, k + 5), np.histogram(A, range=(-1, 2.5), density=True)
np.histogram(v, s[s == s])
np.isclose(v, w, atol=1), np.isclose(A, x, equal_nan=True), np.isclose(x, 1), np.isclose(0.1, k)
np.allclose(v, v + 1e-9), np.allclose(A, B, atol=80, equal_nan=True), np.allclose(A, v)
np.array_equal(v, v), np.array_equal(A, B), np.array_equal(v, s), np.array_equal(A, A, True)
np.nan_to_num(A), np.nan_to_num(x, nan=2, posinf=3), np.isposinf(v), np.isneginf(x)
np.polyval(w[:4], v), np.polyval([1, k, 3], x), np.polyval(w[:3], A)
np.gradient(v), np.gradient(A, 0.3, axis=1), np.ediff1d(A)
np.add.at(v, i, w), np.maximum.at(A, (c[:2] % 2, i[:2]), x), np.multiply.at(w, k, x)
np.add.at(A, c % 2, v), np.subtract.at(v, i * 2, 1)
np.maximum.reduce(A), np.subtract.reduce(v), np.logical_or.reduce(A > B, axis=k)
np.minimum.accumulate(v), np.add.accumulate(A, axis=1), np.subtract.accumulate(A, axis=k)
np.bitwise_xor.reduce(i), np.bitwise_and.reduce(c), np.fmax.reduce(A, -1)
np.logaddexp.reduce(A / 1, k), np.logaddexp.accumulate(v / 1), np.logaddexp(v / 1, w)
np.gcd.reduce(i), np.gcd.reduce(i[:1]), np.lcm.reduce(c), np.hypot.reduce(v[:1] / 1)
sliding_window_view(v, k + 2), sliding_window_view(A, (2, 3)).max(axis=(2, 3))
sliding_window_view(T, 2, axis=-1), as_strided(v, (len(v) // 2, 2), (v.strides[0],) * 2)
[(at, A[at]) for at in np.ndindex(A.shape)], [at for at in np.ndindex(k, 2, 1)]
[(at, element) for at, element in np.ndenumerate(T) if element], list(enumerate(A.flat))
A.flat[k] = x; A.flat[-1], len(A.flat), A.flat[1::2], [each for each in A.T.flat]
z = v + 0j; z.imag = w.real; z.real = 2; A.real = B.real; z
a = np.zeros(A.size); a[:] = 1; a.shape = -1, A.shape[1]; a[0] += 1; a
np.sort(A, axis=k), np.cumsum(T, k), np.expand_dims(v, k), A.max(k)
"""
#: Their sums are in an order that NumPy leaves open.
ROUNDED = """
np.interp(v, s[abs(s) < 99], s[abs(s) < 99] * 3), np.interp(x, [0, 1, 3], (k, 2, np.inf), 5, 6)
np.interp(A, v, s)
np.nansum(v), np.nanmean(A), np.nanvar(v, ddof=k), np.nanstd(A, axis=1), np.nansum(T, axis=k)
np.average(v), np.average(v, weights=c), np.average(A, 1, abs(w)), np.average(A, weights=abs(B))
np.cov(v), np.cov(v, w, bias=True), np.corrcoef(v, w)
np.cov(A, ddof=k), np.corrcoef(A, rowvar=False)
np.trace(A, k), T.trace(), np.inner(v, w), np.inner(A, B), np.vdot(A, B)
np.linalg.norm(v), np.linalg.norm(v, k), np.linalg.norm(A, np.inf, axis=1), np.linalg.norm(T)
np.linalg.norm(A, 'fro'), np.linalg.norm(A, 1), np.linalg.norm(A, -np.inf)
np.linalg.matrix_power(Q / 99, k + 3)
np.convolve(v, s[:k]), np.convolve(v[:4], s, 'same'), np.convolve(v, w[:3], mode='valid')
np.correlate(v, s[:3]), np.correlate(v[:4], s, 'same'), np.correlate(v, s[:4], 'full')
np.trapezoid(v), np.trapezoid(A, w), np.trapezoid(T, dx=0.5, axis=k % 3)
np.sinc(v / 9), np.angle(v / 9, deg=True), np.add.reduce(A), np.multiply.reduce(v[:4])
np.einsum('i,i', v, w), np.einsum('ij,kj->ki', A, B), np.einsum('ii', Q), np.einsum('i,j->ij', v, s)
np.einsum('...j,j', T, v), np.einsum('ij,ij,j->i', A, B, v), np.einsum('ij,j', A, s)
"""
CALLS = dict.fromkeys(EXACT.strip().splitlines(), 0) | dict.fromkeys(
    ROUNDED.strip().splitlines(), 1
)

SHAPES = [
    *(Inputs(length=40), Inputs(length=9, k=0), Inputs(length=17, values="ties", k=-1)),
    *(Inputs(length=12, values="special", k=2), Inputs(length=38, values="special", k=3)),
    *(Inputs(length=0), Inputs(length=1, k=-2), Inputs(length=8, k=-3), Inputs(length=3)),
]
OTHERS = [
    *(("float32", "dense"), ("int64", "strided"), ("uint8", "dense"), ("float64", "fortran")),
    *(("float64", "strided"), ("int32", "fortran"), ("complex128", "dense"), ("bool", "dense")),
]


def pytest_generate_tests(metafunc):
    if "form" in metafunc.fixturenames:
        pairs = [
            (text, form)
            for text in CALLS
            for at, form in enumerate([*OTHERS, ("float64", "dense")])
            if metafunc.config.getoption("exhaustive")
            or at in (len(OTHERS), zlib.crc32(text.encode()) % len(OTHERS))
        ]
        names = [f"{text[:40]}-{'-'.join(form)}" for text, form in pairs]
        metafunc.parametrize(("text", "form"), pairs, ids=names)


def test_a_call_gives_numpys_result(text, form, tmp_path):
    function = function_of(text, tmp_path)
    fast, tolerance = compiled(function), CALLS[text] * (1e-4 if form[0] == "float32" else 1e-11)
    tolerance = tolerance or 1e-15 * (form[0] == "complex128")
    for inputs in (replace(shape, dtype=form[0], layout=form[1]) for shape in SHAPES):
        if CALLS[text] and (inputs.dtype, inputs.values) == ("complex128", "special"):
            continue  # Which parts of a sum of infinite complex products are NaN is up to BLAS.
        expected = outcome_of(function, inputs.arguments(text))
        actual = outcome_of(fast, inputs.arguments(text))
        try:
            assert_same_outcome(actual, expected, tolerance)
            assert_same_layout(actual, expected)
        except AssertionError as error:
            error.add_note(f"{text}\n{inputs}")
            raise
    if form == ("float64", "dense"):
        assert "lw.callout" not in fast.explain(*SHAPES[0].arguments(text)).mlir("dce")


@pytest.mark.parametrize("period", [1, 7, 16, None])
def test_selection_from_a_long_vector(period):
    """The sample that narrows the search is a poor one where the data repeat with its step."""

    def middles(v):
        return np.median(v), np.quantile(v, 0.0), np.percentile(v, 99.99), np.nanquantile(v, 0.3)

    v, fast = np.random.default_rng(1).normal(size=5000), compiled(middles)
    v = np.resize(v[:period], 5000)
    assert fast(v) == middles(v)
    v[::3] = np.nan
    np.testing.assert_array_equal(fast(v), middles(v))


def test_isin_among_more_candidates_than_the_cache_holds():
    def among(keys, candidates):
        return np.isin(keys, candidates), np.isin(keys.T, candidates, invert=True)

    candidates = np.append(np.random.default_rng(0).permutation(600_000) / 2, np.nan)
    keys = np.array([[7.5, 0.25, np.nan], [-0.0, 1e9, 7.5]])
    assert_agrees(among, lambda: (keys, candidates), lambda: (keys[:0], candidates))
