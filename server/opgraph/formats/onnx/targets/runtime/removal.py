"""The nodes that onnxruntime's optimiser removes before it looks for kernels. Being unused is not enough."""

from __future__ import annotations

from opgraph.analysis.targets import Site
from opgraph.formats.onnx.fallback.inference import can_infer
from opgraph.formats.onnx.schemas import schema_in
from opgraph.formats.onnx.targets.runtime.neighbours import operator_of, readers, sole_reader
from opgraph.formats.onnx.targets.runtime.releases import Release
from opgraph.graph.model import Kind, Node
from opgraph.graph.types import UNKNOWN
from opgraph.inference.results import FrameResults
from opgraph.operators.context import Reach

# The search is repeated on each keystroke, so it gives up after so many nodes.
_LONGEST_SEARCH = 20


def is_removed(release: Release, site: Site) -> bool:
    node, frame, reach = site
    # A Loop that never runs keeps its body, but an If with a constant condition loses a branch.
    if reach is Reach.NEVER and operator_of(node.graph.owner) != "Loop" and "untaken-branch" not in release.limitations:
        return True
    return _does_nothing(site) or _feeds_only_static_shapes(node, frame)


def _does_nothing(site: Site) -> bool:
    node, scope = site.node, site.frame.scope
    operator = operator_of(node)
    if operator == "Relu":
        return operator_of(sole_reader(scope, node)) == "Clip"
    if operator not in ("Dropout", "Identity") or any(name in scope.users for name in node.outputs[1:]):
        return False
    return all(reader.kind is Kind.NODE for reader in readers(scope, node))


def _feeds_only_static_shapes(node: Node, frame: FrameResults) -> bool:
    """A Shape whose result is static is folded, and what only it needed goes with it."""
    waiting = [node]
    for current in waiting:
        if operator_of(current) == "Shape":
            shape = (frame.input_type(current, 0) or UNKNOWN).shape
            if not all(isinstance(size, int) for size in shape or ()):
                return False
            continue
        found = readers(frame.scope, current)
        if not found or len(waiting) > _LONGEST_SEARCH or any(reader.kind is not Kind.NODE for reader in found):
            return False
        waiting += found
    # onnxruntime knows no shape past an operator for which onnx has no inference.
    schemas = (schema_in(each.graph, each.operation) for each in waiting)
    return all(can_infer(schema) for schema in schemas if schema is not None)
