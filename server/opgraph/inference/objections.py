"""The nodes of one frame that targets object to, kept in step with inference so that no check has to search."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nsmallest

from opgraph.graph.model import START, Node
from opgraph.operators.verdicts import Verdict

# A mark links fewer nodes than this, so it seldom needs the order of the others.
_FIRST_FEW = 32


class OrderedNodes:
    """A set of nodes that is iterated in the order of the text. The first few cost nothing while they stay the same."""

    def __init__(self) -> None:
        self.members: set[Node] = set()
        self.newcomers: set[Node] = self.members
        """The members that have joined since the last iteration. Before the first, that is all of them."""
        self._first: list[Node] = []

    def __iter__(self) -> Iterator[Node]:
        first = self._first
        if len(first) < _FIRST_FEW or not self.members.issuperset(first):
            first = nsmallest(_FIRST_FEW, self.members, key=START)
        elif self.newcomers:
            first = nsmallest(_FIRST_FEW, self.newcomers.union(first), key=START)
        self._first, self.newcomers = first, set()
        yield from first
        if len(self.members) > len(first):
            yield from sorted(self.members, key=START)[len(first) :]


class Objections:
    def __init__(self) -> None:
        self.by_cause: dict[str, OrderedNodes] = defaultdict(OrderedNodes)

    def replace(self, node: Node, old: Sequence[Verdict], new: Sequence[Verdict]) -> None:
        """Records that a node's verdicts have changed. A node that leaves the graph has no new ones."""
        for verdict in old:
            nodes = self.by_cause[verdict.cause]
            nodes.members.remove(node)
            nodes.newcomers.discard(node)
            if not nodes.members:
                del self.by_cause[verdict.cause]
        for verdict in new:
            nodes = self.by_cause[verdict.cause]
            nodes.members.add(node)
            nodes.newcomers.add(node)
