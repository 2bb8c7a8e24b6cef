import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from opgraph.errors import RefusalError
from opgraph.formats.onnx.schemas import newest_version
from tests.formats.onnx.operators.random_graphs import random_graph
from tests.formats.onnx.rewrite.running import (
    assert_same,
    operators_of,
    parsed,
    random_feeds,
    results,
    rewritten,
    with_outputs,
)

SIZES = {"n": 2, "m": 7}
IMAGE = "float[n, 4, 6, m] x"


def model_of(opset, nodes, inputs=IMAGE, weights="", functions=""):
    """Its outputs are the values whose names start with y. Their types are left to the runtime."""
    model = parsed(f"g ({inputs}) => () <{weights}> {{ {nodes} }}\n{functions}", opset)
    names = [name for node in model.graph.node for name in node.output if name.startswith("y")]
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    return model


def converted(model, opset):
    """Also checks that the result computes the same, and that its nodes are valid."""
    new, said = rewritten(model, opset=opset)
    feeds = random_feeds(model, SIZES)
    assert_same(results(new, feeds), results(model, feeds))
    assert {each.version for root in (new, *new.functions) for each in root.opset_import if not each.domain} == {opset}
    return new, said


# Each row has an opset, another one, and the arguments of `model_of`. The model goes there and back.
ROUND_TRIPS = [
    (9, 13, "y = Slice <starts = [1], ends = [-1], axes = [2]> (x)"),
    (9, 13, "y, y2 = TopK <k = 2> (x)"),
    (9, 13, "y = Clip <min = -0.5> (x)"),
    (9, 13, "y = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 1.5> (x)"),
    (9, 13, "y, unread = Dropout <ratio = 0.25> (x)"),
    (9, 19, "y = Upsample (x, s)", IMAGE, "float[4] s = {1, 1, 1.5, 3}"),
    (9, 19, 'y = Upsample <mode = "linear"> (x, s)', IMAGE, "float[4] s = {1, 1, 1.5, 3}"),
    (9, 18, "y = Scatter (x, i, u)", "float[3] x, int64[1] i, float[1] u"),
    (10, 13, "y = Resize (x, s)", IMAGE, "float[4] s = {1, 1, 0.7, 0.4}"),
    (11, 13, "y = Softmax (x)  y2 = LogSoftmax <axis = 2> (x)  y3 = Hardmax <axis = 3> (x)"),
    (11, 18, "y = ReduceSum <axes = [1, -1]> (x)  y2 = ReduceMax <axes = [1], keepdims = 0> (x)  y3 = ReduceL2 (x)"),
    (11, 13, "u = Unsqueeze <axes = [0, -1]> (x)  y = Squeeze <axes = [0]> (u)"),
    (11, 18, "y, y2 = Split <axis = 1> (x)  y3, y4 = Split <axis = 2, split = [2, 4]> (x)"),
    (
        *(
            11,
            13,
            'y = Resize <coordinate_transformation_mode = "tf_half_pixel_for_nn", nearest_mode = "floor"> (x, e, e, s)',
        ),
        *(IMAGE, "float[0] e = {}, int64[4] s = {2, 4, 13, 4}"),
    ),
    (11, 9, "y = Gemm (x, x)  y2 = Concat <axis = -1> (x, x)  y3 = Unsqueeze <axes = [-1]> (x)", "float[3, 3] x"),
    (11, 9, "y = Gather (x, i)  y2 = Flatten <axis = -1> (x)", "float[3, 3] x", "int64 i = {-1}"),
    (12, 10, "y = Clip (x, low, high)", IMAGE, "float low = {1}, float high = {0.5}"),
    (11, 10, 'y = DepthToSpace <blocksize = 2, mode = "CRD"> (x)'),
    (13, 11, "y = Softmax <axis = 1> (x)  y2 = LogSoftmax (x)  y3 = Hardmax <axis = -2> (x)"),
    (13, 11, "y = Max (x, z)  y2 = Min (x, z, x)  y3 = Clip (x, z)", "int64[m] x, int64 z"),
    (13, 11, "y = Pow (x, two)  y2 = LessOrEqual (x, y)", IMAGE, "int64 two = {2}"),
    (13, 11, "c = Constant <value_floats = [1.0]> ()  y = Add (x, c)"),
    (13, 11, "a = Shape (z)  y, y2 = Split <axis = -1> (x, a)", "float[3, 9] x, float[n, m] z"),
    (13, 11, 'y = Resize <mode = "linear"> (x, "", s)', IMAGE, "float[4] s = {1, 1, 2, 0.5}"),
    (13, 16, "y = RoiAlign (x, r, i)", IMAGE, "float[1, 4] r = {0, 1, 3, 4}, int64[1] i = {1}"),
    (14, 11, "y = Trilu (x)  y2 = Trilu <upper = 0> (x, k)", IMAGE, "int64 k = {-1}"),
    (14, 13, "y = Trilu (x)", "bool[m, 3] x"),
    (14, 13, "y = Add (x, x)  y2 = Relu (x)", "int8[m] x"),
    (14, 13, "y = HardSwish (x)"),
    (14, 13, "y = Reshape <allowzero = 1> (x, s)", IMAGE, "int64[2] s = {-1, 3}"),
    (15, 11, "y = Shape <start = -3, end = 3> (x)  y2 = CastLike (y, x)"),
    (17, 11, "y, y2, y3 = LayerNormalization <axis = 1, epsilon = 0.5> (x, s, s)", "float[n, 3, 4] x, float[3, 4] s"),
    (17, 20, "y = DFT (x)", "float[n, 4, 3, 1] x"),
    (17, 20, 'y = GridSample <mode = "bicubic"> (x, g)', f"{IMAGE}, float[n, 2, 2, 2] g"),
    (18, 17, "y, y2, y3 = Split <num_outputs = 3, axis = -1> (x)  y4, y5 = Split <num_outputs = 2, axis = 1> (x)"),
    (18, 17, "y, y2 = Split <num_outputs = 2> (x)", "float[5] x"),
    (18, 17, "y = ReduceSumSquare <noop_with_empty_axes = 1> (x)  y2 = Mish (x)"),
    (18, 17, 'y = Pad (x, p, "", a)', IMAGE, "int64[2] p = {1, 2}, int64[1] a = {-2}"),
    (18, 17, 'y = Pad (x, p, "", a)', f"{IMAGE}, int64[4] p", "int64[2] a = {3, 1}"),
    (18, 17, 'y = Resize <axes = [3, 2]> (x, "", "", s)', IMAGE, "int64[2] s = {3, 9}"),
    (18, 17, 'y = Resize <axes = [3]> (x, "", s)', IMAGE, "float[1] s = {2}"),
    (18, 21, "y = GroupNormalization <num_groups = 2> (x, s, b)", f"{IMAGE}, float[2] s, float[2] b"),
    (18, 17, "y = GroupNormalization <num_groups = 2> (x, s, b)", f"{IMAGE}, float[2] s, float[2] b"),
    (19, 18, 'y = Pad <mode = "wrap"> (x, p)', IMAGE, "int64[8] p = {0, 1, 2, 0, 0, 0, 3, 0}"),
    (20, 11, 'y = Gelu (x)  y2 = Gelu <approximate = "tanh"> (x)'),
    (20, 17, "y = DFT (x)", "float[n, 4, 3, 1] x"),
    (20, 17, "y = ReduceMax (x)  y2 = ReduceMin (x)", "bool[m] x"),
    (21, 13, "y = QuantizeLinear <output_dtype = 3> (x, s)", IMAGE, "float[4] s = {0.1, 0.2, 0.3, 0.4}"),
    (22, 17, "y = MaxPool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (x)"),
    (23, 11, "y = RMSNormalization (x, s)", f"{IMAGE}, float[m] s"),
    (23, 17, "y = Attention <is_causal = 1> (x, k, k)", "float[n, 4, m, 8] x, float[n, 2, m, 8] k"),
    (23, 24, "y = Attention (x, x, x, k)", "float[n, 2, m, 8] x, float[m, m] k"),
    (23, 17, "y = RotaryEmbedding (x, c, s)", "float[n, 2, m, 8] x, float[n, m, 4] c, float[n, m, 4] s"),
    (24, 17, "y = Swish <alpha = 0.5> (x)"),
]


