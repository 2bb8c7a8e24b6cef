"""The values of weights and constants are read from wherever they are stored."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from google.protobuf import json_format, text_format
from onnx import TensorProto, helper, numpy_helper

from opgraph.errors import RefusalError
from opgraph.formats.onnx import FORMAT
from opgraph.formats.onnx.dtypes import ELEMENT_TYPES
from opgraph.graph.tensors import references
from opgraph.graph.tensors.decoding import decode_arrays, decode_small
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.tensors.reading import read_values
from opgraph.syntax.wire import delimited_header, write_varint
from opgraph.text.spans import Edit
from opgraph.workspace import loading
from tests.formats.cntk.builder import Builder
from tests.formats.tensorflow import binaries
from tests.formats.tensorflow.graphs import Raw, node
from tests.support import analyse, onnx_text

WRITERS = {
    "binary": lambda model: model.SerializeToString(),
    "textproto": lambda model: text_format.MessageToString(model).encode(),
    "json": lambda model: json_format.MessageToJson(model).encode(),
}
NUMERIC = [element for element in ELEMENT_TYPES if element.bits]


def stored(model):
    """Gives the values of each statement that has any, by the statement's name."""
    return {
        each.outputs[0]: np.concatenate(list(read_values(model, each, data)))
        for graph in model.graphs()
        for each in graph.statements
        for data in each.data
    }


def lists(model):
    return {name: array.tolist() for name, array in stored(model).items()}


def read(path, content=None):
    if content is not None:
        path.write_bytes(content)
    return loading.read_file(path).model


def model_of(weights, constants=()):
    nodes = [helper.make_node("Constant", [], [each.name], value=each) for each in constants]
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    nodes.append(helper.make_node("Identity", [weights[0].name], ["y"]))
    return helper.make_model(helper.make_graph(nodes, "net", [], [output], weights))


def sample(element, count):
    numbers = np.random.default_rng(0).integers(-2 if element.dtype.startswith("int") else 0, 2, count)
    if DTYPES[element.dtype].kind == "float":
        numbers = 2.0**numbers
    elif "complex" in element.dtype:
        numbers = numbers + 2j
    return numbers.astype(helper.tensor_dtype_to_np_dtype(element.number))


@pytest.mark.parametrize("form", [*WRITERS, "editable"])
@pytest.mark.parametrize("count", [5, 1501])
def test_every_type_raw_and_listed(form, count, tmp_path):
    expected, weights, constants = {}, [], []
    for element in NUMERIC:
        array = sample(element, count)
        for tensors, prefix in ((weights, "w"), (constants, "c")):
            raw, listed = f"{prefix}_raw_{element.keyword}", f"{prefix}_listed_{element.keyword}"
            tensors += [numpy_helper.from_array(array, raw), helper.make_tensor(listed, element.number, [count], array)]
            expected |= {raw: array, listed: array}
    path = tmp_path / "m.onnx"
    model = read(path, WRITERS.get(form, WRITERS["binary"])(model_of(weights, constants)))
    if form == "editable":
        model = read(tmp_path / "m.onnxtxt", FORMAT.editable_text(path).text.encode())
        # The text has only stand-ins for 6-bit floats, unless they are large enough to be references.
        expected = {name: array for name, array in expected.items() if "float6" not in name}
    found = stored(model)
    for name, array in expected.items():
        assert (name, found[name].dtype, found[name].tolist()) == (name, array.dtype, array.tolist())


@pytest.mark.parametrize("dtype", [name for name, each in DTYPES.items() if each.struct_code or name == "bfloat16"])
def test_small_tensors_are_decoded_as_large_ones_are(dtype):
    for chunk in (bytes(range(1, 33)) + b"\x01\xb0" * 8, [0, 1, 300, -1025]):
        (array,) = decode_arrays([chunk], DTYPES[dtype])
        assert list(decode_small(chunk, DTYPES[dtype])) == array.tolist()


