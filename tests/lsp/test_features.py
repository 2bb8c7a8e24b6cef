import pytest
from pygls.exceptions import JsonRpcException

from opgraph import limits
from tests.ide.marked import CALLS
from tests.lsp.editor import FAULTY, SOUND, span, until
from tests.support import onnx_text

pytestmark = pytest.mark.asyncio(loop_scope="session")

ASTRAL = onnx_text('g (float[2] x) => (float[2] y) {\n  ["\U0001f600\u00e9\f"] y = Add (x, z)\n}\n')
UNUSED = onnx_text("g (float[2] x) => (float[2] y) {\n  y = Neg (t)\n  t = Neg (x)\n  u = Neg (x)\n}\n")


async def test_marks_come_and_go_with_edits(editor):
    uri = editor.open("untitled:typing", SOUND)
    await editor.marks(uri)
    editor.change(uri, "z", (2, 20))
    (mark,) = await editor.marks(uri, "undefined-name")
    assert mark["range"] == span(2, 20, 2, 22)
    assert mark["codeDescription"]["href"].endswith("/undefined-name.md")
    editor.change(uri, FAULTY)
    await editor.marks(uri, "shape-mismatch")
    editor.close(uri)
    await editor.marks(uri, is_open=False)


async def test_a_client_gets_what_it_can_show(editor, bare_editor):
    early, unused = await editor.marks(editor.open("untitled:rich", UNUSED), "out-of-order", "unused-node")
    assert early["relatedInformation"][0]["location"] == {"uri": "untitled:rich", "range": span(3, 2, 3, 3)}
    assert (early["severity"], unused["tags"]) == (2, [1])
    early, unused = await bare_editor.marks(bare_editor.open("untitled:bare", UNUSED), "out-of-order", "unused-node")
    assert early.keys() | unused.keys() == {"range", "severity", "code", "source", "message"}
    assert early["severity"] == 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_columns_count_as_the_client_does(editor, bare_editor, line_end):
    for client, column in ((editor, 26), (bare_editor, 23)):
        uri = client.open("file:///c%3A/Users/Zo%C3%AB/50%25.ONNXTXT", "\ufeff" + ASTRAL.replace("\n", line_end))
        (mark,) = await client.marks(uri, "undefined-name")
        assert mark["range"] == span(2, column, 2, column + 1)
        client.change(uri, "x", (2, column), (2, column + 1))
        await client.marks(uri)
        client.close(uri)


async def test_marks_past_the_limit_are_counted(editor):
    nodes = "".join(f"n{i} = Neg (missing_{i}_{'q' * (i % 7)})\n" for i in range(limits.EDITOR_DIAGNOSTICS + 20))
    uri = editor.open("untitled:many", onnx_text(f"g () => () {{\n{nodes}}}"))
    marks = await editor.marks(uri, *["undefined-name"] * limits.EDITOR_DIAGNOSTICS, None)
    assert "more findings" in marks[-1]["message"]
    editor.close(uri)


async def test_other_documents_are_left_alone_until_they_become_models(editor):
    uri = editor.open("untitled:other", '{"name": "package", "nodes": 3}')
    assert await editor.ask_at("hover", uri, 0, 3) is None
    assert await editor.ask("opgraph/status", uri=uri) is None
    assert uri not in editor.published
    editor.change(uri, FAULTY)
    await editor.marks(uri, "shape-mismatch")


async def test_hover_and_definition(editor, bare_editor):
    for client in (editor, bare_editor):
        uri = client.open("untitled:calls", onnx_text(CALLS))
    rich, plain = [await client.ask_at("hover", uri, 2, 27) for client in (editor, bare_editor)]
    assert rich["contents"]["value"].startswith("```text\nx: float32[N, 3]\n```")
    assert (plain["contents"]["kind"], plain["range"]) == ("plaintext", span(2, 27, 2, 28))
    links, locations = [await client.ask_at("definition", uri, 6, 7) for client in (editor, bare_editor)]
    arguments = [span(2, 27, 2, 28), span(3, 28, 3, 29)]
    assert [link["targetSelectionRange"] for link in links] == [found["range"] for found in locations] == arguments


