"""The cell of a variable that an inner scope assigns."""

from __future__ import annotations

from types import CellType
from typing import Generic

from loopwright.stdlib.models import T, models


@models(CellType)
class Cell(Generic[T]):
    _holds_variables = True

    contents: T
