"""Tensors' numbers and data files, held against onnxruntime in each of the four forms."""

import os
import struct

import numpy as np
import onnx
import onnxruntime
import pytest
from google.protobuf import text_format

import opgraph
from opgraph.edits.saving import EditableFile
from opgraph.errors import RefusalError
from opgraph.formats.onnx import FORMAT
from tests.formats.onnx.test_faults import forms
from tests.support import analyse, type_of

HEADER = '<ir_version: 13, opset_import: ["" : 25]>\n'
SYNTAXES = ("text", "textproto", "json")


def with_weight(type_, data, used=True):
    body = "y = Cast <to = 11> (k)" if used else "y = Constant <value = double[1] {1}> ()"
    return f"{HEADER}g () => (double[?] y) <{type_} k = {data}> {{ {body} }}"


def with_constant(type_, data):
    return f"{HEADER}g () => (double[?] y) {{ k = Constant <value = {type_} = {data}> () y = Cast <to = 11> (k) }}"


def in_a_branch(type_, data):
    branch = f"b () => (double[?] z) <{type_} k = {data}> {{ z = Cast <to = 11> (k) }}"
    node = f"y = If (c) <then_branch = {branch}, else_branch = {branch}>"
    return f"{HEADER}g () => (double[?] y) <bool c = {{1}}> {{ {node} }}"


def loud(path):
    return sorted({(each.severity, each.code) for each in opgraph.check(path) if each.severity != "hint"})


