"""What the names of values and blocks mean at a point in a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.text.scanner import Scanner
from loopwright.ir.types import Type


@dataclass
class Use:
    """A mention of result number `index` of `%name`. Without a `value`, it is a forward one."""

    name: str
    index: int
    position: int
    value: Value | None = None
    written_type: Type | None = None


@dataclass
class _Region:
    values: list[str] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)
    #: The labels that were mentioned but are not yet defined, and where.
    missing: dict[str, int] = field(default_factory=dict)


class Scope:
    """The names inside one isolated operation, such as a function.

    A value may be mentioned before its definition. An operation that does so gets its operands
    when the scope is closed.
    """

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._values: dict[str, Sequence[Value]] = {}
        self._forward: dict[str, list[Use]] = {}
        self._unresolved: list[tuple[Operation, list[Use]]] = []
        self._regions = [_Region()]

    def use(self, name: str, index: int, position: int) -> Use:
        use = Use(name, index, position)
        if name in self._values:
            self._resolve(use)
        else:
            self._forward.setdefault(name, []).append(use)
        return use

    def check_type(self, use: Use, type_: Type) -> None:
        use.written_type = type_
        if use.value is not None and use.value.type != type_:
            cause = f"%{use.value.name} has type {use.value.type}, but is used as {type_}"
            raise self._scanner.error(cause, use.position)

    def define(self, name: str, values: Sequence[Value], position: int) -> None:
        if name in self._values:
            raise self._scanner.error(f"%{name} is already defined", position)
        self._values[name] = values
        self._regions[-1].values.append(name)
        for index, value in enumerate(values):
            value.name = name if len(values) == 1 else f"{name}#{index}"
        for use in self._forward.pop(name, ()):
            self._resolve(use)

    def connect(self, op: Operation, uses: list[Use]) -> None:
        operands = [use.value for use in uses if use.value is not None]
        if len(operands) == len(uses):
            op.set_operands(operands)
        else:
            self._unresolved.append((op, uses))

    def successor(self, label: str, position: int) -> Block:
        region = self._regions[-1]
        if label not in region.blocks:
            region.blocks[label] = Block()
            region.missing[label] = position
        return region.blocks[label]

    def define_block(self, label: str, position: int) -> Block:
        block = self.successor(label, position)
        if self._regions[-1].missing.pop(label, None) is None:
            raise self._scanner.error(f"^{label} is already defined", position)
        block.name = label
        return block

    def enter_region(self) -> None:
        self._regions.append(_Region())

    def leave_region(self) -> None:
        region = self._regions.pop()
        for label, position in region.missing.items():
            raise self._scanner.error(f"^{label} is not defined in this region", position)
        for name in region.values:
            del self._values[name]

    def close(self) -> None:
        self.leave_region()
        for name, uses in self._forward.items():
            raise self._scanner.error(f"%{name} is not defined", uses[0].position)
        for op, uses in self._unresolved:
            op.set_operands(use.value for use in uses if use.value is not None)

    def _resolve(self, use: Use) -> None:
        values = self._values[use.name]
        if use.index >= len(values):
            raise self._scanner.error(f"%{use.name} has no result #{use.index}", use.position)
        use.value = values[use.index]
        if use.written_type is not None:
            self.check_type(use, use.written_type)
