"""What one run of `check` found, and what it left unchecked, for every format of report."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opgraph.checks.numbers.scanning import UNSCANNED
from opgraph.formats.registry import format_named
from opgraph.text.names import counted, quoted
from opgraph.workspace.checking import FileReport
from opgraph.workspace.discovery import PassedOver, Reason

_MOST_NAMED = 5
# For each reason, the words after "Passed over 2 models", and what the user can do.
_REASONS = {
    Reason.IGNORED: ("that git ignores", " Add --no-ignore to check what git ignores."),
    Reason.EXCLUDED: ("that the settings exclude", ""),
    Reason.LINKED_FOLDER: ("behind a link to a folder", " Name the link to search it."),
    Reason.UNSUPPORTED: ("in a format that opgraph does not read", ""),
    Reason.POINTER: ("of which git has fetched only a pointer", " Run `git lfs pull` or `git annex get`."),
}


class Results(NamedTuple):
    reports: Sequence[FileReport]
    passed_over: Sequence[PassedOver] = ()
    """The models that were found and not checked."""
    failures: Sequence[str] = ()
    """A message for each file or folder that could not be read or written."""


def remarks(results: Results) -> Iterator[str]:
    """Says what was not checked, with one line for each cause however many files it concerns."""
    for reason, (clause, advice) in _REASONS.items():
        if paths := [str(model.path) for model in results.passed_over if model.reason is reason]:
            yield f"Passed over {counted(len(paths), 'model')} {clause}: {_first_few(paths)}.{advice}"

    operators = Counter[str]()
    affected = []
    checks_off: dict[tuple[str, str], list[Path]] = defaultdict(list)
    not_applied: dict[str, list[Path]] = defaultdict(list)
    for report in results.reports:
        for target in report.targets_not_applied:
            not_applied[target].append(report.path)
        if report.operators_without_rule:
            operators.update(report.operators_without_rule)
            affected.append(report.path)
        for code, why in report.checks_off.items():
            checks_off[code, why].append(report.path)
    if operators:
        names = [f"{quoted(name)} ({counted(nodes, 'node')})" for name, nodes in operators.most_common()]
        yield f"Not checked in depth{_where(affected, results)}: opgraph has no shape rule for {_first_few(names)}."
    for (code, why), files in checks_off.items():
        yield f"Not checked{_where(files, results)}: {code}, because {why}."
    for why, clause in UNSCANNED.items():
        if files := [report.path for report in results.reports if why in report.unscanned]:
            weights = counted(sum(report.unscanned.get(why, 0) for report in results.reports), "weight")
            yield f"Not scanned for NaN{_where(files, results)}: {weights}, because {clause}."
    for target, files in not_applied.items():
        yield f"Not applied{_where(files, results)}: the target {target}, which does not run models of that format."


def targets_checked(results: Results) -> str:
    """Says which deployment targets the models were checked for. It is empty if no target runs any of them."""
    files = Counter(target for report in results.reports for target in report.targets)
    if files:
        shown = [
            target if count == len(results.reports) else f"{target} ({counted(count, 'file')})"
            for target, count in files.items()
        ]
        return f"{'Target' if len(shown) == 1 else 'Targets'}: {', '.join(shown)}."
    if any(report.targets_not_applied for report in results.reports):
        return "No target was applied."
    if any(report.format and format_named(report.format).target_names() for report in results.reports):
        return "No target was named."
    return ""


def _where(paths: Sequence[Path], results: Results) -> str:
    """Names the files that a remark is about, unless it is about all of them."""
    if len(paths) == len(results.reports):
        return ""
    return f" in {paths[0]}" if len(paths) == 1 else f" in {counted(len(paths), 'file')}"


def _first_few(words: Sequence[str]) -> str:
    shown = ", ".join(words[:_MOST_NAMED])
    return f"{shown} and {len(words) - _MOST_NAMED:,} more" if len(words) > _MOST_NAMED else shown
