"""What a user reads: shapes, roles and messages."""

import pytest

from opgraph.diagnostics.problems import Severity
from tests.support import analyse, findings, onnx_text, type_of

IMAGE = "float[batch, 3, height, width] x"
TOKENS = "float[batch, seq, 8] x"
UNRELATED_OUTPUT = "out = Constant<value = float[1] {0}>()"
SIZE = "s = Shape<start = 1, end = 2>(x)"


def analysed(inputs, body, constants=""):
    weights = f"<{constants}>" if constants else ""
    return analyse(onnx_text(f"main ({inputs}) => (float[1] out) {weights} {{\n{body}\n{UNRELATED_OUTPUT}\n}}"))


def loud(analysis):
    """The output is a constant on purpose, so that the nodes under test need no declared type."""
    found = [each for each in findings(analysis) if each.code != "constant-output"]
    return [each for each in found if each.severity in (Severity.ERROR, Severity.WARNING)]


@pytest.mark.parametrize(
    ("inputs", "body", "constants", "shape"),
    [
        (
            f"{IMAGE}, float[8, 3, 7, 7] w",
            "a = Conv<strides = [2, 2], pads = [3, 3, 3, 3]>(x, w)\n"
            "y = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(a)",
            "",
            "[batch, 8, (height + 3) // 4, (width + 3) // 4]",
        ),
        (f"{TOKENS}, float[batch, past, 8] k", "y = Concat<axis = 1>(k, x)", "", "[batch, past + seq, 8]"),
        (TOKENS, "y = Reshape(x, to)", "int64[3] to = {-1, 0, 2}", "[4 * batch, seq, 2]"),
        (
            TOKENS,
            "y = Slice(x, a, b, one)",
            "int64[1] a = {-1}, int64[1] b = {99999999999}, int64[1] one = {1}",
            "[batch, 1, 8]",
        ),
        (
            TOKENS,
            "y = Slice(x, a, b, one)",
            "int64[1] a = {0}, int64[1] b = {512}, int64[1] one = {1}",
            "[batch, min(seq, 512), 8]",
        ),
        (
            TOKENS,
            f"{SIZE} c = Greater(s, k) n = Where(c, k, s) y = ConstantOfShape(n)",
            "int64[1] k = {80}",
            "[min(seq, 80)]",
        ),
        (
            TOKENS,
            f"{SIZE} a = Sub(s, k) q = Div(a, two) below = Less(a, zero) lower = Sub(q, one)\n"
            "floored = Where(below, lower, q) n = Add(floored, one) y = ConstantOfShape(n)",
            "int64[1] k = {3}, int64[1] two = {2}, int64[1] one = {1}, int64[1] zero = {0}",
            "[(seq - 1) // 2]",
        ),
        (
            TOKENS,
            f"{SIZE} a = Sub(s, k) keep = Equal(a, marker) n = Where(keep, k, a) y = ConstantOfShape(n)",
            "int64[1] k = {2}, int64[1] marker = {-1}",
            "[seq - 2]",
        ),
        (
            TOKENS,
            f"{SIZE} f = Cast<to = 1>(s) q = Div(f, k) c = Ceil(q) n = Cast<to = 7>(c) y = ConstantOfShape(n)",
            "float k = {3.0}",
            "[(seq + 2) // 3]",
        ),
        (IMAGE, 'y = Resize(x, "", k)', "float[4] k = {1.0, 1.0, 0.5, 1.5}", "[batch, 3, height // 2, 3 * width // 2]"),
        (TOKENS, "a = SplitToSequence<axis = 1>(x) y = ConcatFromSequence<axis = 2>(a)", "", "[batch, 1, 8 * seq]"),
        (
            TOKENS,
            f"{SIZE} levels = Concat<axis = 0>(one, s) row = OneHot(axis, rank, levels)\n"
            "counts = Reshape(row, flat) y = Tile(x, counts)",
            "int64[1] one = {1}, int64[1] axis = {2}, int64 rank = {3}, int64[1] flat = {-1}",
            "[batch, seq, 8 * seq]",
        ),
        (
            "float[1, 1, n] x",
            "a = MaxPool<kernel_shape = [8], strides = [2]>(x) s = Shape<start = 2>(a) y = Slice(x, zero, s, two)",
            "int64[1] zero = {0}, int64[1] two = {2}",
            "[1, 1, (n - 6) // 2]",
        ),
        (
            TOKENS,
            "a = Slice(x, zero, end, one, two) b = Slice(x, one, end, one, two) y = Concat<axis = 1>(a, b)",
            "int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] end = {99999999999}",
            "[batch, seq, 8]",
        ),
        (
            "float[side, side] x",
            "n = Size(x) f = Cast<to = 1>(n) r = Sqrt(f) i = Cast<to = 7>(r) y = Range(zero, i, one)",
            "int64 zero = {0}, int64 one = {1}",
            "[side]",
        ),
        (
            TOKENS,
            f"{SIZE} same = Equal(s, k) n = Where(same, k, s) y = ConstantOfShape(n)",
            "int64[1] k = {15}",
            "[seq]",
        ),
        (
            TOKENS,
            f"{SIZE} half = Div(s, two) y = Slice(x, k, half, one)",
            "int64[1] one = {1}, int64[1] two = {2}, int64[1] k = {19}",
            "[batch, max((seq - 38) // 2, 0), 8]",
        ),
        (
            "float[1, 1, n] x",
            "a = MaxPool<kernel_shape = [2], strides = [2]>(x) b = MaxPool<kernel_shape = [9]>(a)\n"
            "s = Shape<start = 2>(b) stop = Add(s, four) y = Slice(a, four, stop, two)",
            "int64[1] four = {4}, int64[1] two = {2}",
            "[1, 1, (n - 16) // 2]",
        ),
        (TOKENS, "a = Optional(x) y = OptionalGetElement(a)", "", "[batch, seq, 8]"),
        (TOKENS, "found = NonZero(x) t = Transpose(found) y = MatMul(t, found)", "", "[found.count, found.count]"),
        (f"{TOKENS}, float[1, 0, 8] empty", "y = Concat<axis = 1>(empty, x)", "", "[batch, seq, 8]"),
        (TOKENS, "y = ConstantOfShape(k)", "int64[2] k = {1000000, 1000000}", "[1000000, 1000000]"),
    ],
)
def test_shapes(inputs, body, constants, shape):
    analysis = analysed(inputs, body, constants)
    assert str(type_of(analysis, "y")).endswith(shape)
    assert loud(analysis) == []


