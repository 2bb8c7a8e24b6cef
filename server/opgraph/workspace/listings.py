"""Models on disk, read for showing as listings, and read again when their files change."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from opgraph.diagnostics.problems import internal_error
from opgraph.errors import UnreadableError
from opgraph.stamps import FileStamp, stamp_of
from opgraph.text.names import printable
from opgraph.workspace import loading
from opgraph.workspace.checking import as_unreadable
from opgraph.workspace.loading import LoadedModel

logger = logging.getLogger(__name__)


class Listing(NamedTuple):
    stamp: FileStamp | None
    content: LoadedModel | UnreadableError

    @property
    def text(self) -> str:
        if isinstance(self.content, LoadedModel):
            return self.content.model.text
        return f"# {printable(str(self.content))}\n"


class Listings:
    """A cache for use on the event loop. Callers that ask for a file at the same time share one read of it."""

    def __init__(self) -> None:
        self._readings: dict[Path, tuple[FileStamp | None, asyncio.Future[Listing]]] = {}

    async def current(self, path: Path) -> Listing:
        stamp = stamp_of(path)
        if path not in self._readings or self._readings[path][0] != stamp:
            self._readings[path] = (stamp, asyncio.ensure_future(asyncio.to_thread(_read, path, stamp)))
        return await asyncio.shield(self._readings[path][1])

    def forget(self, path: Path) -> None:
        self._readings.pop(path, None)

    def keep_only(self, paths: Collection[Path | None]) -> None:
        self._readings = {path: reading for path, reading in self._readings.items() if path in paths}


def _read(path: Path, stamp: FileStamp | None) -> Listing:
    try:
        return Listing(stamp, loading.read_file(path))
    except (UnreadableError, OSError) as error:
        return Listing(stamp, as_unreadable(error))
    except Exception as error:
        logger.exception("Reading %s failed", path)
        problem = internal_error("reading this file", error)
        return Listing(stamp, UnreadableError(problem.message, problem.code))
