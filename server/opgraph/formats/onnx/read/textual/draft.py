"""What has been read of a statement so far. After a syntax error, it is what the broken statement keeps."""

from __future__ import annotations

from dataclasses import dataclass, field

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.read.tensor_data import Flaw
from opgraph.graph.model import Graph, Storage
from opgraph.graph.operations import Attribute
from opgraph.graph.tensors.references import TensorData
from opgraph.text.spans import Span


@dataclass(slots=True)
class NodeDraft:
    start: int
    attributes: list[Attribute] = field(default_factory=list)
    attribute_spans: dict[str, Span] = field(default_factory=dict)
    bodies: list[Graph] = field(default_factory=list)
    storage: list[Storage] = field(default_factory=list)
    data: list[TensorData] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def relative(self, span: Span) -> Span:
        return span.moved(-self.start)

    def warn(self, code: str, message: str, span: Span, group: str = "") -> None:
        self.problems.append(Problem(code, message, self.relative(span), Severity.WARNING, group))

    def report_flaw(self, flaw: Flaw | None, span: Span) -> None:
        if flaw is None:
            return
        message = f"This tensor {flaw.predicate}."
        if flaw.is_refused:
            self.reject_data(message, span, flaw.group)
        else:
            self.warn(codes.INVALID_FIELD, message, span, flaw.group)

    def reject_data(self, message: str, span: Span, group: str = "") -> None:
        """Runtimes look at a tensor's data only if something reads the tensor."""
        self.problems.append(Problem(codes.INVALID_FIELD, message, self.relative(span), group=group, only_if_used=True))
