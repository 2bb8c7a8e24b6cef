import onnx
import pytest
from pygls.exceptions import JsonRpcException

from tests.editors.models import CROSSWISE
from tests.extremes import GROWING

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "pair.onnxtxt").write_text(CROSSWISE)
    return path


async def test_the_request_opens_boxes_and_finds_the_cursor_s_value(bare_editor, model):
    closed = await bare_editor.ask("opgraph/picture", uri=model.as_uri())
    (block,) = (box for box in closed.boxes if box.kind == "block")
    assert block.place == [3, 18, 3, 27]
    opened = await bare_editor.ask("opgraph/picture", uri=model.as_uri(), open=[block.id])
    assert [box.name for box in opened.boxes if box.kind == "placeholder"] == ["first", "second"]
    near = await bare_editor.ask("opgraph/picture", uri=model.as_uri(), near={"line": 3, "character": 20})
    assert near.centre._asdict() == {"value": "product", "graph": 0, "box": block.id}


@pytest.mark.parametrize(
    ("more", "message"), [({"open": 3}, "wrong type"), ({"centre": {"value": "nothing"}}, "no value 'nothing'")]
)
async def test_a_bad_request_is_refused(bare_editor, model, more, message):
    with pytest.raises(JsonRpcException, match=message):
        await bare_editor.ask("opgraph/picture", uri=model.as_uri(), **more)


async def test_the_command_writes_a_file(bare_editor, model):
    output = model.with_suffix(".dot")
    written = await bare_editor.command("draw", uri=model.as_uri(), output=output.as_uri(), depth=1)
    assert written == {"uri": output.as_uri(), "notes": []}
    assert "MatMul" in output.read_text()


@pytest.mark.parametrize("suffix", [".onnxtxt", ".onnx"])
async def test_a_large_model_is_drawn_from_a_copy(bare_editor, tmp_path, suffix):
    path = tmp_path / f"long{suffix}"
    onnx.save(onnx.parser.parse_model(GROWING["long chain"](10_100)), path)
    near = await bare_editor.ask("opgraph/picture", uri=path.as_uri(), centre={"value": "v5000"})
    assert (near.centre.value, len(near.boxes)) == ("v5000", 30)