async def test_references_and_highlights(editor):
    uri = editor.open("untitled:mentions", SOUND)
    found = await editor.ask_at("references", uri, 2, 17, context={"includeDeclaration": False})
    assert found == [{"uri": uri, "range": span(2, 17, 2, 18)}]
    assert [found["kind"] for found in await editor.ask_at("documentHighlight", uri, 2, 17)] == [3, 2]


async def test_symbols_nest_only_for_clients_that_can(editor, bare_editor):
    document = {"uri": "untitled:outline"}
    for client in (editor, bare_editor):
        client.open(document["uri"], SOUND)
    (graph,) = await editor.ask("textDocument/documentSymbol", textDocument=document)
    assert [child["name"] for child in graph["children"]] == ["x", "z", "sum"]
    flat = await bare_editor.ask("textDocument/documentSymbol", textDocument=document)
    assert [(found["name"], found.get("containerName")) for found in flat[:2]] == [("g", None), ("x", "g")]
    assert await editor.ask("textDocument/foldingRange", textDocument=document) == [{"startLine": 1, "endLine": 2}]


async def test_semantic_tokens(editor):
    document = {"uri": editor.open("untitled:tokens", SOUND)}
    data = (await editor.ask("textDocument/semanticTokens/range", textDocument=document, range=span(2, 0, 3, 0)))[
        "data"
    ]
    legend = editor.initialized_as.capabilities.semantic_tokens_provider.legend.token_types
    rows = [(*data[i : i + 3], legend[data[i + 3]]) for i in range(0, len(data), 5)]
    assert rows == [(2, 8, 1, "variable"), (0, 4, 3, "function"), (0, 5, 1, "parameter"), (0, 3, 1, "parameter")]
    assert len((await editor.ask("textDocument/semanticTokens/full", textDocument=document))["data"]) == 7 * 5


async def test_call_hierarchy(editor):
    uri = editor.open("untitled:hierarchy", onnx_text(CALLS))
    (item,) = await editor.ask_at("prepareCallHierarchy", uri, 2, 20)
    (caller,) = await editor.ask("callHierarchy/incomingCalls", item=item)
    assert (item["name"], caller["from"]["name"], len(caller["fromRanges"])) == ("local.Twice", "g", 2)
    (callee,) = await editor.ask("callHierarchy/outgoingCalls", item=caller["from"])
    assert callee["to"] == item


async def test_code_lenses(editor):
    uri = editor.open("untitled:lenses", onnx_text(CALLS))
    lenses = await editor.ask("textDocument/codeLens", textDocument={"uri": uri})
    assert [(lens["range"]["start"]["line"], lens["command"]["title"]) for lens in lenses] == [
        (1, "2 nodes · 0 parameters · 0 multiply-adds"),
        (6, "1 node · 2 calls · 0 multiply-adds in each call"),
    ]


async def test_set_input_changes_hints_marks_and_status(editor):
    uri = editor.open("untitled:inputs", SOUND.replace("[2]", "[N]"))

    async def labels():
        hints = await editor.ask("textDocument/inlayHint", textDocument={"uri": uri}, range=span(2, 0, 3, 0))
        return [hint["label"] for hint in hints]

    assert await labels() == [": float32[N]"]
    editor.asked.clear()
    await editor.command("setInput", uri=uri, text="x=5")
    assert await labels() == [": float32[5]"]
    await until(lambda: ("workspace/inlayHint/refresh", None) in editor.asked)
    status = await editor.ask("opgraph/status", uri=uri)
    assert (status.format, status.syntax, status.nodes, *status.inputs[0]) == ("onnx", "text", 1, "x", "float32[5]")
    await editor.command("setInput", uri=uri, text="z=4")
    await editor.marks(uri, "shape-mismatch")
    await editor.command("setInput", uri=uri, text="")
    await editor.marks(uri)
    for text, complaint in (("q=1", "Its inputs include 'x', 'z'"), ("x", "not of the form")):
        with pytest.raises(JsonRpcException, match=complaint):
            await editor.command("setInput", uri=uri, text=text)
