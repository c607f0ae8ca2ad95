"""Functions, calls and returns."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.core import UNKNOWN_LOCATION, Block, Location, Region
from loopwright.ir.interfaces import Call, Function, Return
from loopwright.ir.registry import register
from loopwright.ir.types import FunctionType, Type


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


@register
class ReturnOp(Return):
    NAME = "func.return"


@register
class CallOp(Call):
    NAME = "func.call"
    INHERENT = ("arg_attrs", "callee", "no_inline", "res_attrs")
