"""`--format json`, as `schemas/check.schema.json` describes it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opgraph.workspace.checking import Diagnostic, FileReport


def json_report(reports: Sequence[FileReport]) -> dict[str, Any]:
    return {
        "files": [
            {"path": str(report.path), "format": report.format, "diagnostics": [*map(_diagnostic, report.diagnostics)]}
            for report in reports
        ]
    }


def _diagnostic(diagnostic: Diagnostic) -> dict[str, Any]:
    start, end = diagnostic.range
    return {
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        "line": start.line + 1,
        "column": start.column + 1,
        "end_line": end.line + 1,
        "end_column": end.column + 1,
        "related": [
            {"message": message, "line": where.start.line + 1, "column": where.start.column + 1}
            for message, where in diagnostic.related
        ],
    }
