import onnx
import pytest
from pygls.exceptions import JsonRpcException

from tests.lsp.editor import binary, listing_uri, span, started
from tests.support import onnx_text

pytestmark = pytest.mark.asyncio(loop_scope="session")

TEXT = onnx_text("g (float[N, 2] x) => (float[N, 2] y) {\n  h = Neg (x)  # kept\n  y = Abs (h)\n}\n")


async def rewrites(editor, uri, line, column):
    context = {"diagnostics": [], "only": ["refactor.rewrite"]}
    place = span(line, column, line, column)
    return await editor.ask("textDocument/codeAction", textDocument={"uri": uri}, range=place, context=context)


async def test_any_editor_has_its_text_edited(tmp_path):
    applied = []
    async with started(None, {"workspace": {"applyEdit": True}}) as editor:

        @editor.feature("workspace/applyEdit")
        def apply(params):
            applied.extend((edit.range.start.line, edit.new_text) for edit in params.edit.changes[uri])
            return {"applied": True}

        uri = editor.open((tmp_path / "m.onnxtxt").as_uri(), TEXT)
        assert await rewrites(editor, uri, 1, 15) == []
        (command,) = await rewrites(editor, uri, 2, 2)
        await editor.ask("workspace/executeCommand", command=command["command"], arguments=command["arguments"])
    assert applied == [(1, ", float[N,2] h")]
    assert editor.messages[-1].message == "opgraph: Added the output 'h' (float[N,2])."


async def test_our_editors_are_told_what_to_ask(tmp_path):
    model = tmp_path / "m.onnx"
    model.write_bytes(binary(TEXT))
    async with started(None, {"experimental": {"opgraphRewrite": True}}) as editor:
        uri, listing = await editor.open_listing(model)
        above = listing[: listing.index("float[N")].split("\n")
        (command,) = await rewrites(editor, uri, len(above) - 1, len(above[-1]))
    assert command["command"] == "opgraph.rewrite"
    assert command["arguments"] == [{"uri": uri, "options": {}, "askOutput": True, "askSize": "N"}]


async def test_a_listing_is_rewritten_to_a_file(editor, folder):
    model, output = folder / "m.onnx", folder / "new.onnx"
    model.write_bytes(binary(TEXT))
    uri = listing_uri(model)
    done = await editor.command("rewrite", uri=uri, output=output.as_uri(), options={"axes": {"N": 3}})
    assert done == {"uri": output.as_uri(), "changes": ["Fixed N = 3."], "notes": []}
    assert onnx.load(output).graph.output[0].type.tensor_type.shape.dim[0].dim_value == 3
    for options, message in (({"axes": {"N": "3"}}, "wrong type"), ({"axis": 3}, "not one of"), ({}, "Give 'output'")):
        with pytest.raises(JsonRpcException, match=message):
            await editor.command("rewrite", uri=uri, options=options)
