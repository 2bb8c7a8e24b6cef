import re

import onnx
import pytest
from onnxruntime.capi._pybind_state import get_all_operator_schema

from opgraph.analysis.description import describe
from opgraph.formats.onnx import runtime_schemas, schemas
from opgraph.formats.onnx.notation import OnnxNotation
from opgraph.graph.operations import Operation
from opgraph.ide.hover import hover_at
from opgraph.ide.markup import as_plain_text
from tests.formats.mxnet.symbols import symbol, var
from tests.formats.tensorflow.graphs import Raw, node, placeholder
from tests.support import analyse, analyse_file, onnx_text

PASSED_ON = onnx_text("""
g (float[2] x) => (y) { y = local.Outer <kind = 7, axis = 1> (x) }
<domain: "local", opset_import: ["" : 20, "local" : 1]>
Outer <kind, axis> (p) => (q) { q = local.Inner <target: int = @kind, along: int = @axis> (p) }
<domain: "local", opset_import: ["" : 20]>
Inner <target, along> (p) => (q) {
  r = Softmax <axis: int = @along> (p)
  q = Cast <to: int = @target> (r)
}""")


def one_node(call):
    return onnx_text(f"g (float[2] x) => (y) {{\n y = {call} (x)\n}}")


def named(text):
    return [each["type_attributes"] for each in describe(analyse(text))["graphs"][0]["nodes"]]


def hover(text, word):
    return as_plain_text(hover_at(analyse(text), text.index(word) + 1).blocks)


@pytest.mark.parametrize(
    ("call", "types"),
    [
        ("Cast <to = 7>", {"to": "int64"}),
        (
            "QuantizeLinear <axis = 1, output_dtype = 22, precision = 10>",
            {"output_dtype": "int4", "precision": "float16"},
        ),
        ("SimplifiedLayerNormalization <stash_type = 1>", {"stash_type": "float32"}),
        ("com.microsoft.GemmFloat8 <dtype = 16>", {"dtype": "bfloat16"}),
        ("com.microsoft.MatMulNBits <bits = 4, accuracy_level = 4>", {"accuracy_level": "int8"}),
        ("QuantizeLinear <output_dtype = 0>", {}),
        ("Cast <to = 99>", {}),
        ("ATen <dtype = 7>", {}),
        ("custom.Cast <to = 7>", {}),
    ],
)
def test_listings_and_dumps_name_onnx_types(tmp_path, call, types):
    assert named(one_node(call)) == [types]
    onnx.save(onnx.parser.parse_model(one_node(call)), tmp_path / "m.onnx")
    line = analyse_file(tmp_path / "m.onnx").model.text.splitlines()[-2]
    assert line.partition("  # ")[2] == ", ".join(f"{name} = {dtype}" for name, dtype in types.items())


def test_every_attribute_that_a_schema_describes_as_a_type_is_named():
    described = re.compile(r"TensorProto|data ?type (for|of|to)|precision (of|for|used)|^Output Type|stash", re.I)
    found = {
        (schema.domain, schema.name, name)
        for schema in (*onnx.defs.get_all_schemas_with_history(), *get_all_operator_schema())
        if schemas.history(schema.domain, schema.name)
        or schema.name in runtime_schemas.runtime_operators(schema.domain)
        for name, attribute in schema.attributes.items()
        if int(attribute.type) == onnx.AttributeProto.INT and described.search(attribute.description)
    }
    assert {("", "Cast", "to"), ("com.microsoft", "GemmFloat8", "dtype")} < found
    numbering = OnnxNotation().type_numbering
    assert [(op, name) for domain, op, name in found if not numbering(Operation(op, domain=domain), name)] == []


def test_a_type_is_followed_through_calls():
    assert named(PASSED_ON) == [{"kind": "int64"}]
    assert "In y (local.Outer): 7 (int64)" in hover(PASSED_ON, "target: int")


def test_a_listing_names_the_default_of_a_function(tmp_path):
    onnx.save(
        onnx.parser.parse_model(PASSED_ON.replace("<target, along>", "<target = 6, along = 1>")), tmp_path / "m.onnx"
    )
    listing = analyse_file(tmp_path / "m.onnx").model.text
    assert "Inner <target = 6, along = 1> (  # target = int32\n" in listing
    assert named(listing) == [{"kind": "int64"}]


def test_hovers_name_the_value_and_the_default():
    text = one_node("LayerNormalization <stash_type = 16>")
    assert {"Here: bfloat16", "Attribute of LayerNormalization, by default 1 (float32)."} < {
        *hover(text, "stash_type").splitlines()
    }
    assert "- stash_type = 16 is bfloat16" in hover(text, "LayerNormalization")
    assert "stash_type: int = 1 (float32)" in hover(text, "LayerNormalization")


def test_mxnet_has_numbers_of_its_own():
    text = symbol(var("data", __dtype__=4, __storage_type__=0))
    assert named(text) == [{"__dtype__": "int32"}]
    assert "Here: int32" in hover(text, "__dtype__")


def test_tensorflow_text_may_have_a_number_too():
    text = placeholder("x", [2]) + node("y", "Cast", "x", SrcT="DT_FLOAT", DstT=Raw("type: 9"))
    assert named(text)[1] == {"SrcT": "float32", "DstT": "int64"}
    assert "Here: int64" in hover(text, "DstT")
