"""What the server knows of one client: its abilities, settings and open documents."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from opgraph import limits
from opgraph.checks.report import Report
from opgraph.errors import RefusalError
from opgraph.ide.directory import Directory, directory_of
from opgraph.inference.overrides import Overrides
from opgraph.lsp import uris
from opgraph.lsp.abilities import Abilities
from opgraph.lsp.diagnostics import diagnostics_json
from opgraph.lsp.documents import Document, View
from opgraph.lsp.protocol import Json, Protocol
from opgraph.text.document import Encoding, TextDocument
from opgraph.text.names import quoted
from opgraph.workspace import loading
from opgraph.workspace.background import garbage
from opgraph.workspace.background.checker import BackgroundChecker
from opgraph.workspace.background.inspection import CheckOptions
from opgraph.workspace.checking import positioned
from opgraph.workspace.listings import Listings
from opgraph.workspace.live import LiveModel
from opgraph.workspace.loading import LoadedModel
from opgraph.workspace.settings import Configuration, FileSettings, Settings

logger = logging.getLogger(__name__)

# Below the editor, but not so low that a training run on every core starves it.
_BACKGROUND_NICENESS = 5


class Session(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        super().__init__("opgraph", version("opgraph"), protocol_cls=Protocol)
        self.abilities = Abilities()
        self.encoding: Encoding = "utf-16"
        self.has_folders = False
        """Whether the client has workspace folders, rather than one root."""
        self.documents: dict[str, Document] = {}
        self.listings = Listings()
        self.editor_settings: list[Settings] = []
        self.given_inputs: dict[Path | str, Overrides] = {}
        """From the `setInput` command: by file or, for an unsaved buffer, by URI."""
        self.giving_input = asyncio.Lock()
        """That command holds it, so that what the client asks next sees the new shape."""
        self.checker: BackgroundChecker[Directory] = BackgroundChecker(_BACKGROUND_NICENESS)
        self.ended = asyncio.Event()
        self.writing = ThreadPoolExecutor()
        """Runs the work that writes files. The server waits for it before it exits."""
        self._complaints: set[str] = set()
        self._marked_files: set[Path] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run something in the background. If it fails, that is logged."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception() is not None:
            logger.error("Background work failed", exc_info=task.exception())

    def stop_work(self) -> None:
        for task in self._tasks:
            task.cancel()
        for document in self.documents.values():
            document.stop()

    def report_server_error(self, error: Exception, source: Any) -> None:
        """pygls has logged it already; a pop-up on each keystroke would help nobody."""

    async def subscribe(self, method: str, options: Any) -> bool:
        """Ask the client to send a notification. False if it declines."""
        registration = types.Registration(method, method, options)
        try:
            await self.client_register_capability_async(types.RegistrationParams([registration]))
        except JsonRpcException as error:
            logger.warning("The client declined to send %s: %s", method, error)
            return False
        return True

    def ask(self, method: str, params: Any = None) -> None:
        """Send a request whose answer does not matter, not even if the client lacks the method."""

        async def send() -> None:
            try:
                await self.protocol.send_request_async(method, params)
            except JsonRpcException as error:
                logger.info("The client declined %s: %s", method, error)

        self.spawn(send())

    def refresh_decorations(self) -> None:
        """Asks the client for new hints, lenses and colours, when shapes have changed though the text has not."""
        if self.abilities.hint_refresh:
            self.ask(types.WORKSPACE_INLAY_HINT_REFRESH)
        if self.abilities.lens_refresh:
            self.ask(types.WORKSPACE_CODE_LENS_REFRESH)
        if self.abilities.token_refresh:
            self.ask(types.WORKSPACE_SEMANTIC_TOKENS_REFRESH)
        experimental = self.client_capabilities.experimental
        if isinstance(experimental, dict) and experimental.get("opgraphStatusChanged"):
            self.protocol.notify("opgraph/statusChanged", {})

    def complain(self, complaint: str) -> None:
        """Each is shown once, until `forget_complaints`."""
        if complaint not in self._complaints:
            self._complaints.add(complaint)
            self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, f"opgraph: {complaint}"))

    def forget_complaints(self, origins: tuple[str, ...]) -> None:
        """These settings have been changed, so whoever did it should hear if they are still wrong."""
        self._complaints = {complaint for complaint in self._complaints if not complaint.startswith(origins)}

    def settings_for(self, uri: str) -> FileSettings:
        path, configuration = uris.path_of(uri), Configuration(self.editor_settings)
        settings = configuration.for_file(path)
        for complaint in configuration.complaints:
            self.complain(complaint)
        return settings.with_overrides(self.given_inputs.get(path or uri, Overrides()))

    def apply_settings(self) -> None:
        for document in self.documents.values():
            self.configure(document)
        self.refresh_decorations()

    def configure(self, document: Document) -> None:
        document.change(lambda live: live.configure(self.settings_for(document.uri)))

    @property
    def folders(self) -> list[Path]:
        given = [folder.uri for folder in self.workspace.folders.values()]
        return list(filter(None, map(uris.path_of, given if self.has_folders else [self.workspace.root_uri or ""])))

    @property
    def open_paths(self) -> set[Path]:
        return {document.path for document in self.documents.values() if document.path is not None}

    def terms(self) -> CheckOptions[Directory]:
        given: dict[Path | None, Overrides] = {k: v for k, v in self.given_inputs.items() if isinstance(k, Path)}
        # Copies, without the compiled patterns that they keep.
        settings = [replace(source) for source in self.editor_settings]
        return CheckOptions(
            tuple(self.folders),
            settings,
            given,
            self.encoding,
            limits.EDITOR_DIAGNOSTICS,
            directory_of,
            limits.UNASKED_SCAN_BYTES,
        )

    def check_workspace_again(self) -> None:
        self.checker.start_over(self.terms())

    def hold_open_files(self) -> None:
        """Keeps the background check away from open files, whose findings come from their documents."""
        paths = self.open_paths
        self.checker.hold(paths)
        for path in paths & self._marked_files:
            self._marked_files.remove(path)
            self.publish(path.as_uri(), [])

    def publish_for_file(self, path: Path, diagnostics: list[Json]) -> None:
        if path not in self.open_paths and (diagnostics or path in self._marked_files):
            (self._marked_files.add if diagnostics else self._marked_files.remove)(path)
            self.publish(path.as_uri(), diagnostics)

    def analyse(self, document: Document, text: str, source: LoadedModel | None = None) -> None:
        """Start afresh on a document's text."""
        document.stop()
        lines = TextDocument(text, self.encoding)

        def publish(found: Report) -> None:
            # A model that has been closed runs on until its readers have left.
            if document.live is not None and document.live.document is lines:
                self.publish_report(document, lines, found)

        document.live = LiveModel(lines, document.path, self.settings_for(document.uri), publish, source)

    def publish_report(self, document: Document, text: TextDocument, found: Report) -> None:
        shown = diagnostics_json(positioned(found, text), found.left_out, document.uri, self.abilities)
        document.has_marks = bool(shown)
        self.publish(document.uri, shown, document.version)

    def publish(self, uri: str, diagnostics: list[Json], version: int | None = None) -> None:
        versioned = {} if version is None else {"version": version}
        params = {"uri": uri, **versioned, "diagnostics": diagnostics}
        self.protocol.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)

    def document(self, uri: str) -> Document | None:
        """Clients differ, even within themselves, in how they spell a file's URI."""
        if uri in self.documents:
            return self.documents[uri]
        path, listed = uris.path_of(uri), uris.is_listing(uri)
        same = (found for found in self.documents.values() if path and found.path == path)
        return next((found for found in same if uris.is_listing(found.uri) == listed), None)

    async def view(self, uri: str, types_needed: bool = True) -> View | None:
        """An open document as it is now; None if it is not open, or no model."""
        while (document := self.document(uri)) is not None:
            if document.listing is None and document.loading is not None and not document.loading.done():
                await asyncio.wait([document.loading])
                continue
            if (live := document.live) is None:
                break
            analysis = await (live.types() if types_needed else live.names())
            if document.readers.holds_changes:
                await document.readers.changes_made()
            elif document.live is live:
                if analysis is None:
                    break
                return View(document.uri, analysis, live.document, document.version, live.findings, document.readers)
        return None

    async def model(self, uri: str) -> View:
        """A complete analysis of a document, open or not. Raises RefusalError if it is no model."""
        if (view := await self.view(uri)) is not None:
            return view
        path = uris.path_of(uri)
        if path is None or (self.document(uri) is not None and not uris.is_listing(uri)):
            raise RefusalError(f"{quoted(uri)} is not a model in any format that opgraph reads.")
        source = await self.source(path)
        analysis = await asyncio.to_thread(loading.analyse, source, self.settings_for(uri).overrides)
        garbage.discard_soon(analysis)
        return View(uri, analysis, await asyncio.to_thread(TextDocument, source.model.text, self.encoding))

    async def source(self, path: Path) -> LoadedModel:
        """The model that a file holds now. Raises RefusalError if it holds none."""
        self.forget_listings(but=path)
        content = (await self.listings.current(path)).content
        if not isinstance(content, LoadedModel):
            raise RefusalError(str(content))
        return content

    def forget_listings(self, but: Path | None = None) -> None:
        """Keep those that are open, and one that is about to be."""
        self.listings.keep_only({but, *(found.path for uri, found in self.documents.items() if uris.is_listing(uri))})
