"""A server that stays up. Malformed messages need a client that writes its own bytes."""

import asyncio
import gc
import json
import random
import subprocess
import sys
import weakref
from itertools import pairwise

from opgraph.workspace.loading import collector_paused
from tests.ide.marked import LOOP
from tests.lsp.editor import COMMAND, FAULTY, PATIENCE_SECONDS, SOUND, binary, listing_uri, once_unlocked, span, until
from tests.lsp.in_process import Client, chain
from tests.support import onnx_text

CHAIN = chain(3000)


def at(uri, line=2, character=17):
    return {"textDocument": {"uri": uri}, "position": {"line": line, "character": character}}


async def test_every_bad_request_gets_its_error(client):
    assert await Client().error("textDocument/hover", **at("untitled:a")) == -32002
    assert await client.error("initialize", capabilities={}) == -32600
    assert await client.error("no/such/method") == -32601
    assert await client.error("textDocument/hover", position="top") == -32602
    assert await client.error("textDocument/hover", **at("untitled:a", line=-1)) == -32602
    assert await client.error("opgraph/status", url=1) == -32602
    assert await client.error("workspace/executeCommand", command="opgraph.server.setInput", arguments=[{}]) == -32602
    assert await client.error("workspace/textDocumentContent", uri="opgraph:///a%00b.listing") == -32803
    for body, code in ((b"{", -32700), (b"\xff", -32700), (b"[" * 100_000, -32700), (b"[]", -32600), (b"{}", -32600)):
        client.session.protocol.receive(body)
        assert client.answers.pop(None)["error"]["code"] == code
    client.send(id="stop", method="shutdown")
    assert (await client.answer("stop"))["result"] is None
    assert await client.error("textDocument/hover", **at("untitled:a")) == -32600


async def test_a_request_can_be_cancelled(client):
    client.tell("Open", "untitled:a", 1, CHAIN)
    number = client.post("textDocument/hover", **at("untitled:a"))
    client.send(method="$/cancelRequest", params={"id": number})
    assert (await client.answer(number))["error"]["code"] == -32800
    assert await client.codes("untitled:a", 1) == []


async def test_a_failure_in_one_request_leaves_it_serving(client, monkeypatch, caplog):
    client.tell("Open", "untitled:a", 1, SOUND)
    with monkeypatch.context() as patch:
        patch.setattr("opgraph.lsp.hover.hover_at", lambda *_: 1 / 0)
        assert await client.error("textDocument/hover", **at("untitled:a")) == -32603
    assert "ZeroDivisionError" in caplog.text
    assert "float32[2]" in str(await client.answer(client.post("textDocument/hover", **at("untitled:a"))))


async def test_nothing_is_kept_of_edits_or_closed_documents(client):
    async def type_and_undo(first, times):
        for version in range(first, first + 2 * times, 2):
            for step, (end, text) in enumerate(((20, f"_{version:06}"), (27, ""))):
                change = {"range": span(2, 21, 2, end + 1), "text": text}
                client.tell("Change", "untitled:a", version + step, contentChanges=[change])
                assert await client.codes("untitled:a", version + step) == ["undefined-name"] * (not step)
        gc.collect()
        return sys.getallocatedblocks()

    client.tell("Open", "untitled:a", 1, SOUND)
    counts = [await type_and_undo(2, 100)]
    for first in (202, 1202, 2202):
        counts.append(await type_and_undo(first, 500))
    # Anything kept for each edit would take 1,000 blocks or more in every round. The count is the whole process's, so
    # one round may grow for another reason.
    assert min(later - earlier for earlier, later in pairwise(counts)) < 750
    analysis = weakref.ref((await client.session.view("untitled:a")).analysis)
    client.tell("Close", "untitled:a")

    def is_freed():
        gc.collect()
        return analysis() is None

    await until(is_freed)


async def test_a_large_model_is_freed_though_nothing_else_makes_garbage(client):
    client.tell("Open", "untitled:a", 1, chain(20_000))
    engine = weakref.ref((await client.session.view("untitled:a")).analysis.engine)
    with collector_paused():
        client.tell("Close", "untitled:a")
        await until(lambda: engine() is None)