@pytest.mark.parametrize("row", ROUND_TRIPS, ids=lambda row: f"{row[0]}-{row[1]}-{row[2][:40]}")
def test_a_node_computes_the_same_there_and_back(row):
    source, goal, *arguments = row
    converted(converted(model_of(source, *arguments), goal)[0], source)


@pytest.mark.parametrize("weights", ["float[4] t = {1, 1, 0.7, 1.6}", "float[4] t = {1, 1, 2.5, 1}"])
def test_the_nearest_element_is_rounded_as_before_along_each_axis(weights):
    converted(model_of(10, "s = Abs (t)  y = Resize (x, s)", IMAGE, weights), 11)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", ["n, 3, m, 4", "n, 3, 5, 4"]),
        ("bsnd,ndh->hbs", ["n, m, 3, 4", "3, 4, 5"]),
        ("...ij,...j", ["n, 3, m, 4", "1, 3, 4"]),
        ("ij,jk", ["m, 3", "1, 4"]),
        ("i,j", ["m", "3"]),
        ("i,i", ["m", "m"]),
        ("ij->j", ["m, 3"]),
        ("ij", ["m, 3"]),
        ("ab,bc,cd->da", ["n, 3", "3, 4", "4, m"]),
    ],
)
def test_einsum(equation, shapes):
    names = "abc"[: len(shapes)]
    inputs = ", ".join(f"float[{shape}] {name}" for name, shape in zip(names, shapes, strict=True))
    converted(model_of(12, f'y = Einsum <equation = "{equation}"> ({", ".join(names)})', inputs), 11)


