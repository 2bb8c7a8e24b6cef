"""Runs the requests on a document in threads, and keeps its model from changing under them.

Any number of threads may read one model. They write only to its caches, where each would put the same value. A change
stops them and is held until the last has left. Only inference goes on meanwhile, so a request that needs a type waits
for it before it starts.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from opgraph.interruption import Job
from opgraph.workspace.loading import collector_paused

logger = logging.getLogger(__name__)

T = TypeVar("T")

# These are apart from the loop's own threads, where a quick request could queue behind the reading of large files.
_THREADS = ThreadPoolExecutor(max_workers=32, thread_name_prefix="request")


class Readers:
    """It must be used on the event loop."""

    def __init__(self) -> None:
        self._jobs: set[Job] = set()
        self._held: list[Callable[[], None]] = []
        self._released = asyncio.Event()

    @property
    def holds_changes(self) -> bool:
        """No reader may start while this is true."""
        return bool(self._held)

    async def changes_made(self) -> None:
        while self._held:
            await self._released.wait()

    def change(self, action: Callable[[], None]) -> None:
        """Makes a change at once or, after those before it, as soon as the readers have left."""
        if not self._jobs:
            action()
            return
        self._held.append(action)
        self._released.clear()
        for job in self._jobs:
            job.stop()

    async def run(self, work: Callable[[], T]) -> T:
        """Raises Interrupted if a change stopped the work."""
        job = Job()
        self._jobs.add(job)
        # A cancelled request still counts as a reader, until its thread has noticed.
        running = asyncio.get_running_loop().run_in_executor(_THREADS, _run_without_collector, job, work)
        running.add_done_callback(lambda _: self._leave(job))
        try:
            return await asyncio.shield(running)
        finally:
            job.stop()

    def _leave(self, job: Job) -> None:
        self._jobs.remove(job)
        if self._jobs:
            return
        held, self._held = self._held, []
        for action in held:
            try:
                action()
            except Exception:
                logger.exception("A change to a document failed")
        self._released.set()


def _run_without_collector(job: Job, work: Callable[[], T]) -> T:
    """A collection stops every thread, and would go through a long answer again and again as it grows."""
    with collector_paused():
        return job.run(work)
