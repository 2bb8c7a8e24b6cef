import onnx
import pytest
from pygls.exceptions import JsonRpcException

from tests.lsp.editor import FAULTY, SOUND, binary, listing_uri, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

REFRESH = "workspace/textDocumentContent/refresh"


def refreshed(editor):
    return [params.uri for method, params in editor.asked if method == REFRESH]


async def test_a_listing_has_the_features_and_follows_its_file(editor, folder):
    assert list(editor.initialized_as.capabilities.workspace.text_document_content.schemes) == ["opgraph"]
    model = folder / "m.onnx"
    model.write_bytes(binary(FAULTY))
    editor.report_change(model)
    on_disk = await editor.file_marks(model, "shape-mismatch")
    uri, text = await editor.open_listing(model)
    assert [mark | {"data": {"listing": uri}} for mark in await editor.marks(uri, "shape-mismatch")] == on_disk
    await editor.file_marks(model)
    at = on_disk[0]["range"]["start"]
    assert text.splitlines()[at["line"]][at["character"] :] == "z)"
    assert "float32[3]" in (await editor.ask_at("hover", uri, **at))["contents"]["value"]

    model.write_bytes(binary(SOUND))
    editor.report_change(model)
    await until(lambda: uri in refreshed(editor))
    editor.change(uri, (await editor.ask("workspace/textDocumentContent", uri=uri))["text"])
    await editor.marks(uri)

    model.write_bytes(binary(FAULTY))
    editor.close(uri)
    await editor.file_marks(model, "shape-mismatch")


async def test_a_listing_that_outlived_its_server_is_refreshed(bare_editor, tmp_path):
    (model := tmp_path / "m.onnx").write_bytes(binary(SOUND))
    uri = bare_editor.open(listing_uri(model).replace(":///", ":/"), "what the file held before")
    await until(lambda: uri in refreshed(bare_editor))


async def test_the_listing_of_no_model_says_why(bare_editor, tmp_path):
    model = tmp_path / "m.onnx"
    assert "cannot be read" in (await bare_editor.open_listing(model))[1]
    model.write_text("version https://git-lfs.github.com/spec/v1\n")
    uri, text = await bare_editor.open_listing(model)
    assert text.startswith("# This is a Git LFS pointer")
    await bare_editor.marks(uri, "unsupported-format")
    assert await bare_editor.ask("opgraph/status", uri=uri) is None


async def test_a_binary_opened_as_text_is_not_marked(bare_editor, tmp_path):
    uri = bare_editor.open((tmp_path / "m.onnx").as_uri(), binary(SOUND).decode(errors="replace"))
    assert await bare_editor.ask_at("hover", uri, 0, 0) is None
    assert uri not in bare_editor.published


async def test_edit_as_text_and_build(bare_editor, tmp_path):
    (model := tmp_path / "m.onnx").write_bytes(binary(SOUND))
    (taken := tmp_path / "m.onnxtxt").write_text("mine")
    uri = (await bare_editor.command("editAsText", uri=listing_uri(model)))["uri"]
    assert (uri, taken.read_text()) == ((tmp_path / "m-2.onnxtxt").as_uri(), "mine")

    bare_editor.open(uri, (tmp_path / "m-2.onnxtxt").read_text().replace("Add", "Mul"))
    await bare_editor.command("build", uri=uri, output=(tmp_path / "out.onnx").as_uri())
    assert onnx.load(tmp_path / "out.onnx").graph.node[0].op_type == "Mul"
    for source, output, complaint in (
        (uri, uri, "would overwrite"),
        (uri, (tmp_path / "absent" / "out.onnx").as_uri(), "No such file"),
        (listing_uri(model), (tmp_path / "out.onnx").as_uri(), "no weights"),
    ):
        with pytest.raises(JsonRpcException, match=complaint):
            await bare_editor.command("build", uri=source, output=output)


async def test_a_long_text_is_built_in_another_process(client, monkeypatch, tmp_path):
    monkeypatch.setattr("opgraph.lsp.binaries._LONGEST_TEXT_IN_A_THREAD", 0)
    monkeypatch.setattr("opgraph.formats.onnx.roundtrip.build.build", lambda *_: pytest.fail("It ran in this process."))
    client.tell("Open", "untitled:a", 1, SOUND)
    arguments = {"uri": "untitled:a", "output": (tmp_path / "m.onnx").as_uri()}
    await client.answer(client.post("workspace/executeCommand", command="opgraph.server.build", arguments=[arguments]))
    assert onnx.load(tmp_path / "m.onnx") == onnx.parser.parse_model(SOUND)
