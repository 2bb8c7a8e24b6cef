"""The fixes that cannot change results and delete nothing, applied until none is left."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.checks.report import Severities, report
from opgraph.diagnostics import codes
from opgraph.diagnostics.codes import FixKind
from opgraph.edits.ordering import obstacle, sort_graph
from opgraph.edits.quick_fixes import producer_of, proposed_fixes
from opgraph.edits.renaming import relabel_repeats
from opgraph.edits.seeding import add_seeds, seeding_notes
from opgraph.edits.soundness import is_sound
from opgraph.edits.writers import require_writer
from opgraph.errors import RefusalError
from opgraph.formats.base.text_lists import merged
from opgraph.graph.model import Graph
from opgraph.text.spans import Edit, apply_edits
from opgraph.workspace.loading import complete, reanalysed

_FEW_EDITS = 8


class Fixed(NamedTuple):
    edits: list[Edit]
    notes: list[str]
    """These sentences say what was left."""


def _relabel(analysis: Analysis, findings: Sequence[Finding], notes: list[str]) -> list[Edit]:
    if not require_writer(analysis).labels_are_inert:
        return []
    labels: dict[Graph, dict[str, None]] = {}
    for finding in findings:
        if finding.node is not None:
            labels.setdefault(finding.node.graph, {})[finding.subject] = None
    return [edit for graph, repeated in labels.items() for edit in relabel_repeats(analysis, graph, repeated)]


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


def _first_fix(analysis: Analysis, findings: Sequence[Finding], notes: list[str]) -> list[Edit]:
    """Fixes one finding in a round, since the edits for two may overlap."""
    edits = (fix.edits() for finding in findings for fix in proposed_fixes(analysis, finding)[:1])
    return next(filter(None, edits), [])


# These fix many findings in one round, which is much quicker in a large model.
_BULK_FIXES = {FixKind.RENAME_LABEL: _relabel, FixKind.SORT_NODES: _sort}
SAFE_CODES = frozenset(code for code in codes.ALL.values() if code.fix_is_safe)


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
    seen, current = {hash(analysis.model.text)}, analysis
    with ExitStack() as copies:
        while edits := merged(edits or _next_round(current, severities, notes)):
            text = apply_edits(current.model.text, edits)
            if hash(text) in seen:
                break
            seen.add(hash(text))
            if current is analysis or not _edit_in_place(current, edits):
                copies.close()
                current = copies.enter_context(reanalysed(analysis, text))
            total, edits = composed(total, edits, text), []
            if not is_sound(current):
                raise RefusalError("The text is laid out in a way that the fixes would break, so nothing was changed.")
    return Fixed(total, list(dict.fromkeys(notes)))


def _edit_in_place(copy: Analysis, edits: Sequence[Edit]) -> bool:
    """Makes a few sorted edits without reading all the text again. After False, the copy is of no more use."""
    if len(edits) > _FEW_EDITS or not all(copy.edit(edit) for edit in reversed(edits)):
        return False
    complete(copy)
    return True


def _next_round(analysis: Analysis, severities: Severities | None, notes: list[str]) -> list[Edit]:
    safe = [finding for finding in report(analysis, severities).findings if finding.code.fix_is_safe]
    for kind in FixKind:
        fix = _BULK_FIXES.get(kind, _first_fix)
        if edits := fix(analysis, [finding for finding in safe if finding.code.fix is kind], notes):
            return edits
    return []


def composed(first: Iterable[Edit], second: Iterable[Edit], result: str) -> list[Edit]:
    """Gives edits of the original that do what `first` and then `second` did. Both are sorted, and led to `result`."""
    # Each is a range of the text between the two steps, with what it grew by in the first and in the second.
    ranges, shift = [(edit.start, edit.end, 0, edit.growth) for edit in second], 0
    for edit in first:
        ranges.append((edit.start + shift, edit.start + shift + len(edit.text), edit.growth, 0))
        shift += edit.growth
    joined: list[list[int]] = []
    for start, end, early, late in sorted(ranges):
        if not joined or start > joined[-1][1]:
            joined.append([start, end, 0, 0])
        joined[-1][1:] = max(joined[-1][1], end), joined[-1][2] + early, joined[-1][3] + late
    edits, before, after = [], 0, 0
    for start, end, early, late in joined:
        edits.append(Edit(start - before, end - before - early, result[start + after : end + after + late]))
        before, after = before + early, after + late
    return edits
