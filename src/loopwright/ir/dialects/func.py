"""Functions, calls and returns."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.attributes import SymbolRef
from loopwright.ir.constraints import ANY, expect_attribute, expect_counts, expect_types
from loopwright.ir.core import UNKNOWN_LOCATION, Block, Location, Region
from loopwright.ir.interfaces import Call, Function, Return
from loopwright.ir.registry import register
from loopwright.ir.types import FunctionType, Type

VISIBILITIES = ("public", "private", "nested")


@register
class FuncOp(Function):
    NAME = "func.func"
    INHERENT = (
        "arg_attrs",
        "function_type",
        "no_inline",
        "res_attrs",
        "sym_name",
        "sym_visibility",
    )

    @classmethod
    def define(
        cls,
        symbol: str,
        inputs: Sequence[Type],
        results: Sequence[Type] = (),
        *,
        public: bool = False,
        location: Location = UNKNOWN_LOCATION,
    ) -> FuncOp:
        """A function with an empty entry block."""
        function = cls(regions=[Region([Block(inputs)])], location=location)
        function.attributes["sym_name"] = symbol
        function.type = FunctionType(tuple(inputs), tuple(results))
        if not public:
            function.attributes["sym_visibility"] = "private"
        return function

    @property
    def type(self) -> FunctionType:
        type_ = self.attributes["function_type"]
        assert isinstance(type_, FunctionType)
        return type_

    @type.setter
    def type(self, type_: FunctionType) -> None:
        self.attributes["function_type"] = type_

    @property
    def entry(self) -> Block:
        return self.regions[0].entry

    def verify(self) -> None:
        expect_counts(self, 0, 0, regions=1)
        expect_attribute(self, "sym_name", str)
        type_ = expect_attribute(self, "function_type", FunctionType)
        self.require(
            self.attributes.get("sym_visibility", "public") in VISIBILITIES,
            "needs a visibility of public, private or nested",
        )
        for name, types in (("arg_attrs", type_.inputs), ("res_attrs", type_.results)):
            if name in self.attributes:
                entries = expect_attribute(self, name, tuple)
                fits = [type(entry) for entry in entries] == [dict] * len(types)
                self.require(fits, f"needs one dictionary for each value in '{name}'")
        if not self.is_external:
            expect_types(self, "block arguments", self.parameters, type_.inputs)


@register
class ReturnOp(Return):
    NAME = "func.return"

    def verify(self) -> None:
        expect_counts(self, ANY, 0)


@register
class CallOp(Call):
    NAME = "func.call"
    INHERENT = ("arg_attrs", "callee", "no_inline", "res_attrs")

    def verify(self) -> None:
        expect_counts(self, ANY, ANY)
        expect_attribute(self, "callee", SymbolRef)
