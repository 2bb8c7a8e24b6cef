"""The formats in which `opgraph check` reports."""

from __future__ import annotations

import json
from enum import StrEnum

from opgraph.cli.reports.github import annotations_of
from opgraph.cli.reports.plain_json import json_report
from opgraph.cli.reports.results import Results
from opgraph.cli.reports.terminal import print_for_people


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"


def print_results(results: Results, report_format: ReportFormat) -> None:
    match report_format:
        case ReportFormat.TEXT:
            print_for_people(results)
        case ReportFormat.JSON:
            print(json.dumps(json_report(results), indent=2))
        case ReportFormat.SARIF:
            from opgraph.cli.reports.sarif import sarif_log

            print(json.dumps(sarif_log(results), indent=2))
        case ReportFormat.GITHUB:
            for annotation in annotations_of(results):
                print(annotation)
