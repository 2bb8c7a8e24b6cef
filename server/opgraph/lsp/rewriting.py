"""The command that rewrites a model, and the code actions that lead to it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified, JsonRpcInvalidParams

from opgraph.edits.rewriting import request_of, write_rewritten
from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import RewriteRequest, Rewritten
from opgraph.ide.actions import Request
from opgraph.ide.rewrites import rewrites_at
from opgraph.interruption import Interrupted
from opgraph.lsp.applying import apply_edit, workspace_edit
from opgraph.lsp.binaries import file_argument
from opgraph.lsp.documents import View
from opgraph.lsp.protocol import Json, text_argument
from opgraph.lsp.session import Session
from opgraph.text.names import printable, quoted
from opgraph.text.spans import Edit
from opgraph.workspace import loading
from opgraph.workspace.background.worker import WorkerDiedError, in_own_process

T = TypeVar("T")

_SERVER_COMMAND, _CLIENT_COMMAND = "opgraph.server.rewrite", "opgraph.rewrite"
# Each option's parameter of `request_of`, its type, and that of its members.
_OPTIONS: dict[str, tuple[str, type, type | None]] = {
    "dynamic": ("dynamic", list, str),
    "axes": ("axes", dict, int),
    "opset": ("opset", int, None),
    "target": ("target", str, None),
    "renames": ("renames", dict, str),
    "addOutputs": ("add_outputs", list, str),
    "verify": ("verify", bool, None),
}


def register(session: Session) -> None:
    session.command(_SERVER_COMMAND)(rewrite)


def rewrite_actions(ls: Session, view: View, request: Request) -> list[Json]:
    """An editor that cannot ask for a size or a file gets only the actions that need neither."""
    is_listing, entries = view.analysis.model.is_binary, []
    for offer in rewrites_at(view.analysis, view.findings, request):
        argument: Json = {"uri": view.uri, "options": offer.options}
        if ls.abilities.asks_for_rewrites:
            name = _CLIENT_COMMAND
            argument |= {"askOutput": is_listing} | ({"askSize": offer.open_axis} if offer.open_axis else {})
        elif ls.abilities.applies_edits and not is_listing and offer.open_axis is None:
            name = _SERVER_COMMAND
        else:
            continue
        command = {"title": offer.title, "command": name, "arguments": [argument]}
        literal = {"title": offer.title, "kind": offer.kind.value, "command": command}
        entries.append(literal if ls.abilities.action_literals else command)
    return entries


async def rewrite(ls: Session, arguments: Json) -> Json:
    options = _checked_options(arguments.get("options"))
    if "output" in arguments:
        path, output = file_argument(arguments, "uri"), file_argument(arguments, "output")
        uri, outcome = output.as_uri(), await _in_worker(ls, partial(_write, path, options, output))
    else:
        uri = text_argument(arguments, "uri")
        outcome = await _edit_in_place(ls, uri, options)
    changes, notes = [*map(printable, outcome.changes)], [*map(printable, outcome.notes)]
    if not ls.abilities.asks_for_rewrites:
        ls.window_show_message(
            types.ShowMessageParams(types.MessageType.Info, " ".join(["opgraph:", *changes, *notes]))
        )
    return {"uri": uri, "changes": changes, "notes": notes}


def _checked_options(options: object) -> dict[str, Any]:
    """Gives the arguments of `request_of`."""
    if not isinstance(options, dict):
        raise JsonRpcInvalidParams("The command needs 'options', an object.")
    for key, value in options.items():
        if key not in _OPTIONS:
            raise JsonRpcInvalidParams(f"{quoted(key)} is not one of the options: {', '.join(_OPTIONS)}.")
        _, kind, member_kind = _OPTIONS[key]
        members = value.values() if isinstance(value, dict) else value
        if type(value) is not kind or (member_kind and any(type(each) is not member_kind for each in members)):
            raise JsonRpcInvalidParams(f"The option {quoted(key)} has the wrong type.")
    return {_OPTIONS[key][0]: value for key, value in options.items()}


async def _edit_in_place(ls: Session, uri: str, options: dict[str, Any]) -> Rewritten:
    view = await ls.view(uri)
    if view is None or view.analysis.model.is_binary:
        raise RefusalError("Only an open text can be rewritten in place. Give 'output', the file to write.")
    version, model = view.version, view.analysis.model
    edits, outcome = await _in_worker(ls, partial(_edits, model.text, model.path, options))

    def request(view: View) -> object:
        return ls.protocol.encode({"label": "Rewrite", "edit": workspace_edit(ls, view, edits)})

    while (view := await ls.view(uri)) is not None and view.version == version:
        with suppress(Interrupted):
            await apply_edit(ls, await view.read(request))
            return outcome
    raise JsonRpcContentModified("The document changed while it was being rewritten, so it is left as it is.")


async def _in_worker(ls: Session, work: Callable[[], T]) -> T:
    """onnx's native code holds up all threads, and may crash. The server waits for the work before it exits."""
    try:
        return await asyncio.wrap_future(ls.writing.submit(in_own_process, work))
    except WorkerDiedError:
        raise RefusalError("The process that was rewriting the model died, perhaps for lack of memory.") from None


def _request(options: dict[str, Any]) -> RewriteRequest:
    try:
        return request_of(**options)
    except ValueError as error:
        raise RefusalError(str(error)) from None


def _write(path: Path, options: dict[str, Any], output: Path) -> Rewritten:
    return write_rewritten(loading.read_file(path), _request(options), output)


def _edits(text: str, path: Path | None, options: dict[str, Any]) -> tuple[list[Edit], Rewritten]:
    source = loading.read_text(text, path)
    return source.format.rewrite_text(source.model, _request(options))
