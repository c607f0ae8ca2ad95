"""Which passes `loopwright opt` runs for the names that it is given."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.pipeline import PIPELINE, Pass
from loopwright.transforms.upstream.affine import lower_affine
from loopwright.transforms.upstream.export import export, hoist_allocas
from loopwright.transforms.upstream.sequences import order_parallel_loops

PASSES = {step.name: step for step in PIPELINE}
_POLYHEDRAL = PIPELINE[PIPELINE.index(PASSES["regions"]) : PIPELINE.index(PASSES["guard"]) + 1]
#: The passes that need no lowering of `affine`. The others would move values to where that dialect
#: forbids them, or look for `scf.for`.
_KEEP_AFFINE = {"dce"}
_EXPORT = Pass("export", export)
_BEFORE_POLYHEDRAL = (Pass("sequences", order_parallel_loops), PASSES["fold"], PASSES["dce"])
_AFTER_POLYHEDRAL = (
    *(PASSES[name] for name in ("registers", "fold", "dce", "licm", "vectorize", "fold", "dce")),
    Pass("allocas", hoist_allocas),
    _EXPORT,
)


def passes_for(module: ModuleOp, names: Sequence[str]) -> list[Pass]:
    """The passes to run for `names`. A polyhedral one comes with the others that it needs.

    A module in MLIR's own dialects stays in them.
    """
    is_ours = any(
        name.startswith("lw.") for op in module.walk() for name in (op.name, *op.attributes)
    )
    before, after = ((), ()) if is_ours else (_BEFORE_POLYHEDRAL, _AFTER_POLYHEDRAL)
    chosen = [] if _KEEP_AFFINE.issuperset(names) else [Pass("affine", lower_affine)]
    modelled = {step.name for step in _POLYHEDRAL}
    for is_modelled, group in itertools.groupby(names, key=modelled.__contains__):
        if is_modelled:
            wanted = (*group, "regions", "schedule", "guard")
            chosen += [*before, *(step for step in _POLYHEDRAL if step.name in wanted), *after]
        else:
            chosen += [PASSES[name] for name in group]
    return chosen if is_ours or not names else [*chosen, _EXPORT]
