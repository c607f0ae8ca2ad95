"""The slopes of SciPy's special functions, in the form of `slopes.py`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import special as sp
from scipy.special._ufuncs import _zeta

from loopwright.stdlib.derivatives import slopes

_ERF, _GAUSS = 2.0 / math.sqrt(math.pi), 1.0 / math.sqrt(2.0 * math.pi)


def _gamma_density(a: Any, x: Any) -> Any:
    return np.exp(sp.xlogy(a - 1.0, x) - x - sp.gammaln(a))


SLOPES: dict[str, tuple[Any, ...]] = {
    **{name: slopes.SLOPES[name] for name in ("erf", "erfc", "cbrt", "exp2", "expm1", "log1p")},
    "exp10": (lambda x, y: math.log(10.0) * y,),
    "erfcx": (lambda x, y: 2.0 * x * y - _ERF,),
    "erfi": (lambda x, y: _ERF * np.exp(x * x),),
    "dawsn": (lambda x, y: 1.0 - 2.0 * x * y,),
    "wofz": (lambda x, y: 1j * _ERF - 2.0 * x * y,),
    "erfinv": (lambda x, y: np.exp(y * y) / _ERF,),
    "erfcinv": (lambda x, y: -np.exp(y * y) / _ERF,),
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
    "jv": (None, lambda v, x, y: 0.5 * (sp.jv(v - 1.0, x) - sp.jv(v + 1.0, x))),
    "yv": (None, lambda v, x, y: 0.5 * (sp.yv(v - 1.0, x) - sp.yv(v + 1.0, x))),
    "iv": (None, lambda v, x, y: 0.5 * (sp.iv(v - 1.0, x) + sp.iv(v + 1.0, x))),
    "kv": (None, lambda v, x, y: -0.5 * (sp.kv(v - 1.0, x) + sp.kv(v + 1.0, x))),
}