def test_sizes_after_a_fault_are_not_blamed_on_data():
    analysis = analysed(TOKENS, "a = Nonsense(x) s = Shape(x) t = Cast<to = 7>(a) u = Mul(s, t) y = Reshape(a, u)")
    assert not any(type_of(analysis, "y").shape or ())


def test_roles_follow_the_axes():
    body = """
        a = Conv(x, w) b = Relu(a) c = Transpose<perm = [0, 2, 3, 1]>(b)
        rows = ReduceMean<keepdims = 0>(c, one) y = Reshape(c, to)
    """
    analysis = analysed(f"{IMAGE}, float[8, 3, 1, 1] w", body, "int64[1] one = {1}, int64[3] to = {0, -1, 8}")
    assert type_of(analysis, "c").roles == ("batch", "height", "width", "channel")
    assert type_of(analysis, "rows").roles == ("batch", "width", "channel")
    assert type_of(analysis, "y").roles == ("batch", None, "channel")


@pytest.mark.parametrize(
    ("inputs", "body", "constants", "message"),
    [
        (
            "float[n, 8, 8, 3] x, float[4, 3, 1, 1] w",
            "y = Conv(x, w)",
            "",
            "'x' [n, 8, 8, 3] has 8 channels on axis 1, but the weight 'w' [4, 3, 1, 1] expects 3. "
            "Its channels seem to be on axis 3: transpose it first.",
        ),
        ("float[n, 3, 2, 9] x, float[4, 3, 3, 3] w", "y = Conv(x, w)", "", "A window of 3 does not fit on axis 2"),
        (f"{IMAGE}, float[4, 3, 1, 1] w, float[5] b", "y = Conv(x, w, b)", "", "'b' [5] must have shape [4]"),
        ("float[2, 6] x", "y = Reshape(x, to)", "int64[2] to = {5, 2}", "12 elements cannot become 10"),
        ("float[n, 6] x", "y = Reshape(x, to)", "int64[3] to = {0, 4, -1}", "6 * n elements do not divide by 4 * n"),
        ("float[?, 6] x", "y = Reshape(x, to)", "int64[2] to = {0, 4}", "6 elements cannot become 4"),
        ("float[2, 6] x", "y = Reshape(x, to)", "int64[2] to = {-1, -1}", "only one size may be -1"),
        (f"{TOKENS}, float[batch, 4, 6] z", "y = Concat<axis = 1>(x, z)", "", "axis 2 is 8 in one and 6 in the other"),
        (f"{TOKENS}, float[6] z", "y = Add(x, z)", "", "on axis 2, 8 and 6 differ and neither is 1"),
        (f"{TOKENS}, float[6, 2] z", "y = MatMul(x, z)", "", "axis 2 of the first is 8, but axis 0 of the second is 6"),
        (f"{TOKENS}, float[6] z", 'y = Einsum<equation = "bsd,d->bs">(x, z)', "", "Axis 'd' is 8 in 'x'"),
        (TOKENS, "y = Softmax<axis = 3>(x)", "", "Axis 3 is out of range for 'x' [batch, seq, 8]"),
        (TOKENS, "y = Transpose<perm = [0, 1, 1]>(x)", "", "Axis 1 is listed twice"),
        (TOKENS, "y = Squeeze(x, k)", "int64[1] k = {2}", "Cannot squeeze axis 2"),
        (TOKENS, "y = Gather<axis = 2>(x, k)", "int64 k = {8}", "Index 8 in 'k' is out of range for axis 2"),
        (TOKENS, "y, z = Split<axis = 2>(x, k)", "int64[2] k = {4, 5}", "the parts add up to 9, not 8"),
        (TOKENS, "y, z = TopK(x, k)", "int64[1] k = {9}", "Cannot take the top 9 along axis 2"),
        (
            f"{TOKENS}, float[1, 12, 7] w, float[1, 12, 3] r",
            "y = LSTM<hidden_size = 3>(x, w, r)",
            "",
            "'w' [1, 12, 7] must have shape [1, 12, 8]",
        ),
    ],
)
def test_mismatches(inputs, body, constants, message):
    [finding] = loud(analysed(inputs, body, constants))
    assert (finding.code, finding.severity) == ("shape-mismatch", Severity.ERROR)
    assert message in finding.message


