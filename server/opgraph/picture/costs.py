"""The parameters and multiply-adds of what a box holds."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.examples import cost_at, example_sizes
from opgraph.analysis.costs.multiply_adds import work_of, work_of_nodes
from opgraph.analysis.costs.parameters import weights_of
from opgraph.analysis.costs.printing import show_rounded, show_sizes
from opgraph.graph.dimensions import Expr, symbols_of
from opgraph.graph.dimensions.terms import Known
from opgraph.graph.model import Node
from opgraph.inference.results import FrameResults
from opgraph.interruption import interruptible
from opgraph.picture.sources import stored_behind
from opgraph.text.names import counted


class Costs:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._is_counted = analysis.index.size <= limits.PICTURE_COSTED_STATEMENTS
        self._has_shown_share = False

    @cached_property
    def _parameters(self) -> dict[Node, int]:
        return {weight.node: weight.parameters for weight in weights_of(self._analysis).counted if weight.parameters}

    @cached_property
    def _total(self) -> Known:
        return work_of(self._analysis, self._analysis.main_frame).total

    @cached_property
    def _example(self) -> dict[Expr, int]:
        return example_sizes(self._analysis, symbols_of(self._total))

    def _macs(self, nodes: Sequence[Node], frame: FrameResults | None) -> Known:
        return work_of_nodes(self._analysis, nodes, frame).total if frame and self._is_counted else 0

    def _weights_read(self, nodes: Iterable[Node]) -> Iterator[Node]:
        """Yields a weight once for each input that reads it, in these nodes and in the blocks that they run."""
        analysis, queue, seen = self._analysis, list(nodes), set()
        for node in interruptible(queue):
            for value in filter(None, analysis.operands(node)):
                if (weight := stored_behind(analysis, value.node) or value.node) in self._parameters:
                    yield weight
            for block in analysis.index.blocks(node):
                if block not in seen:
                    seen.add(block)
                    queue += block.nodes

    def likeness(self, nodes: Sequence[Node], frame: FrameResults | None) -> Hashable:
        """Gives what is equal for repeated layers: their costs or, if they have none, their operators."""
        if self._is_counted:
            computing = [node for node in nodes if not stored_behind(self._analysis, node)]
            costs = sum(self._parameters[weight] for weight in self._weights_read(computing)), self._macs(nodes, frame)
            if any(costs):
                return costs
        return tuple(node.operation.name for node in nodes)

    def share(self, nodes: Sequence[Node], frame: FrameResults | None) -> float:
        """Gives the nodes' part of the model's multiply-adds, at usual sizes."""
        macs = self._macs(nodes, frame)
        total = cost_at(self._total, self._example) if macs else 0
        return cost_at(macs, self._example) / total if total else 0

    def largest_weights(self, nodes: Sequence[Node]) -> list[Node]:
        if not self._is_counted:
            return []
        return sorted(dict.fromkeys(self._weights_read(nodes)), key=self._parameters.__getitem__, reverse=True)

    def of_group(self, nodes: Sequence[Node], frame: FrameResults | None) -> list[str]:
        count = sum(self._parameters[weight] for weight in self.largest_weights(nodes))
        parameters = counted(count, "parameter") if count == 1 else f"{show_rounded(count)} parameters"
        return [*([parameters] if count else []), *self.of_node(nodes, frame)]

    def of_node(self, nodes: Sequence[Node], frame: FrameResults | None) -> list[str]:
        if not (share := self.share(nodes, frame)):
            return []
        self._has_shown_share = True
        percent = f"{share:.0%}"
        if share < 0.01:
            percent = "<1%"
        elif 0.99 < share < 1:
            percent = ">99%"
        return [f"{percent} of multiply-adds"]

    def notes(self) -> Iterator[str]:
        """Says what the shares that were shown depend on."""
        if not self._has_shown_share:
            return
        if self._example:
            yield f"Shares are for {show_sizes(self._example)}."
        if uncounted := work_of(self._analysis, self._analysis.main_frame).uncounted:
            yield f"The multiply-adds of {counted(len(uncounted), 'node')} could not be counted."
