"""`opgraph check --watch`: report again whenever a model changes."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from pathlib import Path
from time import strftime
from typing import NoReturn

from rich.console import Console

from opgraph.cli.batch import plan_jobs
from opgraph.cli.common import Status, fail, refusals, tell
from opgraph.cli.reports import ReportFormat, print_results
from opgraph.cli.reports.results import Results
from opgraph.files import absolute
from opgraph.inference.overrides import Overrides
from opgraph.workspace.background.checker import BackgroundChecker, Listener
from opgraph.workspace.background.inspection import Checked, CheckOptions
from opgraph.workspace.background.watching import WatchError, changes
from opgraph.workspace.settings import Configuration, Settings


def watch(
    paths: Sequence[Path], settings: Sequence[Settings], overrides: Overrides, report_format: ReportFormat
) -> NoReturn:
    """Reports after each change, until it is interrupted."""
    for path in paths:
        with refusals(path):
            path.stat()
    roots = {absolute(path): path for path in paths}
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(_watch(roots, settings, overrides, report_format))
    except WatchError as error:
        fail(f"The files cannot be watched: {error}.", Status.MISUSE)
    sys.exit(Status.CLEAN)


async def _watch(
    roots: dict[Path, Path], settings: Sequence[Settings], overrides: Overrides, report_format: ReportFormat
) -> None:
    checker: BackgroundChecker[None] = BackgroundChecker()
    folders = tuple(root for root in roots if root.is_dir())
    # A file is watched through its folder, since editors and exporters replace it with another.
    parents = tuple({root.parent for root in roots if root not in folders})
    feeds = [changes(watched, deep) for watched, deep in ((folders, True), (parents, False)) if watched]
    await asyncio.gather(*map(anext, feeds))
    checker.start_over(CheckOptions(tuple(roots), settings, overrides={None: overrides}))

    async def relay(feed: AsyncIterator[list[str]]) -> None:
        async for batch in feed:
            checker.changed(batch)

    await asyncio.gather(checker.run(_Printer(checker, roots, settings, report_format)), *map(relay, feeds))


class _Printer(Listener[None]):
    def __init__(
        self,
        checker: BackgroundChecker[None],
        roots: dict[Path, Path],
        settings: Sequence[Settings],
        report_format: ReportFormat,
    ) -> None:
        self._checker = checker
        self._settings = settings
        self._roots = roots
        self._format = report_format
        self._is_stale = True
        self._complaints: dict[str, None] = {}
        self._told: dict[str, None] = {}

    def checked(self, path: Path, result: Checked[None] | None) -> None:
        self._is_stale = True

    def complained(self, complaint: str) -> None:
        self._complaints[complaint] = None

    def progressed(self, done: int, total: int) -> None:
        if done < total or not (self._is_stale or self._complaints.keys() - self._told.keys()):
            return
        if self._format is ReportFormat.TEXT:
            Console().clear()
        results = sorted(self._checker.results.items())
        reports = [result.report._replace(path=self._as_given(path)) for path, result in results]
        plan = plan_jobs(list(self._roots.values()), Configuration(self._settings), Overrides())
        passed_over = plan.unchecked_models(report.path for report in reports)
        print_results(Results(reports, passed_over, plan.failures), self._format)
        sys.stdout.flush()
        for complaint in self._complaints:
            tell(complaint)
        tell(f"Checked at {strftime('%H:%M:%S')}. Watching for changes; Ctrl-C ends.")
        self._is_stale, self._told, self._complaints = False, self._complaints, {}

    def _as_given(self, path: Path) -> Path:
        return next(given / path.relative_to(root) for root, given in self._roots.items() if path.is_relative_to(root))
