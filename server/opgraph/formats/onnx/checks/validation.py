"""What ONNX and its runtimes allow in names and structure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.analysis.targets import NodeInFrame
from opgraph.analysis.validation import Validation
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.checks.boundaries import boundary_problems
from opgraph.formats.onnx.checks.header import function_problems, ir_version_of, model_problems
from opgraph.formats.onnx.numerics import OnnxNumerics
from opgraph.formats.onnx.schemas import STANDARD_DOMAINS
from opgraph.formats.onnx.training_mode import is_meant_to_train
from opgraph.graph.model import Kind, Node
from opgraph.graph.scope import Scope

_TRACERS = ("pytorch", "torch", "tf2onnx", "keras2onnx", "jax2onnx", "paddle")


class OnnxValidation(Validation):
    # onnxruntime sorts the nodes itself.
    out_of_order = Severity.WARNING
    # onnxruntime inlines a function, and so happens to find the value.
    reading_top_level = Severity.WARNING
    reports_shadowing = True
    reports_unused = True
    needs_every_input = True
    converts_fed_types = False
    can_free_batch = True
    # onnxruntime cannot tell a scalar's declaration from one without a shape.
    takes_any_shape_as_scalar = True
    numerics = OnnxNumerics()

    def label_clash_severity(self, nodes: Sequence[Node]) -> Severity:
        """onnxruntime has turned Constants into weights by the time it compares names."""
        return Severity.ERROR if sum(node.operation.name != "Constant" for node in nodes) > 1 else Severity.WARNING

    def redefinition_severity(self, nodes: Sequence[Node]) -> Severity:
        """onnxruntime keeps one of several weights, and one of a function's parameters."""
        graph = nodes[0].graph
        tolerated = Kind.INPUT if graph.is_block and graph.owner is None else Kind.WEIGHT
        return Severity.WARNING if all(node.kind is tolerated for node in nodes) else Severity.ERROR

    def may_have_lost_inputs(self) -> bool:
        return self.model.properties.get("producer_name", "").lower().startswith(_TRACERS)

    def is_generator(self, node: Node) -> bool:
        """Nothing is known of a custom operator, so it may be one."""
        operation = node.operation
        is_custom = operation.domain not in STANDARD_DOMAINS and not any(
            function.name == operation.name for function in self.model.functions
        )
        return is_custom or operation.name in ("Bernoulli", "Multinomial") or super().is_generator(node)

    def is_meant_to_train(self, judged: NodeInFrame) -> bool:
        return is_meant_to_train(judged)

    def scope_problems(self, scope: Scope) -> Iterable[tuple[Node | None, Problem]]:
        yield from boundary_problems(scope, ir_version_of(self.model) or 0)
        if scope.graph.is_block and scope.graph.owner is None and not self.model.damaged:
            yield from ((None, problem) for problem in function_problems(self.model, scope.graph))

    def model_problems(self) -> Iterable[tuple[Node | None, Problem]]:
        return model_problems(self.model)
