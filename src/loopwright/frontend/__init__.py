"""From a Python function and the types of its arguments to structured IR with explicit checks."""

from __future__ import annotations

from types import FunctionType

from loopwright.analysis.extents import sizing_axes
from loopwright.errors import Place, UnsupportedError
from loopwright.frontend.interop.globals import IsData
from loopwright.frontend.syntax.translation import Translation
from loopwright.frontend.types.differences import Differences
from loopwright.ir.program import Program
from loopwright.runtime.boundary import BoundaryType, Path, arrays_of, sized_only


def translate(
    function: FunctionType,
    arguments: tuple[BoundaryType, ...],
    changing: frozenset[Path] = frozenset(),
    *,
    variables: bool = False,
    all_causes: bool = False,
    is_differentiated: bool = False,
    differences: Differences | None = None,
) -> Program:
    """The numbers at `changing` become inputs. `variables` adds `lw.variable` at each return.

    If the arguments have small axes that matter, a second translation compiles those in.
    """
    inputs: frozenset[Path | type] = changing
    finds_data = True

    def translated(types: tuple[BoundaryType, ...]) -> Program:
        """A string that is used as data may be needed as a constant too, and then stays one."""
        nonlocal inputs, finds_data
        while True:
            try:
                translation = Translation(function, inputs, variables, finds_data)
                translation.is_differentiated = is_differentiated
                translation.differences = differences
                return translation.run(types)
            except IsData as data:
                inputs |= {data.which}
            except UnsupportedError as refusal:
                kept = changing | {each for each in inputs if isinstance(each, type)}
                if inputs == kept:
                    if all_causes and (first := refusal.place):
                        found = Translation(function, inputs, False, False).survey(types)
                        refusal.others = [
                            x for x in found if x.place and x.place.line != first.line
                        ]
                    raise
                inputs, finds_data = kept, False

    try:
        program = translated(general := sized_only(arguments, ()))
        offered = [range(len(array.small)) for array in arrays_of(arguments)]
        given = enumerate(arrays_of(arguments))
        small = [(at, axis) for at, array in given for axis, size in enumerate(array.small) if size]
        axes = frozenset(
            (at, axis)
            for at, axis in (sizing_axes(program, small) if any(offered) else ())
            if at < len(offered) and max(axis, 0) in offered[at]
        )
        if (sized := sized_only(arguments, axes)) != general:
            program = translated(sized)
    except RecursionError:
        raise UnsupportedError(
            f"The expressions, branches or calls in `{function.__name__}` are nested too deeply",
            "name some intermediate results, or move a local recursive function to the top level",
            Place(function.__code__.co_filename, function.__code__.co_firstlineno),
        ) from None
    program.interface.parameters, program.interface.sized_axes = arguments, axes
    return program
