import onnx
import pytest
from pygls.exceptions import JsonRpcException

from tests.support import onnx_text

pytestmark = pytest.mark.asyncio(loop_scope="session")

MODEL = onnx_text("g (float[N, 4] x) => (float[N, 4] y) {\n  h = Relu (x)\n  y = Neg (h)\n}")


async def test_an_unsaved_text_is_compared_with_a_binary(editor, tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "old.onnx")
    uri = editor.open("untitled:compared", MODEL.replace("h = Relu", "v = Tanh").replace("(h)", "(v)"))
    compared = await editor.command("diff", uri=uri, old=(tmp_path / "old.onnx").as_uri())
    assert compared["new"] == compared["old"].replace("h = Relu", "h = Tanh") != compared["old"]
    assert compared["summary"] == "Inputs and outputs unchanged; 1 node changed."
    assert "Relu became Tanh" in compared["report"]
    with pytest.raises(JsonRpcException, match=r"absent\.onnx"):
        await editor.command("diff", uri=uri, old=(tmp_path / "absent.onnx").as_uri())
