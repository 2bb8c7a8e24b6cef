"""A pytest-lsp client with the shortcuts that these tests share."""

import asyncio
import sys
import time
from contextlib import asynccontextmanager

import onnx
from lsprotocol import converters, types
from pygls.protocol import default_converter
from pytest_lsp import LanguageClient
from pytest_lsp.client import DEFAULT_CLIENT_FEATURES, register_lsp_features

from tests.support import onnx_text

COMMAND = [sys.executable, "-m", "opgraph", "serve", "--stdio"]
PATIENCE_SECONDS = 60
SOUND = onnx_text("g (float[2] x, float[2] z) => (float[2] y) {\n  [sum] y = Add (x, z)\n}\n")
FAULTY = SOUND.replace("float[2] z", "float[3] z")

MODERN = {
    "general": {"positionEncodings": ["utf-8", "utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "inlayHint": {"refreshSupport": True},
    },
    "textDocument": {
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "definition": {"linkSupport": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "publishDiagnostics": {
            "relatedInformation": True,
            "codeDescriptionSupport": True,
            "tagSupport": {"valueSet": [1, 2]},
        },
    },
}
_CONVERTER = converters.get_converter()


def binary(text):
    return onnx.parser.parse_model(text).SerializeToString()


def listing_uri(path):
    return path.as_uri().replace("file:", "opgraph:") + ".listing"


async def until(condition):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not condition():
            await asyncio.sleep(0.01)


def once_unlocked(action, *arguments, **options):
    """Windows will not delete or rename a file, or a folder above it, while the server happens to be reading it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return action(*arguments, **options)
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


class Editor(LanguageClient):
    def __init__(self):
        super().__init__(converter_factory=default_converter)
        self.published, self.versions, self.asked = {}, {}, []

        def published(params):
            self.published[params.uri] = params

        def noted(method):
            return lambda params: self.asked.append((method, params))

        requests = ("client/registerCapability", "workspace/textDocumentContent/refresh", "workspace/inlayHint/refresh")
        features = {"textDocument/publishDiagnostics": published, **{method: noted(method) for method in requests}}
        register_lsp_features(self, DEFAULT_CLIENT_FEATURES | features)

    def _params(self, method, params):
        return (
            _CONVERTER.structure(params, types.METHOD_TO_TYPES[method][2])
            if method in types.METHOD_TO_TYPES
            else params
        )

    def tell(self, method, **params):
        self.protocol.notify(method, self._params(method, params))

    async def ask(self, method, **params):
        """The answer has been checked against the protocol's types, and is given as JSON."""
        request = self.protocol.send_request_async(method, self._params(method, params))
        answer = await asyncio.wait_for(request, PATIENCE_SECONDS)
        return answer if method.startswith("opgraph/") else _CONVERTER.unstructure(answer)

    async def ask_at(self, feature, uri, line, character, **more):
        position = {"line": line, "character": character}
        return await self.ask(f"textDocument/{feature}", textDocument={"uri": uri}, position=position, **more)

    async def command(self, name, **arguments):
        return await self.ask("workspace/executeCommand", command=f"opgraph.server.{name}", arguments=[arguments])

    def open(self, uri, text):
        self.versions[uri] = version = self.versions.get(uri, 0) + 1
        self.tell(
            "textDocument/didOpen", textDocument={"uri": uri, "languageId": "x", "version": version, "text": text}
        )
        return uri

    async def open_listing(self, path):
        uri = listing_uri(path)
        text = (await self.ask("workspace/textDocumentContent", uri=uri))["text"]
        return self.open(uri, text), text

    def change(self, uri, text, start=None, end=None):
        self.versions[uri] += 1
        change = {"text": text} | ({"range": span(*start, *(end or start))} if start else {})
        document = {"uri": uri, "version": self.versions[uri]}
        self.tell("textDocument/didChange", textDocument=document, contentChanges=[change])

    def close(self, uri):
        self.tell("textDocument/didClose", textDocument={"uri": uri})

    def report_change(self, *paths):
        self.tell("workspace/didChangeWatchedFiles", changes=[{"uri": path.as_uri(), "type": 2} for path in paths])

    async def marks(self, uri, *codes, is_open=True):
        """Wait until just these are shown, for the newest version of an open document or for the file on disk."""

        def shown():
            found = self.published.get(uri)
            current = found and found.version == (self.versions[uri] if is_open else None)
            return [mark.code for mark in found.diagnostics] if current else None

        try:
            await until(lambda: shown() == list(codes))
        except TimeoutError:
            raise AssertionError(f"Wanted {codes}, and have {self.published.get(uri)}") from None
        return _CONVERTER.unstructure(self.published[uri].diagnostics)

    async def file_marks(self, path, *codes):
        return await self.marks(path.as_uri(), *codes, is_open=False)


def span(line, column, end_line, end_column):
    return {"start": {"line": line, "character": column}, "end": {"line": end_line, "character": end_column}}


@asynccontextmanager
async def started(root, capabilities, options=None):
    editor = Editor()
    await editor.start_io(*COMMAND)
    params = {"capabilities": capabilities, "rootUri": root and root.as_uri(), "initializationOptions": options}
    editor.initialized_as = await editor.initialize_session(_CONVERTER.structure(params, types.InitializeParams))
    try:
        yield editor
    finally:
        await editor.shutdown_session()
        await editor.stop()
