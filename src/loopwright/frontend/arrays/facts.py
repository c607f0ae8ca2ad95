"""Questions about an array or a dtype, which need no loop."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from loopwright.frontend.arrays import views
from loopwright.frontend.arrays.arguments import array_like, dtype_spelling
from loopwright.frontend.types import casts, operations
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import Array, Constant, Item, LazyArray, Scalar


def _attribute(b: Emitter, a: Item, *, name: str) -> Item:
    keeps_type = isinstance(a, Scalar) and (a.is_numpy or name in ("real", "imag"))
    return operations.attribute(b, a if keeps_type else array_like(b, a), name)


for _name in ("shape", "ndim", "size", "real", "imag"):
    implements(getattr(np, _name))(partial(_attribute, name=_name))


def _when_compiling(b: Emitter, *items: Item, function: Callable[..., Any]) -> Item:
    """Evaluate a function that looks only at types, on samples of its arguments."""

    def sample(x: Item) -> Any:
        if isinstance(x, Array | LazyArray):
            return np.empty(0, x.dtype)
        return x.kind(0) if isinstance(x, Scalar) else dtype_spelling(b, x)

    given = [sample(item) for item in items]
    try:
        result = function(*given)
    except (TypeError, ValueError) as error:
        b.fail(type(error).__name__, f"{function.__name__} does not take this type")
    return Scalar.literal(result) if isinstance(result, bool) else Constant(result)


for _function in (
    *(np.dtype, np.finfo, np.iinfo, np.result_type, np.promote_types, np.issubdtype),
    *(np.can_cast, np.isscalar, np.iscomplexobj, np.isrealobj),
):
    implements(_function)(partial(_when_compiling, function=_function))


@implements(method="item")
def _item(b: Emitter, a: Item) -> Item:
    x = a if isinstance(a, Scalar) else views.only_element(b, array_like(b, a))
    return casts.constructed(b, x, type(x.kind(0).item()))