def test_large_tensors_come_in_chunks(tmp_path):
    floats, integers = np.arange(10**6, dtype=np.float32), np.arange(-30_000, 70_000)
    listed = helper.make_tensor("listed", TensorProto.INT64, integers.shape, integers)
    binary = read(tmp_path / "m.onnx", model_of([numpy_helper.from_array(floats, "raw"), listed]).SerializeToString())
    editable = read(tmp_path / "m.onnxtxt", FORMAT.editable_text(tmp_path / "m.onnx").text.encode())
    written = ", ".join(map(str, integers))
    text = analyse(onnx_text(f"net () => (int64[100000] listed) <int64[100000] listed = {{{written}}}> {{}}")).model
    for model in (binary, editable, text):
        weights = [each for each in model.main.statements if each.is_weight]
        assert weights
        for weight in weights:
            chunks = list(read_values(model, weight, *weight.data))
            assert len(chunks) > 1
            assert max(chunk.nbytes for chunk in chunks) <= max(references.CHUNK_BYTES, 8 * references.CHUNK_NUMBERS)
            assert np.array_equal(np.concatenate(chunks), floats if weight.outputs == ("raw",) else integers)


def test_numbers_that_are_not_packed(tmp_path):
    def field(number, payload):
        return delimited_header(number, len(payload)) + payload

    header = TensorProto(name="v", dims=[40_000], data_type=TensorProto.INT64).SerializeToString()
    tensor = header + b"".join(b"\x38" + write_varint(number) for number in range(40_000))
    model = model_of([numpy_helper.from_array(np.ones(1), "w")])
    graph = model.graph.SerializeToString() + field(5, tensor)
    model.ClearField("graph")
    assert lists(read(tmp_path / "m.onnx", model.SerializeToString() + field(7, graph)))["v"] == list(range(40_000))


@pytest.mark.parametrize("form", WRITERS)
def test_constants_that_are_one_operation_keep_their_own_values(form, tmp_path):
    fills = {"a": 1, "b": 2, "c": 1}
    model = model_of([numpy_helper.from_array(np.ones(1), "w")])
    for name, fill in fills.items():
        tensor = numpy_helper.from_array(np.full(200, fill, np.int8))
        model.graph.node.append(helper.make_node("Constant", [], [name], value=tensor))
    model = read(tmp_path / "m", WRITERS[form](model))
    assert len({each.operation for each in model.main.nodes[1:]}) == 1
    assert lists(model) == {"w": [1.0]} | {name: [fill] * 200 for name, fill in fills.items()}


def test_a_reference_into_a_text_follows_edits():
    analysis = analyse(
        onnx_text("""
        net (bool c) => (float[2] a) <float[3] w = {1, # 9, 9
          2.5, -inf}> {
          a = Constant <value = float[2] {3, 4}> ()
          [label] longer = Constant <value = float[2] {3, 4}> ()
          d = Constant () <value = int8[1] {5}>
          after = Constant () <value = int8[1] {5}>
          e = If (c) <then_branch = t () => (int8 u) { u = Constant <value = int8 {6}> () }>
        }""")
    )
    model, replaced = analysis.model, analysis.model.main.nodes[0]
    start = model.text.index("3, 4")
    assert analysis.edit(Edit(start, start + 1, "30.5"))
    assert lists(model) == {"w": [1, 2.5, -np.inf], "a": [30.5, 4], "longer": [3, 4], "d": [5], "after": [5], "u": [6]}
    with pytest.raises(RefusalError, match="has been changed"):
        list(read_values(model, replaced, *replaced.data))


def test_data_of_the_wrong_size_is_refused(tmp_path):
    for elements in (299_999, 300_001):
        tensor = TensorProto(name="w", dims=[elements], data_type=TensorProto.UINT8, raw_data=bytes(300_000))
        with pytest.raises(RefusalError, match="has data for 300,000"):
            stored(read(tmp_path / "m.json", WRITERS["json"](model_of([tensor]))))


