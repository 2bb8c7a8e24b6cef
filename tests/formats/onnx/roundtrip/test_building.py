import base64
import subprocess
import sys
import zlib

import numpy as np
import onnx
import onnxruntime
import pytest
from click.testing import CliRunner
from google.protobuf import json_format, text_format
from onnx import TensorProto, helper, numpy_helper

from opgraph.cli.main import app
from opgraph.errors import RefusalError
from opgraph.files import atomic_write
from opgraph.formats.onnx import FORMAT
from opgraph.formats.onnx.dtypes import ELEMENT_TYPES
from opgraph.formats.onnx.roundtrip import binary
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.graph.tensors.sources import Sources
from tests.support import analyse, marks, onnx_text

X = np.linspace(-1, 1, 400, dtype=np.float32)
ADD = 'g (float[4] x) => (float[4] y) <float[4] w = ["location": "{}"]> {{ y = Add (x, w) }}'


def vector(name):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [400])


def model_of(nodes, weights=(), inputs=(), outputs=(), **more):
    graph = helper.make_graph(nodes, "g", inputs, outputs, weights, **more)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])


def runnable():
    """With large weights as raw data, as typed data, in a Constant and in a body."""
    branch = helper.make_graph(
        [helper.make_node("Mul", ["b", "inner"], ["r"])], "a branch", [], [vector("r")],
        [numpy_helper.from_array(X + 3, "inner")],
    )  # fmt: skip
    nodes = [
        helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(X * 2)),
        helper.make_node(
            "Sum", ["x", "c", "layer/raw", "float"], ["b"], name="/sum", doc_string="model.py(3): forward"
        ),
        helper.make_node("If", ["yes"], ["y"], then_branch=branch, else_branch=branch),
    ]
    weights = [
        numpy_helper.from_array(X**2, "layer/raw"),
        helper.make_tensor("float", TensorProto.FLOAT, [400], X / 3),
        numpy_helper.from_array(np.array(True), "yes"),
    ]
    return model_of(nodes, weights, [vector("x")], [vector("y")])


def run(model):
    return onnxruntime.InferenceSession(model).run(None, {"x": X})[0]


def without_empty_strings(model):
    for message in messages_in(model):
        for field, value in message.ListFields():
            if value == "":
                message.ClearField(field.name)
    return model


@pytest.fixture
def original(tmp_path):
    path = tmp_path / "my modèle%.onnx"
    onnx.save(runnable(), path)
    return path


def build(text, folder, name="built.onnx", syntax="text", **options):
    notes = FORMAT.build(text, syntax, folder, folder / name, **options)
    return without_empty_strings(onnx.load(folder / name, load_external_data=False)), notes


def round_trip(model, folder):
    onnx.save(model, folder / "m.onnx")
    text, _, notes = FORMAT.editable_text(folder / "m.onnx")
    assert build(text, folder) == (without_empty_strings(model), ())
    return text, " ".join(notes)


def test_the_round_trip_computes_the_same(original):
    text, suffix, _ = FORMAT.editable_text(original)
    assert len(text) < 2500
    assert marks(analyse(text, path=original.with_suffix(suffix)), loud=True) == []
    build(text, original.parent)
    assert np.array_equal(run(original.parent / "built.onnx"), run(original))


def test_onnx_itself_loads_the_text(original):
    path = original.with_suffix(".onnxtxt")
    path.write_text(FORMAT.editable_text(original).text, encoding="utf-8")
    with pytest.warns(UserWarning, match="experimental"):
        loaded = onnx.load(path)
    assert np.array_equal(run(loaded.SerializeToString()), run(original))


def test_edits_take_effect_and_annotations_follow_their_nodes(original):
    text = FORMAT.editable_text(original).text.replace("Sum (", "Max (").replace('["/sum"]', "[renamed]")
    model, notes = build("\ufeff" + text.replace("\n", "\r\n"), original.parent)
    node = model.graph.node[1]
    assert (node.op_type, node.name, node.doc_string, notes) == ("Max", "renamed", "model.py(3): forward", ())
    _, notes = build(text.replace("[renamed] b", "other"), original.parent)
    assert "doc_string (1)" in notes[0]


