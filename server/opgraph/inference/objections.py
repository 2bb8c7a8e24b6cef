"""The nodes of one frame that targets object to, kept in step with inference so that no check has to search."""

from __future__ import annotations

from bisect import insort
from collections.abc import Sequence

from opgraph.graph.model import START, Node
from opgraph.operators.verdicts import Cause, Verdict


class Objections:
    def __init__(self) -> None:
        self.by_cause: dict[Cause, list[Node]] = {}
        """Each list is in the order of the text, which edits elsewhere do not change."""

    def replace(self, node: Node, old: Sequence[Verdict], new: Sequence[Verdict]) -> None:
        """Records that a node's verdicts have changed. A node that leaves the graph has no new ones."""
        for verdict in old:
            nodes = self.by_cause[verdict.cause]
            nodes.remove(node)
            if not nodes:
                del self.by_cause[verdict.cause]
        for verdict in new:
            nodes = self.by_cause.setdefault(verdict.cause, [])
            if nodes and node.start < nodes[-1].start:
                insort(nodes, node, key=START)
            else:
                nodes.append(node)
