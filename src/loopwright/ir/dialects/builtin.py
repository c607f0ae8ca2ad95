"""The module: the root of all IR."""

from __future__ import annotations

from loopwright.ir.core import Block, Region
from loopwright.ir.interfaces import Function, Pure
from loopwright.ir.registry import register


@register
class ModuleOp(Pure):
    NAME = "builtin.module"
    INHERENT = ("sym_name", "sym_visibility")
    IS_ISOLATED = True

    @classmethod
    def empty(cls) -> ModuleOp:
        return cls(regions=[Region([Block()])])

    @property
    def body(self) -> Block:
        return self.regions[0].entry

    def functions(self) -> dict[str, Function]:
        return {op.symbol: op for op in self.body if isinstance(op, Function)}
