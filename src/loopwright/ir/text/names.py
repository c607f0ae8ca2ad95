"""Chooses the names under which values and blocks are printed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.text.scanner import SUFFIX

_LEGAL = re.compile(SUFFIX)


class _Pool:
    """Hands out each name once: the one wished for, that with a suffix, or a numbered one."""

    def __init__(self, prefix: str = "", outer: _Pool | None = None) -> None:
        self._prefix = prefix
        self._outer = outer
        self._taken: set[str] = set()
        self._next: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._taken or (self._outer is not None and name in self._outer)

    def take(self, wish: str | None) -> str:
        name = wish if wish and _LEGAL.fullmatch(wish) else None
        stem = f"{name}_" if name and not name.isdigit() else self._prefix
        while name is None or name in self:
            number = self._next.get(stem, 0 if stem == self._prefix else 1)
            self._next[stem] = number + 1
            name = f"{stem}{number}"
        self._taken.add(name)
        return name


class Names:
    """Names things when they are first asked for. No two in one function get the same name."""

    def __init__(self) -> None:
        self.values: dict[Value, str] = {}
        self.blocks: dict[Block, str] = {}
        self._pool = _Pool()

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Names that are handed out meanwhile become free again."""
        outer, self._pool = self._pool, _Pool(outer=self._pool)
        yield
        self._pool = outer

    def value(self, value: Value) -> str:
        if value not in self.values and (op := value.op) and _is_pack(op):
            stem = self._pool.take((op.results[0].name or "").partition("#")[0])
            self.values.update((result, f"%{stem}#{result.index}") for result in op.results)
        if value not in self.values:
            self.values[value] = f"%{self._pool.take((value.name or '').replace('#', '_'))}"
        return self.values[value]

    def results(self, op: Operation) -> str:
        """What stands before the `=`."""
        names = [self.value(result) for result in op.results]
        stem, packed, _ = names[0].partition("#")
        return f"{stem}:{len(names)}" if packed else ", ".join(names)

    def block(self, block: Block) -> str:
        if block not in self.blocks:
            pool = _Pool("bb")
            siblings = block.parent.blocks if block.parent else []
            for sibling in sorted(siblings, key=lambda sibling: sibling.name is None):
                self.blocks[sibling] = f"^{pool.take(sibling.name)}"
        return self.blocks.get(block, "^erased")


def _is_pack(op: Operation) -> bool:
    """Whether the results share one name, as in `%r:2`."""
    if len(op.results) < 2:
        return False
    stem = (op.results[0].name or "").partition("#")[0]
    return all(result.name in (None, f"{stem}#{result.index}") for result in op.results)
