"""Clients that know more than the server, or less. Their messages are plain JSON, which no library has vetted."""

import asyncio
import json
from contextlib import asynccontextmanager
from enum import Enum
from typing import get_args

import attrs
import pytest
from lsprotocol import types

from opgraph.lsp.server import create_session
from tests.lsp.editor import binary, listing_uri, span, until
from tests.lsp.test_editing import LITERALS, SORTED, UNSORTED, applied

pytestmark = pytest.mark.asyncio(loop_scope="session")

URI = "untitled:model"
DOCUMENT = {"uri": URI}
MOVE = "Move '😀' above its first use"


class Client:
    def __init__(self):
        self.session, self.received, self.last_id = create_session(), [], 0
        self.session.protocol.set_writer(self, include_headers=False)
        self.applies = True

    def write(self, data):
        message = json.loads(data)
        self.received.append(message)
        if "method" in message and "id" in message:
            result = {"applied": self.applies, "success": True}
            asyncio.get_running_loop().call_soon(lambda: self.send(id=message["id"], result=result))

    def send(self, **message):
        self.session.protocol.receive(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def sent(self, method):
        return [message["params"] for message in self.received if message.get("method") == method]

    async def answer(self, method, **params):
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        await until(lambda: any(message.get("id") == self.last_id for message in self.received))
        return next(message for message in self.received if message.get("id") == self.last_id)

    async def ask(self, method, **params):
        answer = await self.answer(method, **params)
        assert "error" not in answer
        return answer["result"]

    async def actions(self, uri=URI, **context):
        where = {"textDocument": {"uri": uri}, "range": span(2, 11, 2, 11)}
        found = await self.ask("textDocument/codeAction", **where, context={"diagnostics": [], **context})
        return {action["title"]: action for action in found}

    def open(self, uri, text):
        document = {"uri": uri, "languageId": "newer", "version": 1, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})


@asynccontextmanager
async def connected(capabilities, text=UNSORTED, **more):
    client = Client()
    client.offer = (await client.ask("initialize", capabilities=capabilities, **more))["capabilities"]
    client.open(URI, text)
    try:
        yield client
    finally:
        client.session.stop_work()


def unknown_values(type_):
    """The JSON of a type with an unknown value in every enumeration that it holds, at any depth."""
    if isinstance(type_, type) and issubclass(type_, Enum):
        return 99 if issubclass(type_, int) else "newer"
    if attrs.has(type_):
        found = {}
        for field in attrs.fields(attrs.resolve_types(type_, vars(types))):
            first, *rest = field.name.split("_")
            value = unknown_values(field.type)
            if value is not None or field.default is attrs.NOTHING:
                found[first + "".join(map(str.title, rest))] = [] if value is None else value
        return found if "99" in str(found) or "newer" in str(found) else None
    inner = next(filter(None, map(unknown_values, get_args(type_))), None)
    return [inner] if inner and str(type_).startswith(("typing.Sequence", "collections.abc.Sequence")) else inner


async def test_unknown_values_anywhere_in_the_capabilities():
    capabilities = unknown_values(types.ClientCapabilities)
    capabilities["textDocument"]["semanticTokens"]["requests"] = {}
    assert capabilities["textDocument"]["documentSymbol"]["symbolKind"] == {"valueSet": [99]}
    async with connected(capabilities, trace="compact") as client:
        assert client.offer["positionEncoding"] == "utf-16"
        hover = await client.ask("textDocument/hover", textDocument=DOCUMENT, position={"line": 1, "character": 12})
        assert hover["contents"]["kind"] == "plaintext"


async def test_the_first_known_choice_is_taken():
    capabilities = {
        "general": {"positionEncodings": ["utf-7", "utf-8"]},
        "textDocument": {"hover": {"contentFormat": ["asciidoc", "markdown"]}},
    }
    async with connected(capabilities) as client:
        hover = await client.ask("textDocument/hover", textDocument=DOCUMENT, position={"line": 1, "character": 12})
        assert (client.offer["positionEncoding"], hover["contents"]["kind"]) == ("utf-8", "markdown")


