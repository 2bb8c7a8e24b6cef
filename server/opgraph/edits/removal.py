"""Removes what no output depends on."""

from __future__ import annotations

from collections.abc import Collection

from opgraph.analysis.analysis import Analysis
from opgraph.checks.unused import dead_nodes
from opgraph.edits.soundness import require_sound
from opgraph.edits.writers import require_writer
from opgraph.graph.model import Graph, Kind, Node
from opgraph.text.spans import Edit


def remove_statements(analysis: Analysis, graph: Graph, statements: Collection[Node]) -> list[Edit]:
    """Removes statements with the declarations of their results and, for a weight, the input whose default it is."""
    require_sound(analysis)
    scope = analysis.scope(graph)
    names = [name for node in statements for name in node.outputs if name]
    others = (node for name in names for node in (*scope.definitions.holders(name), *scope.declarations.get(name, ())))
    return require_writer(analysis).remove(graph, {*statements, *others})


def is_input(analysis: Analysis, node: Node) -> bool:
    """Tells whether callers may pass it a value, as they may for a weight that is an input's default."""
    if node.kind is not Kind.WEIGHT or require_writer(analysis).must_list_weights_as_inputs():
        return node.kind is Kind.INPUT
    definitions = analysis.scope(node.graph).definitions
    return any(holder.kind is Kind.INPUT for name in node.outputs for holder in definitions.holders(name))


def with_consumers(analysis: Analysis, node: Node) -> list[Node]:
    """Gives an unused node, and all that is computed from it, which is unused too."""
    users, found, seen = analysis.scope(node.graph).users, [node], {node}
    for each in found:
        fresh = {user for name in each.outputs for user in users.get(name, ())} - seen
        seen |= fresh
        found += fresh
    return found


def all_unused(analysis: Analysis, graph: Graph) -> list[Node]:
    """Finds the nodes that reach no output, and the weights that only they use. Inputs are the callers' concern."""
    scope = analysis.scope(graph)
    dead = set(dead_nodes(scope))
    weights = (node for node in graph.of_kind(Kind.WEIGHT) if node.outputs and not is_input(analysis, node))
    return [*dead, *(node for node in weights if dead.issuperset(scope.users.get(node.outputs[0], ())))]
