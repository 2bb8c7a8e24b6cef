"""The fixes that cannot change results and delete nothing, applied until none is left."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.checks.report import Severities, report
from opgraph.diagnostics import codes
from opgraph.edits.groundwork import is_sound, reanalysed, require_writer
from opgraph.edits.imports import add_imports
from opgraph.edits.ordering import obstacle, sort_graph
from opgraph.edits.renaming import relabel_repeats
from opgraph.edits.seeding import add_seeds, seeding_notes
from opgraph.errors import RefusalError
from opgraph.formats.base.text_lists import merged
from opgraph.graph.model import Graph, Node
from opgraph.text.spans import Edit, apply_edits


class Fixed(NamedTuple):
    edits: list[Edit]
    notes: list[str]
    """Sentences on what was left."""


def producer_of(analysis: Analysis, finding: Finding) -> Node | None:
    """Of the name that a finding is about, which may be in a graph further out."""
    node = finding.node
    return None if node is None else analysis.scope(node.graph).producer(finding.subject, node)


def _relabel(analysis: Analysis, findings: Sequence[Finding], notes: list[str]) -> list[Edit]:
    labels: dict[Graph, dict[str, None]] = {}
    for finding in findings if require_writer(analysis).labels_are_inert else ():
        if finding.node is not None:
            labels.setdefault(finding.node.graph, {})[finding.subject] = None
    return [edit for graph, repeated in labels.items() for edit in relabel_repeats(analysis, graph, repeated)]


def _import(analysis: Analysis, findings: Sequence[Finding], notes: list[str]) -> list[Edit]:
    """One domain a round, since two may need the same new list."""
    domains = dict.fromkeys(finding.node.operation.domain for finding in findings if finding.node)
    return next(filter(None, (add_imports(analysis, domain) for domain in domains)), [])


def _sort(analysis: Analysis, findings: Sequence[Finding], notes: list[str]) -> list[Edit]:
    """A body waits for the round after the graph around it, in which it may move."""
    graphs = {producer.graph for finding in findings if (producer := producer_of(analysis, finding))}
    edits: list[Edit] = []
    reach = 0
    for graph in sorted(graphs, key=lambda graph: graph.span):
        if reason := obstacle(analysis, graph):
            notes.append(f"Not sorted: {reason}")
        elif graph.span.start >= reach:
            edits += sort_graph(analysis, graph)
            reach = graph.span.end
    return edits


_FIXES: dict[str, Callable[[Analysis, Sequence[Finding], list[str]], list[Edit]]] = {
    codes.DUPLICATE_NODE_NAME: _relabel,
    codes.MISSING_OPSET: _import,
    codes.OUT_OF_ORDER: _sort,
}
SAFE_CODES = frozenset(_FIXES)


def fix_all(analysis: Analysis, severities: Severities | None = None, seed: int | None = None) -> Fixed:
    """What is turned off or silenced is left alone. The analysis must be complete, and is not changed."""
    require_writer(analysis)
    if not is_sound(analysis):
        return Fixed([], ["Nothing was fixed, since part of the text cannot be read."])
    total: list[Edit] = []
    notes: list[str] = []
    if seed is not None:
        notes += seeding_notes(analysis)
    edits = add_seeds(analysis, seed) if seed is not None else []
    seen = {hash(analysis.model.text)}
    while edits := merged(edits or _next_round(analysis, severities, notes)):
        text = apply_edits(analysis.model.text, edits)
        if hash(text) in seen:
            break
        seen.add(hash(text))
        analysis, total, edits = reanalysed(analysis, text), composed(total, edits, text), []
        if not is_sound(analysis):
            raise RefusalError("The text is laid out in a way that the fixes would break, so nothing was changed.")
    return Fixed(total, list(dict.fromkeys(notes)))


def _next_round(analysis: Analysis, severities: Severities | None, notes: list[str]) -> list[Edit]:
    findings = report(analysis, severities).findings
    for code, fix in _FIXES.items():
        if edits := fix(analysis, [finding for finding in findings if finding.code == code], notes):
            return edits
    return []


def composed(first: Iterable[Edit], second: Iterable[Edit], result: str) -> list[Edit]:
    """Edits of the original that do what `first` and then `second` did. Both are sorted, and led to `result`."""
    # Each as a stretch of the text between the two steps, with what it grew by in the first and in the second.
    stretches, shift = [(edit.start, edit.end, 0, edit.growth) for edit in second], 0
    for edit in first:
        stretches.append((edit.start + shift, edit.start + shift + len(edit.text), edit.growth, 0))
        shift += edit.growth
    joined: list[list[int]] = []
    for start, end, early, late in sorted(stretches):
        if not joined or start > joined[-1][1]:
            joined.append([start, end, 0, 0])
        joined[-1][1:] = max(joined[-1][1], end), joined[-1][2] + early, joined[-1][3] + late
    edits, before, after = [], 0, 0
    for start, end, early, late in joined:
        edits.append(Edit(start - before, end - before - early, result[start + after : end + after + late]))
        before, after = before + early, after + late
    return edits
