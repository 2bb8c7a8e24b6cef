"""The start of a session, and its end: on `exit`, or when the client has gone."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Generator
from typing import Any

from lsprotocol import types

from opgraph.lsp import uris
from opgraph.lsp.abilities import abilities_of
from opgraph.lsp.session import Session

_CLIENT_POLL_SECONDS = 1.0


def register(session: Session) -> None:
    negotiate = session.protocol.lsp_initialize

    def initialize(params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from negotiate(params)
        capabilities = result.capabilities
        session.abilities = abilities_of(params.capabilities)
        session.encoding = types.PositionEncodingKind(capabilities.position_encoding).value
        # The specification allows options only for a client that takes code action literals.
        if not session.abilities.action_literals:
            capabilities.code_action_provider = True
        # pygls serves this request, but never advertises it.
        if capabilities.workspace is not None:
            capabilities.workspace.text_document_content = types.TextDocumentContentOptions([uris.LISTING_SCHEME])
        # A client in another container has a process id that means nothing here.
        if params.process_id and _is_running(params.process_id):
            session.spawn(_end_with(session, params.process_id))
        return result

    session.protocol.fm.add_builtin_feature(types.INITIALIZE, initialize)
    session.feature(types.SHUTDOWN)(shut_down)
    session.feature(types.EXIT)(end)


def shut_down(ls: Session, _: None) -> None:
    ls.stop_work()


def end(ls: Session, _: None) -> None:
    ls.ended.set()


async def _end_with(session: Session, process_id: int) -> None:
    """Standard input may outlive the client, in the hands of another of its children."""
    while _is_running(process_id):
        await asyncio.sleep(_CLIENT_POLL_SECONDS)
    session.ended.set()


def _is_running(process_id: int) -> bool:
    if process_id < 0:
        return False
    # On Windows, signal 0 is no question but a Ctrl-C.
    if sys.platform == "win32":
        import _winapi

        try:
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, process_id)
        except OSError as error:
            return isinstance(error, PermissionError)
        try:
            return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(handle)
    try:
        os.kill(process_id, 0)
    except PermissionError:
        return True
    except OSError:
        return False
    return True
