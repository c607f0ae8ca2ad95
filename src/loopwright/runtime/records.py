"""How a record and an `np.recarray` enter compiled code, which takes only plain arrays."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


class Structured(NamedTuple):
    """A plain view of such an argument, and the argument's class."""

    view: np.ndarray[Any, Any]
    kind: type


def is_record_or_recarray(value: Any) -> bool:
    return type(value) in (np.void, np.record, np.recarray) and bool(value.dtype.names)
