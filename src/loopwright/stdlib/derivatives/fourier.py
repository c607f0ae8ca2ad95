"""The transposes of NumPy's Fourier transforms and shifts. Like those, they run in Python."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

_TRANSFORMS = [f"{i}{r}fft{n}" for i in ("", "i") for r in ("", "r") for n in ("", "2", "n")]
_SHIFTS = {"fftshift": np.fft.ifftshift, "ifftshift": np.fft.fftshift}
_DUAL_NORMS = {None: "forward", "backward": "forward", "forward": "backward", "ortho": "ortho"}


def is_linear(function: object) -> bool:
    """Whether it is linear in its first argument, and `transposed` knows it."""
    known = (getattr(np.fft, name) for name in (*_TRANSFORMS, *_SHIFTS))
    return getattr(function, "func", None) is transposed or any(function is each for each in known)


def transposed(
    function: Callable[..., Any], cotangent: Any, model: Any, /, *args: Any, **kwargs: Any
) -> Any:
    """The cotangent of `model`, given that of `function(model, *args, **kwargs)`."""
    if isinstance(function, partial):
        result = function.args[0](cotangent, *args[1:], **kwargs)
    elif shift := _SHIFTS.get(function.__name__):
        result = shift(cotangent, *args, **kwargs)
    else:
        given = inspect.signature(function).bind(model, *args, **kwargs)
        given.apply_defaults()
        result = _back(function.__name__, cotangent, *list(given.arguments.values())[:4])
    return np.array(result if np.iscomplexobj(model) else result.real, model.dtype, order="C")


def _back(name: str, cotangent: Any, model: Any, sizes: Any, axes: Any, norm: Any) -> Any:
    if name.endswith("fft"):
        sizes, axes = None if sizes is None else [sizes], [axes]
    axes = list(range(-(model.ndim if sizes is None else len(sizes)), 0) if axes is None else axes)
    is_repeated = len({axis % model.ndim for axis in axes}) < len(axes)
    if is_repeated and (sizes is not None or "rfft" in name):
        # The transforms along one axis do not commute once they change its length.
        raise NotImplementedError(
            f"`{name}` has no gradient if it resizes an axis that it repeats: use one call for each"
        )
    options: dict[str, Any] = {"axes": axes, "norm": _DUAL_NORMS[norm]}
    if name.startswith("rfft"):
        length = model.shape[axes[-1]] if sizes is None or sizes[-1] in (None, -1) else sizes[-1]
        options["s"] = [*(cotangent.shape[axis] for axis in axes[:-1]), length]
    inverse = {"irf": np.fft.rfftn, "iff": np.fft.fftn}.get(name[:3], np.fft.ifftn)
    full = inverse(cotangent, **options)
    if name.startswith("irfft"):
        # Each frequency but the first and the middle one stands for its mirror image too.
        np.moveaxis(full, axes[-1], 0)[1 : (cotangent.shape[axes[-1]] + 1) // 2] *= 2
    fitted, common = np.zeros(model.shape, full.dtype), map(min, model.shape, full.shape)
    part = tuple(map(slice, common))
    fitted[part] = full[part]
    return fitted