async def test_unknown_values_in_later_messages(caplog, tmp_path):
    async with connected({"textDocument": {"codeAction": LITERALS}}) as client:
        mark = {"range": span(2, 11, 2, 15), "code": "out-of-order", "message": "", "severity": 9, "tags": [1, 3]}
        found = await client.actions(diagnostics=[mark], triggerKind=7, only=["quickfix", "newer"])
        assert found[MOVE]["diagnostics"] == [mark]
        at = {"textDocument": DOCUMENT, "position": {"line": 3, "character": 15}}
        assert (await client.ask("textDocument/completion", **at, context={"triggerKind": 9}))["items"]
        assert await client.ask("textDocument/signatureHelp", **at, context={"triggerKind": 9, "isRetrigger": False})
        item = {"name": "g", "kind": 27, "tags": [3], "uri": URI, "range": span(1, 0, 1, 1)}
        assert await client.ask("callHierarchy/outgoingCalls", item=item | {"selectionRange": item["range"]}) == []
        client.send(method="$/setTrace", params={"value": "compact"})
        change = {"uri": (tmp_path / "m.onnx").as_uri(), "type": 4}
        client.send(method="workspace/didChangeWatchedFiles", params={"changes": [change]})
        assert "refused" not in caplog.text


async def test_a_client_without_literals_gets_commands_that_edit():
    async with connected({"workspace": {"applyEdit": True}}) as client:
        found = await client.actions()
        assert client.offer["codeActionProvider"] is True
        assert {tuple(action) for action in found.values()} == {("title", "command", "arguments")}
        command = {key: found[MOVE][key] for key in ("command", "arguments")}
        assert command["command"] in client.offer["executeCommandProvider"]["commands"]
        await client.ask("workspace/executeCommand", **command)
        [request] = client.sent("workspace/applyEdit")
        assert applied(UNSORTED, request["edit"]) == SORTED
        client.applies = False
        assert "did not apply" in (await client.answer("workspace/executeCommand", **command))["error"]["message"]


async def test_a_client_that_can_take_no_edit_is_offered_none():
    async with connected({}) as client:
        assert await client.actions() == {}


async def test_a_listing_offers_to_be_edited_as_text(tmp_path):
    (tmp_path / "m.onnx").write_bytes(binary(SORTED))
    uri = listing_uri(tmp_path / "m.onnx")
    async with connected({"textDocument": {"codeAction": LITERALS}}) as client:
        client.open(uri, (await client.ask("workspace/textDocumentContent", uri=uri))["text"])
        [action] = (await client.actions(uri)).values()
        assert action["command"] == {"title": "Edit as text", "command": "opgraph.editAsText", "arguments": [uri]}


async def test_the_command_of_a_listing_writes_its_text_and_shows_it(tmp_path):
    (tmp_path / "m.onnx").write_bytes(binary(SORTED))
    uri = listing_uri(tmp_path / "m.onnx")
    async with connected({"window": {"showDocument": {"support": True}}}) as client:
        client.open(uri, (await client.ask("workspace/textDocumentContent", uri=uri))["text"])
        [action] = (await client.actions(uri)).values()
        await client.ask("workspace/executeCommand", command=action["command"], arguments=action["arguments"])
        await until(lambda: client.sent("window/showDocument"))
        [written] = tmp_path.glob("*.onnxtxt")
        assert client.sent("window/showDocument")[0]["uri"] == written.as_uri()


@pytest.mark.parametrize(
    ("announced", "keys"),
    [
        ({}, {"edit"}),
        ({"isPreferredSupport": True}, {"edit", "isPreferred"}),
        ({"resolveSupport": {"properties": ["edit"]}}, {"edit"}),
        ({"resolveSupport": {"properties": ["command"]}, "dataSupport": True}, {"edit"}),
        ({"resolveSupport": {"properties": ["edit"]}, "dataSupport": True}, {"data"}),
    ],
)
async def test_an_action_has_only_the_properties_that_were_announced(announced, keys):
    async with connected({"textDocument": {"codeAction": LITERALS | announced}}) as client:
        assert "quickfix" in client.offer["codeActionProvider"]["codeActionKinds"]
        assert (await client.actions())[MOVE].keys() == {"title", "kind", "diagnostics", *keys}


@pytest.mark.parametrize("takes_null", [False, True])
async def test_no_parameter_is_active_past_the_last(takes_null):
    capabilities = {"signatureHelp": {"signatureInformation": {"noActiveParameterSupport": takes_null}}}
    async with connected({"textDocument": capabilities}, SORTED.replace("Relu (x)", "Relu (x, x)")) as client:
        position = {"line": 2, "character": 18}
        found = await client.ask("textDocument/signatureHelp", textDocument=DOCUMENT, position=position)
        [signature] = found["signatures"]
        assert signature["label"].startswith("Relu (X: T)")
        active = found.get("activeParameter", "absent")
        assert (active, len(signature["parameters"])) == ((None, 1) if takes_null else ("absent", 0))
