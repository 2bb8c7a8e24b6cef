"""`--format text`: each finding with its source line underlined."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import click
from rich.cells import cell_len

from opgraph.cli.reports.results import Results, remarks, targets_checked
from opgraph.diagnostics.problems import Severity
from opgraph.text.names import counted, printable
from opgraph.workspace.checking import Excerpt, FileReport, LocatedFinding

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.INFORMATION: "blue", Severity.HINT: "cyan"}
_NOUNS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFORMATION: "note", Severity.HINT: "hint"}
# Hints and notes must not bury the faults. The other formats give them all.
_MOST_OF_A_MILD_RULE = 5
_MOST_RELATED = 6
_NUMBER_WIDTH = 5


def print_for_people(results: Results) -> None:
    for report in results.reports:
        for block in _blocks(report):
            click.echo(block + "\n")
    for remark in remarks(results):
        click.echo(printable(remark))
    click.echo(_last_line(results))


def _last_line(results: Results) -> str:
    """Says "no faults" only of files that were checked, and counts the rest."""
    counts = Counter(diagnostic.severity for report in results.reports for diagnostic in report.diagnostics)
    found = ", ".join(counted(counts[severity], noun) for severity, noun in _NOUNS.items() if counts[severity])
    if results.reports:
        sentences = [f"Checked {counted(len(results.reports), 'file')}: {found or 'no faults'}."]
    elif results.passed_over or results.failures:
        sentences = ["Nothing was checked."]
    else:
        sentences = ["Found no models to check."]
    if results.passed_over:
        sentences.append(f"Passed over {counted(len(results.passed_over), 'model')}.")
    if results.failures:
        sentences.append(f"Failed on {counted(len(results.failures), 'path')}.")
    if targets := targets_checked(results):
        sentences.append(targets)
    return " ".join(sentences)


def _blocks(report: FileReport) -> Iterator[str]:
    path = printable(str(report.path))
    mild = Counter[str]()
    for diagnostic in report.diagnostics:
        mild[diagnostic.code] += diagnostic.severity in (Severity.INFORMATION, Severity.HINT)
        if mild[diagnostic.code] <= _MOST_OF_A_MILD_RULE:
            yield "\n".join(_lines(path, diagnostic))
    for code, count in mild.items():
        if count > _MOST_OF_A_MILD_RULE:
            yield f"{path}: {count - _MOST_OF_A_MILD_RULE:,} more of {code}; --format json lists them all."
    if report.is_binary and report.diagnostics:
        yield listing_remark(path)


def _lines(path: str, diagnostic: LocatedFinding) -> Iterator[str]:
    start, colour = diagnostic.range.start, _COLOURS[diagnostic.severity]
    label = click.style(f"{diagnostic.severity}[{diagnostic.code}]", colour, bold=True)
    yield f"{path}:{start.line + 1}:{start.column + 1}: {label}: {printable(diagnostic.message)}"
    yield from excerpt_lines(start.line, diagnostic.excerpt, colour)
    gutter = gutter_of(start.line)
    for message, where in diagnostic.related[:_MOST_RELATED]:
        yield f"{gutter} = line {where.start.line + 1}: {printable(message)}"
    if diagnostic.source:
        yield f"{gutter} = Exported from {printable(diagnostic.source.place_and_text)}"


def excerpt_lines(line: int, excerpt: Excerpt, colour: str) -> Iterator[str]:
    """Yields a line of the text, and the line that underlines a part of it."""
    text, marked = excerpt
    if text.strip():
        pieces = (text[: marked.start], text[marked.start : marked.end], text[marked.end :])
        before, within, after = (printable(piece.replace("\t", "    ")) for piece in pieces)
        underline = click.style("^" * max(cell_len(within), 1), colour, bold=True)
        yield f"{line + 1:>{_NUMBER_WIDTH}} | {before}{within}{after}"
        yield f"{gutter_of(line)} | {' ' * cell_len(before)}{underline}"


def gutter_of(line: int) -> str:
    """Gives as many spaces as an excerpt's line number takes."""
    return " " * max(len(str(line + 1)), _NUMBER_WIDTH)


def listing_remark(path: str) -> str:
    return f"{path}: these lines are in its listing, which `opgraph view` prints."
