"""What a check left out, so that a report without findings does not claim more than was done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import Severity
from opgraph.graph.model import Node


def operators_without_rule(analysis: Analysis) -> dict[str, int]:
    """Counts, by operator, the nodes at any depth whose shapes nothing checked."""
    nodes: set[Node] = set()
    frames = analysis.root_frames
    seen = set(frames)
    while frames:
        for node, result in frames.pop().results.items():
            if not result.has_rule:
                nodes.add(node)
            for block, _ in result.blocks:
                if block not in seen:
                    seen.add(block)
                    frames.append(block)
    return dict(sorted(Counter(str(node.operation) for node in nodes).items()))


def checks_turned_off(severities: Mapping[str, Severity | None]) -> dict[str, str]:
    """Gives the code of each rule that the settings turn off, with a clause that says so."""
    return {code: "the settings turn it off" for code, severity in severities.items() if severity is None}
