import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import opgraph as api
from opgraph.inference.overrides import FedArray
from opgraph.workspace.given_feed import parse_feed
from tests.support import onnx_text

MODEL = onnx_text("g (int64[N, S] ids) => (float[N, S] y) <float[2] table = {1, 2}> {\n y = Gather (table, ids) }")


@pytest.fixture
def model(opgraph):
    Path("m.onnxtxt").write_text(MODEL)
    return "m.onnxtxt"


def test_the_forms_of_a_flag():
    assert parse_feed(["image:0=Float32:[1, 3]", "n=[]", "x=1", "x=2", "ids=int64[1, 8]"]) == {
        "image:0": FedArray("float32", (1, 3)),
        "ids": FedArray("int64", (1, 8)),
        "n": FedArray(None, ()),
        "x": FedArray(None, (2,)),
    }


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("ids", "is no feed"),
        ("ids=batch,3", "whole numbers"),
        ("ids=-1,3", "whole numbers"),
        ("ids=float:1", "float32 or float64"),
        ("ids=in64:1", "Did you mean 'int64'?"),
        ("absent.npz", "absent.npz"),
    ],
)
def test_a_mistyped_flag(opgraph, model, entry, words):
    done = opgraph("check", model, "--feed", entry)
    assert (done.exit_code, words in done.output) == (2, True)


def test_files_and_python_agree(opgraph, model):
    array = np.array([[0, 2]], "int64")
    np.savez_compressed("feed.npz", ids=array)
    np.save("ids.npy", array)
    (found,) = api.check(model, feed={"ids": array})
    assert (found.code, found.line) == ("input-mismatch", 3)
    assert api.check(model, feed="feed.npz") == [found]
    assert "write --feed feed.npz" in opgraph("check", model, "--feed", "ids=feed.npz").output
    for entry in ("feed.npz", "ids=ids.npy"):
        done = opgraph("check", model, "--feed", entry)
        assert (done.exit_code, found.message in done.output, "values from 0 to 2" in done.output) == (1, True, True)
    assert opgraph("check", model, "--feed", "ids=int64:1,2").exit_code == 0


def test_arrays_as_numpy_saves_them(tmp_path):
    path = tmp_path / "feed.NPZ"
    with path.open("wb") as file:
        columns = np.asfortranarray([[1, 2], [3, 4]], ">i4")
        np.savez(
            file, **{"a/b": columns}, empty=np.zeros((0, 3), "int8"), word=["é"], odd=[np.nan], raw=np.zeros(2, "V2")
        )
    assert parse_feed([str(path)]) == {
        "a/b": FedArray("int32", (2, 2), (1, 2, 3, 4), (1, 4)),
        "empty": FedArray("int8", (0, 3)),
        "word": FedArray("string", (1,)),
        "odd": FedArray("float64", (1,)),
        "raw": FedArray(None, (2,)),
    }


class MakesAFile:
    def __reduce__(self):
        return open, ("unpickled", "w")


def test_nothing_is_unpickled(opgraph, model):
    np.savez("feed.npz", ids=np.array([[MakesAFile()]], object))
    assert "fed as object, but the model takes int64" in opgraph("check", model, "--feed", "feed.npz").output
    assert not Path("unpickled").exists()


def test_a_large_array_is_read_in_chunks(tmp_path):
    array = np.zeros(2**22, "int64")
    array[-1] = 7
    np.savez(tmp_path / "feed.npz", ids=array)
    parse_feed([str(tmp_path / "feed.npz")])
    tracemalloc.start()
    try:
        assert parse_feed([str(tmp_path / "feed.npz")])["ids"].extremes == (0, 7)
        assert tracemalloc.get_traced_memory()[1] < array.nbytes / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-4], lambda data: data[:20], lambda data: data.replace(b"}", b"("), lambda _: b"text"]
)
def test_a_damaged_file_gets_a_message(opgraph, model, damage):
    np.save("ids.npy", np.zeros((1, 2), "int64"))
    data = damage(Path("ids.npy").read_bytes())
    Path("flat.npz").write_bytes(data)
    with zipfile.ZipFile("feed.npz", "w") as archive:
        archive.writestr("ids.npy", data)
    for name in ("feed.npz", "flat.npz"):
        done = opgraph("check", model, "--feed", name)
        assert (done.exit_code, "cannot be read as an .npz file" in done.output) == (2, True)


def test_a_damaged_offset_names_the_file(opgraph, model):
    np.savez("feed.npz", ids=np.zeros((1, 2), "int64"))
    data = Path("feed.npz").read_bytes()
    Path("feed.npz").write_bytes(data[:-4] + b"\x7f" + data[-3:])
    assert "feed.npz cannot be read" in opgraph("check", model, "--feed", "feed.npz").output


def test_a_saved_dictionary_and_records_are_no_feed(opgraph, model):
    np.savez("feed.npz", feed={"ids": np.zeros((1, 2), "int64")})
    assert "numpy.savez(file, **feed)" in opgraph("check", model, "--feed", "feed.npz").output
    np.savez("feed.npz", ids=np.zeros((1, 2), [("id", "int64")]))
    assert "fed as records" in opgraph("check", model, "--feed", "feed.npz").output


def test_the_limit_is_for_a_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr("opgraph.limits.FED_ARRAY_BYTES", 1_000)
    np.savez_compressed(tmp_path / "feed.npz", a=np.ones(100, "int64"), b=np.ones(100, "int64"))
    assert [array.extremes for array in parse_feed([str(tmp_path / "feed.npz")]).values()] == [(1, 1), ()]
