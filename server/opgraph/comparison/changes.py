"""What a comparison finds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from opgraph.comparison.vertices import Vertex

Subject: TypeAlias = Literal["input", "output", "opset", "header", "function", "node", "weight"]


@dataclass(slots=True)
class Change:
    """One difference as a person sees it. A fusion is one change, though it has several nodes."""

    subject: Subject
    message: str
    old: Sequence[Vertex] = ()
    new: Sequence[Vertex] = ()
    pattern: str = ""
    """What it has in common with changes that are worth showing as one. If it is empty, that is the message."""
    field: str = ""
    """For a change of the header, which has no vertices, the name of the field or the domain."""
    breaks_callers: bool = False
    largest_difference: float | None = None

    @property
    def kind(self) -> str:
        return kind_of(bool(self.old), bool(self.new))

    @property
    def is_of_interface(self) -> bool:
        return self.subject in ("input", "output")


def kind_of(is_in_old: bool, is_in_new: bool) -> str:
    if is_in_old == is_in_new:
        return "changed"
    return "added" if is_in_new else "removed"


class Uncompared(NamedTuple):
    """A part of the models that may differ, though no change is reported for it."""

    subject: Literal["file", "node", "weight"]
    reason: str
    """A clause that says why."""
    old: Vertex | None = None
    new: Vertex | None = None
