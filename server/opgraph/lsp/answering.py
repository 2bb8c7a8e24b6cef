"""How every request reads its model: in a thread, so that none holds up the event loop, however large the model."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from pygls.exceptions import JsonRpcContentModified

from opgraph.interruption import Interrupted
from opgraph.lsp.documents import View
from opgraph.lsp.encoding import Encoded
from opgraph.lsp.session import Session

T = TypeVar("T")


async def answer(
    ls: Session,
    uri: str,
    work: Callable[[View], object],
    types_needed: bool = True,
    is_ready: Callable[[View], bool] | None = None,
) -> Encoded | None:
    """Answers from an open document, or gives None if it is no model. `is_ready` can wait for just some of the types.

    If an edit interrupts the work, the request's positions no longer hold, and the client is told to ask again.
    """

    def encoded_answer(view: View) -> Encoded:
        return ls.protocol.encode(work(view))

    while (view := await ls.view(uri, types_needed)) is not None:
        if is_ready is not None and not is_ready(view):
            # Each turn of the loop runs another slice of inference, and lets edits and other requests in.
            await asyncio.sleep(0)
            continue
        with suppress(Interrupted):
            return await view.read(encoded_answer)
        await view.readers.changes_made()
        document = ls.document(uri)
        if document is None or document.version != view.version:
            raise JsonRpcContentModified("The document has changed.")
    return None


def reads_names(feature: Callable[[Session, View, T], object]) -> Callable[[Session, T], Awaitable[Encoded | None]]:
    """Makes the handler of a request on a text document from a function that needs no types."""

    async def handler(ls: Session, params: Any) -> Encoded | None:
        return await answer(ls, params.text_document.uri, lambda view: feature(ls, view, params), types_needed=False)

    return handler


async def read_model(ls: Session, uri: str, work: Callable[[View], T]) -> T:
    """Works on a complete model, open or not, and starts again after an edit. Raises RefusalError if it is no model."""
    async with ls.giving_input:
        pass
    return await read_model_at_once(ls, uri, work)


async def read_model_at_once(ls: Session, uri: str, work: Callable[[View], T]) -> T:
    """Works like `read_model`, but does not wait for a shape that is being given."""
    while True:
        view = await ls.model(uri)
        with suppress(Interrupted):
            return await view.read(work)
