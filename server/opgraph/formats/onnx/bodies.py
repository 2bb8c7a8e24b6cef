"""How If, Loop, Scan and SequenceMap pair their inputs and outputs with those of their bodies."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.graph.conventions import PlaceholderLink
from opgraph.graph.model import Graph, Node

# A Loop's inputs are the trip count, the condition, then the carried values. Its body's inputs are the iteration
# number, the condition, then the carried values. The body's outputs start with the condition alone.
LOOP_HEAD = 2


def first_scan_operand(version: int) -> int:
    """Opset 8 has `sequence_lens` before the states."""
    return 1 if version < 9 else 0


def links(call: Node, body: Graph) -> Sequence[PlaceholderLink]:
    placeholders, results = body.inputs, body.outputs
    name = "" if call.operation.domain else call.operation.name

    def argument(index: int) -> int | None:
        return index if index < len(call.inputs) and call.inputs[index] else None

    def result(index: int) -> Node | None:
        return results[index] if 0 <= index < len(results) else None

    if name == "Loop":
        return [PlaceholderLink(node, argument(i) if i else None, result(i - 1)) for i, node in enumerate(placeholders)]
    if name == "Scan":
        first = first_scan_operand(call.graph.root.imports.get("", 9))
        scanned = call.operation.by_name.get("num_scan_inputs")
        states = len(call.inputs) - first - scanned.value if scanned and isinstance(scanned.value, int) else 0
        return [
            PlaceholderLink(node, argument(first + i), result(i) if i < states else None)
            for i, node in enumerate(placeholders)
        ]
    by_position = name == "SequenceMap" or body.owner is None
    return [PlaceholderLink(node, argument(i) if by_position else None) for i, node in enumerate(placeholders)]


def result_links(call: Node, body: Graph) -> Sequence[tuple[Node, int]]:
    name = "" if call.operation.domain else call.operation.name
    if body.owner is not None and name not in ("If", "Loop", "Scan", "SequenceMap"):
        return ()
    returned = body.outputs[1:] if name == "Loop" else body.outputs
    return [(node, i) for i, node in enumerate(returned[: len(call.outputs)]) if call.outputs[i]]
