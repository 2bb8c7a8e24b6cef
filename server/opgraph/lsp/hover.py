"""`textDocument/hover`."""

from __future__ import annotations

from functools import partial

from lsprotocol import types

from opgraph.ide.hover import hover_at, is_hover_ready
from opgraph.ide.markup import as_markdown, as_plain_text
from opgraph.lsp.answering import answer
from opgraph.lsp.documents import View
from opgraph.lsp.encoding import Encoded
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_HOVER)(hover)


async def hover(ls: Session, params: types.HoverParams) -> Encoded | None:
    def is_ready(view: View) -> bool:
        return is_hover_ready(view.analysis, view.offset(params.position))

    work = partial(_hover, ls, params.position)
    return await answer(ls, params.text_document.uri, work, types_needed=False, is_ready=is_ready)


def _hover(ls: Session, position: types.Position, view: View) -> Json | None:
    if (found := hover_at(view.analysis, view.offset(position))) is None:
        return None
    if ls.abilities.markdown:
        contents = {"kind": types.MarkupKind.Markdown, "value": as_markdown(found.blocks)}
    else:
        contents = {"kind": types.MarkupKind.PlainText, "value": as_plain_text(found.blocks)}
    return {"contents": contents, "range": view.range(found.span)}
