"""The scan finds a special number wherever and however a weight is stored, and says what it did not read."""

import json
import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from google.protobuf import json_format, text_format
from onnx import TensorProto, helper, numpy_helper

import opgraph
from opgraph.checks.numbers import scanning
from opgraph.cli.main import app
from opgraph.formats.onnx import FORMAT
from opgraph.formats.onnx.dtypes import ELEMENT_TYPES
from opgraph.graph.tensors import references
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.tensors.references import PackedIntegers
from opgraph.graph.tensors.screening import can_be_non_finite, is_surely_finite
from opgraph.syntax.wire import write_varint
from tests.formats.cntk.builder import Builder
from tests.formats.tensorflow import binaries
from tests.formats.tensorflow.graphs import Raw, node

SPECIAL = [each for each in ELEMENT_TYPES if each.bits and can_be_non_finite(DTYPES[each.dtype])]


def model_of(*weights):
    """Each weight is an output."""
    nodes = [helper.make_node("Identity", [each.name], [f"{each.name}_out"]) for each in weights]
    outputs = [helper.make_tensor_value_info(f"{each.name}_out", each.data_type, each.dims) for each in weights]
    return helper.make_model(helper.make_graph(nodes, "net", [], outputs, weights))


def numbers(last, count=300, dtype="float32"):
    return np.array([*[1, 2] * (count // 2 - 1), 1, last]).astype(dtype)


def saved(path, last=np.nan, **options):
    onnx.save(model_of(numpy_helper.from_array(numbers(last), "w")), path, **options)
    return path


def messages(path, **options):
    return [each.message for each in opgraph.check(path, **options) if each.code in ("bad-value", "internal-error")]


def unscanned(path, *flags):
    result = CliRunner().invoke(app, ["check", str(path), "--format=json", *flags])
    return json.loads(result.stdout)["files"][0]["not_checked"]["weights"]


@pytest.mark.parametrize("dtype", [each for each in DTYPES.values() if can_be_non_finite(each) and each.bits <= 16])
def test_no_special_bit_pattern_passes_the_screen(dtype):
    bits = np.arange(2**dtype.bits).astype(f"<u{dtype.bits // 8}")
    with np.errstate(invalid="ignore"):
        is_finite = np.isfinite(bits.view(getattr(ml_dtypes, dtype.name, dtype.name)).astype("f"))
    for pattern in bits[~is_finite]:
        packed = PackedIntegers(write_varint(int(pattern)), lambda _, pattern=pattern: [pattern])
        assert not any(is_surely_finite(chunk, dtype, False) for chunk in (pattern.tobytes(), [pattern], packed))
        assert not is_surely_finite(pattern.tobytes(), dtype, True)
    if dtype.bits == 16:
        assert is_surely_finite(bits[is_finite].tobytes(), dtype, True)
        assert is_surely_finite(
            PackedIntegers(b"".join(map(write_varint, bits[is_finite].tolist())), None), dtype, True
        )


@pytest.mark.parametrize("form", ["binary", "with NumPy", "external", "textproto", "json", "editable"])
def test_every_type_raw_and_listed(form, tmp_path, monkeypatch):
    monkeypatch.setattr(references, "CHUNK_BYTES", 192)
    monkeypatch.setattr(scanning, "_WORTH_NUMPY", 0 if form == "with NumPy" else 2**30)
    weights = []
    for element in SPECIAL:
        for name, last in (("good", 2), ("bad", np.nan)):
            raw = numpy_helper.from_array(numbers(last, dtype=helper.tensor_dtype_to_np_dtype(element.number)))
            listed = TensorProto(name=f"{name}_listed_{element.dtype}", data_type=raw.data_type, dims=raw.dims)
            stored = {"float_data": "f4", "double_data": "f8"}.get(element.field, f"u{element.bits // 8}")
            getattr(listed, element.field).extend(np.frombuffer(raw.raw_data, stored).tolist())
            raw.name = f"{name}_raw_{element.dtype}"
            weights += [raw, listed]
    model, path = model_of(*weights), tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=form == "external", size_threshold=0)
    texts = {
        "textproto": lambda: text_format.MessageToString(model),
        "json": lambda: json_format.MessageToJson(model),
        "editable": lambda: FORMAT.editable_text(tmp_path / "m.onnx").text,
    }
    if form in texts:
        path = tmp_path / "m.txt"
        path.write_text(texts[form]())
    [message] = messages(path)
    assert message.startswith("'bad_raw_float32' holds NaN in 1 of its 300 elements")
    assert message.endswith(f"Likewise in {2 * len(SPECIAL) - 1} more places.")


@pytest.mark.parametrize(("last", "words"), [(np.inf, "holds infinity"), (-np.inf, "holds minus infinity")])
def test_infinities(last, words, tmp_path):
    assert words in messages(saved(tmp_path / "m.onnx", last))[0]


def test_the_largest_finite_number_is_no_fault(tmp_path):
    assert messages(saved(tmp_path / "m.onnx", np.finfo("f").min)) == []


def test_a_sparse_weight(tmp_path):
    model = model_of(numpy_helper.from_array(numbers(2), "w"))
    values, indices = numpy_helper.from_array(numbers(np.nan, 2), "w"), numpy_helper.from_array(np.array([3, 7]))
    model.graph.ClearField("initializer")
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [300]))
    onnx.save(model, tmp_path / "m.onnx")
    assert "NaN in 1 of its 300 elements" in messages(tmp_path / "m.onnx")[0]