@pytest.mark.parametrize(
    ("inputs", "body", "constants", "message"),
    [
        (
            "float[batch, 2, 4] x",
            "y = Reshape(x, to)",
            "int64[2] to = {1, 8}",
            "'batch' can only be 1 here, because of the constant 'to' = [1, 8].",
        ),
        (TOKENS, "y = Reshape(x, to)", "int64[3] to = {0, 128, 8}", "'seq' can only be 128 here"),
        (
            "float[batch, 2, 4] x, float[8, 2] w",
            "a = Reshape(x, to) y = MatMul(a, w)",
            "int64[2] to = {1, -1}",
            "'batch' can only be 1 here, because 'to' = [1, -1] has that number in its place.",
        ),
        (f"{TOKENS}, float[1, 1, 8] token", "y = Concat<axis = 1>(token, x)", "", "'batch' can only be 1 here"),
        (f"{TOKENS}, float[1, 50, 8] table", "y = Add(x, table)", "", "'seq' can only be 50 (or 1) here"),
        (TOKENS, "y = Expand(x, to)", "int64[3] to = {4, 1, 1}", "'batch' can only be 4 (or 1) here"),
        (TOKENS, "y = Squeeze(x, k)", "int64[1] k = {0}", "because axis 0 of 'x' [batch, seq, 8] is squeezed"),
        (TOKENS, "y, z = Split<axis = 1>(x, k)", "int64[2] k = {4, 5}", "'seq' can only be 9 here"),
        (
            "float[seq, batch, 8] x, float[1, 3, 8] w, float[1, 3, 3] r, float[1, 1, 3] h",
            'y = RNN<hidden_size = 3>(x, w, r, "", "", h)',
            "",
            "'batch' can only be 1 here, because 'h' has the shape [1, 1, 3].",
        ),
    ],
)
def test_fixed_axes(inputs, body, constants, message):
    [finding] = loud(analysed(inputs, body, constants))
    assert (finding.code, finding.severity) == ("fixed-dynamic-axis", Severity.WARNING)
    assert message in finding.message


