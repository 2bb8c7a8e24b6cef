"""One node at a time. An operand is a shape (a tuple), or the value of an int32 constant."""

import pytest

from opgraph.analysis.order import compute_order
from opgraph.analysis.receptive_field import receptive_fields
from opgraph.analysis.resolution import input_size, output_size
from opgraph.formats.tensorflow.operators import OPERATORS
from opgraph.formats.tensorflow.schemas import registry
from opgraph.graph.types import show_shape
from opgraph.workspace.given_shapes import parse_input, parse_resolution
from tests.formats.tensorflow.graphs import FLOAT, INT, const, graph, node, placeholder, shape, weight
from tests.support import analyse, findings, marks, type_of

IMAGE = (2, 9, 12, 4)
ONES = [1, 1, 1, 1]


def applied(op, operands, attributes):
    names = [f"in{index}" for index in range(len(operands))]
    sources = [
        placeholder(name, each) if isinstance(each, tuple) else const(name, each)
        for name, each in zip(names, operands, strict=True)
    ]
    signature = registry().find(op).attributes
    types = {
        name: FLOAT if name in ("T", "Tparams") else INT for name, each in signature.items() if each.kind == "type"
    }
    return analyse(graph(*sources, node("y", op, *names, **types | attributes)))


def sliding(padding="VALID", strides=ONES, **more):
    return {"strides": strides, "padding": padding, **more}


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "expected"),
    [
        ("Conv2D", [IMAGE, (3, 2, 4, 8)], sliding(strides=[1, 2, 3, 1]), "[2, 4, 4, 8]"),
        ("Conv2D", [IMAGE, (3, 3, 2, 8)], sliding("SAME", [1, 2, 2, 1]), "[2, 5, 6, 8]"),
        ("Conv2D", [IMAGE, (3, 3, 4, 8)], sliding(dilations=[1, 2, 3, 1]), "[2, 5, 6, 8]"),
        ("Conv2D", [IMAGE, (3, 3, 9, 8)], sliding(strides=[1, 1, 2, 1], data_format="NCHW"), "[2, 8, 5, 2]"),
        (
            "Conv2D",
            [IMAGE, (3, 3, 4, 8)],
            sliding("EXPLICIT", explicit_paddings=[0, 0, 1, 2, 0, 1, 0, 0]),
            "[2, 10, 11, 8]",
        ),
        ("Conv3D", [(*IMAGE, 1), (2, 2, 2, 1, 3)], sliding(strides=[1, *ONES]), "[2, 8, 11, 3, 3]"),
        ("DepthwiseConv2dNative", [IMAGE, (3, 3, 4, 2)], sliding(), "[2, 7, 10, 8]"),
        ("Conv2DBackpropInput", [[2, 18, 23, 5], (3, 3, 5, 4), IMAGE], sliding("SAME", [1, 2, 2, 1]), "[2, 18, 23, 5]"),
        ("MaxPool", [IMAGE], sliding(strides=[1, 2, 2, 1], ksize=[1, 3, 2, 1]), "[2, 4, 6, 4]"),
        ("MaxPool", [IMAGE], sliding(strides=[1, 1, 1, 2], ksize=[1, 1, 1, 2]), "[2, 9, 12, 2]"),
        ("FusedBatchNormV3", [IMAGE, (4,), (4,), (0,), (0,)], {"U": FLOAT}, "[2, 9, 12, 4] [4] [4] [4] [4] [...]"),
        ("BiasAdd", [IMAGE, (9,)], {"data_format": "NCHW"}, "[2, 9, 12, 4]"),
        ("SpaceToBatchND", [IMAGE, [2, 3], [[0, 1], [0, 0]]], {}, "[12, 5, 4, 4]"),
        ("BatchToSpaceND", [IMAGE, [2, 1], [[0, 1], [2, 0]]], {}, "[1, 17, 10, 4]"),
        ("DepthToSpace", [IMAGE], {"block_size": 2}, "[2, 18, 24, 1]"),
        ("ResizeBilinear", [IMAGE, [5, 7]], {}, "[2, 5, 7, 4]"),
        ("MatMul", [(3, 2), (5, 3)], {"transpose_a": True, "transpose_b": True}, "[2, 5]"),
        ("BatchMatMulV2", [IMAGE, (1, 4, 5)], {}, "[2, 9, 12, 5]"),
        ("Einsum", [IMAGE, (4, 5)], {"N": 2, "equation": "...c,cd->...d"}, "[2, 9, 12, 5]"),
        ("Mean", [IMAGE, [1, -2]], {"keep_dims": True}, "[2, 1, 1, 4]"),
        ("ArgMax", [IMAGE, -1], {}, "[2, 9, 12]"),
        ("TopKV2", [(2, 5), 3], {}, "[2, 3] [2, 3]"),
        ("Reshape", [IMAGE, [-1, 8]], {}, "[108, 8]"),
        ("Concat", [1, (2, 3), (2, 4)], {"N": 2}, "[2, 7]"),
        ("Pack", [(2, 3), (2, 3)], {"N": 2, "axis": -2}, "[2, 2, 3]"),
        ("Unpack", [(2, 3)], {"num": 2}, "[3] [3]"),
        ("SplitV", [(2, 9), [2, -1], 1], {"num_split": 2}, "[2, 2] [2, 7]"),
        ("Pad", [(2, 3), [[1, 2], [0, 4]]], {}, "[5, 7]"),
        ("Slice", [(5, 6), [1, 2], [-1, 3]], {}, "[4, 3]"),
        ("StridedSlice", [IMAGE, [0, 1], [0, -1], [1, 2]], {"begin_mask": 1, "end_mask": 1}, "[2, 4, 12, 4]"),
        ("StridedSlice", [(5,), [0], [0], [-2]], {"begin_mask": 1, "end_mask": 1}, "[3]"),
        (
            "StridedSlice",
            [IMAGE, [0, 0, -1], [0, 0, 0], [1, 1, 1]],
            {"ellipsis_mask": 1, "new_axis_mask": 2, "shrink_axis_mask": 4},
            "[2, 9, 12, 1]",
        ),
        ("GatherV2", [IMAGE, [[0], [1]], 2], {"batch_dims": 1}, "[2, 9, 1, 4]"),
        ("OneHot", [[0, 1], 7, (), ()], {"axis": 0}, "[7, 2]"),
        ("BroadcastGradientArgs", [[2, 3, 4], [4]], {"T": INT}, "[0] [2]"),
        ("Qr", [(5, 3)], {}, "[5, 3] [3, 3]"),
    ],
)
def test_result_shapes(op, operands, attributes, expected):
    analysis = applied(op, operands, attributes)
    results = analysis.results(analysis.model.main.nodes[-1])
    assert [code for code, _ in marks(analysis)] == (["training-mode"] if op == "FusedBatchNormV3" else [])
    assert " ".join(show_shape(analysis.type_of(value).shape) for value in results) == expected


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "words"),
    [
        ("Conv2D", [IMAGE, (3, 3, 3, 8)], sliding(), "has 4 channels on axis 3"),
        ("Conv2D", [IMAGE, (11, 3, 4, 8)], sliding(), "A window of 11 does not fit"),
        ("Conv2D", [IMAGE, (3, 3, 4, 8)], sliding(strides=[2, 2]), "'strides' needs 4 elements"),
        ("Conv2DBackpropInput", [[2, 16, 24, 5], (3, 3, 5, 4), IMAGE], sliding("SAME", [1, 2, 2, 1]), "must be 8"),
        ("MaxPool", [(1, 1, 1, 4)], sliding(strides=[1, 2, 2, 1], ksize=[1, 2, 2, 1]), "A window of 2 does not fit"),
        ("BiasAdd", [IMAGE, (9,)], {}, "must be equal"),
        ("Slice", [(5,), [3], [3]], {}, "does not have 3 elements from 3 on"),
        ("StridedSlice", [(5,), [5], [6], [1]], {"shrink_axis_mask": 1}, "Index 5 is out of range"),
        ("Pad", [(2, 3), [[1, 2]]], {}, "must have shape [2, 2]"),
        ("Range", [0, [1, 2], 1], {}, "rank 0 is needed"),
        ("SpaceToDepth", [IMAGE], {"block_size": 2}, "is 9, which does not divide by 2"),
    ],
)
def test_mismatches(op, operands, attributes, words):
    (finding,) = findings(applied(op, operands, attributes))
    assert words in finding.message