@pytest.mark.parametrize("element", [each for each in ELEMENT_TYPES if each.bits], ids=lambda each: each.keyword)
def test_every_element_type_keeps_its_bytes(element, tmp_path):
    data = np.random.default_rng(0).bytes(element.bits)
    round_trip(model_of([], [TensorProto(name="w", data_type=element.number, dims=[8], raw_data=data)]), tmp_path)


def test_large_tensors_that_are_not_raw(tmp_path):
    weights = [
        helper.make_tensor("ids", TensorProto.INT64, [50_000], range(50_000)),
        helper.make_tensor("words", TensorProto.STRING, [20_000], [b"word"] * 20_000),
    ]
    text, notes = round_trip(model_of([], weights), tmp_path)
    assert len(text) < 1000
    assert "2 tensors" in notes
    with pytest.raises(RefusalError, match="must stay"):
        build(text.replace("int64[50000]", "int64[5]"), tmp_path)


def test_what_the_syntax_cannot_say_survives(tmp_path):
    values, indices = numpy_helper.from_array(X, "sparse"), numpy_helper.from_array(np.arange(400))
    sparse = helper.make_sparse_tensor(values, indices, [1000])
    odd = helper.make_node(
        "aten::odd", ["", "a\nb", ""], [], domain="my-domain", blob=b"\xff\0", tensors=[values, values]
    )
    odd.attribute.append(helper.make_attribute("none", [], attr_type=onnx.AttributeProto.STRINGS))
    odd.metadata_props.add(key="namespace", value="layer")
    typed = helper.make_tensor_value_info("seq", TensorProto.FLOAT, [-1, "N+1", None], shape_denotation=["A", "B", "C"])
    untyped = helper.make_tensor_value_info("u", TensorProto.UNDEFINED, [1])
    nodes = [odd, helper.make_node("Constant", [], ["k"], sparse_value=sparse)]
    model = model_of(nodes, inputs=[typed, untyped], sparse_initializer=[sparse], doc_string="About.")
    model.metadata_props.add(key="licence", value="two\r\nlines")
    default = helper.make_attribute("alpha", 0.1)
    model.functions.append(helper.make_function("my-domain", "aten::odd", ["a"], ["a"], [], [], ["beta"], [default]))
    text, notes = round_trip(model, tmp_path)
    assert all(word in notes for word in ("denotation (3)", "metadata_props (1)", "tensors (2)", "attributes (1)"))
    with pytest.raises(RefusalError, match="line is gone"):
        build(text.partition("\n")[2], tmp_path)


def test_unknown_fields_are_not_dropped_silently(tmp_path):
    (tmp_path / "m.onnx").write_bytes(model_of([]).SerializeToString() + b"\xf8\x07\x01")
    text, _, notes = FORMAT.editable_text(tmp_path / "m.onnx")
    assert "3 bytes" in notes[0]
    assert "3 bytes" in build(text, tmp_path)[1][0]


FROZEN_MODEL = (
    "eNrt0KFKBFEYBeD7y8W9c0EZBoNV44QNxikLE6cIFh9BNwjCCsuY9iXsslnB7kv5AoIbfASL8H3hwIGTTqnDy3uuyxrbGpsa6y7my+OHeRiuH/"
    "uuxtNNLdHGlFParV6jucq39/Oyi7v+sylvR22MsZ0+mgTwT/Tf+1y+9rldDIf0BwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAD8vTHWzxf1pEQbY2ymnNJu1Z0e6mIq8bs5z2OuqT37AUwzGCw="
)
FROZEN_TEXT = """\
# opgraph-editable 1 source=a%20b.onnx sha256=671724bb8460bcb104b78c7db7271c86be557bdbb1904490938f82768db7895a
<
  ir_version: 10,
  opset_import: ["" : 20]
>
g () => ()
<
  float[300] w = ["location": "a b.onnx", "offset": "71", "length": "1200"],
  int64[70000] i = ["location": "a b.onnx", "offset": "1281", "length": "70004", "encoding": "protobuf"],
  float[4] s = ["location": "a b.onnx", "offset": "0", "length": "0", "encoding": "__opgraph_tensor_0"]
>
{
  y = my_Op__opgraph_359b41c66cf0 <t: tensors = @__opgraph_attribute_0> (w, s, i)
}
"""


