"""What `opgraph rewrite` asks of a format, and what it gets back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opgraph.analysis.targets import Target


class DynamicAxis(NamedTuple):
    """An axis that is to become dynamic."""

    name: str
    input: str | None = None
    """None means the first input, and each other input whose axis has the same size."""
    axis: int = 0


@dataclass(frozen=True)
class RewriteRequest:
    """The changes are made in the order of these fields. Every name in them is one of the original model."""

    added_outputs: Sequence[str] = ()
    dynamic: Sequence[DynamicAxis] = ()
    axes: Mapping[str, int] = field(default_factory=dict)
    opset: int | None = None
    target: Target | None = None
    renames: Mapping[str, str] = field(default_factory=dict)
    verify: bool = False

    @property
    def is_empty(self) -> bool:
        changes = (self.added_outputs, self.dynamic, self.axes, self.renames)
        return not any(changes) and self.opset is None and self.target is None


class Rewritten(NamedTuple):
    changes: Sequence[str]
    """These are a few sentences that say what was changed."""
    notes: Sequence[str]
    """These say what else the user should know, such as what was lost or could not be mended."""