def test_every_rule_is_for_a_registered_operator():
    assert {name for domain, name in OPERATORS if not domain} <= registry().places.keys()


def test_sizes_pass_through_tensors():
    text = graph(
        placeholder("x", [None, 4, 6]),
        node("shape", "Shape", "x", T=FLOAT),
        const("zero", [0]),
        const("one", [1]),
        node("batch", "StridedSlice", "shape", "zero", "one", "one", T=INT, Index=INT, shrink_axis_mask=1),
        const("rest", -1),
        node("target", "Pack", "batch", "rest", T=INT, N=2),
        node("y", "Reshape", "x", "target", T=FLOAT),
    )
    assert str(type_of(analyse(text), "y")) == "float32[?, 24]"
    assert str(type_of(analyse(text, parse_input("x=n,4,6")), "y")) == "float32[n, 24]"


def test_a_handle_carries_its_variables_type():
    variable = node("v", "VarHandleOp", dtype=FLOAT, shape=shape([3, 5]))
    analysis = analyse(graph(variable, node("y", "ReadVariableOp", "v", dtype=FLOAT)))
    assert analysis.notation.show_type(type_of(analysis, "v")) == "resource(float32[3, 5])"
    assert str(type_of(analysis, "y")) == "float32[3, 5]"
    assert marks(analyse(graph(variable, node("y", "ReadVariableOp", "v", dtype=INT)))) == [("type-mismatch", 2)]


