"""`opgraph check`."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from opgraph.cli.batch import check_all, plan_jobs
from opgraph.cli.common import (
    InputOption,
    ResolutionOption,
    Status,
    TargetOption,
    fail,
    overrides_from,
    refuse_unmatched,
    tell,
)
from opgraph.cli.reports import ReportFormat, print_results
from opgraph.cli.reports.results import Results, remarks
from opgraph.diagnostics.problems import Severity
from opgraph.files import is_folder
from opgraph.text.names import counted
from opgraph.workspace.checking import FileReport
from opgraph.workspace.settings import Configuration, Settings


class FailOn(StrEnum):
    ERROR = "error"
    WARNING = "warning"


def check(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Models, or folders to search for them.")],
    report_format: Annotated[ReportFormat, typer.Option("--format", help="How to report.")] = ReportFormat.TEXT,
    fail_on: Annotated[FailOn, typer.Option(help="The mildest finding that gives exit status 1.")] = FailOn.WARNING,
    skip_unrecognised: Annotated[
        bool, typer.Option("--skip-unrecognised", help="Treat named files as if found in a folder, for hooks.")
    ] = False,
    no_ignore: Annotated[
        bool, typer.Option("--no-ignore", help="In folders, also check the models that git ignores.")
    ] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="Apply the fixes that cannot change results and delete nothing.")
    ] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show what --fix would change, and write nothing.")] = False,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="With --fix, give each unseeded random node a seed derived from N.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", metavar="OUT", help="With --fix, the file to write. A binary needs one.")
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and check models again as they change.")
    ] = False,
    inputs: InputOption = None,
    resolutions: ResolutionOption = None,
    targets: TargetOption = None,
) -> None:
    """Report every fault in models, each on its line."""
    overrides = overrides_from(inputs, resolutions, targets)
    if seed is not None and not (fix or diff):
        fail("--seed needs --fix or --diff.")
    if output is not None and (diff or not fix or len(paths) > 1 or is_folder(paths[0])):
        fail("-o needs --fix and one file, and does not go with --diff.")
    if watch and (fix or diff):
        fail("--watch does not go with --fix or --diff.")
    flag_settings = [Settings(values={"gitignore": False})] if no_ignore else []
    if watch:
        from opgraph.cli.watch import watch as keep_watching

        keep_watching(paths, flag_settings, overrides, report_format)
    configuration = Configuration(flag_settings)
    plan = plan_jobs(paths, configuration, overrides, skip_unrecognised)
    reports, failures = check_all(plan.jobs)
    passed_over = plan.unchecked_models(report.path for report in reports)
    if models := [set(report.unmatched) for report in reports if report.format]:
        refuse_unmatched(overrides, sorted(set.intersection(*models)), "the models")
    status = Status.CLEAN
    if fix or diff:
        from opgraph.cli.fixing import Fixing, fix_files

        reports, unwritten, has_changes = fix_files(plan.jobs, reports, Fixing(seed, diff, output))
        failures += unwritten
        status = Status.FAULTS if diff and has_changes else status
    failures = [*plan.failures, *failures]
    results = Results(reports, passed_over, failures)
    if diff:
        for remark in remarks(results):
            tell(remark)
    else:
        print_results(results, report_format)
    complaints = [*configuration.complaints, *failures]
    for report in reports:
        for name, reason in report.unusable.items():
            # One entry in the settings may be meant for several models, and need not suit them all.
            if name in overrides.resolutions:
                complaints.append(f"{report.path}: {reason}")
            else:
                tell(f"{report.path}: {reason}")
    if passed_over and not reports and not skip_unrecognised:
        complaints.append(f"Found {counted(len(passed_over), 'model')}, and checked none.")
    for complaint in complaints:
        tell(complaint)
    raise typer.Exit(Status.MISUSE if complaints else max(status, _verdict(reports, fail_on)))


def _verdict(reports: Sequence[FileReport], fail_on: FailOn) -> Status:
    failing = {Severity.ERROR, Severity(fail_on)}
    failed = any(diagnostic.severity in failing for report in reports for diagnostic in report.diagnostics)
    return Status.FAULTS if failed else Status.CLEAN