def test_a_text_saved_under_version_1_still_builds(tmp_path):
    data = zlib.decompress(base64.b64decode(FROZEN_MODEL))
    (tmp_path / "a b.onnx").write_bytes(data)
    assert build(FROZEN_TEXT, tmp_path)[0] == without_empty_strings(onnx.load_from_string(data))
    with pytest.raises(RefusalError, match="newer"):
        build(FROZEN_TEXT.replace("editable 1", "editable 2"), tmp_path)


@pytest.mark.parametrize(
    ("syntax", "write"), [("textproto", text_format.MessageToString), ("json", json_format.MessageToJson)]
)
def test_the_other_text_forms(syntax, write, tmp_path):
    model = runnable()
    model.doc_string = "it's at https://example.org/#top"
    assert build(f"\ufeff// RUN: it's a comment\r\n{write(model)}", tmp_path, syntax=syntax)[
        0
    ] == without_empty_strings(model)


def test_a_changed_original_is_refused(original):
    text = FORMAT.editable_text(original).text
    original.write_bytes(original.read_bytes().replace(b"/sum", b"/mus"))
    with pytest.raises(RefusalError, match="has changed since"):
        build(text, original.parent)
    assert list(original.parent.iterdir()) == [original]


def test_a_change_while_building_is_refused(original, monkeypatch):
    text = FORMAT.editable_text(original).text
    monkeypatch.setattr(Sources, "copy", lambda *_: original.write_bytes(b"overwritten"))
    with pytest.raises(RefusalError, match="changed while"):
        build(text, original.parent)
    assert list(original.parent.iterdir()) == [original]


def test_the_original_is_replaced_only_in_place(original):
    before, text = original.read_bytes(), FORMAT.editable_text(original).text
    (original.parent / "link.onnx").symlink_to(original)
    for name in (original.name, "link.onnx"):
        with pytest.raises(RefusalError, match="cannot be replaced"):
            build(text, original.parent, name)
    assert original.read_bytes() == before
    build(text, original.parent, original.name, in_place=True)
    assert np.array_equal(run(original), run(before))


