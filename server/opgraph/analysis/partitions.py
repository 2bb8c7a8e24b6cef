"""Into how many pieces an execution provider cuts a graph, by handing some of its nodes to the CPU."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import is_fed
from opgraph.analysis.targets import NodeInFrame, Target
from opgraph.diagnostics import codes
from opgraph.graph.model import Kind, Node
from opgraph.inference.results import FrameResults
from opgraph.interruption import interruptible
from opgraph.operators.context import Reach


class Partition(NamedTuple):
    pieces: int
    """The provider's nodes need at least so many pieces, each of which runs without waiting for the CPU."""
    on_cpu: list[Node]


def partition(analysis: Analysis, provider: Target) -> Partition:
    """The analysis must be complete, and have the provider among its targets."""
    staging = _Staging(analysis, provider)
    stages = staging.stages(analysis.main_frame, Reach.ALWAYS)
    return Partition(sum(stage % 2 == 0 for stage in stages), list(staging.on_cpu))


class _Staging:
    """The provider and the CPU take turns, and each runs all that it can. Even stages are the provider's."""

    def __init__(self, analysis: Analysis, provider: Target) -> None:
        self._analysis = analysis
        self._provider = provider
        self._by_frame: dict[FrameResults, set[int]] = {}
        self.on_cpu: dict[Node, None] = {}

    def stages(self, frame: FrameResults, reach: Reach) -> set[int]:
        """Gives the stages in which any node of a graph runs."""
        if frame in self._by_frame:
            return self._by_frame[frame]
        scope, used = frame.scope, set[int]()
        # What is computed from weights or from shapes alone has no entry, since no tensor is copied for it.
        done: dict[Node, int] = {}
        for node in interruptible(self._analysis.index.ordering(scope).statements()):
            result = frame.result(node)
            ready = [done[producer] for producer in scope.producers(node) if producer in done]
            if is_fed(node):
                done[node] = 0
            elif node.kind is Kind.NODE and result.type(0).values is None and (ready or self._reads_outside(node)):
                start = max(ready, default=0)
                own = self._own_stages(NodeInFrame(node, frame, reach))
                # A node that starts on the CPU can join a stage that is running there.
                start += start % 2 if 0 in own else -(start % 2)
                used.update(start + stage for stage in own)
                done[node] = start + max(own)
        self._by_frame[frame] = used
        return used

    def _reads_outside(self, node: Node) -> bool:
        operands = filter(None, self._analysis.operands(node)) if node.graph.captures else ()
        return any(value.node.graph is not node.graph and not value.node.is_weight for value in operands)

    def _own_stages(self, judged: NodeInFrame) -> set[int]:
        result = judged.frame.result(judged.node)
        stages = set[int]()
        for verdict in result.verdicts:
            is_fallback = verdict.target == self._provider.label and verdict.problem.code == codes.TARGET_FALLBACK
            if is_fallback and self._provider.review(verdict, judged):
                self.on_cpu[judged.node] = None
                stages.add(1)
        for block, reach in result.blocks:
            if reach is not Reach.NEVER:
                stages |= self.stages(block, min(reach, judged.reach))
        return stages or {0}
