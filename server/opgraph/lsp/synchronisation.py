"""Documents opened, edited and closed. Edits apply in the order they came, as soon as no request is reading."""

from __future__ import annotations

import re
from functools import partial

from lsprotocol import types

from opgraph.lsp import following, listings, uris
from opgraph.lsp.documents import Document, span_in
from opgraph.lsp.session import Session
from opgraph.text.spans import Edit
from opgraph.workspace.loading import recognise

_BINARY = re.compile(r"[\x00-\x08]")
_SNIFFED = 1024


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_DID_OPEN)(did_open)
    session.feature(types.TEXT_DOCUMENT_DID_CHANGE)(did_change)
    session.feature(types.TEXT_DOCUMENT_DID_CLOSE)(did_close)


def did_open(ls: Session, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    _close(ls, item.uri)
    listed = uris.is_listing(item.uri)
    # A binary that an editor decoded as text says nothing about the model, so the file on disk still speaks for it.
    if not listed and _BINARY.search(item.text, 0, _SNIFFED) and not recognise(item.text):
        return
    document = ls.documents[item.uri] = Document(item.uri, uris.path_of(item.uri), item.version)
    ls.hold_open_files()
    following.start_polling(ls, document)
    if listed:
        listings.follow(ls, document, item.text)
    else:
        ls.analyse(document, item.text)


def did_change(ls: Session, params: types.DidChangeTextDocumentParams) -> None:
    document = ls.document(params.text_document.uri)
    if document is not None:
        document.readers.change(partial(_change, ls, document, params))


def _change(session: Session, document: Document, params: types.DidChangeTextDocumentParams) -> None:
    document.version = params.text_document.version
    if uris.is_listing(document.uri):
        listings.publish_again(session, document)
    elif (live := document.live) is not None:
        for change in params.content_changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                live.edit(Edit(*span_in(live.document, change.range), change.text))
            else:
                live.edit(Edit(0, len(live.document.text), change.text))
        if not params.content_changes:
            live.publish_again()


def did_close(ls: Session, params: types.DidCloseTextDocumentParams) -> None:
    _close(ls, params.text_document.uri)
    ls.forget_listings()
    ls.hold_open_files()


def _close(session: Session, uri: str) -> None:
    document = session.document(uri)
    if document is None:
        return
    del session.documents[document.uri]
    document.stop()
    for task in (document.loading, document.polling):
        if task is not None:
            task.cancel()
    if document.has_marks:
        session.publish(document.uri, [])