@pytest.mark.parametrize(
    ("last", "reader", "words"),
    [
        (0, helper.make_node("DequantizeLinear", ["q", "w"], ["w_out"], axis=0), "holds 0 in 1 of its 300"),
        (1e6, helper.make_node("Cast", ["w"], ["w_out"], to=TensorProto.FLOAT16), "a cast to float16 makes infinite"),
    ],
)
def test_a_long_scale_and_a_weight_that_is_narrowed(last, reader, words, tmp_path):
    model = model_of(numpy_helper.from_array(numbers(last), "w"))
    model.graph.initializer.append(numpy_helper.from_array(np.ones(300, "int8"), "q"))
    model.graph.node[0].CopyFrom(reader)
    onnx.save(model, tmp_path / "m.onnx")
    assert words in messages(tmp_path / "m.onnx")[0]


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_tensorflow_constant_whose_last_element_stands_for_very_many(is_binary, tmp_path):
    shape = "tensor_shape { dim { size: 1000000 } dim { size: 1000000 } }"
    tensor = Raw(f"tensor {{ dtype: DT_FLOAT {shape} float_val: 1 float_val: nan }}")
    text = node("w", "Const", dtype="DT_FLOAT", value=tensor) + node("y", "MatMul", "w", "w", T="DT_FLOAT")
    (tmp_path / "g").write_bytes(binaries.serialised(text) if is_binary else text.encode())
    assert "NaN in 999,999,999,999 of its 1,000,000,000,000 elements" in messages(tmp_path / "g")[0]


def test_a_cntk_parameter(tmp_path):
    builder, path = Builder(), tmp_path / "net.model"
    content = builder.model(builder.apply("Plus", builder.input("x", (200,)), builder.parameter("W", (200,))))
    path.write_bytes(content)
    assert messages(path) == []
    path.write_bytes(content.replace(np.float32(0.5).tobytes(), np.float32(np.nan).tobytes(), 3))
    assert "holds NaN in 3 of its 200 elements" in messages(path)[0]


def test_the_scan_can_be_skipped_and_the_report_says_so(tmp_path):
    path = saved(tmp_path / "m.onnx")
    assert [each.code for each in opgraph.load(path).diagnostics] == ["bad-value"]
    assert (unscanned(path), messages(path, scan=False)) == ([], [])
    assert unscanned(path, "--no-scan") == [{"reason": "skipped", "tensors": 1}]
    (tmp_path / "opgraph.toml").write_text("scan = false")
    result = CliRunner().invoke(app, ["check", str(path)])
    assert result.exit_code == 0
    assert "Not scanned for NaN: 1 weight, because the scan is turned off." in result.stdout


def test_data_that_is_cut_short_or_absent_is_counted(tmp_path):
    path = saved(tmp_path / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    assert len(messages(path)) == 1
    (tmp_path / "w.bin").write_bytes(b"short")
    assert unscanned(path) == [{"reason": "absent", "tensors": 1}]
    (tmp_path / "w.bin").unlink()
    assert unscanned(path) == [{"reason": "absent", "tensors": 1}]


def test_a_file_is_read_again_only_once_it_has_changed(tmp_path, monkeypatch):
    path, reads, is_finite = saved(tmp_path / "m.onnx"), [], scanning.is_finite
    monkeypatch.setattr(scanning, "is_finite", lambda *arguments: reads.append(1) or is_finite(*arguments))
    os.utime(path, (0, 0))
    assert (len(messages(path)), len(messages(path)), len(reads)) == (1, 1, 1)
    saved(tmp_path / "new.onnx", 2).replace(path)
    assert (messages(path), len(reads)) == ([], 2)


def test_a_small_healthy_model_is_scanned_without_numpy(tmp_path):
    script = "import sys, opgraph; print(len(opgraph.check(sys.argv[1])), 'numpy' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, saved(tmp_path / "m.onnx", 2)], text=True)
    assert output.split() == ["0", "False"]
