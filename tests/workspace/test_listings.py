import pytest

from opgraph.formats.onnx import Onnx
from opgraph.workspace.listings import Listings
from tests.support import EXAMPLES


async def test_the_listing_of_no_model_says_why(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(b"GGUF")
    listing = await Listings().current(path)
    assert listing.content.code == "unsupported-format"
    assert listing.text == "# This is a GGUF file, which holds weights but no graph.\n"


@pytest.mark.logs_failure
async def test_a_reader_that_fails_is_not_blamed_on_the_model(monkeypatch):
    monkeypatch.setattr(Onnx, "read_text", lambda *_: 1 / 0)
    listing = await Listings().current(EXAMPLES / "faulty.onnxtxt")
    assert listing.content.code == "internal-error"
