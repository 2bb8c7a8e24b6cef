"""How an ONNX graph hangs together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx import bodies
from opgraph.formats.onnx.checks.boundaries import boundary_problems
from opgraph.formats.onnx.checks.header import ir_version_of, model_problems
from opgraph.formats.onnx.functions import LocalFunctions
from opgraph.graph.conventions import Conventions, PlaceholderLink
from opgraph.graph.model import Graph, Kind, Model, Node
from opgraph.graph.operations import Operation
from opgraph.graph.scope import Scope
from opgraph.graph.types import TensorType

_CHANNEL_COUNTS = (1, 3, 4)


class OnnxConventions(Conventions):
    # onnxruntime sorts the nodes itself, but refuses two of one name.
    out_of_order = Severity.WARNING
    # onnxruntime inlines a function, and so happens to find the value.
    reading_top_level = Severity.WARNING
    duplicate_labels = Severity.ERROR
    reports_shadowing = True
    reports_unused = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._library = LocalFunctions(model)

    def label_clash_severity(self, nodes: Sequence[Node]) -> Severity:
        """onnxruntime has turned Constants into weights by the time it compares names."""
        return Severity.ERROR if sum(node.operation.name != "Constant" for node in nodes) > 1 else Severity.WARNING

    def redefinition_severity(self, nodes: Sequence[Node]) -> Severity:
        """onnxruntime keeps one of several weights, and one of a function's parameters."""
        graph = nodes[0].graph
        tolerated = Kind.INPUT if graph.is_block and graph.owner is None else Kind.WEIGHT
        return Severity.WARNING if all(node.kind is tolerated for node in nodes) else Severity.ERROR

    def callees(self, operation: Operation) -> Sequence[Graph]:
        return self._library.callees(operation)

    def links(self, call: Node, block: Graph) -> Sequence[PlaceholderLink]:
        return bodies.links(call, block)

    def result_links(self, call: Node, block: Graph) -> Sequence[tuple[Node, int]]:
        return bodies.result_links(call, block)

    def spatial_axes(self, type_: TensorType, readers: Sequence[Node]) -> tuple[int, int] | None:
        """Operators take channels first, but a converted model takes them last and starts with a Transpose."""
        if type_.rank not in (4, None):
            return None
        for reader in readers:
            if reader.operation.name.startswith("Conv") or reader.operation.name.endswith("Pool"):
                return 2, 3
            perm = reader.operation.by_name.get("perm") if reader.operation.name == "Transpose" else None
            if perm is not None and perm.value == (0, 3, 1, 2):
                return 1, 2
        shape = type_.shape or (None,) * 4
        return (1, 2) if shape[3] in _CHANNEL_COUNTS and shape[1] not in _CHANNEL_COUNTS else (2, 3)

    def scope_problems(self, scope: Scope) -> Iterable[tuple[Node, Problem]]:
        return boundary_problems(scope, ir_version_of(self.model) or 0)

    def model_problems(self) -> Iterable[tuple[Node | None, Problem]]:
        return model_problems(self.model)
