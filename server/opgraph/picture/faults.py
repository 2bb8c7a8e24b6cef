"""Errors and warnings, box by box. A fault that only some calls of a function meet marks only those calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.diagnostics.problems import Severity
from opgraph.graph.model import START, Graph, Kind, Node
from opgraph.inference.results import FrameResults
from opgraph.picture.description import BoxFinding
from opgraph.picture.items import Item
from opgraph.picture.searching import calls_above


class Faults:
    def __init__(self, analysis: Analysis, findings: Iterable[Finding]) -> None:
        self._analysis = analysis
        self._at: dict[Node, list[Finding]] = {}
        self._of_some_calls: dict[Node, list[Finding]] = {}
        self._under: dict[Node, list[Finding]] = {}
        """By call, what is wrong in its blocks whoever calls them."""
        self.unplaced: list[Finding] = []
        in_graph: dict[Graph, list[Finding]] = {}
        for finding in findings:
            if finding.severity not in (Severity.ERROR, Severity.WARNING):
                continue
            node = self._subject(finding.node)
            if node is None:
                self.unplaced.append(finding)
                continue
            self._at.setdefault(node, []).append(finding)
            if any(_meets(visit.frame, finding) for visit in analysis.visits(node.graph)):
                self._of_some_calls.setdefault(finding.node or node, []).append(finding)
            else:
                in_graph.setdefault(node.graph, []).append(finding)
        for graph, found in in_graph.items():
            for call in calls_above(analysis, graph):
                self._under.setdefault(call, []).extend(found)

    def _subject(self, node: Node | None) -> Node | None:
        if node is not None and node.kind is Kind.DECLARATION:
            return self._analysis.scope(node.graph).producer(node.inputs[0], node) if node.inputs else None
        return None if node is None or node.kind is Kind.UNREADABLE else node

    def marks(self, node: Node) -> bool:
        return node in self._at

    def marked(self) -> list[Node]:
        return sorted(self._at, key=START)

    def of(self, item: Item) -> list[BoxFinding]:
        if not self._at or (item.is_open and item.kind != "block"):
            return []
        frame = item.instance.frame
        found = [finding for node in item.nodes for finding in self._at.get(node, ()) if self._applies(finding, frame)]
        if not item.is_open:
            found += [finding for node in item.nodes for finding in self._under.get(node, ())]
            found += self._met_inside(item.nodes, frame) if frame and self._of_some_calls else ()
        faults = dict.fromkeys(BoxFinding(finding.severity, finding.message) for finding in found)
        return sorted(faults, key=lambda fault: fault.severity is not Severity.ERROR)

    def _applies(self, finding: Finding, frame: FrameResults | None) -> bool:
        return (
            frame is None
            or finding.node not in self._of_some_calls
            or (finding not in self._of_some_calls[finding.node] or _meets(frame, finding))
        )

    def _met_inside(self, calls: Iterable[Node], caller: FrameResults) -> Iterator[Finding]:
        queue, seen = [(caller, call) for call in calls], set()
        for frame, node in queue:
            yield from (finding for finding in self._of_some_calls.get(node, ()) if _meets(frame, finding))
            for block, _ in frame.result(node).blocks:
                if block not in seen:
                    seen.add(block)
                    queue += [
                        (block, inner) for inner in sorted(block.nodes_with_problems, key=lambda inner: inner.start)
                    ]


def _meets(frame: FrameResults, finding: Finding) -> bool:
    problems = frame.result(finding.node).problems if finding.node else ()
    return any(problem.code == finding.code for problem in problems)