@pytest.mark.parametrize(
    ("inputs", "body", "constants"),
    [
        ("float[n, channels, h, w] x, float[4, 3, 1, 1] k", "y = Conv(x, k)", ""),
        (
            "float[n, channels, h, w] x, float[n, 1, h, w] m, float[4, 4, 1, 1] k",
            "a = Concat<axis = 1>(x, m) y = Conv(a, k)",
            "",
        ),
        ("float[n, channels, h, w] x, float[4, 4, 1, 1] k", "a = Conv(x, k) y = Add(x, a)", ""),
        ("float[n, features] x, float[8, 2] w, float[8] b", "a = Add(x, b) y = MatMul(a, w)", ""),
        (
            "float[1, 1, n] x",
            "a = MaxPool<kernel_shape = [4], strides = [4]>(x) y = Reshape(a, to)",
            "int64[1] to = {7}",
        ),
        (
            f"{TOKENS}, float[batch, past, 8] k",
            "a = Concat<axis = 1>(k, x) s = Shape(x) y = Reshape(a, s)",
            "",
        ),
    ],
)
def test_models_that_can_run_are_left_alone(inputs, body, constants):
    assert loud(analysed(inputs, body, constants)) == []


@pytest.mark.parametrize(
    ("inputs", "body", "shape", "message"),
    [
        (
            "float[n, samples] x, float[16] w, int64 hop",
            "y = STFT(x, hop, w)",
            "[n, y.size, 9, 2]",
            "a last axis of size 1",
        ),
        (f"{TOKENS}, float[0] none", "y = Concat<axis = 1>(none, x)", "[batch, seq, 8]", "out of range"),
        ("float[2, 2] x, float[0, 2] none", "y = Concat<axis = 1>(x, none)", "[...]", "2 in one and 0 in the other"),
        (f"{TOKENS}, float[8] g, float[0] b", "y = LayerNormalization(x, g, b)", "[batch, seq, 8]", "0 is neither"),
        ("float[9, 7] x", "k = Constant<value_ints = [4]>() y = CenterCropPad(x, k)", "[4, 4]", "need one each"),
    ],
)
def test_what_only_onnxruntime_accepts_is_a_warning(inputs, body, shape, message):
    analysis = analysed(inputs, body)
    [finding] = loud(analysis)
    assert finding.severity is Severity.WARNING
    assert message in finding.message
    assert str(type_of(analysis, "y")).endswith(shape)


def test_a_chain_whose_sizes_keep_growing_ends_unknown():
    steps = [f"a{i} = Mul(s{i}, s{i}) b{i} = Mod(a{i}, k) s{i + 1} = Add(b{i}, s{i})" for i in range(200)]
    body = "\n".join(["s0 = Shape(x)", *steps, "y = Identity(s200)"])
    assert type_of(analysed("float[n] x", body, "int64[1] k = {7}"), "y").values is None


def test_a_branch_that_sizes_choose_gives_an_expression():
    body = f"""{SIZE} fits = Equal(s, k)
        y = If<then_branch = a () => (p) {{p = ConstantOfShape(k)}},
            else_branch = b () => (q) {{q = ConstantOfShape(s)}}>(fits)"""
    assert str(type_of(analysed(TOKENS, body, "int64[1] k = {15}"), "y")) == "float32[seq]"
