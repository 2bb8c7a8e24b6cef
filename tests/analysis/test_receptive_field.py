from random import Random

import numpy as np
import pytest

from opgraph.analysis.receptive_field import ReceptiveField, receptive_fields
from opgraph.analysis.resolution import input_size, output_size
from opgraph.graph.dimensions import show_dim
from opgraph.workspace.given_shapes import parse_resolution
from tests.formats.onnx.runtime import function, model, run
from tests.support import analyse

WEIGHTS = "<float[1,1,3,3] w = {1,1,1,1,1,1,1,1,1}, int64[8] pads = {0,0,2,1,0,0,0,3}>"
POOL = "MaxPool <kernel_shape = [3, 3], strides = [2, 2]>"
SAME = "Conv <pads = [1, 1, 1, 1]>"


def net(body, inputs="float[1,1,32,48] x", after="", resolution=None):
    text = model(body, f"({inputs}) => (y) {WEIGHTS}", '"" : 19, "local" : 1', after)
    return analyse(text, resolution and parse_resolution(resolution))


def node(analysis, name="y"):
    return next(each for graph in analysis.model.graphs() for each in graph.statements if name in each.outputs)


def field(analysis, name="y"):
    return receptive_fields(analysis).get(node(analysis, name))


def square(size, stride, padding):
    return ReceptiveField((size, size), (stride, stride), (padding, padding))


def test_a_chain():
    analysis = net(f"a = {SAME} (x, w)\nb = Relu (a)\nc = {POOL} (b)\ny = {SAME} (c, w)")
    expected = [square(1, 1, 0), square(3, 1, 1), square(3, 1, 1), square(5, 2, 1), square(9, 2, 3)]
    assert [field(analysis, name) for name in "xabcy"] == expected
    assert (input_size(analysis, node(analysis, "c")), output_size(analysis, node(analysis, "c"))) == (
        (32, 48),
        (15, 23),
    )
    assert field(analysis, "w") is None
    assert output_size(analysis, node(analysis, "w")) is None


def test_dilation_and_explicit_padding_keep_the_axes_apart():
    analysis = net("a = Pad (x, pads)\ny = Conv <dilations = [2, 1], strides = [1, 3]> (a, w)")
    assert field(analysis) == ReceptiveField((5, 3), (1, 3), (2, 1))


def test_paths_that_are_not_centred_alike_are_both_covered():
    body = "a = Conv <pads = [2, 2, 0, 0]> (x, w)\nb = Conv <pads = [0, 0, 2, 2]> (x, w)\ny = Add (a, b)"
    assert field(net(body)) == square(5, 1, 2)


def test_channels_last_through_a_transpose():
    body = f"""a = Relu (x)
        b = Transpose <perm = [0, 3, 1, 2]> (a)
        c = {POOL} (b)
        y = Transpose <perm = [0, 2, 3, 1]> (c)"""
    analysis = net(body, "float[N,H,W,3] x", resolution="x=33x65")
    assert [output_size(analysis, node(analysis, name)) for name in "xay"] == [(33, 65), (33, 65), (16, 32)]
    assert field(analysis) == square(3, 2, 0)


def test_sizes_may_be_symbolic():
    analysis = net(f"y = {POOL} (x)", "float[N,1,H,W] x")
    assert list(map(show_dim, output_size(analysis, node(analysis)))) == ["(H - 1) // 2", "(W - 1) // 2"]


def test_padding_that_depends_on_an_unknown_size_is_unknown():
    body = 'y = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (x, w)'
    assert field(net(body, "float[1,1,H,W] x")) == square(3, 2, None)
    assert field(net(body, "float[1,1,H,W] x", resolution="x=8x9")).padding == (0, 1)


def test_the_field_starts_at_the_node_whose_resolution_is_given():
    analysis = net(f"a = {POOL} (x)\ny = {SAME} (a, w)", "float[1,1,H,W] x", resolution="a=10x10")
    assert [field(analysis, name) for name in "xay"] == [None, square(1, 1, 0), square(3, 1, 1)]


