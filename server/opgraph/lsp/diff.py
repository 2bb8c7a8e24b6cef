"""The command that compares two models, for a view of them side by side."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from opgraph.errors import RefusalError, UnreadableError
from opgraph.files import explain
from opgraph.lsp import uris
from opgraph.lsp.protocol import Json, text_argument
from opgraph.lsp.session import Session
from opgraph.text.names import printable, quoted
from opgraph.workspace import loading
from opgraph.workspace.background.worker import Worker, WorkerDiedError


class _Source(NamedTuple):
    path: Path | None
    text: str | None
    """The text of an open document, with its unsaved edits. If it is None, the file is read."""


def register(session: Session) -> None:
    session.command("opgraph.server.diff")(diff)


async def diff(ls: Session, arguments: Json) -> Json:
    """It reads every weight of both models, so it runs in a process of its own, which ends if it is cancelled."""
    old, new = [await _source(ls, text_argument(arguments, key)) for key in ("old", "uri")]
    worker = Worker()
    try:
        outcome = await worker.call(_compared, old, new)
    except WorkerDiedError:
        raise RefusalError("The process that was comparing the models died, perhaps for lack of memory.") from None
    finally:
        worker.stop()
    if isinstance(outcome, RefusalError):
        raise outcome
    return outcome


async def _source(session: Session, uri: str) -> _Source:
    path = uris.path_of(uri)
    view = None if uris.is_listing(uri) else await session.view(uri, types_needed=False)
    if view is None and path is None:
        raise RefusalError(f"{quoted(uri)} is neither an open model nor a file on this machine.")
    return _Source(path, None if view is None else view.analysis.model.text)


def _compared(old: _Source, new: _Source) -> Json | RefusalError:
    """An exception would end the worker, so a refusal is sent back as a value."""
    from opgraph.comparison import text
    from opgraph.comparison.compare import compare
    from opgraph.comparison.listings import aligned_listings
    from opgraph.picture.remarks import statement_key

    try:
        comparison = compare(_read(old), _read(new))
    except RefusalError as refusal:
        return refusal
    before, after = aligned_listings(comparison)
    lines = [printable(line) for line in text.lines(comparison)]
    keys: dict[str, list[str]] = {"added": [], "changed": []}
    for change in comparison.changes:
        for node in filter(None, (vertex.node for vertex in change.new)):
            keys[change.kind].append(statement_key(comparison.new.analysis, node))
    shown = {"old": before, "new": after, "summary": lines[0], "report": "\n".join(lines) + "\n"}
    return {**shown, **keys, "isBinary": comparison.new.analysis.model.is_binary}


def _read(source: _Source) -> loading.LoadedModel:
    try:
        if source.text is not None:
            return loading.read_text(source.text, source.path)
        assert source.path is not None
        return loading.read_file(source.path)
    except OSError as error:
        raise RefusalError(explain(error, source.path)) from None
    except UnreadableError as error:
        raise RefusalError(f"{source.path.name if source.path else 'The document'}: {error}") from None
