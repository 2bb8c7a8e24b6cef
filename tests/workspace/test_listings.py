import onnx
import pytest

from opgraph.analysis.description import describe
from opgraph.workspace import loading
from opgraph.workspace.listings import Listings
from tests.cntk.builder import crosswise
from tests.support import EXAMPLES, analyse_file, findings


def faulty_onnx():
    return onnx.parser.parse_model((EXAMPLES / "faulty.onnxtxt").read_text()).SerializeToString()


@pytest.mark.parametrize("content", [faulty_onnx, crosswise])
async def test_a_model_read_in_another_process_is_the_same_model(content, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "LARGEST_UNMAPPED", 0)
    path = tmp_path / "model"
    path.write_bytes(content())
    there, here = loading.analyse((await Listings().current(path)).content), analyse_file(path)
    assert (there.model.text, describe(there)) == (here.model.text, describe(here))
    assert [found[:5] for found in findings(there)] == [found[:5] for found in findings(here)]


async def test_a_refusal_comes_back_from_another_process_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "LARGEST_UNMAPPED", 0)
    path = tmp_path / "model.onnx"
    path.write_bytes(b"GGUF")
    listing = await Listings().current(path)
    assert listing.content.code == "unsupported-format"
    assert listing.text == "# This is a GGUF file, which holds weights but no graph.\n"
