"""`opgraph check`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from opgraph.cli.batch import check_all, plan_jobs
from opgraph.cli.common import (
    PATH,
    Status,
    axis_option,
    fail,
    input_option,
    overrides_from,
    refuse_unknown_axes,
    refuse_unmatched,
    resolution_option,
    tell,
)
from opgraph.cli.reports import ReportFormat, print_results
from opgraph.cli.reports.results import Results, remarks
from opgraph.diagnostics.problems import Severity
from opgraph.files import explain, is_folder
from opgraph.inference.overrides import Overrides
from opgraph.text.names import counted
from opgraph.workspace.checking import FileReport
from opgraph.workspace.settings import Configuration, Settings


@click.command()
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--format",
    "report_format",
    type=click.Choice([each.value for each in ReportFormat]),
    default="text",
    show_default=True,
    callback=lambda _context, _option, value: ReportFormat(value),
    help="How to report.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    default="warning",
    show_default=True,
    help="The mildest finding that gives exit status 1.",
)
@click.option("--skip-unrecognised", is_flag=True, help="Treat named files as if found in a folder, for hooks.")
@click.option("--no-ignore", is_flag=True, help="In folders, also check the models that git ignores.")
@click.option("--no-scan", is_flag=True, help="Do not read the weights to find NaN and infinity in them.")
@click.option("--fix", is_flag=True, help="Apply the fixes that cannot change results and delete nothing.")
@click.option("--diff", is_flag=True, help="Show what --fix would change, and write nothing.")
@click.option("--seed", type=int, metavar="N", help="With --fix, give each unseeded random node a seed derived from N.")
@click.option("-o", "output", type=PATH, metavar="OUT", help="With --fix, the file to write. A binary needs one.")
@click.option("--watch", is_flag=True, help="Keep running, and check models again as they change.")
@input_option
@resolution_option
@axis_option
@click.option(
    "--feed",
    "feeds",
    multiple=True,
    metavar="NAME=[DTYPE:]1,3,224,224|FILE.npz",
    help="Hold what your program passes against the model. Repeatable.",
)
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="NAME[@VERSION]",
    help="Also mark what this runtime refuses, such as onnxruntime@1.17. Repeatable.",
)
def check(
    paths: Sequence[Path],
    report_format: ReportFormat,
    fail_on: str,
    skip_unrecognised: bool,
    no_ignore: bool,
    no_scan: bool,
    fix: bool,
    diff: bool,
    seed: int | None,
    output: Path | None,
    watch: bool,
    inputs: Sequence[str],
    resolutions: Sequence[str],
    axes: Sequence[str],
    feeds: Sequence[str],
    targets: Sequence[str],
) -> None:
    """Report every fault in models, each on its line. A PATH is a model, or a folder to search for them."""
    overrides = overrides_from(inputs, resolutions, axes, targets)
    if feeds:
        overrides |= _feed_from(feeds)
    if seed is not None and not (fix or diff):
        fail("--seed needs --fix or --diff.")
    if output is not None and (diff or not fix or len(paths) > 1 or is_folder(paths[0])):
        fail("-o needs --fix and one file, and does not go with --diff.")
    if watch and (fix or diff):
        fail("--watch does not go with --fix or --diff.")
    flag_settings = [Settings(values={"gitignore": not no_ignore, "scan": not no_scan})]
    if watch:
        from opgraph.cli.watch import watch as keep_watching

        keep_watching(paths, flag_settings, overrides, report_format)
    configuration = Configuration(flag_settings)
    plan = plan_jobs(paths, configuration, overrides, skip_unrecognised)
    reports, failures = check_all(plan.jobs)
    passed_over = plan.unchecked_models(report.path for report in reports)
    if models := [set(report.unmatched) for report in reports if report.format]:
        refuse_unmatched(overrides, sorted(set.intersection(*models)), "the models")
        refuse_unknown_axes(overrides, dict.fromkeys(axis for report in reports for axis in report.axes))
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
            if name in overrides.resolutions or name in overrides.axis_names:
                complaints.append(f"{report.path}: {reason}")
            else:
                tell(f"{report.path}: {reason}")
    if passed_over and not reports and not skip_unrecognised:
        complaints.append(f"Found {counted(len(passed_over), 'model')}, and checked none.")
    for complaint in complaints:
        tell(complaint)
    sys.exit(Status.MISUSE if complaints else max(status, _verdict(reports, fail_on)))


def _feed_from(entries: Sequence[str]) -> Overrides:
    from opgraph.workspace.given_feed import parse_feed

    try:
        return Overrides(feed=parse_feed(entries))
    except OSError as error:
        fail(explain(error))
    except ValueError as error:
        fail(str(error))


def _verdict(reports: Sequence[FileReport], fail_on: str) -> Status:
    failing = {Severity.ERROR, Severity(fail_on)}
    failed = any(diagnostic.severity in failing for report in reports for diagnostic in report.diagnostics)
    return Status.FAULTS if failed else Status.CLEAN
