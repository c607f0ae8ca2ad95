"""The module: the root of all IR."""

from __future__ import annotations

from loopwright.ir.constraints import expect_counts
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

    def verify(self) -> None:
        expect_counts(self, 0, 0, regions=1)
        self.require(len(self.regions[0].blocks) == 1, "needs exactly one block")
        self.require(not self.body.arguments, "may have no block arguments")
        symbols: set[str] = set()
        for op in self.body:
            if isinstance(symbol := op.attributes.get("sym_name"), str):
                op.require(symbol not in symbols, f"defines @{symbol} a second time")
                symbols.add(symbol)
