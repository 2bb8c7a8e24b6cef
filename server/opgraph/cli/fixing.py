"""`opgraph check --fix` and `--diff`."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from opgraph.cli.batch import Job, check_all
from opgraph.cli.common import print_exactly, tell
from opgraph.diagnostics import codes
from opgraph.edits.fix_all import SAFE_CODES, fix_all
from opgraph.edits.saving import EditableFile
from opgraph.errors import RefusalError, UnreadableError
from opgraph.files import explain
from opgraph.formats.registry import format_named
from opgraph.text.names import printable
from opgraph.text.spans import apply_edits
from opgraph.workspace.checking import FileReport

_LINE = re.compile(r"[^\n]*+\n|[^\n]++")


class Fixing(NamedTuple):
    seed: int | None
    preview: bool
    output: Path | None


class Outcome(NamedTuple):
    reports: list[FileReport]
    """On the files as they are now."""
    failures: list[str]
    has_changes: bool


def fix_files(jobs: Sequence[Job], reports: Sequence[FileReport], fixing: Fixing) -> Outcome:
    """Only files whose reports call for it are opened again."""
    by_path, failures = {job.path: job for job in jobs}, []
    current, has_changes = {report.path: report for report in reports}, False
    for report in filter(lambda each: _calls_for_fixing(each, fixing), reports):
        job = by_path[report.path]
        try:
            changed, written = _fix(job, report, fixing)
        except OSError as error:
            failures.append(explain(error, job.path))
        except (RefusalError, UnreadableError) as error:
            # Without -o, a file that cannot be fixed is still checked, and that decides the exit status.
            if fixing.output:
                failures.append(f"{job.path}: {error}")
            elif _has_fixable_findings(report, fixing):
                tell(f"{job.path}: {error}")
        else:
            has_changes |= changed
            if written is not None:
                fresh, unread = check_all([job._replace(path=written)])
                current[job.path] = fresh[0] if fresh else report
                failures += unread
    return Outcome(list(current.values()), failures, has_changes)


def _has_fixable_findings(report: FileReport, fixing: Fixing) -> bool:
    fixable = SAFE_CODES if fixing.seed is None else SAFE_CODES | {codes.UNSEEDED_RANDOM}
    return any(diagnostic.code in fixable for diagnostic in report.diagnostics)


def _calls_for_fixing(report: FileReport, fixing: Fixing) -> bool:
    # A node that is random only for some inputs has no finding, but takes a seed.
    is_asked = fixing.output is not None or fixing.seed is not None
    return report.format is not None and (is_asked or _has_fixable_findings(report, fixing))


def _fix(job: Job, report: FileReport, fixing: Fixing) -> tuple[bool, Path | None]:
    """Gives whether there was anything to change, and the file that was written."""
    may_build = format_named(report.format or "").has_editable_binaries
    if report.is_binary and may_build and not (fixing.output or fixing.preview):
        raise RefusalError("A binary is rewritten only on request. Name the file to write with -o.")
    if job.folder is not None and not job.path.resolve().is_relative_to(job.folder.resolve()):
        raise RefusalError(f"This is a link that leads out of {job.folder}, so it is not fixed. Name it to fix it.")
    file = EditableFile(job.path, job.settings.overrides)
    edits, notes = fix_all(file.analysis, job.settings.severities, fixing.seed)
    written = None
    if fixing.preview:
        _print_diff(job.path, file.text, apply_edits(file.text, edits))
    elif edits or (fixing.output and not file.is_at(fixing.output)):
        written = fixing.output or job.path
        notes += file.save(edits, written)
        tell(f"Fixed {written}." if edits else f"Nothing to fix; wrote {written}.")
    for note in notes:
        tell(f"{job.path}: {note}")
    return bool(edits), written


def _print_diff(path: Path, old: str, new: str) -> None:
    lines = _unified_diff(path.as_posix(), _LINE.findall(old), _LINE.findall(new)) if old != new else ()
    for line in lines:
        # A pipe gets what `patch` needs; a terminal gets nothing that it would obey.
        if sys.stdout.isatty():
            print(printable(line.rstrip("\r\n").expandtabs()))
        else:
            print_exactly(line)


def _unified_diff(name: str, old: list[str], new: list[str]) -> Iterator[str]:
    """difflib's own matching takes minutes on a long file of similar lines."""

    class Matcher(SequenceMatcher[str]):
        def get_opcodes(self) -> list[tuple[str, int, int, int, int]]:  # type: ignore[override]
            return Levenshtein.opcodes(old, new).as_list()  # type: ignore[return-value, unused-ignore]

    yield from (f"--- {name}\n", f"+++ {name}\n")
    for hunk in Matcher().get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        yield f"@@ -{old_start + 1},{old_end - old_start} +{new_start + 1},{new_end - new_start} @@\n"
        for tag, i, i_end, j, j_end in hunk:
            sides = [(" ", old[i:i_end])] if tag == "equal" else [("-", old[i:i_end]), ("+", new[j:j_end])]
            for mark, line in ((mark, line) for mark, lines in sides for line in lines):
                yield from (
                    [mark + line] if line.endswith("\n") else [f"{mark}{line}\n", "\\ No newline at end of file\n"]
                )
