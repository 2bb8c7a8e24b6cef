"""`undefined-name`: one mark for each name that nothing defines, however often it is used."""

from __future__ import annotations

import re
from collections.abc import Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.checks.candidates import is_named_output, nearest_candidate
from opgraph.checks.findings import MOST_RELATED, PlacedProblem, place_of_name, place_of_use
from opgraph.checks.registry import structural_check
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.scope import Scope, Use
from opgraph.text.names import quoted
from opgraph.text.wording import did_you_mean

# Each suggestion compares against every name in scope.
_MOST_SUGGESTIONS = 20
_MOST_MISSING_WEIGHTS = 5
_WEIGHT_NAME = re.compile("weight|bias|kernel", re.IGNORECASE)
_STRIPPED = "The model has no weights at all: were they stripped from it?"
_WORD = re.compile(r'"((?>[^"\\\n]|\\.)*+)"|([\w/.:]+)')


@structural_check
def undefined_names(analysis: Analysis) -> Iterator[PlacedProblem]:
    missing = analysis.in_each_scope(_missing_in)
    missing.sort(key=lambda entry: (entry[2][0].node.start, entry[1]))
    main = analysis.model.main
    stripped = _lacks_its_weights(main, [name for scope, name, _ in missing if scope.graph is main])
    for count, (scope, name, uses) in enumerate(missing):
        if stripped and scope.graph is main:
            yield _undefined_name(analysis, scope, name, uses, suggest=False).changed(likely_cause=_STRIPPED)
        else:
            yield _undefined_name(analysis, scope, name, uses, suggest=count < _MOST_SUGGESTIONS)


def _missing_in(analysis: Analysis, scope: Scope) -> Iterator[tuple[Scope, str, list[Use]]]:
    if scope.outer is None and scope.unresolved:
        for name in scope.unresolved - _maybe_defined(analysis, scope):
            if uses := [use for use in scope.uses(name) if not use.node.broken and not _damaged(use.node.graph)]:
                yield scope, name, uses


def _lacks_its_weights(graph: Graph, names: list[str]) -> bool:
    if sum(bool(_WEIGHT_NAME.search(name)) for name in names) <= _MOST_MISSING_WEIGHTS:
        return False
    return not any(node.value_role in ("weight", "parameter") for node in graph.statements)


def _damaged(graph: Graph) -> bool:
    return graph.damaged or (graph.owner is not None and _damaged(graph.owner.graph))


def _maybe_defined(analysis: Analysis, scope: Scope) -> set[str]:
    """Gives the words in text that did not parse: any of them may be a definition."""
    words: set[str] = set()
    for inner in scope.walk():
        for node in inner.noted:
            if node.broken or node.kind is Kind.UNREADABLE:
                found = _WORD.findall(analysis.model.content.between(*node.span))
                words |= {in_quotes or bare for in_quotes, bare in found}.difference(node.inputs)
    return words


def _undefined_name(analysis: Analysis, scope: Scope, name: str, uses: list[Use], suggest: bool) -> PlacedProblem:
    first = uses[0]
    related = [("Also used here.", place_of_use(use)) for use in uses[1 : 1 + MOST_RELATED]]
    message = f"{quoted(name)} is not defined" + (f", but is used {len(uses):,} times." if len(uses) > 1 else ".")
    if first.node.kind is Kind.OUTPUT:
        message = f"Nothing computes the output {quoted(name)}."
    suggestion, severity = "", None
    if own_words := analysis.validation.missing_name(name, scope.graph):
        message = own_words
    elif scope.graph.is_block and (outer := analysis.scope(analysis.model.main).definitions.first.get(name)):
        message += " A block like this sees nothing of the top-level graph: pass it as an argument."
        related.append((f"{quoted(name)} is defined here, in the top-level graph.", place_of_name(outer, name)))
        severity = analysis.validation.reading_top_level
    elif suggest and (elsewhere := _out_of_reach(analysis, scope, name)) is not None:
        message += f" The one in {quoted(elsewhere.graph.name or elsewhere.graph.slot)} is not visible from here."
        related.append((f"{quoted(name)} is defined here, in another graph.", place_of_name(elsewhere, name)))
    elif suggest and (nearest := nearest_candidate(analysis, name, uses)) is not None:
        suggestion = nearest.name
        if any(is_named_output(use.node) and not use.node.graph.is_block for use in nearest.uses):
            message += f" Is {quoted(suggestion)} a misspelling of it?"
        else:
            message += did_you_mean(suggestion)
        related.append((f"{quoted(suggestion)} is defined here.", place_of_name(nearest.definition, suggestion)))
    problem = Problem(codes.UNDEFINED_NAME, message, first.part, severity, subject=name, suggestion=suggestion)
    return PlacedProblem(first.node, problem, related)


def _out_of_reach(analysis: Analysis, scope: Scope, name: str) -> Node | None:
    """Finds a definition in a body of the same graph."""
    found = (inner.definitions.first.get(name) for inner in scope.walk() if inner.outer is not None)
    return min(filter(None, found), key=lambda node: node.start, default=None)
