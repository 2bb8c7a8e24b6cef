"""A comparison as plain data, as `schemas/diff.schema.json` describes it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from opgraph.analysis.costs.printing import cost_json
from opgraph.comparison.changes import Change, kind_of
from opgraph.comparison.compare import Comparison
from opgraph.comparison.structure import Structure
from opgraph.comparison.text import headline
from opgraph.comparison.totals import totals_of
from opgraph.comparison.vertices import Role, Vertex


def describe(comparison: Comparison) -> dict[str, Any]:
    old, new = comparison.old, comparison.new
    return {
        "format": old.analysis.format_name,
        "summary": headline(comparison),
        "breaks_callers": comparison.breaks_callers,
        "totals": {"old": _totals(old), "new": _totals(new)},
        "changes": list(change_entries(comparison)),
        "types": [_retyping(comparison, vertex, port) for vertex, port in comparison.retyped],
        "uncompared": [
            {"subject": each.subject, "old": _id(old, each.old), "new": _id(new, each.new), "reason": each.reason}
            for each in comparison.uncompared
        ],
        "metadata": [
            {"name": name, "old": before, "new": after} for name, (before, after) in comparison.metadata.items()
        ],
    }


def change_entries(comparison: Comparison) -> Iterator[dict[str, Any]]:
    """A change of several nodes has an entry for each. The last of the old nodes is said to become the last new one."""
    for number, change in enumerate(comparison.changes):
        pairs: list[tuple[Vertex | None, Vertex | None]] = [(vertex, None) for vertex in change.old[:-1]]
        pairs += [(None, vertex) for vertex in change.new[:-1]]
        pairs.append((next(reversed(change.old), None), next(reversed(change.new), None)))
        for old, new in pairs:
            yield _entry(comparison, change, old, new) | {"group": number}


def _entry(comparison: Comparison, change: Change, old: Vertex | None, new: Vertex | None) -> dict[str, Any]:
    largest, vertex = change.largest_difference, new or old
    is_inner = vertex is not None and vertex.role is not Role.BLOCK and vertex.graph.is_block
    return {
        "kind": kind_of(old is not None, new is not None),
        "subject": change.subject,
        "old": _id(comparison.old, old) if vertex else change.field,
        "new": _id(comparison.new, new) if vertex else change.field,
        "graph": vertex.graph.name if vertex and is_inner else None,
        "message": change.message,
        "breaks_callers": change.breaks_callers,
        "largest_difference": largest if largest is not None and math.isfinite(largest) else None,
    }


def _id(structure: Structure, vertex: Vertex | None) -> str | None:
    return None if vertex is None else structure.id_of(vertex)


def _retyping(comparison: Comparison, vertex: Vertex, port: int) -> dict[str, Any]:
    assert vertex.partner is not None
    return {
        "old": comparison.old.id_of(vertex),
        "new": comparison.new.id_of(vertex.partner),
        "port": port,
        "old_type": comparison.old.shown_type(vertex, port),
        "new_type": comparison.new.shown_type(vertex.partner, port),
    }


def _totals(structure: Structure) -> dict[str, Any]:
    nodes, costs = totals_of(structure)
    return {
        "nodes": nodes,
        "parameters": costs.parameters,
        "weight_bytes": costs.weight_bytes,
        "macs": cost_json(costs.macs),
        "macs_are_complete": costs.is_complete,
    }