def test_external_data_is_taken_in_or_in_place_kept(tmp_path):
    onnx.save(runnable(), tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    text = FORMAT.editable_text(tmp_path / "m.onnx").text
    assert build(text, tmp_path)[0].graph.initializer[0].raw_data == (X**2).tobytes()
    with pytest.raises(RefusalError, match="cannot be replaced"):
        build(text, tmp_path, "m.data", in_place=True)
    assert build(text, tmp_path, "m.onnx", in_place=True)[0].graph.initializer[0].external_data[0].value == "m.data"


def test_changed_external_data_is_refused(tmp_path):
    onnx.save(runnable(), tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    text, data = FORMAT.editable_text(tmp_path / "m.onnx").text, tmp_path / "m.data"
    data.write_bytes(data.read_bytes()[::-1])
    with pytest.raises(RefusalError, match=r"'m\.data' has changed since"):
        build(text, tmp_path)


@pytest.fixture
def cached(tmp_path):
    """As Hugging Face's cache stores a model: each file is a link into a folder of blobs."""
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    onnx.save(runnable(), blobs / "m.onnx", save_as_external_data=True, location="m.data")
    for name, blob in (("m.onnx", "1f"), ("m.data", "2e")):
        (snapshot / name).symlink_to((blobs / name).rename(blobs / blob))
    return snapshot / "m.onnx"


def test_a_model_that_is_linked_into_its_folder(cached):
    text = FORMAT.editable_text(cached).text
    build(text, cached.parent)
    assert np.array_equal(run(cached.with_name("built.onnx")), run(runnable().SerializeToString()))
    with pytest.raises(RefusalError, match="cannot be replaced"):
        build(text, cached.parent, cached.name, in_place=True)


def test_a_linked_model_opens_no_other_way_out(cached, tmp_path):
    text = FORMAT.editable_text(cached).text
    (tmp_path / "blobs" / "other").write_bytes(bytes(10_000))
    cached.with_name("other").symlink_to(tmp_path / "blobs" / "other")
    with pytest.raises(RefusalError, match="outside"):
        build(text.replace('"m.data"', '"other"'), cached.parent)
    cached.with_name("m.data").unlink()
    cached.with_name("m.data").symlink_to((tmp_path / "blobs" / "2e").rename(tmp_path / "elsewhere"))
    with pytest.raises(RefusalError, match="outside"):
        build(text, cached.parent)


def test_a_model_too_large_for_one_file(original, monkeypatch):
    monkeypatch.setattr(binary, "LARGEST_MESSAGE", 3000)
    taken = original.parent / "built.onnx.data"
    taken.write_bytes(b"another model's")
    _, notes = build(FORMAT.editable_text(original).text, original.parent)
    assert "'built.onnx.1.data'" in notes[0]
    assert taken.read_bytes() == b"another model's"
    assert np.array_equal(run(original.parent / "built.onnx"), run(original))


@pytest.mark.parametrize(
    ("location", "reason"),
    [("../w.bin", "outside"), ("link", "outside"), ("C:/w.bin", "outside"), ("no", "no such"), ("short", "only 3")],
)
def test_bad_locations(location, reason, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "w.bin").write_bytes(bytes(16))
    (folder / "link").symlink_to(tmp_path / "w.bin")
    (folder / "short").write_bytes(b"abc")
    with pytest.raises(RefusalError, match=reason):
        build(onnx_text(ADD.format(location)), folder)


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        ("g () => () <float[9] w = ...> {}", "Line 2: Data is left out"),
        ("g () => () {\n y = Relu (x\n}", "Line 3: Expected"),
        ("g () => () { y = Op <a = [float {1}]> () }", "would lose the list 'a'"),
    ],
)
def test_texts_that_cannot_be_built(graph, reason, tmp_path):
    with pytest.raises(RefusalError, match=reason):
        build(onnx_text(graph), tmp_path)


def test_a_write_that_fails_leaves_the_old_file(original):
    before = original.read_bytes()
    with pytest.raises(OSError, match="full"), atomic_write(original) as file:
        file.write(b"half")
        raise OSError("full")
    assert (original.read_bytes(), list(original.parent.iterdir())) == (before, [original])


def test_the_commands(original):
    def opgraph(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)))

    text, built = original.with_name("m.onnxtxt"), original.with_name("built.onnx")
    text.write_text(opgraph("view", original).stdout, encoding="utf-8")
    refused = opgraph("build", text, "-o", built)
    assert (refused.exit_code, "--editable" in refused.stderr, built.exists()) == (1, True, False)
    text.write_text(opgraph("view", "--editable", original).stdout, encoding="utf-8")
    assert opgraph("build", text, "-o", text).exit_code == 2
    assert opgraph("build", text, "-o", built).exit_code == 0
    assert np.array_equal(run(built), run(original))


def test_listing_does_not_import_onnx(original):
    command = [sys.executable, "-X", "importtime", "-m", "opgraph", "view", original]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert not {"onnx", "numpy"} & {line.rpartition("|")[2].strip() for line in imports}


def test_a_node_without_an_operator_can_be_edited(tmp_path):
    round_trip(model_of([onnx.NodeProto(output=["y"], attribute=[onnx.AttributeProto(i=1, type="INT")])]), tmp_path)
