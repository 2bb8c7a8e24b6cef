"""Rename, code actions and completion, as clients meet them."""

import pytest
import pytest_asyncio
from pygls.exceptions import JsonRpcException

from opgraph.text.document import TextDocument
from opgraph.text.spans import Edit, apply_edits
from tests.lsp.editor import binary, span, started, until
from tests.support import onnx_text

pytestmark = pytest.mark.asyncio(loop_scope="session")

LITERALS = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}}
RESOLVING = {
    "workspace": {"workspaceEdit": {"documentChanges": True}},
    "textDocument": {
        "rename": {"prepareSupport": True},
        "signatureHelp": {"signatureInformation": {"parameterInformation": {"labelOffsetSupport": True}}},
        "codeAction": {
            **LITERALS,
            "isPreferredSupport": True,
            "dataSupport": True,
            "resolveSupport": {"properties": ["edit"]},
        },
    },
}
SORTED = onnx_text('g (float[2] x) => (float[2] y) {\n  "😀" = Relu (x)\n  y = Add ("😀", x)\n}\n')
UNSORTED = onnx_text('g (float[2] x) => (float[2] y) {\n  y = Add ("😀", x)\n  "😀" = Relu (x)\n}\n')


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def resolving():
    async with started(None, RESOLVING) as client:
        yield client


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def eager():
    async with started(None, {"textDocument": {"codeAction": LITERALS}}) as client:
        yield client


def applied(text, edit):
    document = TextDocument(text, "utf-16")
    [changes] = edit["changes"].values() if "changes" in edit else [each["edits"] for each in edit["documentChanges"]]
    offsets = ([document.offset(*change["range"][end].values()) for end in ("start", "end")] for change in changes)
    return apply_edits(text, [Edit(*at, change["newText"]) for at, change in zip(offsets, changes, strict=True)])


async def actions(client, uri, line, column, **context):
    found = await client.ask(
        "textDocument/codeAction",
        textDocument={"uri": uri},
        range=span(line, column, line, column),
        context={"diagnostics": [], **context},
    )
    return {action["title"]: action for action in found}


async def test_rename_is_prepared_and_refuses_a_clash(resolving):
    uri = resolving.open("untitled:rename", SORTED)
    assert await resolving.ask_at("prepareRename", uri, 1, 12) == {"range": span(1, 12, 1, 13), "placeholder": "x"}
    edit = await resolving.ask_at("rename", uri, 1, 12, newName="in put")
    assert edit["documentChanges"][0]["textDocument"]["version"] == 1
    assert applied(SORTED, edit) == SORTED.replace("x)", '"in put")')
    with pytest.raises(JsonRpcException, match="'y' is already defined"):
        await resolving.ask_at("rename", uri, 1, 12, newName="y")


async def test_a_name_with_many_uses(resolving):
    text = onnx_text(f"g (float x) => (float y) {{\n  y = Sum (x{', x' * 2000})\n}}\n")
    edit = await resolving.ask_at("rename", resolving.open("untitled:many", text), 1, 9, newName="z")
    assert applied(text, edit) == text.replace("x", "z")


async def test_edits_wait_for_resolve_and_go_stale(resolving):
    uri = resolving.open("untitled:lazy", UNSORTED)
    marks = await resolving.marks(uri, "out-of-order")
    action = (await actions(resolving, uri, 2, 11, diagnostics=marks))["Move '😀' above its first use"]
    assert ("edit" in action, action["isPreferred"], action["diagnostics"]) == (False, True, marks)
    assert applied(UNSORTED, (await resolving.ask("codeAction/resolve", **action))["edit"]) == SORTED
    resolving.change(uri, " ", (0, 0))
    with pytest.raises(JsonRpcException, match="changed"):
        await resolving.ask("codeAction/resolve", **action)


async def test_a_client_that_cannot_resolve_gets_edits_at_once(eager):
    uri = eager.open("untitled:eager", UNSORTED)
    [action] = (await actions(eager, uri, 0, 0, only=["source.fixAll"])).values()
    assert applied(UNSORTED, action["edit"]) == SORTED


