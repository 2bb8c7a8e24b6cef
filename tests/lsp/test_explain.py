import onnx
import pytest
from pygls.exceptions import JsonRpcException

from tests.support import onnx_text

pytestmark = pytest.mark.asyncio(loop_scope="session")

MODEL = onnx_text("g (float[N, 4] x) => (float[N, 4] y) {\n  [act] y = Relu (x)\n}")
ERROR = "Could not find an implementation for Relu(14) node with name 'act'"


async def test_an_error_leads_to_its_node(editor):
    uri = editor.open("untitled:explained", MODEL)
    (error,) = (await editor.command("explain", uri=uri, message=ERROR))["errors"]
    (place,) = error["places"]
    assert (error["certainty"], place["range"]["start"]) == ("certain", {"line": 2, "character": 12})
    assert [detail["message"] for detail in place["details"]] == ["The input 'x' is float32[N, 4]."]
    with pytest.raises(JsonRpcException, match="error text"):
        await editor.command("explain", uri=uri, message="")


async def test_the_places_in_a_closed_binary_are_in_its_listing(editor, tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "net.onnx")
    explained = await editor.command("explain", uri=(tmp_path / "net.onnx").as_uri(), message=ERROR)
    assert explained["uri"].startswith("opgraph:")
    assert explained["errors"][0]["certainty"] == "certain"
