"""`undefined-name`: one mark for each name that nothing defines, however often it is used."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rapidfuzz import process
from rapidfuzz.distance import OSA

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import MOST_RELATED, Draft, place_of_name, place_of_use
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.scope import Scope, Use
from opgraph.text.names import quoted

# Each suggestion compares against every name in scope.
_MOST_SUGGESTIONS = 20
_WORD = re.compile(r'"((?:[^"\\\n]|\\.)*+)"|([\w/.:]+)')


def undefined_names(analysis: Analysis) -> Iterator[Draft]:
    missing = [
        (scope, name, uses)
        for scope in analysis.index.scopes()
        if scope.outer is None and scope.unresolved
        for hidden in [_maybe_defined(analysis, scope)]
        for name in scope.unresolved - hidden
        if (uses := [use for use in scope.uses(name) if not use.node.broken and not _damaged(use.node.graph)])
    ]
    missing.sort(key=lambda entry: (entry[2][0].node.start, entry[1]))
    for count, (scope, name, uses) in enumerate(missing):
        yield _draft(analysis, scope, name, uses, suggest=count < _MOST_SUGGESTIONS)


def _damaged(graph: Graph) -> bool:
    return graph.damaged or (graph.owner is not None and _damaged(graph.owner.graph))


def _maybe_defined(analysis: Analysis, scope: Scope) -> set[str]:
    """The words in text that did not parse: any of them may be a definition."""
    words: set[str] = set()
    for inner in scope.walk():
        for node in inner.noted:
            if node.broken or node.kind is Kind.UNREADABLE:
                found = _WORD.findall(analysis.model.text, *node.span)
                words |= {in_quotes or bare for in_quotes, bare in found}.difference(node.inputs)
    return words


def _draft(analysis: Analysis, scope: Scope, name: str, uses: list[Use], suggest: bool) -> Draft:
    first = uses[0]
    related = [("Also used here.", place_of_use(use)) for use in uses[1 : 1 + MOST_RELATED]]
    message = f"{quoted(name)} is not defined" + (f", but is used {len(uses):,} times." if len(uses) > 1 else ".")
    if first.node.kind is Kind.OUTPUT:
        message = f"Nothing computes the output {quoted(name)}."
    suggestion = ""
    if suggest and (elsewhere := _out_of_reach(analysis, scope, name)) is not None:
        message += f" The one in {quoted(elsewhere.graph.name or elsewhere.graph.slot)} is not visible from here."
        related.append((f"{quoted(name)} is defined here, in another graph.", place_of_name(elsewhere, name)))
    elif suggest and (nearest := _nearest(analysis.scope(first.node.graph), name, first.node)) is not None:
        suggestion, definition = nearest
        message += f" Did you mean {quoted(suggestion)}?"
        related.append((f"{quoted(suggestion)} is defined here.", place_of_name(definition, suggestion)))
    return Draft("undefined-name", message, place_of_use(first), related, subject=name, suggestion=suggestion)


def _out_of_reach(analysis: Analysis, scope: Scope, name: str) -> Node | None:
    """A definition in a body of the same graph."""
    found = (inner.definitions.first.get(name) for inner in scope.walk() if inner.outer is not None)
    return min(filter(None, found), key=lambda node: node.start, default=None)


def _nearest(scope: Scope | None, name: str, reader: Node) -> tuple[str, Node] | None:
    if name.isdigit():
        return None
    candidates = []
    while scope is not None:
        definitions = scope.definitions.first
        cutoff = min(max(len(name) // 3, 1), 8)
        for candidate, distance, _ in process.extract(
            name, list(definitions), scorer=OSA.distance, score_cutoff=cutoff, limit=None
        ):
            node = definitions[candidate]
            if node is not reader:
                # Of equally near names, one that has lost its reader is the likeliest.
                rank = (distance, candidate not in scope.unread, abs(reader.start - node.start), candidate)
                candidates.append((rank, candidate, node))
        scope = scope.outer
    return min(candidates, key=lambda entry: entry[0])[1:] if candidates else None
