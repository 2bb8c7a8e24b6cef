"""The nodes that onnxruntime's optimiser removes before it looks for kernels. Being unused is not enough."""

from __future__ import annotations

from opgraph.analysis.targets import NodeInFrame
from opgraph.formats.onnx.fallback.inference import can_infer
from opgraph.formats.onnx.schemas import schema_in
from opgraph.formats.onnx.targets.runtime.neighbours import operator_of, readers, sole_reader
from opgraph.formats.onnx.targets.runtime.releases import Release
from opgraph.graph.model import Kind, Node
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.inference.results import FrameResults
from opgraph.operators.context import Reach

# The search is repeated on each keystroke, for each node that a mark links, so it is short.
_LONGEST_CHAIN = 6


def is_removed(release: Release, judged: NodeInFrame) -> bool:
    node, frame, reach = judged
    # A Loop that never runs keeps its body, but an If with a constant condition loses a branch.
    if reach is Reach.NEVER and operator_of(node.graph.owner) != "Loop" and "untaken-branch" not in release.limitations:
        return True
    return _does_nothing(judged) or _feeds_only_static_shapes(node, frame)


def _does_nothing(judged: NodeInFrame) -> bool:
    node, scope = judged.node, judged.frame.scope
    operator = operator_of(node)
    if operator == "Relu":
        return operator_of(sole_reader(scope, node)) == "Clip"
    if operator not in ("Dropout", "Identity") or any(name in scope.users for name in node.outputs[1:]):
        return False
    return all(reader.kind is Kind.NODE for reader in readers(scope, node))


def _feeds_only_static_shapes(node: Node, frame: FrameResults) -> bool:
    """A Shape whose result is static is folded, and the chain of nodes that only it needed goes with it."""
    if node.operation.name == "Shape":
        return _is_static(frame.input_type(node, 0) or UNKNOWN)
    first = node
    for _ in range(_LONGEST_CHAIN):
        found = readers(frame.scope, node)
        others = [reader for reader in found if reader.operation.name != "Shape"]
        if not found or len(others) > 1 or not _is_static(frame.result(node).type(0)):
            return False
        if not others:
            # onnxruntime knows no shape past an operator for which onnx has no inference.
            schema = schema_in(first.graph, first.operation)
            return schema is None or can_infer(schema)
        node = others[0]
    return False


def _is_static(type_: TensorType) -> bool:
    """An unknown rank gets the benefit of the doubt."""
    return all(isinstance(size, int) for size in type_.shape or ())
