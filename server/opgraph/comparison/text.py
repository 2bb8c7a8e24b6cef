"""A comparison as text: a headline, the totals, and then the changes, with those that repeat shown once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opgraph.analysis.costs.printing import show_cost
from opgraph.comparison.changes import Change, Subject
from opgraph.comparison.compare import Comparison
from opgraph.comparison.nodes import counted_operators
from opgraph.comparison.spreading import grouped
from opgraph.comparison.structure import Structure
from opgraph.comparison.totals import totals_of
from opgraph.comparison.vertices import Role, Vertex
from opgraph.comparison.weights import shortened, tensor_of
from opgraph.graph.sizes import show_bytes
from opgraph.text.names import counted, printable, quoted
from opgraph.text.wording import listed

_SECTIONS: dict[str, tuple[Subject, ...]] = {
    "Interface": ("input", "output"),
    "Header": ("opset", "header"),
    "Functions": ("function",),
    "Nodes": ("node",),
    "Weights and constants": ("weight",),
}
_MOST_ROWS = 15
_MOST_TYPE_ROWS = 4
# Up to this many changes of one pattern are each shown with their own details.
_MOST_SPELT_OUT = 3
_WIDTH = 120
_BREAKS = " (breaks callers)"


class _Row(NamedTuple):
    repeats: int
    text: str
    place: str = ""


def lines(comparison: Comparison, *, in_full: bool = False) -> Iterator[str]:
    """With `in_full`, every change has a row of its own."""
    yield headline(comparison)
    if comparison.changes:
        yield ""
        yield from _totals(comparison)
    limit = None if in_full else _MOST_ROWS
    for title, subjects in _SECTIONS.items():
        changes = [change for change in comparison.changes if change.subject in subjects]
        yield from _section(title, _change_rows(comparison, changes, in_full), limit)
    types = _type_rows(comparison, in_full)
    yield from _section("Types and shapes that follow", types, None if in_full else _MOST_TYPE_ROWS)
    yield from _section("Not compared", _uncompared_rows(comparison, in_full), limit)
    yield from _section("Metadata, which counts as no change", _metadata_rows(comparison), limit)


def headline(comparison: Comparison) -> str:
    missed = _uncompared_clause(comparison)
    if not comparison.changes:
        return f"No change was found, but {missed}." if missed else "No change."
    clauses = [_interface_clause(comparison), *_graph_clauses(comparison)]
    sentence = "; ".join(clauses) + "."
    return f"{sentence} {missed[0].upper()}{missed[1:]}." if missed else sentence


def _interface_clause(comparison: Comparison) -> str:
    changes = [change for change in comparison.changes if change.is_of_interface]
    if not changes:
        return "Inputs and outputs unchanged"
    subjects = listed([f"{subject}s" for subject in dict.fromkeys(change.subject for change in changes)], "and")
    return (
        f"{subjects.capitalize()} changed, which {'breaks' if comparison.breaks_callers else 'does not break'} callers"
    )


def _graph_clauses(comparison: Comparison) -> Iterator[str]:
    """Names a quantisation or a change of precision, and counts the changes that are no part of one."""
    changes = comparison.changes
    if comparison.quantised:
        yield f"{counted_operators(comparison.quantised)} quantised"
        changes = _apart_from_quantisation(comparison)
    by_conversion = grouped(changes, _conversion)
    changes = by_conversion.pop(None, [])
    for dtype, converted in by_conversion.items():
        yield f"{counted(len(converted), 'weight')} converted to {dtype}"
    versions = [side.main.graph.imports.get("") for side in (comparison.old, comparison.new)]
    if versions[0] != versions[1] and None not in versions:
        yield f"opset {versions[0]} became {versions[1]}"
    elif all(change.subject in ("opset", "header") for change in comparison.changes):
        yield "only the header changed"
    by_subject = grouped(changes, lambda change: change.subject)
    for subject in ("function", "node", "weight"):
        if subject in by_subject:
            yield _counts(subject, by_subject[subject])


def _apart_from_quantisation(comparison: Comparison) -> list[Change]:
    comparing = comparison.new.comparing
    related = [
        change for change in comparison.changes if any(comparing.quantises(each.operator) for each in change.new)
    ]
    nodes = {vertex for change in related for vertex in (*change.old, *change.new)}.union(comparison.quantised)
    return [
        change
        for change in comparison.changes
        if not any(
            vertex in nodes or (vertex.tensor and any(user in nodes for user, _ in vertex.users))
            for vertex in (*change.old, *change.new)
        )
    ]


def _conversion(change: Change) -> str | None:
    """Gives the new element type of a weight that has another."""
    if change.subject != "weight" or change.kind != "changed":
        return None
    before, after = tensor_of(change.old[0]).type, tensor_of(change.new[0]).type
    return after.dtype if before.dtype != after.dtype else None


def _counts(noun: str, changes: Sequence[Change]) -> str:
    """Gives words such as "3 nodes changed, 60 replaced by 12 and 1 added"."""
    counts, replacing = Counter[str](), 0
    for change in changes:
        if change.kind == "changed" and len(change.old) + len(change.new) > 2:
            counts["replaced"] += len(change.old)
            replacing += len(change.new)
        else:
            counts[change.kind] += len(change.old or change.new)
    phrases: list[str] = []
    for verb in ("changed", "replaced", "removed", "added"):
        if counts[verb]:
            number = f"{counts[verb]:,}" if phrases else counted(counts[verb], noun)
            phrases.append(f"{number} replaced by {replacing:,}" if verb == "replaced" else f"{number} {verb}")
    return listed(phrases, "and")


def _uncompared_clause(comparison: Comparison) -> str:
    counts = Counter(each.subject for each in comparison.uncompared)
    parts = [counted(counts[noun], noun) for noun in ("weight", "node") if counts[noun]]
    if counts["file"]:
        parts.append("a part of the files")
    return f"{listed(parts, 'and')} could not be compared" if parts else ""


def _totals(comparison: Comparison) -> Iterator[str]:
    columns = []
    for nodes, costs in (totals_of(comparison.old), totals_of(comparison.new)):
        macs = show_cost(costs.macs) if costs.is_complete else f"at least {show_cost(costs.macs)}"
        columns.append([f"{nodes:,}", f"{costs.parameters:,}", show_bytes(costs.weight_bytes), macs])
    for title, before, after in zip(("Nodes", "Parameters", "Weights", "Multiply-adds"), *columns, strict=True):
        if before == after:
            yield f"{title:15}{before}, unchanged"
        elif len(before) + len(after) < _WIDTH - 20:
            yield f"{title:15}{before} → {after}"
        else:
            yield f"{title:15}{before}"
            yield f"{'→':>14} {after}"


def _section(title: str, rows: Sequence[_Row], limit: int | None) -> Iterator[str]:
    if not rows:
        return
    yield ""
    yield title
    shown = rows if limit is None or len(rows) <= limit + 1 else rows[:limit]
    most = max(row.repeats for row in shown)
    width = len(f"{most:,} × ") if most > 1 else 0  # noqa: RUF001
    for repeats, text, place in shown:
        line = f"  {f'{repeats:,} × ' if repeats > 1 else '':>{width}}{text}"  # noqa: RUF001
        if len(line) + len(place) + 2 <= _WIDTH or not place:
            yield f"{line}, {place}" if place else line
        else:
            yield f"{line},"
            yield f"{'':{width + 6}}{place}"
    if rest := sum(row.repeats for row in rows[len(shown) :]):
        yield f"  and {rest:,} more, which --all lists"


def _by_repeats(rows: Iterable[_Row]) -> list[_Row]:
    return sorted(rows, key=lambda row: -row.repeats)


def _change_rows(comparison: Comparison, changes: Sequence[Change], in_full: bool) -> list[_Row]:
    if in_full:
        return [_Row(1, _message(change), _place(comparison, change, "at")) for change in changes]
    rows = []
    for alike in grouped(changes, lambda each: (each.pattern or each.message, each.breaks_callers)).values():
        by_message = list(grouped(alike, lambda change: change.message).values())
        if len(alike[0].old) + len(alike[0].new) > 2:
            by_message = [alike]
        if len(by_message) == 1 or len(alike) <= _MOST_SPELT_OUT:
            for same in by_message:
                where = _place(comparison, same[0], "first at" if len(same) > 1 else "at")
                rows.append(_Row(len(same), _message(same[0]), where))
            continue
        worst = max(alike, key=lambda change: change.largest_difference or 0)
        words = f"by up to {worst.largest_difference:.3g} at" if worst.largest_difference else "first at"
        rows.append(_Row(len(alike), _message(worst, worst.pattern), _place(comparison, worst, words, always=True)))
    if changes and changes[0].is_of_interface:
        return sorted(rows, key=lambda row: not row.text.endswith(_BREAKS))
    return _by_repeats(rows)


def _message(change: Change, text: str = "") -> str:
    return (text or change.message) + (_BREAKS if change.breaks_callers else "")


def _place(comparison: Comparison, change: Change, words: str, always: bool = False) -> str:
    """The message of a change of the interface has the name already."""
    if not (change.old or change.new) or (change.is_of_interface and not always):
        return ""
    if change.new:
        return f"{words} {place_of(comparison.new, change.new[-1])}"
    return f"{words} {place_of(comparison.old, change.old[-1])}"


def place_of(structure: Structure, vertex: Vertex) -> str:
    name = quoted(structure.name_of(vertex))
    block = vertex.block
    if block is None or block is structure.main or vertex.role is Role.BLOCK:
        return name
    if block.is_body:
        return f"{name} in the {printable(block.graph.slot)} of {place_of(structure, block.users[0][0])}"
    return f"{name} in the function {quoted(block.graph.name)}"


def _type_rows(comparison: Comparison, in_full: bool) -> list[_Row]:
    old, new = comparison.old, comparison.new

    def words(value: tuple[Vertex, int]) -> str:
        vertex, port = value
        assert vertex.partner is not None
        before, after = old.type_of(vertex, port), new.type_of(vertex.partner, port)
        if before.shape == after.shape and before.dtype != after.dtype:
            return f"{before.dtype} became {after.dtype}"
        return f"{old.shown_type(vertex, port)} became {new.shown_type(vertex.partner, port)}"

    rows = []
    for values in grouped(comparison.retyped, lambda value: value if in_full else words(value)).values():
        partner = values[0][0].partner
        assert partner is not None
        where = f"{'first at' if len(values) > 1 else 'at'} {place_of(new, partner)}"
        rows.append(_Row(len(values), words(values[0]), where))
    return _by_repeats(rows)


def _uncompared_rows(comparison: Comparison, in_full: bool) -> list[_Row]:
    rows = []
    for alike in grouped(comparison.uncompared, lambda each: each if in_full else each[:2]).values():
        subject, reason, _, vertex = alike[0]
        if vertex is None:
            rows.append(_Row(1, reason[0].upper() + reason[1:]))
        elif len(alike) == 1:
            rows.append(_Row(1, f"The {subject} {place_of(comparison.new, vertex)}: {reason}"))
        else:
            first, _, second = reason.partition("; ")
            rows.append(_Row(1, f"{counted(len(alike), subject)}: {first}", second and f"and {second}"))
    return rows


def _metadata_rows(comparison: Comparison) -> list[_Row]:
    rows = []
    for name, values in comparison.metadata.items():
        before, after = ("nothing" if value is None else quoted(shortened(value)) for value in values)
        rows.append(_Row(1, f"{printable(name)}: {before} → {after}"))
    return rows
