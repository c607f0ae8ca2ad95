"""`loopwright analyze` and `loopwright opt`: the analyses and passes, on MLIR files."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from loopwright.ir.dialects.builtin import ModuleOp
    from loopwright.ir.text import Source

ANALYZE_EXAMPLES = """\b
Examples:
  loopwright analyze liveness kernel.mlir
  loopwright analyze written-to kernel.mlir --no-interprocedural --assume-func-writes
  loopwright analyze dependencies kernel.mlir --control
  loopwright analyze graph kernel.mlir --dot
"""
OPT_EXAMPLES = """\b
Examples:
  loopwright opt kernel.mlir --passes licm,dce
  cat kernel.mlir | loopwright opt - --passes lower --generic
"""
_File = Annotated[str, typer.Argument(help="An MLIR file, or - for standard input.")]


class Analysis(StrEnum):
    LIVENESS = "liveness"
    WRITTEN_TO = "written-to"
    DEPENDENCIES = "dependencies"
    LOOPS = "loops"
    GRAPH = "graph"


class BackEdges(StrEnum):
    """A copy of the statement graph's `Mode`, so that start-up need not import networkx."""

    INCLUDE = "include"
    REVERSE = "reverse"
    IGNORE = "ignore"


def analyze(
    analysis: Annotated[Analysis, typer.Argument(help="What to work out.")],
    file: _File,
    interprocedural: Annotated[bool, typer.Option(help="written-to: look into callees.")] = True,
    assume_func_writes: Annotated[
        bool,
        typer.Option(
            "--assume-func-writes", help="written-to: external calls write their operands."
        ),
    ] = False,
    control: Annotated[
        bool, typer.Option("--control", help="dependencies: count conditions too.")
    ] = False,
    back_edges: Annotated[
        BackEdges, typer.Option(help="graph: what loops carry.")
    ] = BackEdges.INCLUDE,
    dot: Annotated[bool, typer.Option("--dot", help="graph: print it for Graphviz.")] = False,
) -> None:
    """Print an analysis of each part of an MLIR file."""
    from loopwright.analysis.statements.dependence import Mode
    from loopwright.ir.text import print_module
    from loopwright.report import mlir_dataflow, mlir_structure

    def text(module: ModuleOp) -> str:
        match analysis:
            case Analysis.LIVENESS:
                return mlir_dataflow.liveness_text(module) + print_module(module)
            case Analysis.WRITTEN_TO:
                options = {
                    "interprocedural": interprocedural,
                    "assume_func_writes": assume_func_writes,
                }
                return mlir_dataflow.written_to_text(module, **options) + print_module(module)
            case Analysis.DEPENDENCIES:
                return mlir_structure.dependencies_text(module, control=control)
            case Analysis.LOOPS:
                return mlir_structure.loops_text(module)
        return mlir_structure.graph_text(module, Mode(back_edges.value), dot=dot)

    _for_each_part(file, text)


def opt(
    file: _File,
    passes: Annotated[str, typer.Option(help="Names of passes, with commas between them.")] = "",
    generic: Annotated[bool, typer.Option("--generic", help="Print the generic form.")] = False,
    remarks: Annotated[
        bool, typer.Option("--remarks", help="Print remarks to standard error.")
    ] = False,
) -> None:
    """Run passes on each part of an MLIR file, and print the result."""
    from loopwright.analysis.context import PassContext
    from loopwright.cli.passes import PASSES, passes_for
    from loopwright.ir.text import print_module
    from loopwright.pipeline import run_passes

    names = [name.strip() for name in passes.split(",") if name.strip()]
    if unknown := [name for name in names if name not in PASSES]:
        cause = f"there is no pass {unknown[0]!r}; choose from {', '.join(PASSES)}"
        raise typer.BadParameter(cause, param_hint="--passes")

    def text(module: ModuleOp) -> str:
        run_passes(passes_for(module, names), context := PassContext(module))
        for remark in dict.fromkeys(context.remarks) if remarks else ():
            place = f"{remark.location.file}:{remark.location.line}:{remark.location.column}"
            typer.echo(f"{place}: remark: {remark.pass_name}: {remark.message}", err=True)
        return print_module(module, generic)

    _for_each_part(file, text)


def _for_each_part(file: str, text: Callable[[ModuleOp], str]) -> None:
    """Print `text` of each part of the file. A bad part is reported, and the rest still run."""
    from loopwright.ir.text import ParseError

    failed = False
    for at, part in enumerate(_parts(file)):
        try:
            typer.echo("// -----\n" * bool(at) + _answer(part, text).rstrip("\n"))
        except ParseError as error:
            typer.echo(str(error), err=True)
            failed = True
    raise typer.Exit(int(failed))


def _parts(file: str) -> list[Source]:
    from loopwright.ir.text import ParseError, Source
    from loopwright.ir.text.source import MAX_SIZE

    name, place = ("<stdin>", 0) if file == "-" else (file, file)
    try:
        with open(place, encoding="utf-8-sig", errors="surrogateescape") as stream:
            source = Source(stream.read(MAX_SIZE + 1), name)
        source.check_encoding()
        return source.split()
    except OSError as error:
        typer.echo(f"{name}: error: {error.strerror}", err=True)
    except ParseError as error:
        typer.echo(str(error), err=True)
    raise typer.Exit(1)


def _answer(part: Source, text: Callable[[ModuleOp], str]) -> str:
    """`text` of the parsed part. Any failure becomes a `ParseError` that points into it."""
    from loopwright.ir.core import VerificationError
    from loopwright.ir.text import parse_source

    module = parse_source(part)
    try:
        return text(module)
    except VerificationError as error:
        raise part.error(error.op.location, str(error)) from None
    except Exception as error:
        cause = f"Loopwright failed on this module, which is a fault of its own: {error!r}"
        raise part.error(module.location, cause) from None
