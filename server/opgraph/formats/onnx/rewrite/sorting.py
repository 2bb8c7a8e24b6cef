"""Putting nodes in an order in which they can run, which all the rewrites rely on."""

from __future__ import annotations

from onnx import NodeProto

from opgraph.errors import RefusalError
from opgraph.formats.onnx.rewrite.draft import Draft, refusal_at, replace_nodes
from opgraph.formats.onnx.rewrite.wiring import all_blocks, names_defined, names_read
from opgraph.formats.onnx.roundtrip.traversal import Block
from opgraph.text.names import quoted


def sort_nodes(draft: Draft) -> None:
    """Refuses a model in which the order would decide what a name means, or that no order can run."""
    # Sorting a block copies its nodes with their bodies, so the innermost come first.
    moved = [_sort(block) for block in reversed(all_blocks(draft.model))]
    if any(moved):
        draft.changes.append("Sorted the nodes, which were out of order.")


def _sort(block: Block) -> bool:
    """Tells whether any node had to move."""
    nodes, producers = list(block.node), _producers(block)
    edges = [(producers[name], i) for i, node in enumerate(nodes) for name in names_read(node) if name in producers]
    if all(producer < reader for producer, reader in edges):
        return False
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph(edges)
    graph.add_nodes_from(range(len(nodes)))
    if not nx.is_directed_acyclic_graph(graph):
        node: NodeProto = nodes[nx.find_cycle(graph)[0][0]]
        raise refusal_at(node, "No order can run", "it is part of a cycle")
    replace_nodes(block, [nodes[position] for position in nx.lexicographical_topological_sort(graph)])
    return True


def _producers(block: Block) -> dict[str, int]:
    for name in names_defined(block):
        # protobuf gives such a name as bytes, and refuses to store it again.
        if not isinstance(name, str):
            raise RefusalError(f"The name {quoted(name)} is not UTF-8. Rename it in `opgraph view --editable` first.")
    given = {each if isinstance(each, str) else each.name for each in block.input}
    given.update(each.name for each in getattr(block, "initializer", ()))
    producers: dict[str, int] = {}
    for position, node in enumerate(block.node):
        for name in filter(None, node.output):
            if name in producers or name in given:
                raise RefusalError(f"{quoted(name)} is defined more than once. `opgraph check` shows where.")
            producers[name] = position
    return producers
