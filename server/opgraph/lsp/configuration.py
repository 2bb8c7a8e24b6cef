"""The editor's settings and folders, followed as they change."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from opgraph.lsp import background
from opgraph.lsp.session import Session
from opgraph.workspace.settings import Configuration, settings_from

_SECTION = "opgraph"
_ORIGIN = "The editor's settings"
_CLIENTS_OWN = ("server", "trace")


def register(session: Session) -> None:
    follower = _Follower(session)

    @session.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        session.has_folders = bool(params.workspace_folders)
        follower.take(params.initialization_options)

    @session.feature(types.INITIALIZED)
    async def initialized(_: types.InitializedParams) -> None:
        await follower.start()

    @session.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    async def did_change_configuration(params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict) and _SECTION in params.settings:
            follower.take(params.settings)
        if await follower.pull():
            session.check_workspace_again()

    @session.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    async def did_change_folders(_: types.DidChangeWorkspaceFoldersParams) -> None:
        session.has_folders = True
        await follower.pull()
        follower.watch()


class _Follower:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._pushed: Any = None
        """Holds for each folder that the client, when asked, has nothing for."""
        self._applied: object = None
        self._client_watches = False
        self._watcher: asyncio.Task[None] | None = None

    def take(self, values: Any) -> None:
        """Takes the editor's settings, with or without the section's name around them."""
        self._pushed = values.get(_SECTION, values) if isinstance(values, dict) else values

    async def start(self) -> None:
        session = self._session
        session.spawn(background.check_workspace(session))
        if session.abilities.configuration_registration:
            await session.subscribe(types.WORKSPACE_DID_CHANGE_CONFIGURATION, {"section": _SECTION})
        await self.pull()
        self._client_watches = await background.ask_client_to_watch(session)
        self.watch()

    def watch(self) -> None:
        if self._watcher is not None:
            self._watcher.cancel()
        if self._client_watches:
            self._session.check_workspace_again()
        else:
            self._watcher = self._session.spawn(background.watch(self._session))

    async def pull(self) -> bool:
        """True if anything has changed."""
        session = self._session
        folders: Sequence[Path | None] = session.folders or [None]
        answers: list[Any] = []
        if session.abilities.configuration:
            items = [types.ConfigurationItem(folder.as_uri() if folder else None, _SECTION) for folder in folders]
            with suppress(JsonRpcException):
                answers = list(await session.workspace_configuration_async(types.ConfigurationParams(items)) or ())
        pairs = zip_longest(folders, answers[: len(folders)])
        values = [(folder, _ours(answer) or _ours(self._pushed)) for folder, answer in pairs]
        if values == self._applied:
            return False
        self._applied = values
        session.editor_settings = [settings_from(found, _ORIGIN, folder) for folder, found in values]
        session.forget_complaints((_ORIGIN,))
        for complaint in Configuration(session.editor_settings).complaints:
            session.complain(complaint)
        session.apply_settings()
        return True


def _ours(values: Any) -> Any:
    """Editors give the default of each setting that the user has left alone, which must not hide a file's setting."""
    if not isinstance(values, dict):
        return values
    return {key: value for key, value in values.items() if key not in _CLIENTS_OWN and not _is_default(key, value)}


def _is_default(key: str, value: Any) -> bool:
    return value in ({}, [], None) or (key in ("gitignore", "scan") and value is True)
