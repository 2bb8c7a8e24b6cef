"""Bring a model up to date with an edit by reparsing only the statements around it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opgraph.graph.model import START, Graph, Model, Node, Run
from opgraph.text.spans import Edit, Span, apply_edits

# How many untouched statements after the edit to reparse, on each try, before the rest of the run.
_MARGINS = (1, 16, 256)


class Splice(NamedTuple):
    graph: Graph
    removed: Sequence[Node]
    added: Sequence[Node]


def reparse(model: Model, edit: Edit, text: str | None = None) -> Splice | None:
    """Apply an edit to the model in place. None, with the model untouched, if the whole text must be read again.

    `text` is the edited text, if the caller has it already.
    """
    if text is None:
        text = apply_edits(model.text, [edit])
    watchers = [
        node.start
        for root in model.roots
        for node in root.far_sighted
        if node.start <= edit.start <= node.start + node.lookahead
    ]
    earliest = min(watchers, default=edit.start)
    for graph in model.roots:
        for run in graph.runs:
            if run.span.start <= earliest and edit.end <= run.span.end:
                reread = _reread(graph.statements, run, edit, earliest, text)
                if reread is not None:
                    model.text = text
                    return _replace(model, graph, run, edit, *reread)
    return None


def _reread(
    statements: list[Node], run: Run, edit: Edit, earliest: int, text: str
) -> tuple[int, int, list[Node]] | None:
    """Gives the range of statements that the edit may have changed, and what stands there now."""
    low = bisect_left(statements, run.span.start, key=START)
    high = bisect_left(statements, run.span.end, key=START)
    # A statement's end is decided by what follows it, so begin one before the one that is touched.
    first = bisect_right(statements, earliest, low, high, key=START)
    for _ in range(2):
        if first > low:
            first = bisect_left(statements, statements[first - 1].start, low, first, key=START)
    start = run.span.start if first == low else statements[first].start
    after = bisect_right(statements, edit.end, first, high, key=START)
    for margin in (*_MARGINS, high):
        last = high
        if after + margin < high:
            last = bisect_right(statements, statements[after + margin - 1].start, after, high, key=START)
        stop = run.span.end if last == high else statements[last].start
        fresh = run.read(text, start, stop + edit.growth)
        if fresh is not None:
            return first, last, fresh
        if last == high:
            break
    return None


def _unchanged(old: Node, new: Node, moved_by: int) -> bool:
    sound = not (old.problems or new.problems or old.lookahead or new.lookahead or old.bodies)
    return sound and (old.start + moved_by, old.length, old.kind) == (new.start, new.length, new.kind)


def _replace(model: Model, graph: Graph, run: Run, edit: Edit, first: int, last: int, fresh: list[Node]) -> Splice:
    statements = graph.statements
    head, tail = 0, len(fresh)
    while first < last and head < tail and statements[first].span.end < edit.start:
        if not _unchanged(statements[first], fresh[head], 0):
            break
        first, head = first + 1, head + 1
    while first < last and head < tail and statements[last - 1].start > edit.end:
        if not _unchanged(statements[last - 1], fresh[tail - 1], edit.growth):
            break
        last, tail = last - 1, tail - 1

    removed, added = statements[first:last], fresh[head:tail]
    if edit.growth:
        # A slice would fetch each statement from memory twice more, which is most of the cost in a large graph.
        _move_statements(map(statements.__getitem__, range(last, len(statements))), edit.growth)
        _move_surroundings(model, graph, run, edit)
    statements[first:last] = added
    graph.far_sighted.difference_update(removed)
    graph.adopt(added)
    return Splice(graph, removed, added)


def _move_statements(statements: Iterable[Node], by: int) -> None:
    for node in statements:
        node.start += by
        if node.bodies:
            for body in node.bodies:
                _move_graph(body, by)


def _move_graph(graph: Graph, by: int) -> None:
    graph.span = graph.span.moved(by)
    graph.name_span = graph.name_span and graph.name_span.moved(by)
    for run in graph.runs:
        run.span = run.span.moved(by)
    _move_statements(graph.statements, by)


def _move_surroundings(model: Model, graph: Graph, edited: Run, edit: Edit) -> None:
    for root in model.roots:
        # In some formats the top-level graph's text holds the functions, so another root may lie around the edit.
        if root is not graph and root.span.end > edit.start:
            root.span = edit.carry(root.span)
            root.name_span = root.name_span and edit.carry(root.name_span)
            for run in root.runs:
                run.span = edit.carry(run.span)
            _move_statements(root.statements[bisect_left(root.statements, edit.end, key=START) :], edit.growth)
    graph.span = Span(graph.span.start, graph.span.end + edit.growth)
    graph.name_span = graph.name_span and edit.carry(graph.name_span)
    for run in graph.runs:
        if run.span.start > edited.span.start:
            run.span = run.span.moved(edit.growth)
    edited.span = Span(edited.span.start, edited.span.end + edit.growth)
    model.landmarks = {name: edit.carry(span) for name, span in model.landmarks.items()}
    model.problems = [
        problem._replace(where=edit.carry(problem.where)) if isinstance(problem.where, Span) else problem
        for problem in model.problems
    ]
