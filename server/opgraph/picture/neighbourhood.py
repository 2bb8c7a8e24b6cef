"""The statements near one value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.graph.model import Kind, Node, Value
from opgraph.interruption import interruptible
from opgraph.picture.description import Centre
from opgraph.picture.sources import is_stored
from opgraph.text.names import quoted
from opgraph.text.wording import did_you_mean, suggestion

NEIGHBOURS = 30


def centre_at(analysis: Analysis, offset: int) -> Centre:
    """Gives the value computed at a place in the text, or nearest to it."""
    graph = analysis.graph_at(offset)
    node = analysis.statement_at(offset)
    value = analysis.operand(node, 0) if node is not None and not node.outputs else None
    value = value or min(interruptible(analysis.values(graph)), key=lambda each: _distance(each, offset), default=None)
    if value is None:
        raise RefusalError("There is no value here to draw around.")
    return Centre(analysis.conventions.value_name(value), list(analysis.model.graphs()).index(value.node.graph))


def _distance(value: Value, offset: int) -> int:
    return max(value.node.start - offset, offset - value.node.span.end, 0)


def find(analysis: Analysis, centre: Centre) -> Node:
    conventions = analysis.conventions
    graphs = [graph for index, graph in enumerate(analysis.model.graphs()) if centre.graph in (None, index)]
    names: dict[str, Node] = {}
    for graph in graphs:
        values = list(interruptible(analysis.values(graph)))
        for name_of in (conventions.value_id, conventions.value_name, lambda value: conventions.node_name(value.node)):
            names = {name_of(value): value.node for value in interruptible(reversed(values))} | names
            if centre.value in names:
                return names[centre.value]
    # Pictures and dumps leave out the start of a long name.
    end = centre.value.removeprefix("…")
    longer = min((name for name in names if name.endswith(end)), key=lambda name: names[name].start, default="")
    advice = did_you_mean(longer) or suggestion(centre.value, names)
    raise RefusalError(f"The graph has no value {quoted(centre.value)}.{advice}")


def neighbours(analysis: Analysis, node: Node) -> Iterator[Node]:
    """Yields the statements of its graph that feed a statement, then those that it feeds."""
    scope = analysis.scope(node.graph)
    yield from scope.producers(node)
    for name in node.outputs:
        yield from (user for user in scope.users.get(name, ()) if scope.local_producer(name, user) is node)


def neighbourhood(
    analysis: Analysis, centre: Node, is_drawn: Callable[[Node], bool], count: int = NEIGHBOURS
) -> set[Node]:
    """Gives the nearest statements first. Nothing is reached through a weight, which unrelated nodes may share."""
    queue, found = [centre], {centre}
    for node in queue:
        if node is centre or (node.kind is not Kind.OUTPUT and not is_stored(node)):
            fresh = (other for other in neighbours(analysis, node) if other not in found and is_drawn(other))
            for other in islice(fresh, count - len(found)):
                found.add(other)
                queue.append(other)
    return found