def test_a_list_keeps_its_length_until_its_members_shape_is_stated():
    nodes = [
        const("any", -1),
        const("count", 7),
        const("member", [2, 3]),
        node("list", "TensorListReserve", "any", "count", element_dtype=FLOAT, shape_type=INT),
        node("y", "TensorListStack", "list", "member", element_dtype=FLOAT),
    ]
    assert str(type_of(analyse(graph(*nodes)), "y")) == "float32[7, 2, 3]"


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_order_resolution_and_field_follow_the_data_format(layout):
    def spread(height, width, other=1):
        return [other, height, width, other] if layout == "NHWC" else [other, other, height, width]

    text = graph(
        placeholder("x", None),
        const("margins", spread([1, 1], [0, 0], [0, 0])),
        node("pad", "Pad", "x", "margins", T=FLOAT),
        weight("w", [3, 5, 3, 8]),
        node("conv", "Conv2D", "pad", "w", T=FLOAT, **sliding(strides=spread(2, 1), data_format=layout)),
        node("pool", "MaxPool", "conv", **sliding(ksize=spread(2, 2), strides=spread(2, 2), data_format=layout)),
        node("custom", "Custom", "pool"),
        node("after", "Relu", "custom", T=FLOAT),
        node("waits", "Relu", "x", "^after", T=FLOAT),
    )
    analysis = analyse(text, parse_resolution("x=32x20"))
    nodes = {each.label: each for each in analysis.model.main.nodes}
    assert [compute_order(analysis, nodes[name]) for name in ("x", "pool", "after", "waits")] == [0, 3, 5, 1]
    assert (input_size(analysis, nodes["conv"]), output_size(analysis, nodes["pool"])) == ((34, 20), (8, 8))
    assert output_size(analysis, nodes["after"]) is None
    assert receptive_fields(analysis)[nodes["pool"]] == ((5, 6), (4, 2), (1, 0))