def test_old_broadcasting_and_weights_that_are_inputs():
    nodes = "a = Add <broadcast = 1, axis = 1> (x, w)  y = PRelu (a, w)"
    model = model_of(6, nodes, "float[1, 2, 3, 2] x, float[2] w", "float[2] w = {1, -2}")
    model.ir_version = 3
    new, _ = rewritten(model, opset=13)
    feeds, w = random_feeds(model), np.float32([1, -2]).reshape(2, 1, 1)
    a = feeds["x"] + w
    assert_same(results(new, feeds), [np.where(a < 0, a * w, a)])
    assert ([each.name for each in new.graph.input], new.ir_version) == (["x"], 7)


def test_a_mask_of_one_column_is_still_broadcast():
    inputs = "float[1, 2, m, 8] x, float[m, 1] k"
    new, _ = rewritten(model_of(23, "y = Attention (x, x, x, k)", inputs), opset=24)
    feeds = random_feeds(new, SIZES)
    assert_same(results(new, feeds), results(model_of(23, "y = Attention (x, x, x)", inputs), feeds))


def test_a_recurrent_node_with_the_batch_first():
    inputs = "float[n, m, 3] x, float[1, 12, 3] w, float[1, 12, 4] r"
    model = model_of(14, "y, y2 = GRU <hidden_size = 4, layout = 1> (x, w, r)", inputs)
    feeds = random_feeds(model, SIZES)
    assert_same(results(rewritten(model, opset=13)[0], feeds), ReferenceEvaluator(model).run(None, feeds))


def test_bodies_are_converted_and_read_constants_from_outside():
    branches = """then_branch = t () => (float[?, ?, ?, ?] r) { g = Gelu (x)  r = ReduceMean (g, a) },
        else_branch = e () => (float[?, ?, ?, ?] r) { r = ReduceMax (x, a) }"""
    nodes = f"d = Not (c)  y = If <{branches}> (c)  y2 = If <{branches}> (d)"
    new, _ = converted(model_of(20, nodes, f"{IMAGE}, bool c", "int64[1] a = {1}"), 11)
    assert "a" not in [each.name for each in new.graph.initializer]


