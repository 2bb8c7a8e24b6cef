"""The commands that turn a binary into editable text, and text into a binary."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.files import atomic_write, free_path, is_same_file
from opgraph.formats.base.format import Format
from opgraph.formats.registry import format_named
from opgraph.lsp import uris
from opgraph.lsp.answering import read_model
from opgraph.lsp.protocol import Json, text_argument
from opgraph.lsp.session import Session
from opgraph.text.names import quoted
from opgraph.workspace.outputs import refuse_needed_file


def register(session: Session) -> None:
    session.command("opgraph.server.editAsText")(edit_as_text)
    session.command("opgraph.server.build")(build)


async def edit_as_text(ls: Session, arguments: Json) -> Json:
    path = file_argument(arguments, "uri")
    source = await ls.source(path)
    if not source.model.is_binary:
        raise RefusalError(f"{path.name} is text already.")
    written, notes = await asyncio.wrap_future(ls.writing.submit(_write_text, source.format, path))
    return {"uri": written.as_uri(), "notes": notes}


def _write_text(format_: Format, binary: Path) -> tuple[Path, list[str]]:
    editable = format_.editable_text(binary)
    path = _claim(binary, editable.suffix)
    try:
        with atomic_write(path) as file:
            file.write(editable.text.encode())
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return path, list(editable.notes)


def _claim(binary: Path, suffix: str) -> Path:
    """Creates an empty file beside the binary, under a name that no other writer can then take."""
    while True:
        path = free_path(binary.parent, binary.stem, suffix)
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path


async def build(ls: Session, arguments: Json) -> Json:
    uri, output = text_argument(arguments, "uri"), file_argument(arguments, "output")
    write = await read_model(ls, uri, lambda view: _prepare_build(view.analysis, output))
    notes = await asyncio.wrap_future(ls.writing.submit(write))
    return {"uri": output.as_uri(), "notes": list(notes)}


def _prepare_build(analysis: Analysis, output: Path) -> Callable[[], Sequence[str]]:
    """Gives what writes the binary. That needs only the text as it is now, so no edit has to wait for it."""
    model = analysis.model
    if model.is_binary:
        raise RefusalError("A listing has no weights to build from. Edit the model as text, and build that.")
    if model.path is not None and is_same_file(output, model.path):
        raise RefusalError("The binary would overwrite the text that it is built from. Choose another name.")
    refuse_needed_file(analysis, output)
    folder = (model.path or output).parent
    format_ = format_named(analysis.format_name)
    return partial(format_.build, model.text, model.syntax, folder, output)


def file_argument(arguments: Json, key: str) -> Path:
    uri = text_argument(arguments, key)
    path = uris.path_of(uri)
    if path is None:
        raise RefusalError(f"{quoted(uri)} is not a file on this machine.")
    return path
