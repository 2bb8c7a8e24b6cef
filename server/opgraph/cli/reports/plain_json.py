"""`--format json`, as `schemas/check.schema.json` describes it."""

from __future__ import annotations

from typing import Any

from opgraph.cli.reports.results import Results
from opgraph.workspace.checking import FileReport, LocatedFinding


def json_report(results: Results) -> dict[str, Any]:
    return {
        "files": [_file(report) for report in results.reports],
        "passed_over": [{"path": str(path), "reason": reason} for path, reason in results.passed_over],
        "failures": list(results.failures),
    }


def _file(report: FileReport) -> dict[str, Any]:
    return {
        "path": str(report.path),
        "format": report.format,
        "diagnostics": [_diagnostic(diagnostic) for diagnostic in report.diagnostics],
        "targets": list(report.targets),
        "targets_not_applied": list(report.targets_not_applied),
        "not_checked": {
            "operators": [{"name": name, "nodes": nodes} for name, nodes in report.operators_without_rule.items()],
            "rules": [{"code": code, "reason": reason} for code, reason in report.checks_off.items()],
            "weights": [{"reason": reason, "tensors": count} for reason, count in report.unscanned.items()],
        },
    }


def _diagnostic(diagnostic: LocatedFinding) -> dict[str, Any]:
    start, end = diagnostic.range
    described: dict[str, Any] = {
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
    if source := diagnostic.source:
        described["source"] = {"file": source.file, "line": source.line, "text": source.text}
    return described