def function(signature, nodes, opset):
    return f'<domain: "local", opset_import: ["" : {opset}, "local" : 1]> {signature} {{ {nodes} }}'


def test_functions_stay_functions():
    functions = function("f (a) => (b)", "g = Gelu (a)  b = Softmax <axis = 1> (g)", 20)
    new, _ = converted(model_of(20, "h = local.f (x)  y = local.f (h)", functions=functions), 11)
    assert (operators_of(new), new.ir_version) == (["f", "f"], 8)


def test_functions_are_inlined_if_a_step_depends_on_the_call_and_keep_their_defaults():
    functions = function("f <along: ints = [1]> (a) => (b)", "b = ReduceMean <axes: ints = @along> (a)", 17)
    new, said = converted(model_of(17, "y = local.f (x)  y2 = local.f <along = [2]> (x)", functions=functions), 18)
    assert not new.functions
    assert "Inlined 1 function" in said


def test_functions_are_inlined_if_the_opset_lacks_the_type_of_one_call():
    functions = function("f (a) => (b)", "b = Max (a, a)", 13)
    model = model_of(13, "y = local.f (x)  y2 = local.f (i)", "float[m] x, int64[m] i", functions=functions)
    assert operators_of(converted(model, 11)[0]) == ["Max", "Greater", "Where"]


def test_a_default_that_becomes_an_attribute_can_no_longer_be_fed():
    inputs, weights = f"{IMAGE}, int64[1] a, float w", "int64[1] a = {-1}, float w = {2}"
    new, said = converted(model_of(18, "b = Neg (a)  r = ReduceMean (x, b)  y = Mul (r, w)", inputs, weights), 17)
    assert [each.name for each in new.graph.input] == ["x", "w"]
    assert "were also inputs, and are no longer" in said


def test_labels_and_what_was_not_touched_stay():
    model = model_of(20, "[act] g = Gelu (x)  [last] y = Relu (g)  [idle] z = Neg (x)", weights="float spare = {1}")
    model.doc_string = model.graph.node[0].doc_string = "words"
    helper.set_metadata_props(model.graph.node[0], {"namespace": "block"})
    new, said = converted(model, 17)
    (heir,) = (node for node in new.graph.node if node.output == ["g"])
    assert (heir.name, heir.doc_string, heir.metadata_props) == ("act", "words", model.graph.node[0].metadata_props)
    assert (new.doc_string, new.graph.node[-2:]) == ("words", model.graph.node[-2:])
    assert new.graph.initializer[0].name == "spare"
    assert said == "Converted from opset 20 to 17, and from IR 10 to 8. Wrote 1 Gelu node with other operators."


def test_nodes_out_of_order_are_all_kept():
    converted(model_of(20, "y = Gelu (b)  b = Neg (a)  a = Abs (x)"), 17)


def test_a_change_of_precision_and_of_empty_tensors_is_told():
    model = model_of(20, "y = CumSum (x, a)", "float16[m] x", "int64 a = {0}")
    assert "Precision is higher in 1 CumSum" in rewritten(model, opset=13)[1]
    model = model_of(14, "s = Shape (z)  y = Reshape <allowzero = 1> (x, s)", "float[n, m] x, float[m, n] z")
    assert "if a tensor is empty" in converted(model, 13)[1]