def runs(path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        onnxruntime.InferenceSession(path, options).run(None, {})
    except Exception:
        return False
    return True


def assert_marked(text, path, code):
    """Every form gets the one mark, or none. It is an error just if onnxruntime refuses the model."""
    reports = []
    for content in forms(text):
        path.write_bytes(content)
        reports.append(loud(path))
    if code is None:
        assert (reports, runs(path)) == ([[]] * 4, True)
    else:
        assert reports == [[("warning" if runs(path) else "error", code)]] * 4


@pytest.mark.parametrize(
    ("type_", "fits", "mismatch"),
    [
        ("uint8[1]", 255, 300), ("uint8[1]", 0, -1), ("int8[1]", -128, 128), ("uint16[1]", 65535, 65536),
        ("int16[1]", 32767, -32769), ("uint32[1]", 2**32 - 1, 2**32), ("bool[1]", 1, 256),
        ("float16[1]", 65535, -17408), ("bfloat16[1]", 0, 65536), ("float8e4m3fn[1]", 56, 300),
        ("uint4[2]", 255, 256), ("uint4[1]", 15, 16), ("int4[2]", -1, 300), ("uint2[3]", 63, 64), ("int2[4]", 255, 256),
    ],
)  # fmt: skip
def test_a_number_that_its_type_cannot_hold(tmp_path, type_, fits, mismatch):
    assert_marked(with_weight(type_, f"{{{fits}}}"), tmp_path / "model", None)
    for wrap in (with_weight, with_constant):
        text = wrap(type_, f"{{{mismatch}}}")
        assert_marked(text, tmp_path / "model", "invalid-field")
        for syntax, content in zip(SYNTAXES, forms(text), strict=False):
            with pytest.raises(RefusalError, match=f"holds {mismatch}, but"):
                FORMAT.build(content.decode(), syntax, tmp_path, tmp_path / "built.onnx")


@pytest.mark.parametrize(("last", "code"), [(", 255", None), (", 300", "invalid-field"), ("", "invalid-field")])
def test_the_end_of_a_long_tensor_is_read(tmp_path, last, code):
    assert_marked(with_weight("uint8[5000]", "{" + ", ".join(["200"] * 4999) + last + "}"), tmp_path / "model", code)


def test_a_wrapped_number_has_the_value_that_the_runtime_reads():
    for content in forms(with_weight("int8[2]", "{200, 3}"))[:3]:
        assert type_of(analyse(content.decode()), "k").values == (-56, 3)


@pytest.mark.parametrize("wrap", [with_weight, with_constant, in_a_branch, lambda *each: with_weight(*each, False)])
@pytest.mark.parametrize(
    ("type_", "keys", "code"),
    [
        ("float[4]", "", None),
        ("float[4]", ', "length": "0"', None),
        ("float[2]", ', "offset": "8", "length": "0x8"', None),
        ("float[2]", ', "offset": "0x8"', "invalid-field"),
        ("float[4]", ', "length": "8"', "invalid-field"),
        ("float[4]", ', "length": "64"', "invalid-field"),
        ("float[4]", ', "length": ""', "invalid-field"),
        ("float[4]", ', "offset": "-1"', "invalid-field"),
        ("float[5]", "", "missing-external-data"),
        ("float[5]", ', "length": "0"', "missing-external-data"),
        ("float[5]", ', "length": "20"', "missing-external-data"),
        ("float[4]", ', "offset": "4"', "missing-external-data"),
        ("uint4[32]", "", None),
        ("uint4[33]", "", "missing-external-data"),
    ],
)
def test_references_to_a_file_of_16_bytes(tmp_path, wrap, type_, keys, code):
    (tmp_path / "w.bin").write_bytes(bytes(16))
    assert_marked(wrap(type_, f'["location": "w.bin"{keys}]'), tmp_path / "model", code)


def test_the_values_of_a_sparse_tensor_need_their_bytes(tmp_path):
    model = onnx.parser.parse_model(with_weight("float[2]", '["location": "w.bin"]'))
    indices = onnx.numpy_helper.from_array(np.array([0, 3]))
    model.graph.sparse_initializer.add(values=model.graph.initializer.pop(), indices=indices, dims=[4])
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    for size, expected in ((8, []), (7, [("error", "missing-external-data")])):
        (tmp_path / "w.bin").write_bytes(bytes(size))
        assert loud(tmp_path / "m.onnx") == expected


def test_data_that_was_not_fetched_is_only_a_warning(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(with_weight("float[400]", '["location": "w.bin"]'))
    (tmp_path / "w.bin").write_text("version https://git-lfs.github.com/spec/v1\n")
    (found,) = opgraph.check(tmp_path / "m.onnxtxt")
    assert (found.severity, "git lfs pull" in found.message) == ("warning", True)


@pytest.mark.skipif(os.name == "nt", reason="Making a symbolic link takes a privilege.")
@pytest.mark.parametrize(
    ("location", "links", "code"),
    [
        ("w", {"w": "../blobs/data"}, "invalid-field"),
        ("sub/data", {"sub": "../blobs"}, "invalid-field"),
        ("../blobs/data", {}, "invalid-field"),
        ("../snapshot/own", {}, "invalid-field"),
        ("w", {"w": "own"}, None),
        ("hard", {}, None),
        ("w", {"w": "../blobs/data", "model": "../blobs/model"}, None),
        ("own", {"model": "../blobs/model"}, None),
        ("w", {"w": "../blobs/data", "model": "../other/model"}, "invalid-field"),
    ],
)
def test_data_files_that_are_links(tmp_path, location, links, code):
    for folder in ("snapshot", "blobs", "other"):
        (tmp_path / folder).mkdir()
    for file in ("blobs/data", "snapshot/own"):
        (tmp_path / file).write_bytes(bytes(16))
    (tmp_path / "snapshot/hard").hardlink_to(tmp_path / "blobs/data")
    for name, target in links.items():
        (tmp_path / "snapshot" / name).symlink_to(target)
    assert_marked(with_weight("float[4]", f'["location": "{location}"]'), tmp_path / "snapshot/model", code)


@pytest.mark.skipif(os.name == "nt", reason="Making a symbolic link takes a privilege.")
def test_an_editable_text_may_read_from_a_linked_original(tmp_path):
    (tmp_path / "snapshot").mkdir()
    model = onnx.parser.parse_model(with_weight("int32[40000]", "{" + ", ".join(["300"] * 40000) + "}"))
    (tmp_path / "blob").write_bytes(model.SerializeToString())
    (tmp_path / "snapshot/m.onnx").symlink_to("../blob")
    text = FORMAT.editable_text(tmp_path / "snapshot/m.onnx").text
    (tmp_path / "snapshot/m.onnxtxt").write_text(text)
    assert '"encoding": "protobuf"' in text
    assert loud(tmp_path / "snapshot/m.onnxtxt") == []


def built(tmp_path, text, syntax):
    FORMAT.build(text, syntax, tmp_path, tmp_path / "built.onnx")
    return onnx.ModelProto.FromString((tmp_path / "built.onnx").read_bytes())


def editable(tmp_path, model):
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    return FORMAT.editable_text(tmp_path / "m.onnx").text


def test_an_original_keeps_its_number_out_of_range_but_an_edit_adds_none(tmp_path):
    model = onnx.parser.parse_model(with_weight("uint8[1]", "{300}"))
    text = editable(tmp_path, model)
    assert built(tmp_path, text, "text").graph.initializer[0].int32_data == [300]
    with pytest.raises(RefusalError, match="holds 301"):
        built(tmp_path, text.replace("{300}", "{301}"), "text")


EXTREMES = f"""{HEADER}g () => (float[4] y)
<float[4] k = {{3.4028235e38, -3.4028235e38, 1e-45, -0.0}}, double[2] d = {{3.4028235e38, 1.7976931348623157e308}}>
{{ y = LeakyRelu <alpha = 3.4028235e38> (k) }}"""


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_the_largest_floats_build(tmp_path, syntax):
    text = forms(EXTREMES)[SYNTAXES.index(syntax)].decode()
    assert built(tmp_path, text, syntax).SerializeToString() == forms(EXTREMES)[-1]


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize(("largest", "larger"), [("3.4028235e", "3.5e"), ("1.7976931348623157e", "1.8e")])
def test_a_larger_one_does_not_become_infinity(tmp_path, syntax, largest, larger):
    text = forms(EXTREMES)[SYNTAXES.index(syntax)].decode()
    with pytest.raises(RefusalError, match="too large"):
        built(tmp_path, text.replace(largest, larger), syntax)


def test_a_whole_number_with_a_point_keeps_its_last_digit(tmp_path):
    text = forms(with_weight("int64[1]", "{7}"))[2].decode().replace('"7"', "9007199254740993.0")
    assert built(tmp_path, text, "json").graph.initializer[0].int64_data == [9007199254740993]


PAYLOAD, SIGNALLING = struct.pack("<I", 0xFFC01234), struct.pack("<I", 0x7F800001)


def with_nans():
    model = onnx.parser.parse_model(
        f"{HEADER}g () => (float[3] y) <float[3] k = {{7, 7, 1.5}}> {{ y = LeakyRelu <alpha = 9.0> (k) }}"
    )
    data = model.SerializeToString().replace(struct.pack("<2f", 7, 7), PAYLOAD + SIGNALLING)
    return onnx.ModelProto.FromString(data.replace(struct.pack("<f", 9), PAYLOAD))


@pytest.mark.parametrize(("old", "new"), [("", ""), ("1.5", "2.5"), ("k =", "renamed =")])
def test_nans_keep_their_payloads_through_an_edit(tmp_path, old, new):
    model = built(tmp_path, editable(tmp_path, with_nans()).replace(old, new), "text")
    assert PAYLOAD + SIGNALLING in model.graph.initializer[0].SerializeToString()
    assert PAYLOAD in model.graph.node[0].SerializeToString()
    assert model.graph.initializer[0].name == ("renamed" if "renamed" in new else "k")


def converted(folder, model, suffix):
    """Writes the model in another syntax, as `order -o` does, and builds it again."""
    (binary := folder / "given.onnx").write_bytes(model.SerializeToString())
    EditableFile(binary).save([], text := folder / f"converted{suffix}")
    EditableFile(text).save([], again := folder / "again.onnx")
    return again.read_bytes()


@pytest.mark.parametrize("suffix", [".json", ".textproto", ".onnxtxt"])
def test_a_conversion_keeps_the_payloads_of_nans_or_is_refused(tmp_path, suffix):
    model = with_nans()
    if suffix != ".onnxtxt":
        with pytest.raises(RefusalError, match="payload"):
            converted(tmp_path, model, suffix)
        del model.graph.node[0].attribute[:]
    assert PAYLOAD + SIGNALLING in converted(tmp_path, model, suffix)


def test_json_does_not_get_a_name_that_it_cannot_hold(tmp_path):
    sound = onnx.parser.parse_model(f"{HEADER}g (float[1] nameA) => (float[1] y) {{ y = Neg (nameA) }}")
    model = onnx.ModelProto.FromString(sound.SerializeToString().replace(b"nameA", b"name\xff"))
    with pytest.raises(RefusalError, match="not UTF-8"):
        converted(tmp_path, model, ".json")


def test_names_that_differ_only_in_bytes_that_are_not_utf8(tmp_path):
    weight = "{" + ", ".join(["1.0"] * 300) + "}"
    model = onnx.parser.parse_model(
        f"{HEADER}g () => (float[300] y) <float[300] nameA = {weight}> {{ nameB = Neg (nameA) y = Add (nameA, nameB) }}"
    )
    data = model.SerializeToString().replace(b"nameA", b"name\xfe").replace(b"nameB", b"name\xff")
    textproto = text_format.MessageToString(model).replace("nameA", r"name\376").replace("nameB", r"name\xff")
    path = tmp_path / "m.onnx"
    for content in (textproto.encode(), data):
        path.write_bytes(content)
        assert loud(path) == []
    assert runs(path)
    assert built(tmp_path, textproto, "textproto").SerializeToString() == data
    rebuilt = built(tmp_path, FORMAT.editable_text(path).text, "text")
    assert rebuilt.graph.node == onnx.ModelProto.FromString(data).graph.node
    assert rebuilt.graph.initializer[0].name == b"name\xfe"
    assert r'y = Add ("name\xfe", "name\xff")' in FORMAT.read_binary(data, path).text

    path.write_bytes(data.replace(b"name\xff", b"name\xfd", 1))
    (found,) = (each for each in opgraph.check(path) if each.severity == "error")
    assert (found.code, found.message.split()[0]) == ("undefined-name", r"'name\xff'")
