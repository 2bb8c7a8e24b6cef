"""Edits as the protocol has them, and asking the client to apply one."""

from __future__ import annotations

from collections.abc import Iterable

from lsprotocol import types

from opgraph.errors import RefusalError
from opgraph.formats.base.text_lists import merged
from opgraph.interruption import checkpoint, interruptible
from opgraph.lsp.documents import View
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session
from opgraph.text.spans import Edit, Span


def workspace_edit(ls: Session, view: View, edits: Iterable[Edit]) -> Json:
    changes = [
        {"range": view.range(Span(start, end)), "newText": text} for start, end, text in interruptible(merged(edits))
    ]
    # If the user has typed meanwhile, even a small edit would land in the wrong place.
    checkpoint()
    if ls.abilities.versioned_edits:
        return {"documentChanges": [{"textDocument": {"uri": view.uri, "version": view.version}, "edits": changes}]}
    return {"changes": {view.uri: changes}}


async def apply_edit(ls: Session, params: object) -> None:
    reply = await ls.protocol.send_request_async(types.WORKSPACE_APPLY_EDIT, params)
    if not reply.applied:
        raise RefusalError(f"The editor did not apply the edit. {reply.failure_reason or ''}".rstrip())
