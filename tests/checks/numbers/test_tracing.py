"""Which uses of a special number are faults. onnx's reference shows whether each graph gives NaN or infinity."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from opgraph.checks.report import report
from opgraph.workspace.scanning import check_numbers
from opgraph.workspace.settings import FileSettings
from tests.support import analyse, onnx_text

NUMBERS = {
    "low": "float low = {-inf}",
    "high": "float high = {inf}",
    "unknown": "float unknown = {nan}",
    "two": "float two = {2}",
    "zero": "float zero = {0}",
    "huge": "float huge = {-1e9}",
    "tiny": "float tiny = {1e-12}",
    "small": "float small = {1e-4}",
    "vanished": "float16 vanished = {0}",
    "causal": "float[2,2] causal = {0, -inf, 0, 0}",
    "sloped": "float[2,2] sloped = {0.5, -inf, 0.25, 0.5}",
    "edges": "float[2,2] edges = {-inf, 1, 2, inf}",
    "diverged": "float[2,2] diverged = {1, nan, 2, 3}",
    "wide": "float[2,2] wide = {1, 1e6, 2, 3}",
    "square": "int64[2] square = {2, 2}",
    "pads": "int64[4] pads = {0, 1, 0, 0}",
}
FUNCTIONS = """
<domain: "local", opset_import: ["" : 20]> Times (a, b) => (c) { c = Mul (a, b) }
<domain: "local", opset_import: ["" : 20]> Same (a) => (c) { c = Identity (a) }
"""
HALF = "h = Cast <to = 10> (x) "
BACK = " y = Cast <to = 1> (z)"


def graph(nodes, more=""):
    """Its input `x` will be zeros, and `keep` has both values in each row."""
    used = [text for name, text in NUMBERS.items() if name in nodes]
    weights = ",\n".join([*used, *filter(None, [more])])
    return onnx_text(f"g (float[2,2] x, bool[2,2] keep) => (float[?,?] y)\n<{weights}>\n{{ {nodes} }}\n{FUNCTIONS}")


def marked(text):
    analysis = analyse(text)
    found = report(analysis, numbers=check_numbers(analysis, FileSettings()).problems).findings
    assert [each.message for each in found if each.severity == "error"] == []
    return [each for each in found if each.code == "bad-value"]


def names(text):
    return [text[slice(*each.span)] for each in marked(text)]


def runs_finite(text):
    """onnxruntime's CPU provider would hide some faults, since it drops a cast to float16 and computes in float32."""
    evaluator = ReferenceEvaluator(onnx.parser.parse_model(text))
    with np.errstate(all="ignore"):
        [result] = evaluator.run(None, {"x": np.zeros((2, 2), "f"), "keep": np.eye(2, dtype=bool)})
    return np.isfinite(result).all()


FAULTS = [
    ("diverged", "y = MatMul (x, diverged)"),
    ("diverged", "t = Transpose (diverged) s = Add (x, t) y = Softmax (s)"),
    ("edges", "y = Add (x, edges)"),
    ("edges", "y = Identity (edges)"),
    ("sloped", "y = Add (x, sloped)"),
    ("unknown", "y = Add (x, unknown)"),
    ("low", "m = Mul (x, low) s = Add (x, m) y = Softmax (s)"),
    ("low", "s = Add (x, low) y = Softmax (s)"),
    ("high", "y = Max (x, high)"),
    ("causal", "s = Sub (x, causal) y = Softmax (s)"),
    ("causal", "s = Add (x, causal) y = MatMul (s, x)"),
    ("causal", "m = Mul (causal, x) y = Softmax (m)"),
    ("low", "y = local.Times (x, low)"),
    ("low", "m = local.Same (low) y = Mul (x, m)"),
    ("huge", HALF + "c = Cast <to = 10> (huge) z = Mul (h, c)" + BACK),
    ("wide", HALF + "c = CastLike (wide, h) z = MatMul (h, c)" + BACK),
    ("vanished", HALF + "s = Add (h, vanished) r = Sqrt (s) z = Div (h, r)" + BACK),
    ("vanished", HALF + "s = Max (h, vanished) z = Log (s)" + BACK),
    ("vanished", HALF + "z = Div (h, vanished)" + BACK),
    ("tiny", HALF + "e = Cast <to = 10> (tiny) s = Clip (h, e) z = Reciprocal (s)" + BACK),
    ("tiny", "s = Add (x, tiny) h = Cast <to = 10> (s) c = Cast <to = 10> (x) z = Div (c, h)" + BACK),
]
SOUND = [
    "s = Add (x, causal) y = Softmax (s)",
    "s = Add (x, sloped) t = Mul (s, two) y = Softmax (t)",
    "n = Neg (causal) s = Sub (x, n) y = Softmax (s)",
    "s = Gemm (x, x, causal) y = Softmax (s)",
    "s = Where (keep, x, low) y = Softmax (s)",
    "e = Expand (low, square) k = Constant <value_int = 1> () m = Trilu (e, k) s = Add (x, m) y = Softmax (s)",
    "s = Add (x, causal) y = Max (s, zero)",
    "s = Add (x, causal) y = Sigmoid (s)",
    "y = Clip (x, low, high)",
    "m = Min (x, high) y = Max (m, low)",
    "p = Pad (x, pads, low) y = ReduceMax (p)",
    "c = Less (x, edges) y = Cast <to = 1> (c)",
    "c = IsNaN (diverged) y = Cast <to = 1> (c)",
    "c = IsNaN (diverged) s = Where (c, zero, diverged) y = MatMul (x, s)",
    "s = Add (x, sloped) y = Clip (s, zero)",
    "n = Neg (sloped) s = Add (x, n) y = ReduceMin (s)",
    "w = Exp (x) s = Add (x, causal) t = Mul (s, w) y = Softmax (t)",
    HALF + "w = Exp (h) e = Expand (vanished, square) s = Add (e, w) z = Div (h, s)" + BACK,
    "c = Equal (x, x) y = Where (c, x, unknown)",
    "c = Equal (x, x) m = Mul (x, high) y = Where (c, x, m)",
    "a = local.Same (low) b = local.Same (two) m = Mul (x, b) y = Max (m, a)",
    "s = Add (x, tiny) y = Div (x, s)",
    "s = Add (x, tiny) r = Sqrt (s) h = Cast <to = 10> (r) z = Div (h, h)" + BACK,
    HALF + "e = Cast <to = 10> (small) s = Add (h, e) z = Div (h, s)" + BACK,
    HALF + "z = Clip (h, vanished)" + BACK,
    HALF + "c = Cast <to = 10> (huge) s = Where (keep, h, c) z = Softmax (s)" + BACK,
]


