"""A model, sound or faulty, gets the same codes as a binary, as text, as textproto and as JSON."""

import random

import onnx
import pytest
from google.protobuf import json_format, text_format
from onnx import AttributeProto, TensorProto

import opgraph
from opgraph.formats.onnx.roundtrip.printer import model_text
from opgraph.formats.onnx.roundtrip.traversal import blocks, messages_in
from tests.formats.onnx.read.messages.samples import PROTO

NAMES = ("x", "w", "s", "a", "b", "t", "y", "n", "u", "v", "nowhere", "odd name", "é", "")
OPERATORS = ("Relu", "Add", "Concat", "Reshape", "Cast", "Constant", "Scale", "If", "Dropout", "Typo")
ELEMENT_TYPES = tuple(number for number in TensorProto.DataType.values() if 0 < number <= TensorProto.INT2)


def pick(rng, model, kind):
    return rng.choice([each for each in messages_in(model) if isinstance(each, kind)])


def rewire(rng, model):
    node = pick(rng, model, onnx.NodeProto)
    names = rng.choice([node.input, node.output])
    index = rng.randrange(len(names) + 1)
    names[:] = [*names[:index], *rng.sample(NAMES, rng.randrange(2)), *names[index + rng.randrange(2) :]]


def change_operator(rng, model):
    node = pick(rng, model, onnx.NodeProto)
    node.op_type, node.domain = rng.choice(OPERATORS), rng.choice(["", "", "", "local", "ai.onnx", "other"])


def label(rng, model):
    pick(rng, model, onnx.NodeProto).name = rng.choice(["add", "other"])


def add_attribute(rng, model):
    name = rng.choice(["alpha", "axis", "perm", "to", "by", "value_ints"])
    value = rng.choice([1, -7, 0.5, float("inf"), "text", [1, 0], [0.5], ["a"]])
    pick(rng, model, onnx.NodeProto).attribute.append(onnx.helper.make_attribute(name, value))


def refer_to_attribute(rng, model):
    kind = rng.choice([AttributeProto.FLOAT, AttributeProto.INT])
    pick(rng, model, onnx.NodeProto).attribute.add(name="alpha", type=kind, ref_attr_name=rng.choice(["by", "lost"]))


def move_or_remove_node(rng, model):
    nodes = rng.choice(blocks(model)).node
    if len(nodes) > 1:
        node = nodes.pop(rng.randrange(len(nodes)))
        for _ in range(rng.randrange(3)):
            nodes.insert(rng.randrange(len(nodes) + 1), node)


def redeclare(rng, model):
    value = pick(rng, model, onnx.ValueInfoProto)
    shape = rng.choice([None, [], [3], ["N", 3], [2, 4], [-1, 3], [None, "M"], [0, 3]])
    value.type.CopyFrom(onnx.helper.make_tensor_type_proto(rng.choice([1, 1, 7, 9]), shape))
    if rng.random() < 0.2:
        value.ClearField("type")


def rename(rng, model):
    rng.choice([model.graph, *(pick(rng, model, onnx.ValueInfoProto) for _ in range(3))]).name = rng.choice(NAMES)


def add_weight(rng, model):
    graph = pick(rng, model, onnx.GraphProto)
    graph.initializer.add(name=rng.choice(NAMES), data_type=TensorProto.FLOAT, dims=[1], float_data=[1])


def refill(rng, model):
    tensor = pick(rng, model, TensorProto)
    element = rng.choice([1, 7, rng.choice(ELEMENT_TYPES)])
    tensor.CopyFrom(TensorProto(name=tensor.name, data_type=element, dims=rng.choice([[], [0], [2], [3], [-1], [300]])))
    field = onnx.helper.tensor_dtype_to_field(element)
    numbers = [rng.choice([0, 1, 1, 3, 200, 70000]) for _ in range(rng.choice([0, 1, 2, 3, *tensor.dims]))]
    getattr(tensor, field).extend([b"text"] * len(numbers) if field == "string_data" else numbers)


def store_externally(rng, model):
    tensor = pick(rng, model, TensorProto)
    tensor.CopyFrom(
        TensorProto(name=tensor.name, data_type=tensor.data_type, dims=tensor.dims, data_location="EXTERNAL")
    )
    tensor.external_data.add(key="location", value=rng.choice(["w.bin", "w.bin", "absent", "../w.bin", ""]))
    for key in rng.sample(["offset", "length"], rng.randrange(3)):
        tensor.external_data.add(key=key, value=rng.choice(["0", "4", "12", "16", "", "-1"]))


def change_header(rng, model):
    model.ir_version = rng.choice([0, 2, 3, 10, 99])
    imports = rng.choice([model, *model.functions]).opset_import
    del imports[rng.randrange(3) :]
    imports.add(domain=rng.choice(["", "ai.onnx", "local"]), version=rng.choice([1, 11, 20, 99]))


def change_function(rng, model):
    function = model.functions[0]
    names = rng.choice([function.input, function.output, function.attribute])
    names.append(rng.choice(["u", "v", "by", "extra"]))
    function.domain = rng.choice(["local", "local", "local", ""])


CHANGES = (
    rewire, change_operator, label, add_attribute, refer_to_attribute, move_or_remove_node, redeclare, rename,
    add_weight, refill, store_externally, change_header, change_function,
)  # fmt: skip


def changed_model(seed):
    rng, model = random.Random(seed), onnx.ModelProto()
    model.CopyFrom(PROTO)
    for change in rng.sample(CHANGES, rng.choice([1, 1, 2, 3])):
        change(rng, model)
    return model


def codes_by_form(model, folder):
    (folder / "w.bin").write_bytes(bytes(16))
    forms = {
        "binary": model.SerializeToString(),
        "text": model_text(model).encode(),
        "textproto": text_format.MessageToString(model).encode(),
        "json": json_format.MessageToJson(model).encode(),
    }
    codes = {}
    for form, content in forms.items():
        (folder / "model").write_bytes(content)
        codes[form] = sorted((each.code, each.severity) for each in opgraph.check(folder / "model"))
    return codes


@pytest.mark.parametrize("seed", range(200))
def test_every_form_gets_the_same_codes(tmp_path, seed):
    codes = codes_by_form(changed_model(seed), tmp_path)
    assert codes == dict.fromkeys(codes, codes["binary"])
