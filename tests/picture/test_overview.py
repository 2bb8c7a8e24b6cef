"""What the first view says of a model, and the ways into the rest."""

import re

import pytest

from opgraph.inference.overrides import Overrides
from opgraph.picture.attributes import ordinal
from opgraph.picture.dot import to_dot
from opgraph.picture.families import family_of
from opgraph.picture.remarks import statement_key
from tests.editors.models import CROSSWISE, encoder
from tests.picture.drawn import Drawn
from tests.support import analyse, onnx_text

TIMES, DOT, GIVES = "\N{MULTIPLICATION SIGN}", "\N{MIDDLE DOT}", "\N{RIGHTWARDS ARROW}"


def test_equal_layers_are_one_box_with_their_costs():
    drawn = Drawn(encoder())
    assert drawn.titles() == ["ids", "embeddings", "Gather", "Add", "Tanh", "encoder", f"layer {TIMES}3", "MatMul", "y"]
    # Each layer has 16 multiply-adds for a token, and the head has 8.
    assert drawn.boxes[f"layer {TIMES}3"].lines == [f"48 parameters {DOT} 86% of multiply-adds", f"{GIVES} [seq, 4]"]
    assert drawn.boxes["/head/y"].lines[-1] == "14% of multiply-adds"
    assert "Shares are for seq = 128." in drawn.notes


def test_a_closed_module_names_its_parts():
    text = re.sub(r"(layer.\d)/(product|shape|split|heads)", r"\1/attention/\2", encoder())
    text = re.sub(r"(layer.\d)/(turned|shares)", r"\1/mlp/\2", text)
    assert Drawn(text).boxes[f"layer {TIMES}3"].lines[0] == "attention, mlp"


def test_a_layer_that_costs_something_else_is_not_folded():
    text = encoder().replace("Sub (x2, flat2)", "MatMul (flat2, w0)")
    assert {f"layer {TIMES}2", "layer.2"} < set(Drawn(text).titles())


def test_layers_without_names_are_found_from_their_operators():
    drawn = Drawn(encoder(5, named=False))
    repeat = drawn.boxes[f"layer {TIMES}5"]
    assert repeat.lines[0].startswith("80 parameters")
    opened = Drawn(encoder(5, named=False), open={repeat.id})
    assert [box.lines[-1] for box in opened.picture.boxes if box.parent == repeat.id] == [f"{GIVES} [seq, 4]"] * 5


def test_stages_with_other_weights_are_found_too():
    sizes = range(2, 9)
    weights = ", ".join(f"float[{n}, {n + 1}] w{n} = {{{', '.join(['1'] * n * (n + 1))}}}" for n in sizes)
    nodes = " ".join(
        f"a{n} = MatMul (x{n}, w{n}) b{n} = Relu (a{n}) c{n} = Abs (b{n}) x{n + 1} = Neg (c{n})" for n in sizes
    )
    drawn = Drawn(onnx_text(f"g (float[1, 2] x2) => (float[1, 9] x9) <{weights}> {{ {nodes} }}"))
    assert drawn.titles() == ["x2", *(f"layer.{n}" for n in range(7)), "x9"]


def test_inputs_that_are_alike_are_one_box():
    inputs = ", ".join(f"float[2] past_{n}" for n in range(6))
    names = ", ".join(f"past_{n}" for n in range(6))
    drawn = Drawn(onnx_text(f"g ({inputs}, float[1] past_9) => (float[2] y) {{ y = Sum ({names}, past_9) }}"))
    assert drawn.titles() == [f"past {TIMES}6", "past_9", "Sum", "y"]


def test_shape_arithmetic_is_left_out_and_its_result_shown():
    drawn = Drawn(encoder(), depth=9)
    assert not {"Shape", "Concat"} & set(drawn.titles())
    assert drawn.titles().count("Reshape to [seq, 2, 2]") == 3
    assert "6 nodes of shape arithmetic left out." in drawn.notes
    assert Drawn(encoder(), depth=9, shape_arithmetic=True).titles().count("Shape") == 3
    assert "halves" not in Drawn(encoder(), depth=9, weights=True).boxes


def test_a_fault_in_shape_arithmetic_is_shown():
    drawn = Drawn(encoder().replace("Concat <axis = 0> (shape1", "Concat <axis = 3> (shape1"), depth=9)
    assert drawn.faulty() == ["/encoder/layer.1/split1"]


def test_tensors_made_from_sizes_and_sizes_that_are_returned_stay():
    text = onnx_text("""
        g (float[n, 3] x) => (int64[n] positions, int64 count) <int64 zero = {0}, int64 one = {1}> {
          shape = Shape (x)
          rows = Gather (shape, zero)
          positions = Range (zero, rows, one)
          count = Size (x)
        }
    """)
    drawn = Drawn(text)
    assert drawn.titles() == ["x", "Range", "Size", "positions", "count"]
    assert "= 0, n, 1" in next(box for box in drawn.picture.boxes if box.title == "Range").lines


def test_shape_arithmetic_in_a_body_is_left_out():
    text = onnx_text("""
        g (float[n, 4] x, bool go) => (float[?, ?] y) <int64[1] last = {-1}> {
          outer = Shape <end = 1> (x)
          y = If (go) <then_branch = yes () => (float[?, ?] a) { to = Concat <axis = 0> (outer, last) a = Reshape (x, to) },
                       else_branch = no () => (float[?, ?] b) { b = Neg (x) }>
        }
    """)  # noqa: E501
    assert {"Shape", "Concat", "Reshape to [n, 4]"} & set(Drawn(text, depth=2).titles()) == {"Reshape to [n, 4]"}


