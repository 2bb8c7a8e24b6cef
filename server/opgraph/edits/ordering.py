"""Puts nodes in an order that can run, or in a preferred one."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence

from opgraph.analysis.analysis import Analysis
from opgraph.checks.duplicates import shadowed_definition
from opgraph.edits.soundness import is_sound, require_sound
from opgraph.edits.writers import require_writer
from opgraph.errors import RefusalError
from opgraph.formats.base.text_lists import longest_rise
from opgraph.graph.model import START, Graph, Kind, Node
from opgraph.graph.scope import Scope
from opgraph.interruption import interruptible
from opgraph.text.names import quoted
from opgraph.text.spans import Edit

_Needs = Mapping[int, Sequence[int]]
"""It maps each node's position to those of the nodes that it waits for."""


def obstacle(analysis: Analysis, graph: Graph) -> str:
    """Tells why moving a graph's nodes could change what they mean. Gives "" if it cannot."""
    scope = analysis.scope(graph)
    if scope.backward and analysis.index.ordering(scope).cycles:
        return "The graph has a cycle, so no order of its nodes can run."
    for name in scope.definitions.duplicates:
        if len(scope.distinct_definitions(name)) > 1:
            return f"{quoted(name)} is defined more than once, so order decides which is meant. Rename one first."
    for name in scope.backward:
        if shadowed_definition(scope, name) is not None:
            return f"{quoted(name)} hides an outer value, so order decides which is meant. Rename it first."
    for name, _, body in _shared_with_bodies(scope):
        if scope.backward or name in body.backward:
            return _shared_name(name)
    return ""


def _shared_with_bodies(scope: Scope) -> Iterator[tuple[str, Node, Scope]]:
    """Yields each name that both a node and a body define, with the node that holds the body, and the body."""
    defined = scope.definitions.first
    for graph, outermost in scope.bodies.items():
        for body in outermost.walk() if graph.captures else ():
            for name in sorted(body.definitions.first.keys() & defined.keys()):
                if graph.owner is not None and defined[name].kind is Kind.NODE and defined[name] is not graph.owner:
                    yield name, graph.owner, body


def _shared_name(name: str) -> str:
    return f"A body defines {quoted(name)} too, so order decides whether it hides the outer one. Rename one first."


def is_sorted(analysis: Analysis, graph: Graph) -> bool:
    """Tells whether each node is below those that it reads. The back edges of loops do not count."""
    scope = analysis.scope(graph)
    return all(
        user.kind is not Kind.NODE or user.start > producer.start or (producer, user) in cut
        for name in scope.backward
        for producer, cut in [(scope.distinct_definitions(name)[0], analysis.index.ordering(scope).cut)]
        for user in scope.users[name]
    )


def can_reorder(analysis: Analysis, graph: Graph) -> bool:
    return is_sound(analysis) and not obstacle(analysis, graph)


def _require_movable(analysis: Analysis, graph: Graph) -> None:
    if reason := obstacle(analysis, graph):
        raise RefusalError(reason)


def reorder(analysis: Analysis, graph: Graph, nodes: Sequence[Node]) -> list[Edit]:
    writer = require_writer(analysis)
    require_sound(analysis)
    _require_movable(analysis, graph)
    scope, position = analysis.scope(graph), {node: i for i, node in enumerate(nodes)}
    for name, owner, _ in _shared_with_bodies(scope):
        definer = scope.definitions.first[name]
        if definer.start > owner.start and position[definer] < position[owner]:
            raise RefusalError(_shared_name(name))
    return writer.reorder(graph, nodes)


def sort_graph(analysis: Analysis, graph: Graph) -> list[Edit]:
    """In each range that is out of order, producers move up or consumers down, whichever moves fewer."""
    require_sound(analysis)
    _require_movable(analysis, graph)
    nodes = graph.nodes
    needs, order = _needs(analysis, graph, nodes), list(range(len(nodes)))
    for unsorted in _unsorted_ranges(needs):
        candidates = _hoisted(needs, unsorted, unsorted.start), _sunk(needs, unsorted)
        order[unsorted.start : unsorted.stop] = max(candidates, key=lambda found: len(longest_rise(found)))
    return reorder(analysis, graph, [nodes[i] for i in order])


def move_above_first_use(analysis: Analysis, producer: Node) -> list[Edit]:
    """Moves a node up, together with whatever it needs from further down."""
    graph, nodes = producer.graph, producer.graph.nodes
    needs, own = _needs(analysis, graph, nodes), nodes.index(producer)
    first = next((position for position in range(own) if own in needs.get(position, ())), own)
    moved = _hoisted(needs, [own], first)
    rest = sorted(set(range(first, len(nodes))).difference(moved))
    return reorder(analysis, graph, [nodes[i] for i in (*range(first), *moved, *rest)])


def _needs(analysis: Analysis, graph: Graph, nodes: Sequence[Node]) -> _Needs:
    """Covers only the nodes from the first that reads something too early to the last that computes one too late."""
    scope = analysis.scope(graph)
    top = min((user.start for name in scope.backward for user in scope.users[name]), default=0)
    bottom = max((scope.distinct_definitions(name)[0].start for name in scope.backward), default=0)
    covered = range(bisect_left(nodes, top, key=START), bisect_right(nodes, bottom, key=START))
    position = {nodes[i]: i for i in covered}
    cut = analysis.index.ordering(scope).cut
    return {
        i: sorted({position[each] for each in scope.producers(node) if each in position and (each, node) not in cut})
        for node, i in interruptible(position.items())
    }


def _unsorted_ranges(needs: _Needs) -> Iterator[range]:
    start = stop = 0
    for position, needed in needs.items():
        if needed and needed[-1] > position:
            if position >= stop:
                yield range(start, stop)
                start = position
            stop = max(stop, needed[-1] + 1)
    yield range(start, stop)


def _hoisted(needs: _Needs, wanted: Sequence[int], floor: int) -> list[int]:
    """Gives these nodes, each preceded by those that it still needs from `floor` on."""
    order, seen = [], set()
    waiting = [(position, False) for position in reversed(wanted)]
    while waiting:
        position, is_ready = waiting.pop()
        if is_ready:
            order.append(position)
        elif position >= floor and position not in seen:
            seen.add(position)
            waiting += [(position, True), *((needed, False) for needed in reversed(needs.get(position, ())))]
    return order


def _sunk(needs: _Needs, positions: range) -> list[int]:
    """Orders the nodes so that each comes as soon as its turn has come and all that it needs is there."""
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(positions)
    graph.add_edges_from(
        (needed, each) for each in interruptible(positions) for needed in needs[each] if needed in positions
    )
    return list(interruptible(nx.lexicographical_topological_sort(graph)))


def schedule_graph(analysis: Analysis, graph: Graph, preferences: Sequence[str]) -> list[Edit]:
    from opgraph.analysis.scheduling import preferred_schedule

    _require_movable(analysis, graph)
    return reorder(analysis, graph, preferred_schedule(analysis, graph, preferences))
