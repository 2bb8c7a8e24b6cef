"""A large binary is read in pieces, with the same result as a small one."""

import io
import random

import onnx
import pytest
from click.testing import CliRunner

from opgraph.analysis.description import describe
from opgraph.cli.main import app
from opgraph.formats.onnx import Onnx
from opgraph.syntax.file_bytes import FileBytes
from opgraph.workspace import loading
from tests.formats.cntk.builder import crosswise
from tests.support import EXAMPLES, analyse_file, findings


def faulty_onnx():
    return onnx.parser.parse_model((EXAMPLES / "faulty.onnxtxt").read_text()).SerializeToString()


def test_file_bytes_are_indexed_as_bytes_are():
    rng = random.Random(0)
    content = rng.randbytes(100_000)
    data = FileBytes(io.BytesIO(content))
    for _ in range(500):
        start = rng.randrange(len(content))
        end = start + rng.choice([-1, 0, 1, 300, 16_384, 16_385, 200_000])
        assert (data[start], data[start:end]) == (content[start], content[start:end])
    with pytest.raises(IndexError):
        data[len(content)]


@pytest.mark.parametrize("content", [faulty_onnx, crosswise])
def test_a_model_read_in_pieces_is_the_same_model(content, tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_bytes(content())
    whole = analyse_file(path)
    monkeypatch.setattr(loading, "LARGEST_READ_WHOLE", 0)
    pieces = analyse_file(path)
    assert (pieces.model.text, describe(pieces)) == (whole.model.text, describe(whole))
    assert [found[:5] for found in findings(pieces)] == [found[:5] for found in findings(whole)]


def test_a_binary_cut_short_while_it_is_read_gets_a_message(tmp_path, monkeypatch):
    model = onnx.parser.parse_model((EXAMPLES / "faulty.onnxtxt").read_text())
    model.graph.initializer.append(onnx.helper.make_tensor("big", 2, [200_000], bytes(200_000), raw=True))
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    read_binary = Onnx.read_binary

    def truncate_and_read(self, data, path):
        path.write_bytes(b"")
        return read_binary(self, data, path)

    monkeypatch.setattr(loading, "LARGEST_READ_WHOLE", 0)
    monkeypatch.setattr(Onnx, "read_binary", truncate_and_read)
    result = CliRunner().invoke(app, ["check", str(path)])
    assert result.exit_code == 2
    assert "cut short while it was being read" in result.stderr
