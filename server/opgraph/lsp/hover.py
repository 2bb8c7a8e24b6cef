"""`textDocument/hover`."""

from __future__ import annotations

import asyncio

from lsprotocol import types

from opgraph.ide.hover import hover_at, prepare_hover
from opgraph.ide.markup import as_markdown, as_plain_text
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_HOVER)(hover)


async def hover(ls: Session, params: types.HoverParams) -> Json | None:
    view = await ls.view(params.text_document.uri, types_needed=False)
    while view is not None and not prepare_hover(view.analysis, view.offset(params.position)):
        # Each turn of the loop runs another slice of inference, and lets edits and other requests in.
        await asyncio.sleep(0)
        view = await ls.view(params.text_document.uri, types_needed=False)
    if view is None or (found := hover_at(view.analysis, view.offset(params.position))) is None:
        return None
    if ls.abilities.markdown:
        contents = {"kind": types.MarkupKind.Markdown, "value": as_markdown(found.blocks)}
    else:
        contents = {"kind": types.MarkupKind.PlainText, "value": as_plain_text(found.blocks)}
    return {"contents": contents, "range": view.range(found.span)}
