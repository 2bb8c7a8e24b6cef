"""`--format github`: workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.cli.reports.results import Results, remarks
from opgraph.diagnostics.problems import Severity
from opgraph.text.names import printable

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations_of(results: Results) -> Iterator[str]:
    for report in results.reports:
        for diagnostic in report.diagnostics:
            start, end = diagnostic.range
            properties: dict[str, object] = {"title": f"opgraph {diagnostic.code}", "file": report.path.as_posix()}
            if not report.is_binary:
                properties |= {"line": start.line + 1, "endLine": end.line + 1}
                # GitHub takes columns only for a mark on one line.
                if start.line == end.line:
                    properties |= {"col": start.column + 1, "endColumn": end.column + 1}
            listed = ",".join(f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in properties.items())
            message = printable(report.standalone_message(diagnostic)).translate(_IN_MESSAGE)
            yield f"::{_COMMANDS.get(diagnostic.severity, 'notice')} {listed}::{message}"
    for remark in remarks(results):
        yield f"::notice title=opgraph::{printable(remark).translate(_IN_MESSAGE)}"
