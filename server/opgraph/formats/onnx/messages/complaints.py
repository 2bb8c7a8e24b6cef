"""Rules of the format that one statement, or the header, can break."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.formats.onnx.dtypes import BY_NUMBER, ElementType
from opgraph.graph.problems import Part, Problem, Severity
from opgraph.text.spans import Span

_FIRST_IR_VERSIONS = {16: 4, 17: 9, 18: 9, 19: 9, 20: 9, 21: 10, 22: 10, 23: 11, 24: 12, 25: 13, 26: 13, 27: 14, 28: 14}


class Complaints(NamedTuple):
    """Collects problems about one thing. Only what onnxruntime refuses is an error."""

    problems: list[Problem]
    subject: str
    """Begins each message."""
    where: Part | Span
    ir_version: int = 0

    def error(self, predicate: str, group: str = "") -> None:
        self._add(predicate, Severity.ERROR, group)

    def data_error(self, predicate: str, group: str = "") -> None:
        """onnxruntime looks at a tensor's data only if something reads the tensor."""
        self.error(predicate, group)
        self.problems[-1] = self.problems[-1]._replace(only_if_used=True)

    def warning(self, predicate: str, group: str = "") -> None:
        self._add(predicate, Severity.WARNING, group)

    def _add(self, predicate: str, severity: Severity, group: str) -> None:
        self.problems.append(Problem("invalid-field", f"{self.subject} {predicate}.", self.where, severity, group))

    def element_type(self, number: int, field: str) -> ElementType | None:
        element = BY_NUMBER.get(number)
        if number == 0:
            self.error(f"has no element type: set '{field}', as in 1 for float")
        elif element is None:
            self.error(f"has '{field}' {number}, which is no element type")
        elif 0 < self.ir_version < (needed := _FIRST_IR_VERSIONS.get(number, 0)):
            self.warning(
                f"is {element.keyword}, which needs ir_version {needed}, but the model has {self.ir_version}",
                group=f"ir_version {needed}",
            )
        return element
