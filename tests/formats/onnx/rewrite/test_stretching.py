"""`rewrite --dynamic` of an axis that is no batch. The result must equal the same model written for another size."""

import pytest

from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import DynamicAxis
from tests.formats.onnx.rewrite.running import assert_same, random_feeds, results, rewritten, shape_of
from tests.formats.onnx.rewrite.test_dynamic_batch import floats, ints, model_of

SEQ = [DynamicAxis("seq", "x", 1)]


def attention(seq):
    constants = f"{ints(heads=[1, seq, 2, 3], back=[1, seq, 6], rows=[seq, 6])}, {floats('w', 6, 6)}"
    body = (
        "f = Reshape (x, rows) g = Gemm (f, w) h = Reshape (g, heads) q = Transpose <perm = [0, 2, 1, 3]> (h) "
        "k = Transpose <perm = [0, 2, 3, 1]> (h) s = MatMul (q, k) p = Softmax (s) v = MatMul (p, q) "
        "b = Transpose <perm = [0, 2, 1, 3]> (v) y = Reshape (b, back)"
    )
    return model_of(f"float[1, {seq}, 6] x", constants, body, 3)


def masked(seq):
    constants = f"float[1, {seq}, 1] m = {{{', '.join('2' * seq)}}}, {ints(t=[3, seq, 6])}"
    return model_of(f"float[1, {seq}, 6] x", constants, "a = Mul (x, m) y = Expand (a, t)", 3)


def windows(seq):
    return model_of(f"float[1, {seq}, 6] x", ints(t=[1, -1, 12]), "y = Reshape (x, t)", 3)


@pytest.mark.parametrize("written_for", [attention, masked, windows])
def test_a_length(written_for):
    new, _ = rewritten(written_for(6), dynamic=SEQ)
    for seq in (6, 10):
        feeds = random_feeds(written_for(seq))
        assert_same(results(new, feeds), results(written_for(seq), feeds))
    assert "seq" in shape_of(new.graph.output[0])[1]


def image(batch, height, width):
    constants = ints(tokens=[batch, 2, height * width], back=[batch, 2, height, width])
    body = (
        "t = Reshape (x, tokens) s = Softmax (t) r = Reshape (s, back) "
        'p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r) u = Resize (p, "", "", back) y = Add (u, x)'
    )
    return model_of(f"float[{batch}, 2, {height}, {width}] x", constants, body, 4)


def test_a_batch_a_height_and_a_width_at_once():
    axes = [DynamicAxis("height", "x", 2), DynamicAxis("width", "x", 3), DynamicAxis("batch")]
    new, _ = rewritten(image(1, 4, 4), dynamic=axes)
    feeds = random_feeds(image(3, 6, 9))
    assert_same(results(new, feeds), results(image(3, 6, 9), feeds))
    assert shape_of(new.graph.output[0])[0::2] == ["batch", "height"]


def scaled_by_length(batch, seq):
    body = "n = Shape <start = 1, end = 2> (x) f = Cast <to = 1> (n) d = Div (x, f) y = Reshape (d, t)"
    return model_of(f"float[{batch}, {seq}, 6] x", ints(t=[batch, seq, 2, 3]), body, 4)


def test_arithmetic_on_a_length_is_kept_when_the_batch_is_freed_too():
    new, _ = rewritten(scaled_by_length(1, 4), dynamic=[DynamicAxis("batch"), *SEQ])
    feeds = random_feeds(scaled_by_length(3, 7))
    assert_same(results(new, feeds), results(scaled_by_length(3, 7), feeds))


def test_two_axes_that_must_be_equal_are_freed_with_a_note():
    model = model_of("float[1, 6] x, float[1, 6] z", ints(t=[1]), "y = Concat <axis = 0> (x, z)", 2)
    _, said = rewritten(model, dynamic=[*SEQ, DynamicAxis("length", "z", 1)])
    assert "The model needs length == seq." in said


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("[bad] y = Add (x, table)", "a value for each old position"),
        ("[bad] y = Reshape (x, split)", "splits the axis"),
        ("[bad] y = Gather <axis = 1> (x, five)", "indices 'five' may have been computed"),
        ("[bad] y = Slice (x, one, three, one)", "bound 3 may have been computed"),
        ("s = ReduceSum (x, one) [bad] y = Div (s, six)", "divisor may have been computed"),
        ("f = Flatten (x) [bad] y = MatMul (f, w)", "needs seq == 6"),
    ],
)
def test_what_has_two_readings_or_none_is_refused(body, words):
    numbers = f"{ints(split=[1, 2, 3, 2], one=[1], three=[3])}, int64 five = {{5}}, float six = {{6}}"
    model = model_of("float[1, 6, 2] x", f"{numbers}, {floats('table', 6, 2)}, {floats('w', 12, 1)}", body, 0)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    with pytest.raises(RefusalError, match=f"node 'bad': .*{words}"):
        rewritten(model, dynamic=SEQ)
