"""Check many files, on all cores, with progress."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from opgraph.files import absolute, explain, is_folder
from opgraph.inference.overrides import Overrides
from opgraph.workspace.checking import FileReport, check_file, is_worth_telling
from opgraph.workspace.discovery import PassedOver, Reason, search_folder
from opgraph.workspace.settings import Configuration, FileSettings
from opgraph.workspace.unchecked import models_among, unread_model

# Each worker imports the frameworks' tables again, which a few files do not repay.
_FILES_PER_WORKER = 6
# Each takes a thread in this process, and memory for a model of its own.
_MOST_WORKERS = 16

Outcome: TypeAlias = FileReport | str | None
"""A report, why the file could not be read, or None if it is no model."""


class Job(NamedTuple):
    path: Path
    settings: FileSettings
    named: bool
    """Whether it must be a model, as a file that is named on the command line must."""
    folder: Path | None = None
    """The folder on the command line in which it was found."""


@dataclass
class Plan:
    """What the paths on the command line come to. Each file has the path that the user would call it by."""

    jobs: list[Job] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """A message for each folder that could not be searched."""

    def unchecked_models(self, checked: Iterable[Path]) -> list[PassedOver]:
        """Gives the models that were found and are not among those that were checked."""
        reported = set(checked)
        unread = (unread_model(job.path) for job in self.jobs if job.path not in reported)
        found = [*models_among(self.passed_over), *filter(None, unread)]
        # A link may lead to a model that was checked, or counted, under another name.
        seen = {os.path.realpath(path) for path in reported} if found else set()
        models = []
        for model in found:
            if (real := os.path.realpath(model.path)) not in seen:
                seen.add(real)
                models.append(model)
        return sorted(models)


def plan_jobs(
    paths: Sequence[Path], configuration: Configuration, overrides: Overrides, skip_unrecognised: bool = False
) -> Plan:
    """Makes one job for each file, however often it is named or found."""
    plan = Plan()
    jobs: dict[Path, Job] = {}
    for given in paths:
        root = absolute(given)
        if is_folder(given):
            search = search_folder(root, configuration)
            for path in search.files:
                settings = configuration.for_file(path).with_overrides(overrides)
                jobs.setdefault(path, Job(given / path.relative_to(root), settings, named=False, folder=given))
            plan.passed_over += [PassedOver(given / path.relative_to(root), why) for path, why in search.passed_over]
            plan.failures += [f"{explain(error)} This folder was not searched." for error in search.errors]
        elif skip_unrecognised and configuration.excludes(root):
            plan.passed_over.append(PassedOver(given, Reason.EXCLUDED))
        else:
            jobs[root] = Job(given, configuration.for_file(root).with_overrides(overrides), not skip_unrecognised)
    plan.jobs = list(jobs.values())
    return plan


def check_all(jobs: Sequence[Job]) -> tuple[list[FileReport], list[str]]:
    """Gives the reports on models, and a message for each file that could not be checked."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(jobs) // _FILES_PER_WORKER, _MOST_WORKERS)
    with _progress(len(jobs)) as advance:
        if workers < 2:
            outcomes = []
            for job in jobs:
                outcomes.append(_outcome(job))
                advance()
        else:
            import asyncio

            outcomes = asyncio.run(_outcomes_from_workers(jobs, workers, advance))
    reports = [outcome for outcome in outcomes if isinstance(outcome, FileReport)]
    return reports, [outcome for outcome in outcomes if isinstance(outcome, str)]


async def _outcomes_from_workers(jobs: Sequence[Job], count: int, advance: Callable[[], None]) -> list[Outcome]:
    """A worker that dies costs only the file that it was checking."""
    import asyncio

    from opgraph.workspace.background.worker import Worker, WorkerDiedError

    outcomes: list[Outcome] = [None] * len(jobs)
    waiting = iter(enumerate(jobs))

    async def work() -> None:
        worker = Worker()
        try:
            for index, job in waiting:
                try:
                    outcomes[index] = await worker.call(_outcome, job)
                except WorkerDiedError:
                    outcomes[index] = f"{job.path}: the process that was checking it died, perhaps for lack of memory."
                advance()
        finally:
            worker.stop()

    await asyncio.gather(*(work() for _ in range(count)))
    return outcomes


def _outcome(job: Job) -> Outcome:
    try:
        return check_file(job.path, job.settings, job.named)
    except OSError as error:
        return explain(error, job.path) if job.named or is_worth_telling(job.path, error) else None


@contextmanager
def _progress(count: int) -> Iterator[Callable[[], None]]:
    """Shows a bar on a terminal, and gives the function that moves it on by one file."""
    if count < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Checking", total=count)
        yield lambda: bar.advance(task)
