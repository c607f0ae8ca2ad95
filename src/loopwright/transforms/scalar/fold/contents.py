"""What array elements are known to hold, so that a load need not be repeated.

    x = a[i]; y = a[i]      ->  y is x
    a[i] = x; y = a[i]      ->  y is x

Knowledge reaches into the branches of an `scf.if`, but never into or past a loop, where it would
tie statements together. A store forgets all about every array that it may overlap, its own
included, since an array may overlap itself.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

from loopwright.analysis.aliases import Aliases
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Access

_Known = dict[Value, dict[Hashable, Value]]


class Contents:
    """The known elements of arrays, for redundant load elimination during a scoped walk."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        #: What is known in each block that is being walked, outermost first.
        self._scopes: list[_Known] = []
        #: The scopes that still know anything start here.
        self._floor = 0

    @cached_property
    def _aliases(self) -> Aliases:
        return Aliases(self._module)

    def enter(self, block: Block) -> None:
        if not isinstance(block.parent_op, scf.Choice):
            self.forget_all()
            self._floor = len(self._scopes)
        self._scopes.append({})

    def exit(self) -> None:
        self._scopes.pop()
        self._floor = max(0, min(self._floor, len(self._scopes) - 1))

    def forget_all(self) -> None:
        for known in self._scopes[self._floor :]:
            known.clear()

    def access(self, op: Access) -> Value | None:
        """The value that a load is known to give."""
        if op.effects().writes:
            self.run(op)
            if isinstance(op, memref.StoreOp):
                self._scopes[-1][op.array] = {op.operands[1:]: op.value}
            return None
        if memref.VOLATILE in op.attributes:
            return None
        plain = isinstance(op, memref.LoadOp)
        key = op.operands if plain else (op.name, op.operands, op.result.type, repr(op.attributes))
        for known in self._scopes[self._floor :]:
            if value := known.get(op.array, {}).get(key):
                return value
        self._scopes[-1].setdefault(op.array, {})[key] = op.result
        return None

    def run(self, op: Operation) -> None:
        """Forget what `op` may overwrite."""
        effects = op.effects()
        if effects.unknown:
            self.forget_all()
        for written in effects.writes:
            for known in self._scopes[self._floor :]:
                for array in list(known):
                    if array is written or self._aliases.may_overlap(array, written):
                        del known[array]
