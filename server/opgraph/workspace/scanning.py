"""Scans the numbers of a model on disk, all at once."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import PlacedProblem
from opgraph.checks.numbers.faults import bad_values
from opgraph.checks.numbers.scanning import Scanner, stored_bytes
from opgraph.checks.numbers.stored import stored_tensors
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, internal_error
from opgraph.graph.model import Model
from opgraph.graph.tensors.reading import is_unchanged
from opgraph.text.names import quoted
from opgraph.text.spans import Span
from opgraph.workspace.settings import FileSettings

logger = logging.getLogger(__name__)


class Numbers(NamedTuple):
    problems: Sequence[PlacedProblem] = ()
    unscanned: Mapping[str, int] = {}
    """The number of tensors that were not scanned, by reason."""


def wants_numbers(settings: FileSettings) -> bool:
    return settings.severities.get(codes.BAD_VALUE, True) is not None


def check_numbers(analysis: Analysis, settings: FileSettings, most_bytes: int | None = None) -> Numbers:
    """Finds `bad-value` in a complete analysis. Weights of more than `most_bytes` in all are left unread."""
    if not wants_numbers(settings):
        return Numbers()
    try:
        tensors = stored_tensors(analysis)
        reads_data = settings.scans_weights and (most_bytes is None or stored_bytes(tensors) <= most_bytes)
        scan = Scanner().scan(analysis.model, tensors, reads_data)
        changed = changed_source(analysis.model) if reads_data else []
        return Numbers([*changed, *bad_values(analysis, scan.tensors)], scan.unscanned)
    except Exception as error:
        return Numbers(scan_failure(analysis, error))


def changed_source(model: Model) -> list[PlacedProblem]:
    """Marks an editable text whose binary has changed. It is part of the scan, since it reads all of that file."""
    if not model.made_from or model.path is None:
        return []
    binary = model.path.parent / model.made_from
    try:
        if not binary.is_file() or is_unchanged(model, binary):
            return []
    except OSError:
        return []
    message = (
        f"{quoted(model.made_from)} has changed since this text was made from it, so the text cannot be built. "
        "Put the old file back, or make the text again."
    )
    return [
        PlacedProblem(
            None,
            Problem(codes.MISSING_EXTERNAL_DATA, message, Span(0, len("# opgraph-editable")), subject=model.made_from),
        )
    ]


def scan_failure(analysis: Analysis, error: Exception) -> list[PlacedProblem]:
    """Logs an exception of opgraph's own, and gives the problem that reports it beside the other findings."""
    logger.error("Scanning the numbers of %s failed", analysis.model.path, exc_info=error)
    return [PlacedProblem(None, internal_error("scanning the model's numbers", error))]
