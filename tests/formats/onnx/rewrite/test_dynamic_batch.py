"""`rewrite --dynamic batch`. A larger batch must give what the original gives sample by sample."""

import numpy as np
import pytest

from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import DynamicAxis
from tests.formats.onnx.operators.random_graphs import random_graph
from tests.formats.onnx.rewrite.running import (
    assert_same,
    operators_of,
    parsed,
    random_feeds,
    results,
    rewritten,
    shape_of,
    with_outputs,
)

BATCH = [DynamicAxis("batch")]


def model_of(inputs, constants, body, rank, opset=20):
    declared = f"float[{', '.join('?' * rank)}] y"
    return parsed(f"g ({inputs}) => ({declared}) <{constants}> {{ {body} }}", opset)


def floats(name, *shape):
    values = np.random.default_rng(0).normal(size=shape).round(2).ravel().tolist()
    return f"float{list(shape)} {name} = {{{', '.join(map(str, values))}}}"


def ints(**lists):
    return ", ".join(f"int64[{len(each)}] {name} = {{{str(each)[1:-1]}}}" for name, each in lists.items())


def assert_batches(model, axes=BATCH, sizes=None):
    """Gives the new model, once it has run on the old batch and on three of them."""
    new, _ = rewritten(model, dynamic=axes)

    def axis_in(declaration):
        return next((axis for axis, size in enumerate(shape_of(declaration)) if "batch" in str(size)), None)

    positions = {each.name: axis_in(each) for each in new.graph.input}
    samples = [random_feeds(model, sizes, seed) for seed in range(3)]
    shared = {name: samples[0][name] for name, axis in positions.items() if axis is None}
    expected = [results(model, sample | shared) for sample in samples]
    joined = {
        name: np.concatenate([each[name] for each in samples], positions[name]) for name in positions.keys() - shared
    }
    assert_same(results(new, samples[0]), expected[0])
    whole = [
        parts[0] if axis_in(output) is None else np.concatenate(parts, axis_in(output))
        for output, *parts in zip(new.graph.output, *expected, strict=True)
    ]
    assert_same(results(new, joined | shared), whole)
    return new


