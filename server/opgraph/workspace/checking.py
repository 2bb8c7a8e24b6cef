"""Check one file on disk. The outcome is plain data, so it can come back from another process."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import dynamic_axes
from opgraph.checks.coverage import checks_turned_off, operators_without_rule
from opgraph.checks.findings import Finding
from opgraph.checks.report import Report, failure, refusal, report
from opgraph.diagnostics.codes import Code
from opgraph.diagnostics.problems import Severity
from opgraph.errors import UnreadableError
from opgraph.graph.model import Note
from opgraph.syntax.file_bytes import ShrunkError
from opgraph.text.document import Encoding, Position, TextDocument
from opgraph.text.names import printable
from opgraph.text.spans import Span
from opgraph.workspace import loading
from opgraph.workspace.loading import NotAModelError
from opgraph.workspace.scanning import check_numbers
from opgraph.workspace.settings import FileSettings
from opgraph.workspace.targets import resolve

logger = logging.getLogger(__name__)

# Of a long line, this much is kept on each side of where a mark starts.
_EXCERPT_REACH = 100


class Range(NamedTuple):
    start: Position
    end: Position


class Excerpt(NamedTuple):
    """The line that a mark starts on, and the part of it to underline."""

    text: str
    marked: Span


class LocatedFinding(NamedTuple):
    code: Code
    severity: Severity
    message: str
    range: Range
    related: tuple[tuple[str, Range], ...]
    excerpt: Excerpt
    source: Note | None = None
    """The line of the program that the exporter says the marked node came from."""

    @property
    def message_with_source(self) -> str:
        return f"{self.message} Exported from {printable(self.source.place_and_text)}" if self.source else self.message


class FileReport(NamedTuple):
    path: Path
    format: str | None
    diagnostics: list[LocatedFinding]
    left_out: int = 0
    is_binary: bool = False
    """The positions are then in its listing."""
    unmatched: tuple[str, ...] = ()
    """Names given shapes by the user that the model does not have."""
    unusable: Mapping[str, str] = {}
    """Why each resolution or size that the user gave cannot apply to the value or axis that it names."""
    operators_without_rule: Mapping[str, int] = {}
    """How many nodes of each such operator the model has."""
    checks_off: Mapping[str, str] = {}
    """Why each code that could not be reported is off."""
    targets: tuple[str, ...] = ()
    """The deployment targets that the model was checked for, each as `NAME@VERSION`."""
    targets_not_applied: tuple[str, ...] = ()
    """Those that were named and do not run its format."""
    axes: tuple[str, ...] = ()
    """The names of the model's dynamic axes, if the user gave sizes for any."""
    unscanned: Mapping[str, int] = {}
    """The number of weights that were not scanned for `bad-value`, by reason."""

    def standalone_message(self, diagnostic: LocatedFinding) -> str:
        """Gives the message for a report that can mark only the whole of a binary file."""
        where = f" (Line {diagnostic.range.start.line + 1} of `opgraph view`.)" if self.is_binary else ""
        return diagnostic.message_with_source + where


def check_file(path: Path, settings: FileSettings, named: bool) -> FileReport | None:
    """Gives None for a file that is no model, unless the user `named` it. Raises OSError."""
    try:
        return check_analysis(path, loading.analyse(loading.read_file(path), settings.overrides), settings)
    except UnreadableError as error:
        return check_refused(path, error, settings) if named or is_worth_telling(path, error) else None
    except OSError:
        raise
    except Exception as error:
        return check_failed(path, error, settings)


def is_worth_telling(path: Path, error: UnreadableError | OSError) -> bool:
    """Tells whether a file that the user did not name deserves a message. A stray file or a dangling link does not."""
    if isinstance(error, OSError):
        return loading.may_be_model(path) or isinstance(error, ShrunkError)
    return not isinstance(error, NotAModelError) or loading.promises_model(path)


def as_unreadable(error: UnreadableError | OSError) -> UnreadableError:
    """Makes a new error, which keeps no traceback, and so no view of the file."""
    if isinstance(error, OSError):
        return UnreadableError(f"The file cannot be read: {error.strerror or error}.")
    return UnreadableError(str(error), error.code)


def check_refused(path: Path, error: UnreadableError, settings: FileSettings) -> FileReport:
    return _without_graph(path, refusal(error.code, str(error), settings.severities), settings)


def check_failed(path: Path, error: Exception, settings: FileSettings) -> FileReport:
    """Logs an exception of opgraph's own, and reports it as the file's one finding."""
    logger.error("Checking %s failed", path, exc_info=error)
    return _without_graph(path, failure("checking this file", error, settings.severities), settings)


def _without_graph(path: Path, found: Report, settings: FileSettings) -> FileReport:
    diagnostics = positioned(found, TextDocument(""))
    return FileReport(path, None, diagnostics, checks_off=checks_turned_off(settings.severities))


def check_analysis(
    path: Path,
    analysis: Analysis,
    settings: FileSettings,
    encoding: Encoding = "utf-32",
    limit: int | None = None,
    most_scanned: int | None = None,
) -> FileReport:
    """`limit` is the most findings to give. Weights of more than `most_scanned` bytes in all are left unread."""
    numbers = check_numbers(analysis, settings, most_scanned)
    found, model = report(analysis, settings.severities, limit, numbers.problems), analysis.model
    diagnostics = positioned(found, TextDocument(model.text, encoding)) if found.findings else []
    applied = tuple(target.id for target in analysis.targets)
    named = dict.fromkeys(resolve(name).id for name in analysis.overrides.targets)
    return FileReport(
        path,
        analysis.format_name,
        diagnostics,
        found.left_out,
        model.is_binary,
        unmatched=tuple(analysis.unmatched_overrides()),
        unusable=analysis.unusable_overrides(),
        axes=tuple(dynamic_axes(analysis)) if analysis.overrides.axis_names else (),
        operators_without_rule=operators_without_rule(analysis),
        checks_off=analysis.suspended_checks() | checks_turned_off(settings.severities),
        unscanned=numbers.unscanned,
        targets=applied,
        targets_not_applied=tuple(target for target in named if target not in applied),
    )


def positioned(found: Report, document: TextDocument) -> list[LocatedFinding]:
    return [_diagnostic(finding, document) for finding in found.findings]


def _diagnostic(finding: Finding, document: TextDocument) -> LocatedFinding:
    def range_of(span: Span) -> Range:
        return Range(document.position(span.start), document.position(span.end))

    marked, excerpt = range_of(finding.span), excerpt_at(document, finding.span)
    source = finding.node.source if finding.node else None
    related = tuple((link.message, range_of(link.span)) for link in finding.related)
    return LocatedFinding(finding.code, finding.severity, finding.message, marked, related, excerpt, source)


def excerpt_at(document: TextDocument, span: Span) -> Excerpt:
    line = document.line_span(document.line_of(span.start))
    start, end = max(line.start, span.start - _EXCERPT_REACH), min(line.end, span.start + _EXCERPT_REACH)
    return Excerpt(document.text[start:end], Span(span.start, min(span.end, end)).moved(-start))
