"""`out-of-order`, `cycle` and `recursive-block`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.analysis.analysis import Analysis
from opgraph.checks.duplicates import place_of_graph, shadowed_definition
from opgraph.checks.findings import MOST_RELATED, Place, PlacedProblem, place_of_name
from opgraph.checks.registry import structural_check
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Problem
from opgraph.graph.model import START, Graph, Kind, Node, Value
from opgraph.graph.scope import Scope
from opgraph.text.names import quoted

_LONGEST_PATH_SHOWN = 12
# With more early uses than this, the fault is that the graph is unsorted, not each of them.
_MOST_EARLY_USES = 10


@structural_check
def early_uses(analysis: Analysis) -> Iterator[PlacedProblem]:
    if analysis.validation.out_of_order is None:
        return
    for scope in analysis.index.scopes():
        found = [placed for name in scope.backward for placed in _early_use(analysis, scope, name)]
        if len(found) > _MOST_EARLY_USES:
            found = [placed.changed(group=f"graph at {scope.graph.span.start}") for placed in found]
        yield from found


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
    for scope in analysis.index.scopes():
        for path in analysis.index.ordering(scope).cycles if scope.backward else ():
            # names[i] is what path[i] takes from the node before it on the cycle.
            names = [_name_between(scope, path[i - 1], node) for i, node in enumerate(path)]
            # In `x = Relu (x)` under an outer `x`, the fault is the shadowing.
            if shadowed_definition(scope, names[0]) is not None:
                continue
            steps = list(zip(path, [*names[1:], names[0]], strict=True))
            shown = [quoted(_shown_name(analysis, node, name)) for node, name in steps]
            related = [
                (f"{label} is computed from {shown[i - 1]} here.", place_of_name(*steps[i]))
                for i, label in enumerate(shown[:MOST_RELATED])
            ]
            message = f"{shown[-1]} depends on itself: {_show_path([shown[-1], *shown])}."
            use = next(scope.uses_by(path[0], names[0]))
            yield PlacedProblem(use.node, Problem(codes.CYCLE, message, use.part), related)


def _name_between(scope: Scope, producer: Node, consumer: Node) -> str:
    return next(name for name in scope.needs(consumer) if scope.local_producer(name, consumer) is producer)


def _shown_name(analysis: Analysis, node: Node, name: str) -> str:
    return analysis.conventions.value_name(Value(node, node.outputs.index(name)))


def _show_path(names: Sequence[str]) -> str:
    if len(names) > _LONGEST_PATH_SHOWN:
        half = _LONGEST_PATH_SHOWN // 2 - 1
        names = [*names[:half], f"({len(names) - 2 * half:,} more)", *names[-half:]]
    return " -> ".join(names)


@structural_check
def recursive_blocks(analysis: Analysis) -> Iterator[PlacedProblem]:
    for component in analysis.index.recursions:
        calls = _calls_round(analysis, component)
        path = _show_path([quoted(function.qualified_name) for function in (component[0], *(c for _, c in calls))])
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
