"""Scans the numbers of an open model in the background, once its other marks are out and typing has paused."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeVar

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import PlacedProblem
from opgraph.checks.numbers.faults import bad_values
from opgraph.checks.numbers.scanning import Scanner
from opgraph.checks.numbers.stored import stored_tensors
from opgraph.graph.model import Model
from opgraph.interruption import Interrupted, Job
from opgraph.workspace.scanning import changed_source, scan_failure, wants_numbers
from opgraph.workspace.settings import FileSettings

T = TypeVar("T")

_PAUSE_SECONDS = 0.3


class Step(Protocol):
    """Does work on the analysis, which no edit changes meanwhile."""

    def __call__(self, work: Callable[[], T], /) -> Awaitable[T]: ...


class LiveScan:
    """It must be used on the event loop, except for `problems`."""

    def __init__(self, step: Step, on_change: Callable[[], None]) -> None:
        self._step = step
        self._on_change = on_change
        self._scanner = Scanner()
        self._found: list[PlacedProblem] = []
        self._model: Model | None = None
        self._job = Job()
        self._tasks: set[asyncio.Task[None]] = set()

    def problems(self, model: Model) -> list[PlacedProblem]:
        """Gives what the last scan found in statements that are still there, so that typing leaves its marks alone."""
        if model is not self._model:
            return []
        return [
            placed._replace(related=[link for link in placed.related if link[1].node and model.holds(link[1].node)])
            for placed in self._found
            if placed.node is None or model.holds(placed.node)
        ]

    def start(self, analysis: Analysis, settings: FileSettings) -> None:
        """Scans a complete analysis. Call `stop` before that changes."""
        self.stop()
        if wants_numbers(settings):
            self._job = Job()
            task = asyncio.create_task(self._scan(analysis, settings, self._job))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def stop(self) -> None:
        """Ends the scan in progress. The tensors that it has finished are not read again."""
        self._job.stop()

    def close(self) -> None:
        self.stop()
        for task in self._tasks:
            task.cancel()

    async def _scan(self, analysis: Analysis, settings: FileSettings, job: Job) -> None:
        # If an edit has taken a mark away with its statement, the user is waiting to see whether it comes back.
        if len(self.problems(analysis.model)) == len(self._found):
            await asyncio.sleep(_PAUSE_SECONDS)
        with suppress(Interrupted):
            try:
                found = await self._problems_in(analysis, settings, job)
            except Exception as error:
                _end_if_stopped(job)
                found = scan_failure(analysis, error)
            _end_if_stopped(job)
            has_changed = found != self.problems(analysis.model)
            self._found, self._model = found, analysis.model
            if has_changed:
                self._on_change()

    async def _problems_in(self, analysis: Analysis, settings: FileSettings, job: Job) -> list[PlacedProblem]:
        _end_if_stopped(job)
        tensors = await self._step(partial(stored_tensors, analysis))
        _end_if_stopped(job)
        # Reading may take minutes, so neither edits nor requests wait for it.
        read = partial(self._scanner.scan, analysis.model, tensors, settings.scans_weights)
        scan = await asyncio.to_thread(job.run, read)
        changed = await asyncio.to_thread(changed_source, analysis.model) if settings.scans_weights else []
        _end_if_stopped(job)
        return [*changed, *await self._step(partial(bad_values, analysis, scan.tensors))]


def _end_if_stopped(job: Job) -> None:
    if job.is_stopped:
        raise Interrupted