@pytest.mark.parametrize(
    "step",
    [
        "b = local.Unknown (a)",
        "m = GlobalAveragePool (a)\nb = Mul (a, m)",
        "b = Concat <axis = 2> (a, a)",
        "b = Softmax <axis = 3> (a)",
        "b = Conv (a, x)",
        "u = local.Unknown (a)\nb = Add (a, u)",
        "b = Add (a, undefined)",
        f"b = Loop (, , a) <body = t (i, go, h) => (go, next) {{next = {SAME} (h, w)}}>",
    ],
)
def test_unknown_stays_unknown(step):
    analysis = net(f"a = {SAME} (x, w)\n{step}\ny = {SAME} (b, w)")
    assert [field(analysis, name) for name in "aby"] == [square(3, 1, 1), None, None]


def test_four_axes_do_not_make_an_image():
    analysis = net("y = Relu (x)", "float[batch,8,past,64] x")
    assert output_size(analysis, node(analysis)) is None
    assert not receptive_fields(analysis)


def test_through_calls():
    block = function(f"inner = {POOL} (a)\nb = Relu (inner)", imports='"" : 19')
    once = net("y = local.F (x)", after=block)
    assert field(once) == field(once, "inner") == square(3, 2, 0)
    twice = net("h = local.F (x)\ny = local.F (h)", after=block)
    assert (field(twice), field(twice, "inner")) == (square(7, 4, 0), None)
    assert output_size(twice, node(twice)) == (7, 11)


def test_through_branches():
    body = f"y = If (c) <then_branch = a () => (p) {{p = {SAME} (x, w)}}, else_branch = b () => (q) {{q = Relu (x)}}>"
    assert field(net(body, "float[1,1,32,48] x, bool c")) == square(3, 1, 1)


def test_calls_that_multiply_are_given_up():
    blocks = [
        function(f"h = local.F{i + 1} (a)\nb = local.F{i + 1} (h)", f"F{i} (a) => (b)", '"" : 19, "local" : 1')
        for i in range(30)
    ]
    last = function(signature="F30 (a) => (b)", imports='"" : 19')
    analysis = net(f"first = {POOL} (x)\ny = local.F0 (first)", after="".join(blocks) + last)
    assert (field(analysis, "first"), field(analysis)) == (square(3, 2, 0), None)


def test_a_long_chain():
    chain = "\n".join(f"v{i + 1} = {SAME} (v{i}, w)" for i in range(3000))
    assert field(net(f"v0 = Relu (x)\n{chain}\ny = Relu (v3000)")) == square(6001, 1, 3000)


@pytest.mark.parametrize("seed", range(8))
def test_the_field_is_what_an_element_really_depends_on(seed):
    """With a pixel's value its row number, max pools give the last row that each element reads."""
    random, lines = Random(seed), []
    for i in range(3):
        kernel, stride, dilation = random.randint(2, 3), random.randint(1, 2), random.randint(1, 2)
        before = random.randint(0, kernel - 1)
        window = f"kernel_shape = [{kernel}, 1], dilations = [{dilation}, 1]"
        lines += [
            f"a{i} = MaxPool <{window}, strides = [{stride}, 1], pads = [{before}, 0, 0, 0]> (v{i})",
            f"b{i} = MaxPool <kernel_shape = [3, 1], pads = [{before}, 0, {2 - before}, 0]> (a{i})",
            f"v{i + 1} = Max (a{i}, b{i})",
        ]
    text = model("\n".join(lines), "(float[1,1,400,1] v0) => (v3)")
    (size, _), (stride, _), (padding, _) = field(analyse(text), "v3")
    rows = np.arange(400, dtype="float32").reshape(1, 1, -1, 1)
    first, last = (sign * run(text, v0=sign * rows)[0][0, 0, 20, 0] for sign in (-1, 1))
    assert (first, last) == (20 * stride - padding, 20 * stride - padding + size - 1)
