"""Keeps every model under some folders checked, in the background, as files change."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from opgraph.diagnostics import codes
from opgraph.errors import UnreadableError
from opgraph.workspace.background.inspection import Batch, Checked, CheckOptions, check_files, find_files
from opgraph.workspace.background.worker import Worker, WorkerDiedError
from opgraph.workspace.checking import check_refused
from opgraph.workspace.settings import SETTINGS_FILES, FileSettings

logger = logging.getLogger(__name__)

T = TypeVar("T")

# One save or export is several events.
_DEBOUNCE_SECONDS = 0.1
_BATCH_FILES = 500
_CONFIGURATION_FILES = (*SETTINGS_FILES, ".gitignore")


class Listener(Generic[T]):
    def checked(self, path: Path, result: Checked[T] | None) -> None:
        """Receives a file's result. That is None for a model that is gone, excluded or no longer a model."""

    def progressed(self, done: int, total: int) -> None:
        """The last call of a round has `done == total`."""

    def complained(self, complaint: str) -> None:
        pass


class BackgroundChecker(Generic[T]):
    """Use it on the event loop, with `run` as a task. Whoever watches the folders calls `changed`."""

    def __init__(self, niceness: int = 0) -> None:
        self.results: dict[Path, Checked[T]] = {}
        self._terms: CheckOptions[T] = CheckOptions()
        self._held: set[Path] = set()
        self._dirty: set[str] = set()
        self._wake = asyncio.Event()
        self._worker = Worker(niceness)

    def start_over(self, terms: CheckOptions[T]) -> None:
        self._terms = terms
        self._mark_dirty(map(str, (*terms.roots, *self.results)))

    def amend(self, terms: CheckOptions[T], paths: Iterable[Path]) -> None:
        """Changes the options, and checks again only the files that the change affects."""
        self._terms = terms
        self._mark_dirty(map(str, paths))

    def hold(self, paths: set[Path]) -> None:
        """Sets the files that are not checked because an editor has them open."""
        released, self._held = self._held - paths, paths
        self._mark_dirty(map(str, released))

    def changed(self, names: Collection[str]) -> None:
        """Takes the absolute paths of files or folders that were created, rewritten or deleted."""
        self._mark_dirty(names)
        for path, result in self.results.items():
            if result.companions.data_among(names) or result.companions.read_among(names):
                self._mark_dirty([str(path)])
        for folder in {Path(name).parent for name in names if name.endswith(_CONFIGURATION_FILES)}:
            self._mark_dirty([str(folder), *(str(root) for root in self._terms.roots if folder in root.parents)])

    def _mark_dirty(self, names: Iterable[str]) -> None:
        self._dirty.update(names)
        if self._dirty and (self._terms.roots or self.results):
            self._wake.set()
        else:
            self._dirty.clear()

    async def run(self, listener: Listener[T]) -> None:
        try:
            while await self._wake.wait():
                await asyncio.sleep(_DEBOUNCE_SECONDS)
                try:
                    await self._round(listener)
                except Exception:
                    logger.exception("Checking the workspace failed")
                    listener.complained("Checking the workspace failed, so faults may be missing. The log says why.")
                    listener.progressed(0, 0)
        finally:
            self._worker.stop()

    async def _round(self, listener: Listener[T]) -> None:
        """Checks all dirty files. One that changes meanwhile goes first, so that a new export does not have to wait."""
        waiting: list[str] = []
        done = 0
        while True:
            if self._wake.is_set():
                waiting = list(dict.fromkeys([*await self._files_to_check(listener), *waiting]))
            listener.progressed(done, done + len(waiting))
            if not waiting:
                return
            count = await self._check(waiting[:_BATCH_FILES], listener)
            done += count
            del waiting[:count]

    async def _files_to_check(self, listener: Listener[T]) -> list[str]:
        self._wake.clear()
        changed, self._dirty = self._dirty, set()
        names, complaints = await self._worker.call(find_files, self._terms, list(changed))
        for complaint in complaints:
            listener.complained(complaint)
        found, held = set(names), set(map(str, self._held))
        for path in list(self.results):
            if str(path) not in found and not changed.isdisjoint(map(str, (path, *path.parents))):
                self._record(path, None, listener)
        return [name for name in names if name not in held]

    async def _check(self, names: Sequence[str], listener: Listener[T]) -> int:
        batch = await self._batch(names)
        for complaint in batch.complaints:
            listener.complained(complaint)
        known = set(map(str, self.results))
        for name in known.union(batch.models).intersection(names[: batch.done]).difference(batch.still_changing):
            self._record(Path(name), batch.models.get(name), listener)
        if batch.still_changing:
            asyncio.get_running_loop().call_later(_DEBOUNCE_SECONDS, self._mark_dirty, batch.still_changing)
        return batch.done

    async def _batch(self, names: Sequence[str]) -> Batch[T]:
        """Checks some files. If the worker dies, the batch is halved until it succeeds or the bad file is reported."""
        for count in (len(names) >> halvings for halvings in range(len(names).bit_length())):
            try:
                return await self._worker.call(check_files, self._terms, names[:count])
            except WorkerDiedError:
                logger.warning("The worker died on one of %d files, from %s on", count, names[0])
        error = UnreadableError(
            "The process that was checking this file died, perhaps for lack of memory.", codes.INTERNAL_ERROR
        )
        return Batch(1, {names[0]: Checked(check_refused(Path(names[0]), error, FileSettings()))}, [], [])

    def _record(self, path: Path, result: Checked[T] | None, listener: Listener[T]) -> None:
        if result is None:
            self.results.pop(path, None)
        else:
            self.results[path] = result
        listener.checked(path, result)