X = "float[1, 4, 6] x"
HEADS = (
    "q = Transpose <perm = [1, 0, 2]> (h) k = Transpose <perm = [1, 2, 0]> (h) s = MatMul (q, k) p = Softmax (s) "
    "v = MatMul (p, q) b = Transpose <perm = [1, 0, 2]> (v) y = Reshape (b, back)"
)
SPLIT = ints(heads=[4, 2, 3], back=[1, 4, 6])
RNN = f"{floats('w', 1, 2, 6)}, {floats('r', 1, 2, 2)}, {floats('h0', 1, 1, 2)}, {ints(time=[4, 1, 6], last=[1, 2])}"
CASES = {
    "flatten": (X, ints(t=[1, -1]), "y = Reshape (x, t)", ["batch", 24]),
    "a 1 that is no batch": (X, ints(t=[1, 1, 24]), "y = Reshape (x, t)", ["batch", 1, 24]),
    "merged rows": (X, ints(t=[4, 6]), "y = Reshape (x, t)", ["4 * batch", 6]),
    "heads behind the sequence": (
        X,
        SPLIT,
        f"t = Transpose <perm = [1, 0, 2]> (x) h = Reshape (t, heads) {HEADS}",
        ["batch", 4, 6],
    ),
    "heads, with the transpose optimised away": (X, SPLIT, f"h = Reshape (x, heads) {HEADS}", ["batch", 4, 6]),
    "class token": (X, floats("c", 1, 1, 6), "y = Concat <axis = 1> (c, x)", ["batch", 5, 6]),
    "first state": (
        X,
        RNN,
        't = Reshape (x, time) a, h = RNN <hidden_size = 2> (t, w, r, "", "", h0) y = Reshape (h, last)',
        ["batch", 2],
    ),
    "a bias for each head": (
        X,
        f"{ints(t=[2, 2, 6], u=[1, 24])}, {floats('b', 2, 1, 6)}",
        "h = Reshape (x, t) a = Add (h, b) y = Reshape (a, u)",
        ["batch", 24],
    ),
    "a bias for each position, with the batch merged inside": (
        X,
        f"{ints(t=[4, 6], u=[4, 1, 6])}, {floats('b', 4, 6)}",
        "s = Transpose <perm = [1, 0, 2]> (x) h = Reshape (s, t) a = Add (h, b) c = Reshape (a, u) "
        "y = Transpose <perm = [1, 0, 2]> (c)",
        ["batch", 4, 6],
    ),
    "resize": ("float[1, 1, 2, 2] x", ints(t=[1, 1, 3, 5]), 'y = Resize (x, "", "", t)', ["batch", 1, 3, 5]),
    "squeeze of all ones": ("float[1, 4, 1] x", ints(t=[1, 4]), "s = Squeeze (x) y = Reshape (s, t)", ["batch", 4]),
    "squeezed away and put back": (
        X,
        ints(a=[0]),
        "s = Squeeze (x, a) r = Softmax (s) y = Unsqueeze (r, a)",
        ["batch", 4, 6],
    ),
    "flattened indices": (
        f"{X}, int64[1] i",
        f"{ints(t=[4, 6])}, int64 one = {{1}}",
        "f = Reshape (x, t) j = Sub (i, one) y = Gather (f, j)",
        ["batch", 6],
    ),
    "coordinates": (X, "int64[1, 2, 2] i = {0, 3, 0, 1}", "y = GatherND (x, i)", ["batch", 2, 6]),
    "assignment": (
        X,
        f"int64[1, 1, 2] i = {{0, 2}}, {floats('u', 1, 1, 6)}",
        "y = ScatterND (x, i, u)",
        ["batch", 4, 6],
    ),
    "two batches joined and cut": (
        "float[1, 6] a, float[1, 6] b",
        ints(parts=[1, 1]),
        "c = Concat <axis = 0> (a, b) r = Softmax (c) p, q = Split (r, parts) y = Sub (p, q)",
        ["batch", 6],
    ),
    "an unrolled loop": (
        X,
        f"int64 zero = {{0}}, {ints(t=[1, 24])}",
        "s = Gather (x, zero) r = Softmax (s) y = Reshape (r, t)",
        ["batch", 24],
    ),
    "a batch of 2": (
        "float[2, 1, 3] x",
        f"float[2, 1, 3] c = {{1, 2, 3, 1, 2, 3}}, {ints(t=[2, 6])}",
        "j = Concat <axis = 1> (c, x) y = Reshape (j, t)",
        ["batch", 6],
    ),
    "coordinates at a batch of 2": (
        "float[2, 4] x",
        "int64[2, 1, 2] i = {0, 3, 1, 3}",
        "y = GatherND (x, i)",
        ["batch", 1],
    ),
    "flattened data and indices": (
        f"{X}, int64[1, 3] i",
        f"{ints(t=[4, 6], flat=[3], back=[1, 3, 6])}, int64 one = {{1}}",
        "f = Reshape (x, t) j = Sub (i, one) k = Reshape (j, flat) g = Gather (f, k) y = Reshape (g, back)",
        ["batch", 3, 6],
    ),
    "a layer that reads a squeezed vector": (
        "float[1, 4, 1] x",
        f"{floats('w', 4, 2)}, {ints(t=[1, -1])}",
        "s = Squeeze (x) m = MatMul (s, w) y = Reshape (m, t)",
        ["batch", 2],
    ),
    "two transposes optimised away before a sum": (
        "float[1, 2, 3] x",
        ints(t=[1, 6, 1], last=[1]),
        "s = Transpose <perm = [1, 0, 2]> (x) r = Reshape (s, t) y = ReduceSum (r, last)",
        ["batch", 1, 1],
    ),
    "an empty constant at a batch of 2": (
        "float[2, 3] x",
        "float[2, 0] c = {}",
        "y = Concat <axis = 1> (x, c)",
        ["batch", 3],
    ),
    "int32 bounds for every axis": (
        X,
        "int32[2] starts = {0, 0}, int32[2] ends = {1, 2}",
        "y = Slice (x, starts, ends)",
        ["batch", 2, 6],
    ),
    "indices that nothing reads": (X, "", "y, i = MaxPool <kernel_shape = [2]> (x)", ["batch", 4, 5]),
    "a constant that is normalised": (X, floats("c", 1, 4, 6), "y = LayerNormalization (c, x)", ["batch", 4, 6]),
    "a spectrum": ("float[1, 4, 3, 2] x", "int64 a = {1}", 'y = DFT (x, "", a)', ["batch", 4, 3, 2]),
    "a reversed sequence": (
        X,
        ints(n=[3]),
        "y = ReverseSequence <batch_axis = 0, time_axis = 1> (x, n)",
        ["batch", 4, 6],
    ),
    "a product that transposes its heads": (
        X,
        SPLIT + ", " + ints(scores=[1, 2, 4, 4]),
        "t = Transpose <perm = [1, 0, 2]> (x) h = Reshape (t, heads) "
        "s = com.microsoft.FusedMatMul <transBatchA = 1, transBatchB = 1, transB = 1> (h, h) y = Reshape (s, scores)",
        ["batch", 2, 4, 4],
    ),
    "a fused norm behind the sequence": (
        X,
        floats("g", 6),
        "t = Transpose <perm = [1, 0, 2]> (x) n = com.microsoft.SkipLayerNormalization (t, t, g) "
        "y = Transpose <perm = [1, 0, 2]> (n)",
        ["batch", 4, 6],
    ),
    "quantised operators": (
        "float[1, 2] x",
        "float s = {0.02}, uint8 z = {128}, uint8[1, 1] c = {7}, uint8[3, 2] w = {1, 99, 200, 4, 255, 6}, "
        "float[2] scales = {0.01, 0.02}, uint8[2] zeros = {128, 120}, bool[1, 2] keep = {1, 0}",
        "q = QuantizeLinear (x, s, z) j = com.microsoft.QLinearConcat <axis = -1> (s, z, c, s, z, q, s, z) "
        'g = com.microsoft.QGemm (j, s, z, w, scales, zeros, "", s, z) '
        "p = com.microsoft.QLinearSoftmax <axis = -1, opset = 13> (g, s, z, s, z) "
        "k = com.microsoft.QLinearWhere (keep, p, s, z, q, s, z, s, z) y = DequantizeLinear (k, s, z)",
        ["batch", 2],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_sample_gets_the_result_that_it_got_alone(case):
    inputs, constants, body, shape = CASES[case]
    new = assert_batches(model_of(inputs, constants, body, len(shape)))
    assert shape_of(new.graph.output[0])[0] == shape[0]


@pytest.mark.parametrize("body", ["y = Sum (x, c)", "y = Concat <axis = 1> (c, x)"])
def test_opset_7_has_no_expand_and_no_sum_that_broadcasts(body):
    graph = f"g (float[1, 2] x) => (float[1, ?] y) {{ c = Constant <value = float[1, 2] {{1, 2}}> () {body} }}"
    assert "Tile" in operators_of(assert_batches(parsed(graph, opset=7, ir_version=3)))


@pytest.mark.parametrize("body", ["y = PRelu (c, x)", 'y = Einsum <equation = "bij,bij->bij"> (c, x)'])
def test_an_operand_is_repeated_where_the_specification_does_not_broadcast_it(body):
    assert "Expand" in operators_of(assert_batches(model_of(X, floats("c", 1, 4, 6), body, 3)))


def test_the_tensors_of_a_sequence_are_declared_with_the_batch():
    body = "s = SplitToSequence <axis = 1> (x) y = SequenceAt (s, zero)"
    (declared,) = assert_batches(model_of(X, "int64 zero = {0}, seq(float[1, 1, 6]) s", body, 3)).graph.value_info
    assert declared.type.sequence_type.elem_type.tensor_type.shape.dim[0].dim_param == "batch"


def test_what_needs_no_mending_stays_as_it_is():
    model = model_of(X, ints(t=[-1, 24]), '["/head/Reshape"] r = Reshape (x, t) y = Relu (r)', 2)
    model.graph.node[0].doc_string = "kept"
    new, said = rewritten(model, dynamic=BATCH)
    assert (new.graph.node, new.graph.initializer) == (model.graph.node, model.graph.initializer)
    assert said == "Made 'batch' (axis 0 of 'x') dynamic. It was 1."


def test_a_constant_that_another_node_reads_is_not_changed():
    constants = f"{ints(t=[1, 24])}, {floats('w', 24)}"
    new = assert_batches(model_of(X, constants, "a = Reshape (x, t) b = Reshape (w, t) y = Add (a, b)", 2))
    assert operators_of(new) == ["Reshape", "Reshape", "Add"]


def test_another_axis_may_be_dynamic_already():
    body = "s = Shape <end = 2> (x) t = Concat <axis = 0> (s, tail) r = Reshape (x, t) "
    body += "z = ConstantOfShape (t) y = Concat <axis = 3> (r, z)"
    assert_batches(model_of("float[1, seq, 6] x", ints(tail=[2, 3]), body, 4), sizes={"seq": 5})


def test_an_input_may_have_the_batch_on_a_later_axis():
    model = model_of("float[4, 1, 6] x, float[1, 1, 2] h", RNN, 'a, y = RNN <hidden_size = 2> (x, w, r, "", "", h)', 3)
    new = assert_batches(model, [DynamicAxis("batch", "x", 1), DynamicAxis("batch", "h", 1)])
    assert shape_of(new.graph.output[0])[1] == "batch"


def test_a_batch_that_is_dynamic_only_in_name_is_mended():
    model = model_of("float[N, 4, 6] x", ints(t=[1, -1]), "r = Reshape (x, t) y = Softmax (r)", 2)
    assert_batches(model, sizes={"N": 1})


@pytest.mark.parametrize(
    ("output", "declared", "body", "size"),
    [
        ("float[1, 4, 1] y", "", "y = Relu (x)", 1),
        ("float[1, ?] y", ", float[1, 4, 1] r", "r = Relu (x) s = Flatten <axis = 0> (r) y = Reshape (s, one)", 1),
        ("float[2, 4] y", ", float[2, 4, 1] r", "r = Relu (x) y = Reshape (r, two)", 2),
        ("float[?, 4] y", ", float[8, 1] f", "f = Flatten <axis = 2> (x) y = Reshape (f, two)", 2),
    ],
)
def test_declarations_that_a_script_left_behind_show_the_old_batch(output, declared, body, size):
    model = parsed(f"g (float[N, 4, 1] x) => ({output}) <{ints(one=[1, -1], two=[2, -1])}{declared}> {{ {body} }}")
    assert shape_of(assert_batches(model, sizes={"N": size}).graph.output[0])[0] == "batch"


def test_an_old_batch_size_that_nothing_shows_is_not_guessed():
    model = model_of("float[N, 4, 6] x", ints(t=[2, -1]), "y = Reshape (x, t)", 2)
    with pytest.raises(RefusalError, match="size of 2 or a divisor"):
        rewritten(model, dynamic=BATCH)


def test_a_batch_that_is_dynamic_already_is_only_named():
    model = model_of("float[N, 4] x", ints(a=[1]), "y = ReduceSum (x, a)", 2)
    new, said = rewritten(model, dynamic=BATCH)
    assert (shape_of(new.graph.input[0]), "dynamic already" in said) == (["batch", 4], True)


def test_a_length_that_a_constant_fixes_leaves_a_dynamic_batch_as_it_is():
    model = model_of("float[batch, seq, 2] x", floats("table", 3, 2), "y = Add (x, table)", 3)
    assert "dynamic already" in rewritten(model, dynamic=BATCH)[1]


def test_functions_are_inlined():
    function = '<domain: "local", opset_import: ["" : 20]> F (a, b) => (c) { c = Reshape (a, b) }'
    model = parsed(f"g ({X}) => (float[1, 24] y) <{ints(t=[1, 24])}> {{ y = local.F (x, t) }} {function}")
    assert not assert_batches(model).functions


@pytest.mark.parametrize(
    ("inputs", "body", "words"),
    [
        (X, "[bad] m = ReduceMean (x, first) y = Sub (x, m)", "mixes samples"),
        (X, "[bad] y = Softmax <axis = 0> (x)", "mixes samples"),
        (X, "r = Reshape (x, rows) [bad] y = Softmax <axis = 0> (r)", "mixes samples"),
        (X, "[bad] y = ReduceSum (x)", "mixes samples"),
        ("float[N, 6] x", "[bad] y = Slice (x, first, second)", "picks"),
        (X, "f = Flatten (x) t = Transpose (f) [bad] y = MatMul (f, t)", "mixes samples"),
        (X, "[bad] s = Gather (x, zero) y = Sub (x, s)", "picks"),
        (X, "[bad] s = Slice (x, first, second) y = Sub (x, s)", "picks"),
        (X, "[bad] s = Slice (x, last, end) y = Sub (x, s)", "picks"),
        (X, "r = Reshape (x, split) [bad] m = ReduceMean (r, first) d = Sub (r, m) y = Flatten (d)", "mixes"),
        (X, "r = Reshape (x, split) [bad] s = Slice (r, first, second) d = Sub (r, s) y = Flatten (d)", "picks"),
        (X, "[bad] p, i = MaxPool <kernel_shape = [2]> (x) y = Cast <to = 1> (i)", "indices count through"),
        (X, "[bad] y = Conv (x, x)", "one set of weights"),
        (
            "uint8[1, 2, 6] x",
            "r = Reshape (x, rows) t = Transpose (r) [bad] m = MatMulInteger (w, t, zp, zps) y = Cast <to = 1> (m)",
            "zero point for each row or column",
        ),
        (X, "[bad] q, s, z = DynamicQuantizeLinear (x) y = DequantizeLinear (q, s, z)", "whole batch"),
        (X, "[bad] y = local.Mystery (x)", "not known"),
        (X, "[bad] n = RandomNormal <shape = [1, 4, 6]> () y = Add (x, n)", "share"),
        ("float[2, 1] x", "[bad] y = Add (x, each)", "other values for each sample"),
    ],
)
def test_a_refusal_names_the_node(inputs, body, words):
    constants = ints(first=[0], second=[1], last=[-1], end=[2**62], rows=[-1, 6], split=[1, 4, 2, 3])
    constants += ", int64 zero = {0}, float[2, 1] each = {1, 2}"
    constants += ", uint8[1, 6] w = {1, 2, 3, 4, 5, 6}, uint8 zp = {1}, uint8[2] zps = {1, 2}"
    with pytest.raises(RefusalError, match=f"node 'bad': .*{words}"):
        rewritten(parsed(f"g ({inputs}) => (float[] y) <{constants}> {{ {body} }}"), dynamic=BATCH)


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        ([DynamicAxis("batch", "xx", 0)], "no input named 'xx'"),
        ([DynamicAxis("batch", "x", 3)], "no axis 3"),
        ([DynamicAxis("batch", "x", 0), DynamicAxis("batch", "z", 0)], "differ in size: 1 and 2"),
        ([DynamicAxis("batch", "x", 0), DynamicAxis("n", "x", 0)], "two names"),
        ([DynamicAxis("size", "x", 1), DynamicAxis("size", "x", 2)], "two axes of 'x'"),
    ],
)
def test_a_request_that_does_not_fit_the_inputs(axes, words):
    with pytest.raises(RefusalError, match=words):
        rewritten(model_of(f"{X}, float[2] z", ints(t=[1]), "y = Relu (x)", 3), dynamic=axes)


def random_outcome(seed):
    """Tells whether the batch of a random graph was freed. Its other axes are fixed too, for every other seed."""
    graph = random_graph(seed, attempts=4, least_sizes=(2,), n=2 if seed % 3 == 0 else 1)
    model, (sizes,) = with_outputs(graph), graph.sizes
    if not graph.nodes:
        return False
    for axis in (axis for each in model.graph.input for axis in each.type.tensor_type.shape.dim):
        if axis.dim_param == "n" or (axis.dim_param and seed % 2):
            axis.dim_value = sizes[axis.dim_param]
    try:
        assert_batches(model, [DynamicAxis("batch", name) for name in ("image", "tokens", "cache")], sizes)
    except RefusalError:
        return False
    return True


def test_a_random_graph_is_refused_or_right():
    outcomes = [random_outcome(seed) for seed in range(40)]
    assert outcomes.count(True) >= 8
