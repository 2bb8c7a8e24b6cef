"""Rules of the format that one statement, or the header, can break."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.formats.onnx.dtypes import BY_NUMBER, ElementType
from opgraph.formats.onnx.read.tensor_data import Flaw
from opgraph.text.spans import Span


class Complaints(NamedTuple):
    """Collects problems about one thing. Only what onnxruntime refuses is an error."""

    problems: list[Problem]
    subject: str
    """Begins each message."""
    where: Part | Span

    def error(self, predicate: str, group: str = "") -> None:
        self._add(predicate, Severity.ERROR, group)

    def data_error(self, predicate: str, group: str = "") -> None:
        """onnxruntime looks at a tensor's data only if something reads the tensor."""
        self.error(predicate, group)
        self.problems[-1] = self.problems[-1]._replace(only_if_used=True)

    def flaw(self, flaw: Flaw | None) -> None:
        if flaw is not None:
            report = self.data_error if flaw.is_refused else self.warning
            report(flaw.predicate, flaw.group)

    def warning(self, predicate: str, group: str = "") -> None:
        self._add(predicate, Severity.WARNING, group)

    def _add(self, predicate: str, severity: Severity, group: str) -> None:
        self.problems.append(Problem(codes.INVALID_FIELD, f"{self.subject} {predicate}.", self.where, severity, group))

    def element_type(self, number: int, field: str) -> ElementType | None:
        element = BY_NUMBER.get(number)
        if number == 0:
            self.error(f"has no element type: set '{field}', as in 1 for float")
        elif element is None:
            self.error(f"has '{field}' {number}, which is no element type")
        return element