@pytest.mark.parametrize(
    ("source", "goal", "nodes", "words"),
    [
        (18, 17, "[mean] y = ReduceMean (x, i)", "ReduceMean node 'mean': 'i' would have to be a constant"),
        (18, 17, 'y = Resize <antialias = 1, mode = "linear"> (x, "", s)', "no attribute 'antialias'"),
        (18, 17, "y = BitwiseNot (i)", "opset 17 has no such operator"),
        (18, 16, 'y = ScatterElements <reduction = "max"> (s, i, half)', "cannot be 'max'"),
        (16, 15, "y = RoiAlign (x, r, i)", "half_pixel"),
        (14, 13, "y = Reshape <allowzero = 1> (e, flat)", "the size 0"),
        (14, 13, "y = Reshape <allowzero = 1> (e, i)", "the size 0"),
        (21, 22, "y = MaxPool <kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1> (x)", "last window"),
        (21, 20, "y = Cast <to = 22> (x)", "cannot be int4"),
        (13, 12, "y = QuantizeLinear (x, s)", "one scale"),
        (13, 11, "y, y2 = Dropout (x)", "mask is read"),
        (12, 11, 'y = Einsum <equation = "abbc"> (z)', "no such operator, and it takes a diagonal"),
        (13, 11, "y = Softmax <axis = 9> (x)", "it has a fault"),
        (11, 10, "y = Resize (x, e, s)", "asymmetric"),
        (11, 8, "y = Relu (x)", "before 9"),
        (11, newest_version("") + 1, "y = Relu (x)", "knows opsets up to"),
    ],
)
def test_refusals(source, goal, nodes, words):
    inputs = f"{IMAGE}, int64[1] i, float[1, 4] r, float[1] half, float[2, 2, 2, 2] z"
    model = model_of(source, nodes, inputs, "float[4] s = {1, 1, 2, 2}, float[0] e = {}, int64[2] flat = {3, 0}")
    with pytest.raises(RefusalError, match=words):
        rewritten(model, opset=goal)


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(seed):
    graph = random_graph(seed, attempts=12, least_sizes=(2,))
    model, (sizes,) = with_outputs(graph), graph.sizes
    feeds = random_feeds(model, sizes)
    expected = results(model, feeds)
    has_dilated_pool = any(
        node.op_type in ("AveragePool", "LpPool") and "dilations" in str(node) for node in model.graph.node
    )
    for opset in (19 if has_dilated_pool else 12, 24):
        model, _ = rewritten(model, opset=opset)
        onnx.checker.check_model(model)
        assert_same(results(model, feeds), expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32", "int64", "uint64"])
def test_integer_extremes_hold_over_the_whole_range(dtype):
    model = model_of(13, "y = Max (a, b)  y2 = Min (a, b)", f"{dtype}[3] a, {dtype}[3] b")
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    a, b = np.array([most, least, most - 1], dtype), np.array([1, most, most], dtype)
    found = results(rewritten(model, opset=11)[0], {"a": a, "b": b})
    assert [each.tolist() for each in found] == [np.maximum(a, b).tolist(), np.minimum(a, b).tolist()]


@pytest.mark.parametrize("opset", [17, 12])
def test_a_branch_that_never_runs_still_loads(opset):
    """ONNX's function for AffineGrid has a branch for images, which splits the five sizes of a volume in four."""
    converted(model_of(20, "y = AffineGrid (x, s)", "float[2, 3, 4] x", "int64[5] s = {2, 1, 3, 4, 5}"), opset)


@pytest.mark.parametrize("opset", [13, 11])
def test_a_scan_gets_the_ranks_that_an_old_opset_does_not_infer(opset):
    node = 'y, y2 = LinearAttention <q_num_heads = 2, kv_num_heads = 2, update_rule = "linear"> (x, x, x)'
    converted(model_of(27, node, "float[n, m, 8] x"), opset)


@pytest.mark.parametrize("kept", [0, 2])
def test_a_selection_that_may_be_empty_is_reshaped_exactly(kept):
    nodes = "c = Compress <axis = 0> (x, keep)  t = Transpose (c)  s = Shape (t)  y = Reshape <allowzero = 1> (c, s)"
    model = model_of(14, nodes, "float[3, 4] x, bool[3] keep")
    new, said = rewritten(model, opset=13)
    feeds = random_feeds(model) | {"keep": np.arange(3) < kept}
    assert_same(results(new, feeds), results(model, feeds))
    assert "empty" not in said
