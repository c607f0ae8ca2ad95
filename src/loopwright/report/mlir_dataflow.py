"""Data-flow results as text. Liveness and written-to use the format of MLIR's test passes."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from loopwright.analysis.dataflow.liveness import Liveness
from loopwright.analysis.dataflow.written_to import UpstreamWrittenTo
from loopwright.ir.core import Operation, Value


def liveness_text(module: Operation) -> str:
    liveness = Liveness(module).run()
    return "".join(
        _tagged_lines(module, lambda value: "live" if liveness[value] else "not live", regions=True)
    )


def written_to_text(
    module: Operation, *, interprocedural: bool = True, assume_func_writes: bool = False
) -> str:
    labels = UpstreamWrittenTo(
        module, interprocedural=interprocedural, assume_func_writes=assume_func_writes
    ).run()
    return "".join(
        _tagged_lines(module, lambda value: f"[{' '.join(sorted(labels[value]))}]", regions=False)
    )


def _tagged_lines(
    module: Operation, show: Callable[[Value], str], *, regions: bool
) -> Iterator[str]:
    for op in module.walk_post_order():
        if not isinstance(tag := op.attributes.get("tag"), str):
            continue
        yield f"test_tag: {tag}:\n"
        for position, operand in enumerate(op.operands):
            yield f" operand #{position}: {show(operand)}\n"
        for result in op.results:
            yield f" result #{result.index}: {show(result)}\n"
        for number, region in enumerate(op.regions if regions else ()):
            yield f" region: #{number}:\n"
            for argument in region.entry.arguments if region.blocks else ():
                yield f"   argument: #{argument.index}: {show(argument)}\n"
