"""A text is edited only where the model changed."""

import json
import random
from pathlib import Path

import onnx
import pytest
from google.protobuf import json_format, text_format
from onnx import TensorProto, helper

from opgraph.formats.onnx.rewrite.patching import edits_between
from opgraph.formats.onnx.roundtrip.parsing import parse
from opgraph.formats.onnx.roundtrip.printer import model_text
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.formats.onnx.roundtrip.traversal import blocks
from opgraph.graph.tensors.sources import Sources
from opgraph.text.spans import apply_edits
from opgraph.workspace import loading
from tests.support import onnx_text

TEXT = onnx_text("""
# A model.
net (
  float[1, 4] x,  # the image
  float[2] scale = {1, 2},
  bool c
) => (float[1, 4] y)  # the result
<float[1, 4] h, float[4] w = {1, 2, 3, 4.50}, float[1, 4] g>
{
  # First.
  [mul] h = Mul (x, w)  # scaled
  g = Softmax <axis=-1> (h)
  y = If (c) <
    then_branch = yes () => (float[1, 4] a) {
      a = local.Twice (g)  # doubled
    },
    else_branch = no () => (float[1, 4] b) { b = Sub (h, x) }
  >
}

<domain: "local", opset_import: ["" : 20]>
Twice (p) => (q) { q = Add (p, p) }
""")
MODEL = parse(TEXT, "text")
PRINTINGS = [
    TEXT,
    TEXT.replace("\n", "\r\n"),
    model_text(MODEL),
    onnx.printer.to_text(MODEL),
    text_format.MessageToString(MODEL),
    text_format.MessageToString(MODEL, as_one_line=True, use_short_repeated_primitives=True),
    json_format.MessageToJson(MODEL),
    json.dumps(json_format.MessageToDict(MODEL, preserving_proto_field_name=True), separators=(",", ":")),
]


def patched(text, change):
    source = loading.read_text(text)
    old = parse(text, source.model.syntax)
    new = copy_of(old)
    change(new)
    edits = edits_between(source.analysis(), old, new, Sources(Path()))
    return None if edits is None else apply_edits(text, edits)


def free_the_batch(model):
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    model.graph.node[1].attribute[0].i = 1
    model.graph.node.insert(1, helper.make_node("Shape", ["x"], ["x/shape"]))
    model.graph.initializer.append(helper.make_tensor("one", TensorProto.INT64, [1], [1]))
    model.graph.node[3].attribute[0].g.node[0].input[0] = "h"
    model.opset_import[0].version = 21


def test_only_what_differs_is_edited():
    assert patched(TEXT, free_the_batch) == (
        TEXT.replace("float[1, 4] x", "float[batch, 4] x")
        .replace("  g = Softmax <axis=-1>", '  "x/shape" = Shape (x)\n  g = Softmax <axis = 1>')
        .replace("float[1, 4] g>", "float[1, 4] g, int64[1] one = {1}>")
        .replace("Twice (g)", "Twice (h)")
        .replace('"" : 20', '"" : 21', 1)
    )


def test_textproto_keeps_its_comments():
    text = text_format.MessageToString(MODEL).replace("\n", "  # kept\n")
    assert patched(text, free_the_batch).count("# kept") == text.count("# kept")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(float[1] y) {", "(float[1] y) <int64[1] one = {1}> {"),
        ("(float[1] y)  # out\n{", "(float[1] y)  # out\n<\n  int64[1] one = {1}\n>\n{"),
    ],
)
def test_the_first_weight_gets_its_brackets(old, new):
    text = onnx_text(f"net (float[1] x) => {old} y = Neg (x) }}")
    weight = helper.make_tensor("one", TensorProto.INT64, [1], [1])
    assert patched(text, lambda model: model.graph.initializer.append(weight)) == text.replace(old, new)


def test_no_edits_are_given_for_what_the_text_cannot_say():
    assert patched(TEXT, lambda model: setattr(model.graph.node[0], "doc_string", "new")) is None


def change_at_random(model, chance):
    for step in range(chance.randint(1, 5)):
        block, name = chance.choice(blocks(model)), f"new.{step}"
        is_graph, index = isinstance(block, onnx.GraphProto), chance.randrange(len(block.node))
        match chance.randrange(10):
            case 0:
                block.node.insert(chance.randint(0, len(block.node)), helper.make_node("Elu", ["x"], [name], alpha=0.1))
            case 1 if len(block.node) > 1:
                del block.node[index]
            case 2:
                block.node[index].input[0] = name
            case 3:
                block.node[index].input.append(name)
            case 4:
                block.node.append(copy_of(block.node[index]))
                del block.node[index]
            case 5 if is_graph:
                block.initializer.append(helper.make_tensor(name, TensorProto.INT64, [2], [-1, 2**60 + 1]))
            case 6 if is_graph:
                block.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", None]))
            case 7 if block.value_info:
                del block.value_info[chance.randrange(len(block.value_info))]
            case 8 if is_graph:
                block.output[0].type.tensor_type.shape.dim[0].dim_param = name
            case 9:
                del model.functions[:]
                model.ir_version = 9


@pytest.mark.parametrize("printing", range(len(PRINTINGS)))
def test_any_change_of_statements_has_edits(printing):
    for seed in range(15):
        chance = random.Random(seed)
        assert patched(PRINTINGS[printing], lambda model, chance=chance: change_at_random(model, chance)), seed