def test_attributes_and_the_order_of_operands():
    drawn = Drawn(encoder(1), depth=9)
    name = "/encoder/layer.0/{}".format
    assert drawn.boxes[name("turned0")].lines[1] == "perm 0, 2, 1"
    assert drawn.arrows["/embeddings/x0", name("x1")].operand == "1st"
    assert drawn.arrows[name("flat0"), name("x1")].operand == "2nd"
    assert drawn.arrows["/embeddings/rows", "/embeddings/doubled"].operand == ""
    assert [ordinal(number) for number in (3, 11, 22, 104)] == ["3rd", "11th", "22nd", "104th"]
    pool = "y = MaxPool <kernel_shape = [3, 3], strides = [2, 2], dilations = [1, 1]> (x)"
    lines = (
        Drawn(onnx_text(f"g (float[1, 1, 9, 9] x) => (float[1, 1, 4, 4] y) {{ [pool] {pool} }}")).boxes["pool"].lines
    )
    assert lines[1] == f"kernel 3{TIMES}3 {DOT} stride 2{TIMES}2"


@pytest.mark.parametrize(
    ("operator", "family"),
    [
        ("ConvTranspose", "product"),
        ("FullyConnected", "product"),
        ("SkipLayerNormalization", "normalisation"),
        ("RandomNormal", None),
        ("LeakyRelu", "activation"),
        ("ReduceMean", "pooling"),
        ("slice_axis", "layout"),
        ("DequantizeLinear", "conversion"),
        ("Add", None),
    ],
)
def test_families(operator, family):
    assert family_of(operator) == family


def test_a_file_has_a_legend_of_what_it_draws():
    dot = to_dot(Drawn(CROSSWISE).picture)
    assert ("Activation" in dot, "Normalisation" in dot) == (True, False)


def test_a_search_counts_what_is_folded_and_opens_the_way_to_each():
    counted = Drawn(encoder(), query="softmax")
    assert counted.picture.matches == (3, None, None)
    assert [box.title for box in counted.picture.boxes if box.matches] == [f"layer {TIMES}3"]
    for number, layer in ((0, 0), (4, 1), (-1, 2)):
        drawn = Drawn(encoder(), query="Softmax", match=number)
        assert drawn.picture.matches == (3, layer, drawn.boxes[f"/encoder/layer.{layer}/shares{layer}"].id)
        assert drawn.titles().count("Softmax") == 1


def test_an_exact_match_comes_first_and_may_be_in_a_function():
    text = CROSSWISE.replace("[mix]", "[inner_call]")
    drawn = Drawn(text, query="INNER", match=0)
    assert drawn.picture.matches == (2, 0, drawn.boxes["inner"].id)


def test_a_search_shows_a_node_that_is_otherwise_left_out():
    drawn = Drawn(encoder(), query="shape1", match=0)
    assert drawn.picture.matches.box == drawn.boxes["/encoder/layer.1/shape1"].id


def test_faults_are_counted_and_stepped_through():
    text = encoder().replace("Flatten (shares0)", "Flaten (shares0)").replace("Tanh", "Tahn")
    assert Drawn(text).picture.faults == (2, None, None)
    drawn = Drawn(text, fault=1)
    assert drawn.picture.faults == (2, 1, drawn.boxes["/encoder/layer.0/flat0"].id)


def test_what_a_provider_hands_to_the_cpu_is_marked():
    text = onnx_text("g (float[2, 2] x) => (float y) { [first] a = Relu (x)  [determinant] y = Det (a) }")
    drawn = Drawn(text, Overrides(targets=("onnxruntime-cuda",)))
    assert {name: [each.kind for each in box.remarks] for name, box in drawn.boxes.items() if box.remarks} == {
        "determinant": ["cpu"]
    }


def test_a_changed_weight_marks_the_box_that_reads_it():
    analysis = analyse(encoder())
    weight = next(node for node in analysis.model.main.statements if "w1" in node.outputs)
    drawn = Drawn(encoder(), changed={statement_key(analysis, weight)})
    assert {box.title: box.remarks for box in drawn.picture.boxes if box.remarks} == {
        f"layer {TIMES}3": [("changed", "1 changed")]
    }


@pytest.mark.parametrize(
    ("shape", "operator"),
    [("[2]", "RandomNormalLike <dtype = 1>"), ("[2, 4]", "ConstantOfShape"), ("[]", "custom.Noise")],
)
def test_what_is_made_from_a_shape_and_holds_no_sizes_is_drawn(shape, operator):
    nodes = f"shape = Shape (x)  made = {operator} (shape)  grown = Exp (made)  y = Add (x, grown)"
    drawn = Drawn(onnx_text(f"g (float{shape} x) => (float{shape} y) {{ {nodes} }}"))
    assert "Exp" in drawn.titles()
    assert "1 node of shape arithmetic left out." in drawn.notes


def test_a_constant_that_is_passed_twice_is_written_twice():
    text = onnx_text("""
        g (float[9] x) => (float[3] y) <int64[1] zero = {0}, int64[1] five = {5}, int64[1] two = {2}> {
          [cut] y = Slice (x, zero, five, zero, two)
        }
    """)
    assert Drawn(text).boxes["cut"].lines[-1] == "= {0}, {5}, {0}, {2}"


def test_a_fault_that_no_box_leads_to_is_noted():
    function = '<domain: "local", opset_import: ["" : 18]> F (a) => (b) { b = Neg (missing) }'
    drawn = Drawn(onnx_text("g (float[2] x) => (float[2] y) { y = Neg (x) }\n" + function))
    assert "1 node with faults in functions that no box calls." in drawn.notes