@pytest.fixture
def external(tmp_path):
    weights = [numpy_helper.from_array(np.arange(400.0) + shift, name) for shift, name in enumerate("vw")]
    onnx.save(model_of(weights), tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    return tmp_path / "m.onnx"


@pytest.mark.parametrize("form", [*WRITERS, "editable"])
def test_external_data(form, external):
    if form == "editable":
        content = FORMAT.editable_text(external).text.encode()
    else:
        content = WRITERS[form](onnx.load(external, load_external_data=False))
    assert lists(read(external.with_name("other"), content)) == {"v": list(range(400)), "w": list(range(1, 401))}


def test_a_data_file_that_is_cut_short_or_gone(external):
    model, data_file = read(external), external.with_name("m.data")
    data_file.write_bytes(bytes(4000))
    with pytest.raises(RefusalError, match="has 4,000 bytes, where 6,400 are needed"):
        stored(model)
    data_file.unlink()
    with pytest.raises(RefusalError, match="is not beside the model"):
        stored(model)


def test_a_data_file_that_changes_while_it_is_read(external):
    model = read(external)
    weight = next(each for each in model.main.statements if each.is_weight)
    chunks = read_values(model, weight, *weight.data)
    next(chunks)
    external.with_name("m.data").write_bytes(bytes(7000))
    with pytest.raises(RefusalError, match="changed while it was being read"):
        list(chunks)


def test_a_data_file_outside_the_folder_is_not_read(tmp_path):
    (tmp_path / "w.bin").write_bytes(bytes(4))
    (tmp_path / "model").mkdir()
    text = onnx_text('net () => (float w) <float w = ["location": "../w.bin"]> {}')
    with pytest.raises(RefusalError, match="outside the model's folder"):
        stored(read(tmp_path / "model" / "m.onnxtxt", text.encode()))


def test_a_binary_that_has_changed_since_it_was_read(tmp_path):
    def content(fill):
        return model_of([numpy_helper.from_array(np.full(500, fill), "w")]).SerializeToString()

    path = tmp_path / "m.onnx"
    binary = read(path, content(1.0))
    editable = read(tmp_path / "m.onnxtxt", FORMAT.editable_text(path).text.encode())
    assert lists(binary) == lists(editable) == {"w": [1.0] * 500}
    (tmp_path / "new").write_bytes(content(2.0))
    (tmp_path / "new").replace(path)
    for model in (binary, editable):
        with pytest.raises(RefusalError, match="has changed since"):
            stored(model)


def test_a_text_keeps_its_values_when_its_file_changes(tmp_path):
    model = read(tmp_path / "m.onnxtxt", onnx_text("net () => (float w) <float w = {7}> {}").encode())
    model.path.write_text("")
    assert lists(model) == {"w": [7]}


@pytest.mark.parametrize("is_binary", [False, True])
def test_tensorflow_constants(is_binary, tmp_path):
    def constant(name, dtype, size, data):
        tensor = Raw(f"tensor {{ dtype: {dtype} tensor_shape {{ dim {{ size: {size} }} }} {data} }}")
        return node(name, "Const", dtype=dtype, value=tensor)

    text = constant("content", "DT_INT16", 2, r'tensor_content: "\001\000\377\377"')
    text += constant("filled", "DT_FLOAT", 300, "float_val: 1 float_val: 2.5")
    text += constant("zeros", "DT_INT32", 3, "") + constant("half", "DT_BFLOAT16", 1, "half_val: 16256")
    model = read(tmp_path / "g", binaries.serialised(text) if is_binary else text.encode())
    assert lists(model) == {"content": [1, -1], "filled": [1] + [2.5] * 299, "zeros": [0, 0, 0], "half": [1]}


def test_cntk_parameters(tmp_path):
    builder = Builder()
    result = builder.apply("Plus", builder.parameter("W", (40, 2)), builder.parameter("b", (2,), dtype=2))
    assert lists(read(tmp_path / "net.model", builder.model(result))) == {"W": [0.5] * 80, "b": [0.5] * 2}


def test_listing_a_model_does_not_import_numpy(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(model_of([numpy_helper.from_array(np.array([3, 4]), "w")]), path)
    script = (
        "import sys, pathlib; from opgraph.workspace.loading import read_file;"
        "print('{3, 4}' in read_file(pathlib.Path(sys.argv[1])).model.text, 'numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).split() == ["True", "False"]
