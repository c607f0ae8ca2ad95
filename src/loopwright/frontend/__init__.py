"""From a Python function and the types of its arguments to structured IR with explicit checks."""

from __future__ import annotations

from types import FunctionType

from loopwright.errors import Place, UnsupportedError
from loopwright.frontend.syntax.translation import Translation
from loopwright.ir.program import Program
from loopwright.runtime.boundary import BoundaryType, Path


def translate(
    function: FunctionType,
    arguments: tuple[BoundaryType, ...],
    changing: frozenset[Path] = frozenset(),
    *,
    variables: bool = False,
) -> Program:
    """The numbers at `changing` become inputs. `variables` adds `lw.variable` at each return."""
    try:
        return Translation(function, changing, variables).run(arguments)
    except RecursionError:
        raise UnsupportedError(
            f"The expressions, branches or calls in `{function.__name__}` are nested too deeply",
            "name some intermediate results, or move a local recursive function to the top level",
            Place(function.__code__.co_filename, function.__code__.co_firstlineno),
        ) from None
