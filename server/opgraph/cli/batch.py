"""Check many files, on all cores, with progress."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeAlias

from opgraph.cli.common import explain
from opgraph.shapes.overrides import Overrides
from opgraph.workspace.checking import FileReport, check_file
from opgraph.workspace.discovery import Discovery
from opgraph.workspace.loading import promises_model
from opgraph.workspace.settings import Configuration, FileSettings

# Each worker imports the frameworks' tables again, which a few files do not repay.
_FEWEST_FOR_WORKERS = 12
_CHUNKS_PER_WORKER = 16

Outcome: TypeAlias = FileReport | str | None
"""A report, why the file could not be read, or None if it is no model."""


class Job(NamedTuple):
    path: Path
    settings: FileSettings
    named: bool
    """On the command line, rather than found in a folder."""


def find_jobs(paths: Sequence[Path], configuration: Configuration, overrides: Overrides) -> list[Job]:
    """Each file once, under the path that the user would call it by."""
    jobs: dict[Path, Job] = {}
    for given in paths:
        root = Path(os.path.normpath(given.absolute()))
        is_folder = os.path.isdir(given)  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        for path in Discovery(root, configuration).files() if is_folder else [root]:
            if not (is_folder and path in jobs):
                settings = configuration.for_file(path).with_overrides(overrides)
                jobs[path] = Job(given / path.relative_to(root), settings, not is_folder)
    return list(jobs.values())


def check_all(jobs: Sequence[Job]) -> tuple[list[FileReport], list[str]]:
    """The reports on models, and a message for each file that could not be read."""
    outcomes = list(_with_progress(_outcomes(jobs), len(jobs)))
    return [o for o in outcomes if isinstance(o, FileReport)], [o for o in outcomes if isinstance(o, str)]


def _outcomes(jobs: Sequence[Job]) -> Iterator[Outcome]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, 2 * len(jobs) // _FEWEST_FOR_WORKERS)
    if workers < 2:
        return map(_outcome, jobs)
    pool = ProcessPoolExecutor(workers)
    outcomes = pool.map(_outcome, jobs, chunksize=1 + len(jobs) // (workers * _CHUNKS_PER_WORKER))
    return _until_done(pool, outcomes)


def _until_done(pool: ProcessPoolExecutor, outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
    try:
        yield from outcomes
    finally:
        pool.shutdown(cancel_futures=True)


def _outcome(job: Job) -> Outcome:
    try:
        return check_file(job.path, job.settings, job.named)
    except OSError as error:
        # A dangling link or a locked file in a folder is no concern of ours, unless it claims to be a model.
        return explain(job.path, error) if job.named or promises_model(job.path) else None


def _with_progress(outcomes: Iterable[Outcome], count: int) -> Iterable[Outcome]:
    if count < 2 or not sys.stderr.isatty():
        return outcomes
    from rich.console import Console
    from rich.progress import track

    return track(outcomes, "Checking", count, console=Console(stderr=True), transient=True)