async def test_an_edit_in_a_huge_body_keeps_the_analysis(client):
    text = onnx_text(LOOP).replace("Add (sum, step)", "Add (sum, step)  # " + "x" * 2_000_000)
    client.tell("Open", "untitled:a", 1, text)
    first = (await client.session.view("untitled:a")).analysis
    client.tell("Change", "untitled:a", 2, contentChanges=[{"range": span(3, 22, 3, 24), "text": "nowhere"}])
    assert "undefined-name" in await client.codes("untitled:a", 2)
    assert (await client.session.view("untitled:a")).analysis is first


async def test_soak(client, tmp_path):
    """Bursts of edits, requests, cancellations and nonsense, while a listed file is rewritten and removed."""
    rng, model = random.Random(7), tmp_path / "m.onnx"
    uris = ["untitled:a", "untitled:b", listing_uri(model), "file:///unknown", "http://[", ""]
    features = ["hover", "definition", "references", "documentHighlight", "documentSymbol", "foldingRange", "inlayHint"]
    features += ["semanticTokens/full", "prepareCallHierarchy"]
    typed = ["{", "}", '"', "(", "\n", "\r", "x", "", "", "\U0001f600", "\ud800", "t = Neg (x)\n", "<", "#"]
    for version in range(1, 1500):
        uri, line, column = rng.choice(uris), rng.randrange(5), rng.randrange(45)
        match rng.randrange(12):
            case 0:
                client.tell("Open", uri, version, rng.choice([SOUND, FAULTY]))
            case 1 | 2 | 3:
                edited = span(line, column, line + (rng.random() < 0.1), rng.randrange(45) if line % 2 else column)
                client.tell("Change", uri, version, contentChanges=[{"range": edited, "text": rng.choice(typed)}])
            case 4 | 5 | 6:
                extras = {"context": {"includeDeclaration": True}, "range": span(0, 0, line, column)}
                client.post(f"textDocument/{rng.choice(features)}", **at(uri, line, column), **extras)
                await asyncio.sleep(0.002)
            case 7:
                client.send(method="$/cancelRequest", params={"id": client.last_id})
            case 8:
                client.send(
                    method=rng.choice(["textDocument/didChange", "$/unknown"]), params=rng.choice([None, [], 3])
                )
                client.post(f"textDocument/{rng.choice(features)}", textDocument=7)
            case 9:
                once_unlocked(model.unlink, missing_ok=True)
                if rng.random() < 0.8:
                    model.write_bytes(binary(FAULTY)[: rng.randrange(200)])
                client.post("workspace/textDocumentContent", uri=uri)
            case 10:
                client.post(rng.choice(["workspace/symbol", "opgraph/status"]), query="x", uri=uri)
            case _ if rng.random() < 0.2:
                client.tell("Close", uri)
    await until(lambda: len(client.answers) == client.last_id - 1)
    assert [answer for answer in client.answers.values() if answer.get("error", {}).get("code") == -32603] == []
    client.tell("Open", "untitled:a", 9000, FAULTY)
    assert await client.codes("untitled:a", 9000) == ["shape-mismatch"]


def initialized_server(process_id=None, command=COMMAND):
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    params = {"capabilities": {}, "processId": process_id}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}).encode()
    server.stdin.write(b"noise\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
    server.stdin.flush()
    return server


def test_it_starts_without_onnx_and_ends_with_its_input():
    server = initialized_server(command=[sys.executable, "-X", "importtime", *COMMAND[1:]])
    answer, imports = server.communicate(timeout=PATIENCE_SECONDS)
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["result"]["serverInfo"]["name"] == "opgraph"
    imported = {line.rpartition("|")[2].strip() for line in imports.decode().splitlines()}
    assert imported & {"pygls", "onnx", "numpy", "networkx"} == {"pygls"}


def test_it_ends_with_its_client_though_its_input_stays_open():
    with (
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent,
        initialized_server(parent.pid) as server,
    ):
        assert server.stdout.readline().startswith(b"Content-Length")
        parent.communicate(b"\n")
        assert server.wait(PATIENCE_SECONDS) == 1
