"""Two passes over statements: one from writers to readers, and one back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from loopwright.analysis.orders import components


def traverse(
    reads: Sequence[Iterable[Hashable]],
    writes: Sequence[Iterable[Hashable]],
    forward: Callable[[int], bool],
    backward: Callable[[int], bool],
) -> None:
    """Run `forward` on the statements in dependence order, and then `backward` in reverse.

    Statement `n` has `reads[n]` and `writes[n]`. An action says whether it changed anything.
    Every writer of a variable comes before every reader; a cycle is repeated until it is settled.
    """
    # A variable is a node too, which keeps the number of links linear.
    before: dict[Hashable, list[Hashable]] = defaultdict(list)
    after: dict[Hashable, list[Hashable]] = defaultdict(list)
    for node, (read, written) in enumerate(zip(reads, writes, strict=True)):
        links = [((v,), node) for v in read], [(node, (v,)) for v in written]
        for source, target in (*links[0], *links[1]):
            before[target].append(source)
            after[source].append(target)
    nodes: list[Hashable] = [*range(len(reads)), *before]
    groups = components(nodes, before.__getitem__, after.__getitem__)
    for action, order in ((forward, groups), (backward, [g[::-1] for g in reversed(groups)])):
        for group in order:
            members = [node for node in group if isinstance(node, int)]
            while sum(map(action, members)) and len(group) > 1:
                pass