async def test_a_large_model_is_edited_only_on_request(eager, resolving):
    lines = [f"  v{i + 1} = Relu (v{i})\n" for i in range(400)]
    wanted, text = (onnx_text(f"g (float v0) => (float v400) {{\n{''.join(each)}}}\n") for each in (lines, lines[::-1]))
    uri = eager.open("untitled:large", text)
    assert await actions(eager, uri, 9, 2) == {}
    asked = await actions(eager, uri, 9, 2, only=["source.sort"])
    assert applied(text, asked["Sort the graph"]["edit"]) == wanted
    action = (await actions(resolving, resolving.open(uri, text), 9, 2))["Fix all that cannot change results"]
    assert applied(text, (await resolving.ask("codeAction/resolve", **action))["edit"]) == wanted


async def test_a_listing_is_not_renamed_in(eager, tmp_path):
    (tmp_path / "m.onnx").write_bytes(binary(SORTED))
    uri, text = await eager.open_listing(tmp_path / "m.onnx")
    with pytest.raises(JsonRpcException, match="read-only"):
        await eager.ask_at("prepareRename", uri, *TextDocument(text).position(text.index("] x") + 2))


async def test_completion_and_signature_help_while_typing(resolving, bare_editor):
    text = SORTED.replace('Add ("😀", x)', 'Add (x, "')
    uri = resolving.open("untitled:typing", text)
    first = (await resolving.ask_at("completion", uri, 3, 15))["items"][0]
    assert (first["label"], first["detail"], first["filterText"]) == ("😀", "float32[2]", '"😀')
    assert first["textEdit"] == {"range": span(3, 14, 3, 15), "newText": '"😀"'}
    help_ = await resolving.ask_at("signatureHelp", uri, 3, 15)
    [signature] = help_["signatures"]
    assert signature["label"][slice(*signature["parameters"][help_["activeParameter"]]["label"])] == "B: T"
    bare = await bare_editor.ask_at("signatureHelp", bare_editor.open(uri, text), 3, 15)
    assert [each["label"] for each in bare["signatures"][0]["parameters"]] == ["A: T", "B: T"]


async def test_a_client_that_can_gets_reasons_one_schedule_entry_and_snippets(tmp_path):
    capabilities = {
        "workspace": {"applyEdit": True},
        "experimental": {"opgraphChoose": True},
        "textDocument": {
            "codeAction": RESOLVING["textDocument"]["codeAction"] | {"disabledSupport": True},
            "completion": {"completionItem": {"snippetSupport": True}},
        },
    }
    async with started(None, capabilities) as client:
        found = await actions(client, client.open("untitled:sorted", SORTED), 2, 3, only=["source"])
        assert found["Sort the graph: Each node is below those that it reads already."]["disabled"]
        assert [title for title in found if title.startswith("Schedule")] == ["Schedule the nodes..."]

        broken = client.open("untitled:broken", UNSORTED.replace("Relu (x)", "Relu (x"))
        found = await actions(client, broken, 2, 3, only=["source"])
        assert [action["disabled"]["reason"][:31] for action in found.values()] == [
            "Part of the text cannot be read"
        ] * 3

        [item] = (await client.ask_at("completion", client.open((tmp_path / "new.onnxtxt").as_uri(), ""), 0, 0))[
            "items"
        ]
        assert (item["insertTextFormat"], "${2:net}" in item["textEdit"]["newText"]) == (2, True)


async def test_a_schedule_that_moves_nothing_is_no_failure(resolving):
    found = await actions(resolving, resolving.open("untitled:in-order", SORTED), 2, 3, only=["source.schedule"])
    resolved = await resolving.ask("codeAction/resolve", **found["Schedule the nodes by name"])
    assert applied(SORTED, resolved["edit"]) == SORTED
    await until(lambda: any("in that order already" in each.message for each in resolving.messages))
