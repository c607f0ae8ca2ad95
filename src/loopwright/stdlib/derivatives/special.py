"""The slopes of SciPy's special functions, as in `slopes.py`, and formulas for its reductions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import special as sp
from scipy.special._ufuncs import _zeta

from loopwright.stdlib.derivatives import slopes
from loopwright.stdlib.derivatives.primitives import is_differentiated
from loopwright.stdlib.derivatives.slopes import ERF_SLOPE
from loopwright.stdlib.overloads import replaces

#: The standard normal density at zero.
_GAUSS = 1.0 / math.sqrt(2.0 * math.pi)


def _gamma_density(a: Any, x: Any) -> Any:
    return np.exp(sp.xlogy(a - 1.0, x) - x - sp.gammaln(a))


SLOPES: dict[str, tuple[Any, ...]] = {
    **{name: slopes.SLOPES[name] for name in ("erf", "erfc", "cbrt", "exp2", "expm1", "log1p")},
    "exp10": (lambda x, y: math.log(10.0) * y,),
    "erfcx": (lambda x, y: 2.0 * x * y - ERF_SLOPE,),
    "erfi": (lambda x, y: ERF_SLOPE * np.exp(x * x),),
    "dawsn": (lambda x, y: 1.0 - 2.0 * x * y,),
    "wofz": (lambda x, y: 1j * ERF_SLOPE - 2.0 * x * y,),
    "erfinv": (lambda x, y: np.exp(y * y) / ERF_SLOPE,),
    "erfcinv": (lambda x, y: -np.exp(y * y) / ERF_SLOPE,),
    "ndtr": (lambda x, y: _GAUSS * np.exp(-0.5 * x * x),),
    "log_ndtr": (lambda x, y: 2.0 * _GAUSS / sp.erfcx(-x / math.sqrt(2.0)),),
    "ndtri": (lambda x, y: np.exp(0.5 * y * y) / _GAUSS,),
    "expit": (lambda x, y: y * sp.expit(-x),),
    "log_expit": (lambda x, y: sp.expit(-x),),
    "logit": (lambda x, y: 1.0 / (x * (1.0 - x)),),
    "gamma": (lambda x, y: y * sp.psi(x),),
    "gammaln": (lambda x, y: sp.psi(x),),
    "loggamma": (lambda x, y: sp.psi(x),),
    "psi": (lambda x, y: _zeta(2.0, x),),
    "_zeta": (None, lambda s, x, y: -s * _zeta(s + 1.0, x)),
    "beta": (
        lambda a, b, y: y * (sp.psi(a) - sp.psi(a + b)),
        lambda a, b, y: y * (sp.psi(b) - sp.psi(a + b)),
    ),
    "betaln": (
        lambda a, b, y: sp.psi(a) - sp.psi(a + b),
        lambda a, b, y: sp.psi(b) - sp.psi(a + b),
    ),
    "gammainc": (None, lambda a, x, y: _gamma_density(a, x)),
    "gammaincc": (None, lambda a, x, y: -_gamma_density(a, x)),
    "betainc": (
        None,
        None,
        lambda a, b, x, y: np.exp(sp.xlogy(a - 1, x) + sp.xlog1py(b - 1, -x) - sp.betaln(a, b)),
    ),
    "xlogy": (lambda a, b, y: np.log(b), lambda a, b, y: a / b if a != 0 or b != 0 else a),
    "xlog1py": (
        lambda a, b, y: np.log1p(b),
        lambda a, b, y: a / (1.0 + b) if a != 0 or b != -1 else a,
    ),
    "entr": (lambda x, y: -np.log(x) - 1.0,),
    "rel_entr": (lambda a, b, y: np.log(a / b) + 1.0, lambda a, b, y: -a / b),
    "expi": (lambda x, y: np.exp(x) / x,),
    "exp1": (lambda x, y: -np.exp(-x) / x,),
    "j0": (lambda x, y: -sp.j1(x),),
    "j1": (lambda x, y: 0.5 * (sp.j0(x) - sp.jv(2.0, x)),),
    "y0": (lambda x, y: -sp.y1(x),),
    "y1": (lambda x, y: sp.y0(x) - y / x,),
    "i0": (lambda x, y: sp.i1(x),),
    "i1": (lambda x, y: 0.5 * (sp.i0(x) + sp.iv(2.0, x)),),
    "i0e": (lambda x, y: sp.i1e(x) - np.sign(x) * y,),
    "i1e": (lambda x, y: 0.5 * (sp.i0e(x) + sp.ive(2.0, x)) - np.sign(x) * y,),
    "k0": (lambda x, y: -sp.k1(x),),
    "k1": (lambda x, y: -sp.k0(x) - y / x,),
    "k0e": (lambda x, y: y - sp.k1e(x),),
    "k1e": (lambda x, y: y - sp.k0e(x) - y / x,),
    "ive": (None, lambda v, x, y: 0.5 * (sp.ive(v - 1.0, x) + sp.ive(v + 1.0, x)) - np.sign(x) * y),
    "kve": (None, lambda v, x, y: y - 0.5 * (sp.kve(v - 1.0, x) + sp.kve(v + 1.0, x))),
    "jv": (None, lambda v, x, y: 0.5 * (sp.jv(v - 1.0, x) - sp.jv(v + 1.0, x))),
    "yv": (None, lambda v, x, y: 0.5 * (sp.yv(v - 1.0, x) - sp.yv(v + 1.0, x))),
    "iv": (None, lambda v, x, y: 0.5 * (sp.iv(v - 1.0, x) + sp.iv(v + 1.0, x))),
    "kv": (None, lambda v, x, y: -0.5 * (sp.kv(v - 1.0, x) + sp.kv(v + 1.0, x))),
}


def _is_wanted(array: Any) -> bool:
    """Whether to use our formula: only for float arrays, within a derivative.

    Elsewhere SciPy runs the function, and rounds it in its own way.
    """
    return is_differentiated() and array.dtype.kind == "f" and array.ndim > 0


def _shift(array: Any, axis: Any) -> Any:
    largest = np.max(array, axis, keepdims=True)
    return np.where(np.isfinite(largest), largest, 0)


@replaces(sp.logsumexp)
def _logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: Any = False) -> Any:
    x = np.asarray(a)
    if not _is_wanted(x):
        return NotImplemented
    if b is None:
        shift = _shift(x, axis)
        terms = np.exp(x - shift)
    else:
        # A term without weight counts for nothing, however large it is.
        is_absent = np.asarray(b) == 0
        shift = _shift(np.where(is_absent, -np.inf, x), axis)
        powers = np.exp(x - shift)
        terms = b * np.where(is_absent & ~np.isfinite(powers), 0, powers)
    return np.log(np.sum(terms, axis, keepdims=keepdims)) + np.sum(shift, axis, keepdims=keepdims)


@replaces(sp.softmax)
def _softmax(x: Any, axis: Any = None) -> Any:
    array = np.asarray(x)
    if not _is_wanted(array):
        return NotImplemented
    terms = np.exp(array - _shift(array, axis))
    return terms / np.sum(terms, axis, keepdims=True)


@replaces(sp.log_softmax)
def _log_softmax(x: Any, axis: Any = None) -> Any:
    array = np.asarray(x)
    if not _is_wanted(array):
        return NotImplemented
    shifted = array - _shift(array, axis)
    return shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))
