"""What the compiler found in a function, and what it did."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from loopwright import backend, pipeline
from loopwright.analysis.slices import Slices
from loopwright.ir.program import Program
from loopwright.ir.text import print_module
from loopwright.report.listing import Listing
from loopwright.report.timing import Timing
from loopwright.runtime.code import Site

if TYPE_CHECKING:
    from rich.console import RenderableType


class Report:
    """The report on one compiled function.

    Print it, or let Jupyter show it. `guard_failures` counts the calls that ran in order.
    With the `timing` of a measured run, it has the times, and only the verdicts that came true.
    """

    def __init__(
        self,
        compilation: pipeline.Compilation,
        guard_failures: Sequence[tuple[Site, int]] = (),
        timing: Timing | None = None,
    ) -> None:
        self.compilation, self.timing = compilation, timing
        self.listing = Listing(compilation.function, [compilation], guard_failures, timing)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON."""
        remarks = [
            {
                "pass": remark.pass_name,
                "applied": remark.applied,
                "file": remark.location.file,
                "line": remark.location.line,
                "message": remark.message,
                "verdict": remark.verdict or None,
                "advice": remark.advice or None,
            }
            for remark in self.listing.remarks
        ]
        listing = self.listing
        failures = [{"file": s.file, "line": s.line, "count": n} for s, n in listing.guard_failures]
        about = {"function": listing.name, "signature": listing.signature, "file": listing.file}
        times = listing.profile.to_dict() if listing.profile else {}
        return {**about, **times, "remarks": remarks, "guard_failures": failures}

    def to_html(self) -> str:
        """One page that needs nothing else."""
        from loopwright.report.page import page

        return page([self])

    def dependencies(self, variable: str | None = None, control: bool = False) -> set[str]:
        """The parameters on which a variable's final value depends, or else the result.

        With `control`, also those that decide which statements run and how often.
        """
        slices = self.slices(control)
        if variable is not None and variable not in slices.variables:
            known = ", ".join(sorted(slices.variables)) or "none"
            raise ValueError(f"`{self.listing.name}` has no variable `{variable}`; it has {known}")
        names = self.compilation.function.__code__.co_varnames
        return {name for name in slices.parameters(variable) if name in names}

    def slices(self, control: bool) -> Slices:
        return Slices(self._with_variables, control=control)

    def mlir(self, after: str | None = None) -> str:
        """The IR after the last run of a pass, or after "frontend"; by default, at the end."""
        stages = {stage.name: stage.module for stage in self.compilation.stages}
        if after is not None and after not in stages:
            raise ValueError(f"no pass called {after!r} ran; choose from {', '.join(stages)}")
        return print_module(self.compilation.program.module if after is None else stages[after])

    def llvm(self) -> str:
        """LLVM's IR, after its own optimizations."""
        made = self.compilation
        return backend.llvm_text(made.program, made.options, made.target)

    def assembly(self) -> str:
        made = self.compilation
        return backend.assembly(made.program, made.options, made.target)

    @cached_property
    def _with_variables(self) -> Program:
        return pipeline.with_variables(self.compilation)

    def __rich__(self) -> RenderableType:
        from loopwright.report.terminal import renderable

        return renderable(self.listing)

    def __str__(self) -> str:
        from loopwright.report.terminal import plain_text

        return plain_text(self.listing)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from loopwright.report.page import framed

        return framed(self.to_html())
