"""`duplicate-name`, `duplicate-node-name` and `shadowed-name`. Each repeat is marked, and links the first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Place, PlacedProblem, place_of_name
from opgraph.checks.registry import structural_check
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import LABEL, Part, Problem, Severity
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.scope import Scope
from opgraph.text.names import quoted
from opgraph.text.spans import Span

_AS_WHAT = {Kind.INPUT: ", as an input", Kind.WEIGHT: ", as a weight"}


@structural_check
def duplicate_names(analysis: Analysis) -> Iterator[PlacedProblem]:
    yield from analysis.in_each_scope(_duplicates_in)
    yield from _duplicate_functions(analysis)


def _duplicates_in(analysis: Analysis, scope: Scope) -> Iterator[PlacedProblem]:
    for name in scope.definitions.duplicates:
        nodes = scope.distinct_definitions(name)
        places, what = list(_definitions(nodes, name)), _AS_WHAT.get(nodes[0].kind, "")
        message = f"{quoted(name)} is already defined{what}."
        yield from _repeats(
            codes.DUPLICATE_NAME, message, name, places, analysis.validation.redefinition_severity(nodes)
        )
    for name, nodes in scope.unique_names.duplicates.items():
        clash = analysis.validation.name_clash(name)
        places = [Place(node, clash.where) for node in nodes]
        yield from _repeats(clash.code, clash.message, name, places, clash.severity)
    for name, nodes in scope.labels.duplicates.items():
        places = [Place(node, LABEL) for node in nodes]
        message = f"Another node is already named {quoted(name)}."
        yield from _repeats(
            codes.DUPLICATE_NODE_NAME, message, name, places, analysis.validation.label_clash_severity(nodes)
        )


def _definitions(nodes: Sequence[Node], name: str) -> Iterator[Place]:
    for node, _ in groupby(nodes):
        yield from (Place(node, Part("output", i)) for i, output in enumerate(node.outputs) if output == name)


def _repeats(
    code: str, message: str, name: str, places: Sequence[Place], severity: Severity | None = None
) -> Iterator[PlacedProblem]:
    related = [(f"The first {quoted(name)} is here.", places[0])]
    for node, where in places[1:]:
        yield PlacedProblem(node, Problem(code, message, where, severity, subject=name), related)


def _duplicate_functions(analysis: Analysis) -> Iterator[PlacedProblem]:
    for first, *repeats in analysis.index.namesakes:
        if duplicates := [repeat for repeat in repeats if not analysis.validation.same_function(first, repeat)]:
            message = f"The function {quoted(first.qualified_name)} is already defined."
            yield from _repeats(codes.DUPLICATE_NAME, message, first.name, [*map(place_of_graph, [first, *duplicates])])


def place_of_graph(graph: Graph) -> Place:
    return Place(None, graph.name_span or Span(graph.span.start, graph.span.start + 1))


def shadowed_definition(scope: Scope, name: str) -> Node | None:
    """Finds an outer definition of a name that is already there when this body runs."""
    while scope.outer is not None and (owner := scope.graph.owner) is not None:
        scope = scope.outer
        for node in scope.definitions.holders(name)[:2]:
            if node.kind is not Kind.NODE or node.start < owner.start:
                return node
    return None


@structural_check
def shadowed_names(analysis: Analysis) -> list[PlacedProblem]:
    return analysis.in_each_scope(_shadowed_in) if analysis.validation.reports_shadowing else []


def _shadowed_in(analysis: Analysis, scope: Scope) -> Iterator[PlacedProblem]:
    shared: set[str] = set()
    outer = scope.outer
    while outer is not None:
        shared |= scope.definitions.first.keys() & outer.definitions.first.keys()
        outer = outer.outer
    for name in shared:
        if (hidden := shadowed_definition(scope, name)) is not None:
            node, where = place_of_name(scope.definitions.first[name], name)
            message = f"{quoted(name)} hides a value of the same name in an outer graph."
            related = [(f"The outer {quoted(name)} is here.", place_of_name(hidden, name))]
            yield PlacedProblem(node, Problem(codes.SHADOWED_NAME, message, where, subject=name), related)
