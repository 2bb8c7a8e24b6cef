"""A model that is open in an editor. It is analysed as it changes, without ever blocking the event loop."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, TypeVar

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.checks.report import Report, failure, refusal, report
from opgraph.errors import UnreadableError
from opgraph.interruption import Interrupted, Job
from opgraph.text.document import TextDocument
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Edit, covering_edit, minimal_edit
from opgraph.workspace import loading
from opgraph.workspace.background import garbage
from opgraph.workspace.live_scan import LiveScan
from opgraph.workspace.loading import LoadedModel, NotAModelError
from opgraph.workspace.settings import FileSettings

logger = logging.getLogger(__name__)

T = TypeVar("T")

# The first slice after an edit is usually all that its marks need.
_FIRST_SLICE_SECONDS = 0.0003
# A keystroke or a request waits for the slice in progress. Longer ones cost less, which suits a model just opened.
_SLICE_SECONDS = 0.001
_OPENING_SLICE_SECONDS = 0.012
# The event loop waits this long for a step before it turns to other work.
_PATIENCE_SECONDS = 0.015
# After a larger change the text is read afresh, and more edits than this are merged into one.
_LARGEST_SPLICE = 200_000
_MOST_SEPARATE_EDITS = 8
# Reports of unfinished work may take this share of the time.
_REPORTING_SHARE = 0.2

_THREADS = ThreadPoolExecutor(thread_name_prefix="analysis")


class _Change(NamedTuple):
    edit: Edit
    result: PieceTable


class LiveModel:
    """Keeps one document analysed. It must be created and used on the event loop.

    `publish` gets reports whose spans are in `document` as it is at that moment. The last for a version is complete.
    `types` does not wait for the scan of numbers, whose findings may come in a further report.
    """

    def __init__(
        self,
        document: TextDocument,
        path: Path | None,
        settings: FileSettings,
        publish: Callable[[Report], None],
        source: LoadedModel | None = None,
    ) -> None:
        """With `source`, the document is that model's listing, and is not edited."""
        self.document = document
        self.path = path
        self._settings = settings
        self._publish = publish
        self._source = source
        self._owns_model = source is None
        self._analysis: Analysis | None = None
        self._edits: list[_Change] = []
        """These lead from the text of `_source` to the document."""
        self._must_analyse = True
        self._slow_step: Job | None = None
        """A step that the event loop has stopped waiting for. Nothing else may use the analysis until it ends."""
        self._published: Report | None = None
        self._has_findings = False
        self._progress = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None
        self._scan = LiveScan(self._step, self._start)
        self._start()

    @property
    def findings(self) -> list[Finding]:
        """Gives the published findings. Their spans match the document once `types` has returned."""
        return self._published.findings if self._published else []

    def edit(self, edit: Edit) -> None:
        """Applies an edit. Edits that arrive during an analysis are analysed together."""
        if len(edit.text) > _LARGEST_SPLICE or edit.end - edit.start == len(self.document.content):
            edit = minimal_edit(self.document.text, edit)
        self.document.apply(edit)
        self._edits.append(_Change(edit, self.document.content))
        if self._slow_step is not None:
            self._slow_step.stop()
        self.publish_again()

    def publish_again(self) -> None:
        """Publishes the next report even if it is the same as the last."""
        self._published = None
        self._start()

    def configure(self, settings: FileSettings) -> None:
        """Changes the settings, and checks again what lies outside the text, such as files of weights."""
        self._must_analyse |= settings.overrides != self._settings.overrides
        self._settings = settings
        self._start()

    def reread(self) -> None:
        """Reads the model again, after a change to another file that the reader looks at."""
        if self._source is not None and not self._source.model.is_binary:
            text = self.document.text
            self._edits.append(_Change(Edit(0, len(text), text), self.document.content))
            self._drop_analysis()
            self._start()

    def close(self) -> None:
        self._scan.close()
        if self._worker is not None:
            self._worker.cancel()
        if self._slow_step is not None:
            self._slow_step.stop()
        self._worker = self._source = None
        self._drop_analysis()
        self._progress.set()

    async def names(self) -> Analysis | None:
        """Gives the analysis of the current document, in which types may still be missing, or None if it is no model.

        It stays true only until the caller next awaits anything.
        """
        while self._worker is not None and (self._is_outdated or self._slow_step is not None):
            await self._progress.wait()
        return self._analysis

    async def types(self) -> Analysis | None:
        """Gives the same as `names`, but waits until inference is complete."""
        while self._worker is not None:
            await self._progress.wait()
        return self._analysis

    @property
    def _is_outdated(self) -> bool:
        return bool(self._edits) or self._must_analyse

    def _drop_analysis(self, keeps_model: bool = False) -> None:
        if self._analysis is not None and self._owns_model and self._slow_step is None:
            garbage.dismantle_soon(self._analysis, with_model=not keeps_model)
        else:
            garbage.discard_soon(self._analysis)
        self._analysis = None

    def _start(self) -> None:
        self._scan.stop()
        if self._worker is None:
            self._worker = asyncio.create_task(self._work())

    async def _work(self) -> None:
        try:
            # The scan may be in a step of its own.
            while self._slow_step is not None:
                await self._progress.wait()
            while not await self._catch_up():
                pass
            if self._analysis is not None:
                self._scan.start(self._analysis, self._settings)
        except Exception as error:
            logger.exception("Analysis of %s failed", self.path)
            self._analysis, self._must_analyse = None, True
            self._emit(failure("analysing this model", error, self._settings.severities))
        finally:
            self._worker = None
            self._notify_waiters()

    def _notify_waiters(self) -> None:
        self._progress.set()
        self._progress = asyncio.Event()

    async def _catch_up(self) -> bool:
        """Brings the analysis up to date. It returns False if a change interrupted it, and it must run again."""
        if not await self._splice():
            return await self._analyse_from_scratch()
        if self._is_outdated:
            return False
        return self._analysis is None or await self._infer(self._analysis, _SLICE_SECONDS, partial_reports=True)

    async def _step(self, work: Callable[[], T]) -> T:
        """Does work on the analysis. If it is quick, nothing else happens meanwhile, and if not, the loop goes on.

        How long a step takes cannot be foreseen: one typo may close a long cycle, or leave most of the graph unused.
        """
        job = Job()
        future = _THREADS.submit(_without_collector, job, work)
        if wait([future], _PATIENCE_SECONDS).done:
            return future.result()
        self._slow_step = job
        try:
            return await asyncio.wrap_future(future)
        finally:
            self._slow_step = None
            self._notify_waiters()

    async def _splice(self) -> bool:
        """Applies the waiting edits to the analysis. It returns False if the text must be analysed from scratch."""
        analysis, changes = self._analysis, self._edits.copy()
        if analysis is None or self._must_analyse or not changes:
            return not self._is_outdated
        taken, content = len(changes), changes[-1].result
        if taken > _MOST_SEPARATE_EDITS:
            changes = [_Change(covering_edit([change.edit for change in changes], content.between), content)]
        if any(edit.end - edit.start + len(edit.text) > _LARGEST_SPLICE for edit, _ in changes):
            return False

        def apply() -> bool:
            # A job of its own is never stopped, which would leave an edit half made.
            return Job().run(lambda: all(analysis.edit(*change) for change in changes))

        if not await self._step(apply):
            return False
        del self._edits[:taken]
        return True

    async def _analyse_from_scratch(self) -> bool:
        text, overrides, taken = self.document.text, self._settings.overrides, len(self._edits)
        previous = self._source
        reusable = previous if not taken else None
        # Half-way through an edit a model may look like nothing, but one that was mostly replaced is gone.
        replaced = sum(edit.end - edit.start for edit, _ in self._edits)
        syntax = previous.syntax if previous and 2 * replaced < len(previous.model.content) else None
        self._drop_analysis(keeps_model=reusable is not None)

        def prepare() -> tuple[LoadedModel, Analysis]:
            with loading.collector_paused():
                source = reusable or loading.read_text(text, self.path, syntax)
                analysis = source.analysis(overrides)
                # Otherwise the first keystroke that needs a rule would wait for its import.
                analysis.load_rules()
                garbage.keep(analysis)
            return source, analysis

        unreadable = None
        try:
            self._source, self._analysis = await asyncio.to_thread(prepare)
        except UnreadableError as error:
            self._source, unreadable = None, error
        del self._edits[:taken]
        self._must_analyse = overrides != self._settings.overrides
        if self._is_outdated:
            return False
        if self._analysis is not None:
            return await self._infer_first(self._analysis)
        should_be_model = self.path is not None and loading.promises_model(self.path) and bool(text.strip())
        if unreadable is not None and (should_be_model or not isinstance(unreadable, NotAModelError)):
            self._emit(refusal(unreadable.code, str(unreadable), self._settings.severities))
        elif self._has_findings:
            self._emit(Report([]))
        return True

    async def _infer_first(self, analysis: Analysis) -> bool:
        """Infers a model that has just been read. All that this makes lasts, so the collector is kept from it."""
        with loading.collector_paused():
            # The editor keeps the published diagnostics, and moves them with the text, until the new ones are complete.
            is_complete = await self._infer(analysis, _OPENING_SLICE_SECONDS, partial_reports=not self._has_findings)
            if is_complete:
                garbage.keep(analysis)
        return is_complete

    async def _infer(self, analysis: Analysis, slice_seconds: float, partial_reports: bool) -> bool:
        self._notify_waiters()
        seconds, reported, next_report = _FIRST_SLICE_SECONDS, -1, 0.0

        def step() -> tuple[bool, Report | None]:
            nonlocal reported, next_report
            complete = analysis.advance(seconds)
            is_due = partial_reports and reported != analysis.problem_revision and perf_counter() >= next_report
            if not (complete or is_due):
                return False, None
            reported, began = analysis.problem_revision, perf_counter()
            numbers = self._scan.problems(analysis.model)
            found = report(analysis, self._settings.severities, limits.EDITOR_DIAGNOSTICS, numbers)
            next_report = began + (perf_counter() - began) / _REPORTING_SHARE
            return complete, found

        while True:
            settings = self._settings
            try:
                complete, found = await self._step(step)
            except Interrupted:
                return False
            if self._is_outdated or settings is not self._settings:
                return False
            if found is not None:
                self._emit(found)
            if complete:
                return True
            await asyncio.sleep(0)
            if self._is_outdated:
                return False
            seconds = slice_seconds

    def _emit(self, found: Report) -> None:
        if found != self._published:
            self._published, self._has_findings = found, bool(found.findings)
            self._publish(found)


def _without_collector(job: Job, work: Callable[[], T]) -> T:
    with loading.collector_paused():
        return job.run(work)
