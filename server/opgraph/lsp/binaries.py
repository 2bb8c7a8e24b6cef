"""The commands that turn a binary into editable text, and text into a binary."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.files import is_same_file
from opgraph.formats.registry import format_named
from opgraph.lsp import uris
from opgraph.lsp.answering import read_model
from opgraph.lsp.protocol import Json, text_argument
from opgraph.lsp.session import Session
from opgraph.text.names import quoted
from opgraph.workspace.background.worker import WorkerDiedError, in_own_process
from opgraph.workspace.outputs import refuse_needed_file, write_editable_text

T = TypeVar("T")

# onnx and protobuf keep all threads waiting while they parse or print. Past this length of text, that would be felt.
_LONGEST_TEXT_IN_A_THREAD = 200_000


def register(session: Session) -> None:
    session.command("opgraph.server.editAsText")(edit_as_text)
    session.command("opgraph.server.build")(build)


async def edit_as_text(ls: Session, arguments: Json) -> Json:
    path = file_argument(arguments, "uri")
    source = await ls.source(path)
    if not source.model.is_binary:
        raise RefusalError(f"{path.name} is text already.")
    written, notes = await _write(ls, partial(write_editable_text, source.format, path), source.model.text)
    return {"uri": written.as_uri(), "notes": notes}


async def build(ls: Session, arguments: Json) -> Json:
    uri, output = text_argument(arguments, "uri"), file_argument(arguments, "output")
    write, text = await read_model(ls, uri, lambda view: _prepare_build(view.analysis, output))
    notes = await _write(ls, write, text)
    return {"uri": output.as_uri(), "notes": list(notes)}


def _prepare_build(analysis: Analysis, output: Path) -> tuple[Callable[[], Sequence[str]], str]:
    """Gives what writes the binary, and the text. It needs nothing else of the model, so no edit has to wait for it."""
    model = analysis.model
    if model.is_binary:
        raise RefusalError("A listing has no weights to build from. Edit the model as text, and build that.")
    if model.path is not None and is_same_file(output, model.path):
        raise RefusalError("The binary would overwrite the text that it is built from. Choose another name.")
    refuse_needed_file(analysis, output)
    folder = (model.path or output).parent
    format_ = format_named(analysis.format_name)
    return partial(format_.build, model.text, model.syntax, folder, output), model.text


async def _write(session: Session, work: Callable[[], T], text: str) -> T:
    """Does work that converts a text and writes a file. The server waits for it before it exits."""
    if len(text) > _LONGEST_TEXT_IN_A_THREAD:
        work = partial(in_own_process, work)
    try:
        return await asyncio.wrap_future(session.writing.submit(work))
    except WorkerDiedError:
        raise RefusalError("The process that was converting the model died, perhaps for lack of memory.") from None


def file_argument(arguments: Json, key: str) -> Path:
    uri = text_argument(arguments, key)
    path = uris.path_of(uri)
    if path is None:
        raise RefusalError(f"{quoted(uri)} is not a file on this machine.")
    return path
