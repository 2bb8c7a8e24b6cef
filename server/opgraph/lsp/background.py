"""The workspace, checked in the background and watched: problems show for files that are not open."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Collection
from pathlib import Path
from uuid import uuid4

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from opgraph.ide.directory import Directory
from opgraph.lsp import following, uris
from opgraph.lsp.diagnostics import diagnostics_json
from opgraph.lsp.session import Session
from opgraph.workspace.background.checker import Listener
from opgraph.workspace.background.inspection import Checked
from opgraph.workspace.background.watching import WatchError, changes

logger = logging.getLogger(__name__)


def register(session: Session) -> None:
    session.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(did_change_watched_files)


async def check_workspace(session: Session) -> None:
    await session.checker.run(_Publisher(session))


class _Publisher(Listener[Directory]):
    def __init__(self, session: Session) -> None:
        self._session = session
        self._progress: _Progress | None = None
        self._is_first_round = True

    def checked(self, path: Path, result: Checked[Directory] | None) -> None:
        shown = []
        if result is not None:
            report = result.report
            text_uri = uris.listing_uri(path) if report.is_binary else path.as_uri()
            shown = diagnostics_json(report.diagnostics, report.left_out, text_uri, self._session.abilities)
            if report.is_binary:
                shown = [diagnostic | {"data": {"listing": text_uri}} for diagnostic in shown]
        self._session.publish_for_file(path, shown)

    def progressed(self, done: int, total: int) -> None:
        # Saving any one file starts a round, which should not flash a bar.
        worth_showing = done < total and (total > 1 or self._is_first_round)
        if self._progress is None and worth_showing and self._session.abilities.progress:
            self._progress = _Progress(self._session)
        if self._progress is not None:
            self._progress.update(done, total)
        if done == total:
            self._progress, self._is_first_round = None, False

    def complained(self, complaint: str) -> None:
        self._session.complain(complaint)


class _Progress:
    """The work goes on while the client is asked for a token."""

    def __init__(self, session: Session) -> None:
        self._done, self._total = 0, 1
        self._moved = asyncio.Event()
        session.spawn(self._show(session))

    def update(self, done: int, total: int) -> None:
        self._done, self._total = done, total
        self._moved.set()

    async def _show(self, session: Session) -> None:
        progress, token, percentage = session.work_done_progress, str(uuid4()), 0
        try:
            await progress.create_async(token)
        except JsonRpcException:
            return
        progress.begin(token, types.WorkDoneProgressBegin("Checking models", percentage=0))
        while self._done < self._total:
            self._moved.clear()
            # The total grows if files change meanwhile, but a bar may not go back.
            percentage = max(percentage, 100 * self._done // self._total)
            message = f"{self._done:,} of {self._total:,} files"
            progress.report(token, types.WorkDoneProgressReport(message=message, percentage=percentage))
            await self._moved.wait()
        progress.end(token, types.WorkDoneProgressEnd())


async def ask_client_to_watch(session: Session) -> bool:
    """Models are told by content, so any file may be one."""
    options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
    return session.abilities.watching and await session.subscribe(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)


def did_change_watched_files(ls: Session, params: types.DidChangeWatchedFilesParams) -> None:
    _files_changed(ls, {name for change in params.changes if (name := uris.file_name(change.uri))})


async def watch(session: Session) -> None:
    """Watches the files for a client that does not. The checker starts once no change can be missed."""
    folders, started = tuple(folder for folder in session.folders if folder.is_dir()), False
    try:
        if folders:
            async for batch in changes(folders):
                if not started:
                    started = True
                    session.check_workspace_again()
                _files_changed(session, set(batch))
    except WatchError as error:
        session.complain(f"Changes to files that are not open will be missed: {error}.")
    if not started:
        session.check_workspace_again()


def _files_changed(session: Session, names: Collection[str]) -> None:
    session.checker.changed(names)
    following.files_changed(session, names)
