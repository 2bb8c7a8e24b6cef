"""`--format sarif`: SARIF 2.1.0, for code-scanning services."""

from __future__ import annotations

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from opgraph.cli.reports.results import Results, remarks
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Severity
from opgraph.workspace.checking import FileReport, LocatedFinding, Range

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFORMATION: "note", Severity.HINT: "note"}
# In SARIF's plain text, square brackets can make a link, and braces a placeholder.
_AS_TEXT = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
# GitHub takes no more characters than this.
_LONGEST_DESCRIPTION = 1024


def sarif_log(results: Results) -> dict[str, Any]:
    driver = {"name": "opgraph", "version": version("opgraph"), "rules": [*map(_rule, codes.ALL.values())]}
    notifications = [
        *({"level": "error", "message": _message(failure)} for failure in results.failures),
        *({"level": "note", "message": _message(remark)} for remark in remarks(results)),
    ]
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not results.failures, "toolExecutionNotifications": notifications}],
        "properties": {"targets": list(dict.fromkeys(each for report in results.reports for each in report.targets))},
        "columnKind": "unicodeCodePoints",
        "results": [_result(report, diagnostic) for report in results.reports for diagnostic in report.diagnostics],
    }
    return {
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _rule(code: codes.Code) -> dict[str, Any]:
    page = code.page.replace("{", "{{").replace("}", "}}")
    return {
        "id": code,
        "shortDescription": _message(code.summary),
        "fullDescription": _message(" ".join(code.prose.split())[:_LONGEST_DESCRIPTION]),
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": _LEVELS[code.severity]},
    }


def _result(report: FileReport, diagnostic: LocatedFinding) -> dict[str, Any]:
    related = [
        {"id": i, "message": _message(message), **_location(report, where)}
        for i, (message, where) in enumerate(diagnostic.related)
    ]
    return {
        "ruleId": diagnostic.code,
        "level": _LEVELS[diagnostic.severity],
        "message": _message(report.standalone_message(diagnostic)),
        "locations": [_location(report, diagnostic.range)],
        "relatedLocations": related,
    }


def _message(text: str) -> dict[str, str]:
    # Shapes are full of brackets, so they are escaped only where they could be taken for a link.
    return {"text": text.translate(_AS_TEXT) if "](" in text else text.replace("{", "{{").replace("}", "}}")}


def _location(report: FileReport, where: Range) -> dict[str, Any]:
    start, end = where
    region = {
        "startLine": start.line + 1,
        "startColumn": start.column + 1,
        "endLine": end.line + 1,
        "endColumn": end.column + 1,
    }
    # A listing's lines are not the file's, but GitHub refuses a result that has no region.
    if report.is_binary:
        region = dict.fromkeys(region, 1)
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(report.path)}, "region": region}}


def _uri(path: Path) -> str:
    """Relative where it can be, since services match results to a checkout by that."""
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
