"""Keep open documents in step with the files that they depend on: listed binaries, data files and settings.

A watcher tells of a change at once, but only within the workspace, not where the editor excludes files, and under the
file's real name rather than a link's. So each open model's files are also polled.
"""

from __future__ import annotations

import asyncio
import glob
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from opgraph.lsp import listings, uris
from opgraph.lsp.documents import Document
from opgraph.lsp.session import Session
from opgraph.stamps import FileStamp, stamp_of
from opgraph.workspace.companions import companions_of, needed_files
from opgraph.workspace.live import LiveModel
from opgraph.workspace.settings import SETTINGS_FILES

_POLL_SECONDS = 1.0

Stamps = dict[Path, FileStamp | None]


def start_polling(session: Session, document: Document) -> None:
    """Call this before the document's listing and settings are read, so that no later change is missed."""
    if document.path is None:
        return
    document.settings_stamps = _stamps(folder / name for folder in document.path.parents for name in SETTINGS_FILES)
    listed = [document.path] if uris.is_listing(document.uri) else []
    document.polling = session.spawn(_poll(session, document, _stamps(listed)))


def files_changed(session: Session, names: Collection[str]) -> None:
    """Takes the absolute paths of files or folders that were created, rewritten or deleted."""
    _settings_changed(session, [Path(name) for name in names if name.endswith(SETTINGS_FILES)])
    if names:
        for document in session.documents.values():
            _update(session, document, names)


async def _poll(session: Session, document: Document, known: Stamps) -> None:
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        found = await _current_stamps(session, document)
        if found is None:
            continue
        settings = await asyncio.to_thread(_stamps, list(document.settings_stamps))
        _settings_changed(session, _differing(document.settings_stamps, settings))
        if changed := _differing(known, found):
            _update(session, document, set(map(str, changed)))
        known = found


async def _current_stamps(session: Session, document: Document) -> Stamps | None:
    """Gives the stamps of a document's files other than its settings, or None for a text that is no model."""
    view = await session.view(document.uri, types_needed=False)
    is_listing = uris.is_listing(document.uri)
    if document.path is None or (view is None and not is_listing):
        return None
    locations = [document.path.name] if is_listing else []
    patterns: tuple[str, ...] = ()
    if view is not None:
        locations += needed_files(view.analysis)
        patterns = view.analysis.model.companions
    # A model may have thousands of data files, on a network drive.
    return await asyncio.to_thread(_stamps_in, document.path.parent, locations, patterns)


def _stamps_in(folder: Path, locations: list[str], patterns: tuple[str, ...]) -> Stamps:
    matches = [name for pattern in patterns for name in glob.glob(pattern, root_dir=folder)]  # noqa: PTH207
    return _stamps(folder / os.path.normpath(location) for location in (*locations, *matches))


def _stamps(paths: Iterable[Path]) -> Stamps:
    return {path: stamp_of(path) for path in paths}


def _differing(before: Stamps, after: Stamps) -> list[Path]:
    """A file that has no earlier stamp is among them, since it may have changed after the model was checked."""
    return list({path for path, _ in before.items() ^ after.items()})


def _settings_changed(session: Session, files: Collection[Path]) -> None:
    for file in files:
        stamp = stamp_of(file)
        followers = [document for document in session.documents.values() if file in document.settings_stamps]
        # The watcher and the polling both tell of one change, and its complaints should be shown once.
        if not any(document.settings_stamps[file] == stamp for document in followers):
            session.forget_complaints((str(file),))
        for document in followers:
            document.settings_stamps[file] = stamp
    if files:
        session.apply_settings()


def _update(session: Session, document: Document, names: Collection[str]) -> None:
    if document.path is None:
        return
    if uris.is_listing(document.uri) and any(str(path) in names for path in (document.path, *document.path.parents)):
        listings.follow(session, document)
    else:
        session.spawn(_heed_companions(session, document, names))


async def _heed_companions(session: Session, document: Document, names: Collection[str]) -> None:
    view = await session.view(document.uri, types_needed=False)
    if view is None or document.live is None or document.path is None:
        return
    companions = companions_of(view.analysis)
    if companions.read_among(names):
        if uris.is_listing(document.uri):
            session.listings.forget(document.path)
            listings.follow(session, document)
        else:
            document.change(LiveModel.reread)
            session.refresh_decorations()
    elif companions.data_among(names):
        session.configure(document)
