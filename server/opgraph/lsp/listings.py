"""Binary models as read-only documents, which follow their files."""

from __future__ import annotations

import re

from lsprotocol import types

from opgraph.checks.report import refusal
from opgraph.errors import RefusalError
from opgraph.lsp import uris
from opgraph.lsp.documents import Document
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session
from opgraph.text.document import TextDocument
from opgraph.text.names import quoted
from opgraph.workspace.background.watching import settled
from opgraph.workspace.listings import Listing
from opgraph.workspace.loading import LoadedModel


def register(session: Session) -> None:
    session.feature(types.WORKSPACE_TEXT_DOCUMENT_CONTENT)(content)


async def content(ls: Session, params: types.TextDocumentContentParams) -> Json:
    path = uris.path_of(params.uri)
    if path is None or not uris.is_listing(params.uri):
        raise RefusalError(f"{quoted(params.uri)} is not the URI of a listing.")
    ls.forget_listings(but=path)
    listing = await ls.listings.current(path)
    if (document := ls.document(params.uri)) is not None:
        _show(ls, document, listing)
    return {"text": listing.text}


def follow(session: Session, document: Document, shown_text: str | None = None) -> None:
    """Bring an open listing up to date with its file. `shown_text` is what the client says that it shows."""
    if document.loading is not None:
        document.loading.cancel()
    document.loading = session.spawn(_follow(session, document, shown_text))


async def _follow(session: Session, document: Document, shown_text: str | None) -> None:
    if document.path is None:
        return
    if shown_text is None:
        await settled(document.path)
    listing = await session.listings.current(document.path)
    if shown_text is None:
        shown_text = "" if document.listing is None else document.listing.text
    if _differ(shown_text, listing.text):
        session.ask(types.WORKSPACE_TEXT_DOCUMENT_CONTENT_REFRESH, types.TextDocumentContentRefreshParams(document.uri))
    _show(session, document, listing)


def _differ(shown: str, listed: str) -> bool:
    """Editors change line ends, and add or drop the last."""
    return shown != listed and re.sub(r"\r\n?", "\n", shown).rstrip() != listed.rstrip()


def _show(session: Session, document: Document, listing: Listing) -> None:
    if document.listing is listing:
        return
    was_shown, document.listing = document.listing is not None, listing
    if isinstance(listing.content, LoadedModel):
        session.analyse(document, listing.text, listing.content)
    else:
        document.stop()
        publish_again(session, document)
    if was_shown:
        session.refresh_decorations()


def publish_again(session: Session, document: Document) -> None:
    """The client's copy has a new version. Marks sent before it arrived were dropped, or moved with the old text."""
    if document.live is not None:
        document.live.publish_again()
    elif document.listing is not None and not isinstance(error := document.listing.content, LoadedModel):
        found = refusal(error.code, str(error), session.settings_for(document.uri).severities)
        session.publish_report(document, TextDocument(""), found)
