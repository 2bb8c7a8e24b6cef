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
from opgraph.diagnostics.problems import internal_error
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
        return Numbers(bad_values(analysis, scan.tensors), scan.unscanned)
    except Exception as error:
        return Numbers(scan_failure(analysis, error))


def scan_failure(analysis: Analysis, error: Exception) -> list[PlacedProblem]:
    """Logs an exception of opgraph's own, and gives the problem that reports it beside the other findings."""
    logger.error("Scanning the numbers of %s failed", analysis.model.path, exc_info=error)
    return [PlacedProblem(None, internal_error("scanning the model's numbers", error))]
