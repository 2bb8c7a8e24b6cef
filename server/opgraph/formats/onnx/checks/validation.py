"""What ONNX and its runtimes allow in names and structure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.analysis.validation import Validation
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.checks.boundaries import boundary_problems
from opgraph.formats.onnx.checks.header import function_problems, ir_version_of, model_problems
from opgraph.graph.model import Kind, Node
from opgraph.graph.scope import Scope


class OnnxValidation(Validation):
    # onnxruntime sorts the nodes itself.
    out_of_order = Severity.WARNING
    # onnxruntime inlines a function, and so happens to find the value.
    reading_top_level = Severity.WARNING
    reports_shadowing = True
    reports_unused = True
    needs_every_input = True
    converts_fed_types = False
    # onnxruntime cannot tell a scalar's declaration from one without a shape.
    takes_any_shape_as_scalar = True

    def label_clash_severity(self, nodes: Sequence[Node]) -> Severity:
        """onnxruntime has turned Constants into weights by the time it compares names."""
        return Severity.ERROR if sum(node.operation.name != "Constant" for node in nodes) > 1 else Severity.WARNING

    def redefinition_severity(self, nodes: Sequence[Node]) -> Severity:
        """onnxruntime keeps one of several weights, and one of a function's parameters."""
        graph = nodes[0].graph
        tolerated = Kind.INPUT if graph.is_block and graph.owner is None else Kind.WEIGHT
        return Severity.WARNING if all(node.kind is tolerated for node in nodes) else Severity.ERROR

    def scope_problems(self, scope: Scope) -> Iterable[tuple[Node | None, Problem]]:
        yield from boundary_problems(scope, ir_version_of(self.model) or 0)
        if scope.graph.is_block and scope.graph.owner is None and not self.model.damaged:
            yield from ((None, problem) for problem in function_problems(self.model, scope.graph))

    def model_problems(self) -> Iterable[tuple[Node | None, Problem]]:
        return model_problems(self.model)
