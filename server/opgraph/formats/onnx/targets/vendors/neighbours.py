"""What the graph around a node tells of it. Each search is short, since it is repeated on every keystroke."""

from __future__ import annotations

from opgraph.analysis.targets import NodeInFrame, frame_of
from opgraph.graph.dimensions import Expr
from opgraph.graph.model import Kind, Node
from opgraph.graph.scope import Scope
from opgraph.graph.types import TensorType

_LONGEST_SEARCH = 200


def is_known(type_: TensorType | None) -> bool:
    """Tells whether a tensor's elements are all known numbers."""
    values = None if type_ is None else type_.values
    return values is not None and not any(value is None or isinstance(value, Expr) for value in values)


def is_stored(judged: NodeInFrame, index: int) -> bool:
    """Tells whether an input is a weight or a Constant."""
    value = judged.frame.scope.operand(judged.node, index)
    return value is not None and (value.node.is_weight or value.node.operation.name == "Constant")


def is_live(judged: NodeInFrame, index: int) -> bool:
    """Tells whether an input depends on the model's inputs."""
    return "input" in _origins(judged, index)


def is_folded(judged: NodeInFrame) -> bool:
    """Tells whether a node is computed from constants alone, so that a runtime can do it when it loads the model."""
    node = judged.node
    if node.bodies or not node.inputs:
        return False
    return not any(_origins(judged, index) for index, name in enumerate(node.inputs) if name)


def _origins(judged: NodeInFrame, index: int) -> set[str]:
    """Tells what an input depends on besides constants: an "input" of the model, or a "placeholder" of a block."""
    found = set()
    waiting = [(judged.node, index, judged.frame)]
    seen: set[Node] = set()
    while waiting:
        reader, position, frame = waiting.pop()
        value = frame.scope.operand(reader, position)
        if value is None or value.node in seen or is_known(frame.input_type(reader, position)):
            continue
        producer = value.node
        seen.add(producer)
        # No exporter leaves so long a computation on constants.
        if producer.value_role == "input" or len(seen) > _LONGEST_SEARCH:
            return {"input"}
        if producer.kind is Kind.INPUT or producer.bodies:
            found.add("placeholder")
        frame = frame_of(producer, frame)
        waiting += [(producer, each, frame) for each, name in enumerate(producer.inputs) if name]
    return found


def is_dead(judged: NodeInFrame) -> bool:
    """Tells whether no output depends on a node, or on a node whose body it is in."""
    node, frame = judged.node, judged.frame
    while not _is_unread(node, frame.scope):
        if node.graph.owner is None or frame.outer is None:
            return False
        node, frame = node.graph.owner, frame.outer
    return True


def _is_unread(first: Node, scope: Scope) -> bool:
    waiting, seen = [first], {first}
    while waiting:
        node = waiting.pop()
        if node.kind is Kind.OUTPUT or len(seen) > _LONGEST_SEARCH:
            return False
        readers = {reader for name in node.outputs for reader in scope.users.get(name, ())} - seen
        seen |= readers
        waiting += readers
    return True
