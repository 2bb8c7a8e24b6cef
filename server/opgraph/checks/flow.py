"""`out-of-order`, `cycle` and `recursive-block`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from opgraph.analysis.analysis import Analysis
from opgraph.checks.duplicates import place_of_graph, shadowed_definition
from opgraph.checks.findings import MOST_RELATED, Place, PlacedProblem, place_of_name
from opgraph.checks.registry import structural_check
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem
from opgraph.graph.model import START, Graph, Kind, Node, Value
from opgraph.graph.scope import Scope
from opgraph.text.names import quoted

T = TypeVar("T")

_LONGEST_PATH_SHOWN = 12
# With more early uses than this, the fault is that the graph is unsorted, not each of them.
_MOST_EARLY_USES = 10


@structural_check
def early_uses(analysis: Analysis) -> list[PlacedProblem]:
    return [] if analysis.validation.out_of_order is None else analysis.in_each_scope(_early_uses_in)


def _early_uses_in(analysis: Analysis, scope: Scope) -> list[PlacedProblem]:
    found = [placed for name in scope.backward for placed in _early_use(analysis, scope, name)]
    if len(found) > _MOST_EARLY_USES:
        group = f"graph at {scope.graph.span.start}"
        return [placed.changed(group=group) for placed in found]
    return found


def _early_use(analysis: Analysis, scope: Scope, name: str) -> Iterator[PlacedProblem]:
    producer = scope.distinct_definitions(name)[0]
    cut = analysis.index.ordering(scope).cut
    early = [
        user
        for user in scope.users[name]
        if user.kind is Kind.NODE and user.start <= producer.start and (producer, user) not in cut
    ]
    if early and shadowed_definition(scope, name) is None:
        node, where = next(scope.uses_by(min(early, key=START), name))
        message = f"{quoted(name)} is used before the node that computes it."
        problem = Problem(codes.OUT_OF_ORDER, message, where, analysis.validation.out_of_order, subject=name)
        yield PlacedProblem(node, problem, [(f"{quoted(name)} is computed here.", place_of_name(producer, name))])


@structural_check
def cycles(analysis: Analysis) -> Iterator[PlacedProblem]:
    yield from analysis.in_each_scope(_cycles_in)


def _cycles_in(analysis: Analysis, scope: Scope) -> Iterator[PlacedProblem]:
    for path in analysis.index.ordering(scope).cycles if scope.backward else ():
        closing_name = _name_between(scope, path[-1], path[0])
        # In `x = Relu (x)` under an outer `x`, the fault is the shadowing.
        if shadowed_definition(scope, closing_name) is None:
            use = next(scope.uses_by(path[0], closing_name))
            yield PlacedProblem(use.node, *_describe_cycle(analysis, scope, path, use.part))


def _describe_cycle(
    analysis: Analysis, scope: Scope, path: Sequence[Node], where: Part
) -> tuple[Problem, list[tuple[str, Place]]]:
    def passed_on(index: int) -> tuple[Node, str]:
        """Gives a node of the cycle, and the name by which the next one reads it."""
        node = path[index % len(path)]
        return node, _name_between(scope, node, path[(index + 1) % len(path)])

    def label(index: int) -> str:
        return quoted(_shown_name(analysis, *passed_on(index)))

    related = [
        (f"{label(index)} is computed from {label(index - 1)} here.", place_of_name(*passed_on(index)))
        for index in range(min(len(path), MOST_RELATED))
    ]
    message = f"{label(-1)} depends on itself: {_show_path(range(-1, len(path)), label)}."
    return Problem(codes.CYCLE, message, where), related


def _name_between(scope: Scope, producer: Node, consumer: Node) -> str:
    return next(name for name in scope.needs(consumer) if scope.local_producer(name, consumer) is producer)


def _shown_name(analysis: Analysis, node: Node, name: str) -> str:
    return analysis.conventions.value_name(Value(node, node.outputs.index(name)))


def _show_path(steps: Sequence[T], label: Callable[[T], str]) -> str:
    if len(steps) <= _LONGEST_PATH_SHOWN:
        return " -> ".join(map(label, steps))
    half = _LONGEST_PATH_SHOWN // 2 - 1
    return " -> ".join([*map(label, steps[:half]), f"({len(steps) - 2 * half:,} more)", *map(label, steps[-half:])])


@structural_check
def recursive_blocks(analysis: Analysis) -> Iterator[PlacedProblem]:
    for component in analysis.index.recursions:
        calls = _calls_round(analysis, component)
        path = _show_path([component[0], *(callee for _, callee in calls)], lambda each: quoted(each.qualified_name))
        related = [
            (f"{quoted(call.graph.root.qualified_name)} calls {quoted(callee.qualified_name)}.", Place(call, OPERATOR))
            for call, callee in calls[1:MOST_RELATED]
        ]
        related.append((f"{quoted(component[0].qualified_name)} is defined here.", place_of_graph(component[0])))
        message = f"{quoted(component[0].qualified_name)} calls itself: {path}."
        problem = Problem(codes.RECURSIVE_BLOCK, message, OPERATOR, analysis.validation.recursion)
        yield PlacedProblem(calls[0][0], problem, related)


def _calls_round(analysis: Analysis, component: Sequence[Graph]) -> list[tuple[Node, Graph]]:
    """Finds the fewest calls that lead from the first function back to it, each with its callee."""
    import networkx as nx

    members = set(component)
    graph: nx.DiGraph[Graph] = nx.DiGraph()
    for callee in component:
        for call in reversed(analysis.index.calls[callee]):
            if call.graph.root in members:
                graph.add_edge(call.graph.root, callee, call=call)
    paths = nx.single_source_shortest_path(graph, component[0])
    path = [*min((paths[last] for last in graph.predecessors(component[0])), key=len), component[0]]
    return [(graph.edges[edge]["call"], edge[1]) for edge in nx.utils.pairwise(path)]