@pytest.mark.parametrize(("name", "nodes"), FAULTS)
def test_a_harmful_use_is_marked_on_the_number(name, nodes):
    assert names(graph(nodes)) == [name]
    assert not runs_finite(graph(nodes))


@pytest.mark.parametrize("nodes", SOUND)
def test_a_sound_use_is_no_fault(nodes):
    assert names(graph(nodes)) == []
    assert runs_finite(graph(nodes))


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Add (x, causal)",
        "y = Where (keep, x, unknown)",
        "y = Relu (x) # diverged is never read\n",
        "y = ai.onnx.ml.Imputer <imputed_value_floats = [0.0], replaced_value_float = nan> (x)",
        "y = custom.Mask (x, causal)",
    ],
)
def test_a_number_that_may_be_meant_is_no_fault(nodes):
    assert names(graph(nodes).replace('"local" : 1', '"local" : 1, "ai.onnx.ml" : 3, "custom" : 1')) == []


@pytest.mark.parametrize(
    "constant",
    [
        "c = Constant <value = float {nan}> ()",
        "c = Constant <value_float = nan> ()",
        "c = Constant <value_floats = [1.0, inf]> ()",
        "c = ConstantOfShape <value = float[1] {nan}> (square)",
    ],
)
def test_every_kind_of_constant_in_a_body(constant):
    branches = f"then_branch = t () => (a) {{ {constant} a = Mul (x, c) }}, else_branch = e () => (b) {{ b = Neg (x) }}"
    assert names(graph(f"y = If (on) <{branches}>", "bool on = {1}")) == ["c"]


def test_many_weights_share_one_mark_that_counts_and_links_them():
    [found] = marked(graph("h = MatMul (x, diverged) y = MatMul (h, edges)"))
    assert found.message == (
        "'edges' holds infinity in 1 of its 4 elements, and MatMul computes with it. "
        "Training may have diverged, or a conversion overflowed. Likewise in 1 more place."
    )
    assert [link.message[:22] for link in found.related] == ["'edges' does harm here", "'diverged' holds NaN i"]


def test_an_overflow_names_the_number_as_it_is_stored():
    [found] = marked(graph(HALF + "c = Cast <to = 10> (huge) z = Mul (h, c)" + BACK))
    assert found.message.startswith("'huge' is -1e+09, which a cast to float16 makes infinite, and Mul gives NaN")


@pytest.mark.parametrize(("stash", "count"), [(10, 1), (1, 0)])
def test_an_epsilon_attribute_vanishes_only_where_the_node_computes_in_float16(stash, count):
    nodes = f"z = LayerNormalization <epsilon = 1e-12, stash_type = {stash}> (h, w)"
    assert len(marked(graph(HALF + nodes + BACK, "float16[2] w = {15360, 15360}"))) == count


@pytest.mark.parametrize(
    ("scale", "nodes", "is_fault"),
    [
        ("float s = {0}", "q = QuantizeLinear (x, s) y = DequantizeLinear (q, s)", True),
        ("float s = {nan}", "y = DequantizeLinear (w, s)", True),
        ("float s = {0.5}", "y = DequantizeLinear (w, s)", False),
        ("float[2] s = {0.5, 0}", "y = DequantizeLinear (w, s)", True),
        ("float[2,1] s = {0.5, 0}", "y = DequantizeLinear <block_size = 2> (w, s)", False),
        ("float[2,1] s = {0, 0}", "y = DequantizeLinear <block_size = 2> (w, s)", True),
        ("float s = {0}", "z = com.microsoft.QLinearSigmoid (w, two, '', s, '')" + BACK, True),
        ("float s = {0}", "q, d, p = DynamicQuantizeLinear (x) f = Mul (d, s) y = Mul (x, f)", True),
        ("float s = {0}", "y = Mul (x, s)", False),
    ],
)
def test_quantisation_scales(scale, nodes, is_fault):
    text = graph(nodes.replace("'", '"'), f"{scale}, uint8[2,2] w = {{1, 2, 3, 4}}")
    assert names(text.replace('"" : 20,', '"" : 21, "com.microsoft" : 1,', 1)) == (["s"] if is_fault else [])


@pytest.mark.parametrize(("number", "count"), [(65504, 0), (100_000, 1)])
def test_a_whole_number_that_float16_cannot_hold(number, count):
    text = graph(f"{HALF} n = Constant <value_int = {number}> () c = Cast <to = 10> (n) z = Mul (h, c) {BACK}")
    assert (len(marked(text)), runs_finite(text)) == (count, not count)
