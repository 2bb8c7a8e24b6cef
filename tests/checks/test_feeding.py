"""Feeds, with onnxruntime as the judge of whether each one fails."""

import numpy as np
import onnx
import onnxruntime
import pytest

from opgraph.inference.overrides import Overrides, to_shape
from opgraph.workspace.given_feed import feed_of
from tests.formats.cntk.builder import crosswise
from tests.support import EXAMPLES, analyse, analyse_file, findings, marks, onnx_text


def floats(*shape):
    return np.zeros(shape, "float32")


def ids(count, *last):
    return np.array([[0] * (count - len(last)) + list(last)], "int64")


def runs(text, feed):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(onnx.parser.parse_model(text).SerializeToString(), options)
    try:
        session.run(None, feed)
    except Exception:
        return False
    return True


def mismatches(analysis):
    """Gives each one's severity, line and message."""
    pairs = zip(findings(analysis), marks(analysis), strict=True)
    return [(found.severity, line, found.message) for found, (code, line) in pairs if code == "input-mismatch"]


def judged(text, **feed):
    found = mismatches(analyse(text, Overrides(feed=feed_of(feed))))
    assert any(severity == "error" for severity, _, _ in found) != runs(text, feed)
    return found


IMAGE = onnx_text("""
    g (float[N, 3, 8, 8] pixels,
       float[N] gain, float[1] offset) => (float[N, 3, 8, 8] y, float[N] z) <float[1] offset = {1}>
    { y = Add (pixels, offset)
      z = Neg (gain) }
""")


def test_a_fitting_feed_is_silent_with_or_without_a_default():
    assert judged(IMAGE, pixels=floats(2, 3, 8, 8), gain=floats(2)) == []
    assert judged(IMAGE, pixels=floats(2, 3, 8, 8), gain=floats(2), offset=floats(1)) == []


@pytest.mark.parametrize(
    ("feed", "line", "words"),
    [
        ({"pixel": floats(1, 3, 8, 8)}, 2, "has 'pixel', which the model does not take. Did you mean 'pixels'?"),
        ({"arr_0": floats(1, 3, 8, 8)}, 2, "It lacks 'pixels'. Give the arrays their names"),
        ({}, 2, "The feed lacks 'pixels'."),
        ({"pixels": floats(1, 3, 8, 8), "mask": floats(1)}, 2, "It takes 'pixels' and 'gain'."),
        ({"pixels": floats(1, 3, 8, 8), "y": floats(1)}, 2, "that is a computed value"),
        ({"pixels": np.zeros((1, 3, 8, 8))}, 2, "fed as float64, but the model takes float32"),
        ({"pixels": floats(1, 3, 8, 8), "offset": floats(2)}, 3, "axis 0 must be 1."),
        ({"pixels": floats(3, 8, 8)}, 2, "rank 4, not 3. It fits with a batch axis added, as [1, 3, 8, 8]."),
        ({"pixels": floats(1, 8, 8, 3)}, 2, "It fits after transpose(0, 3, 1, 2), as [1, 3, 8, 8]."),
        ({"pixels": floats(8, 8, 3)}, 2, "after transpose(2, 0, 1) and with a batch axis added"),
        ({"pixels": floats(1, 1, 3, 8, 8)}, 2, "It fits without its first axis"),
    ],
)
def test_each_fault_at_the_inputs_has_one_mark(feed, line, words):
    ((severity, found_line, message),) = judged(IMAGE, gain=floats(1), **feed)
    assert (severity, found_line) == ("error", line)
    assert words in message


def test_no_advice_is_given_where_none_helps():
    ((_, _, message),) = judged(IMAGE, pixels=floats(1, 3, 9, 9), gain=floats(1))
    assert message.endswith("axis 2 must be 8 and axis 3 must be 8.")


def test_two_sizes_for_a_name_are_an_error_only_if_a_node_fails():
    ((severity, line, message),) = judged(IMAGE, pixels=floats(2, 3, 8, 8), gain=floats(5))
    assert (severity, line) == ("warning", 3)
    assert "'N' two sizes: 2 on axis 0 of 'pixels', and 5 on axis 0 of 'gain'" in message
    added = onnx_text("g (float[N] a,\n float[N] b) => (float[N] y) {\n y = Add (a, b) }")
    assert [found[:2] for found in judged(added, a=floats(2), b=floats(5))] == [("error", 3)]


def test_what_onnxruntime_lets_pass_is_no_error():
    text = onnx_text("""
        g (float scale, optional(float[2]) extra, string[1] word) => (float y, bool has, string[1] same)
        { y = Neg (scale)  has = OptionalHasElement (extra)  same = Identity (word) }
    """)
    assert [found[0] for found in judged(text, scale=floats(1), word=np.array(["a"], object))] == ["warning"]


def test_a_feed_that_fails_inside_is_marked_at_the_node():
    text = onnx_text("""
        g (float[N, C, H, W] x) => (float[N, 1, H, W] y) <float[1, 3, 1, 1] w = {1, 2, 3}>
        { h = Relu (x)
          y = Conv (h, w) }
    """)
    assert judged(text, x=floats(1, 3, 8, 8)) == []
    ((severity, line, message),) = judged(text, x=floats(1, 8, 8, 3))
    assert (severity, line) == ("error", 4)
    assert message.endswith("'x' fits after transpose(0, 3, 1, 2), as [1, 3, 8, 8].")


def lookup(steps):
    return onnx_text(f"""
        g (int64[1, S] ids, bool flag) => (float[] y)
        <float[4, 1] table = {{1, 2, 3, 4}}, int64 two = {{2}}, int64 nine = {{9}}, int64 zero = {{0}},
         int64[1] flat = {{-1}}, int64[1] start = {{0}}, int64[1] one = {{1}}, int64[1] far = {{999999}}>
        {{ {steps} }}
        <domain: "local", opset_import: ["" : 20]>
        Embed (t, i) => (o) {{ o = Gather (t, i) }}
        <domain: "local", opset_import: ["" : 20]>
        Narrow (i) => (o) {{ o = Cast <to = 6> (i) }}
    """)


GATHER = "y = Gather (table, i)"
BRANCH = "y = If (flag) <then_branch = a () => (float[] p) { p = Gather (table, ids) }, else_branch = b () => (float[] q) { q = Neg (table) }>"  # noqa: E501


@pytest.mark.parametrize("count", [5, 300, 70_000])
@pytest.mark.parametrize(
    ("steps", "sound", "faulty"),
    [
        ("y = Gather (table, ids)", 3, 4),
        ("y = Gather (table, ids)", -4, -5),
        (f"r = Reshape (ids, flat)  i = Cast <to = 6> (r)  {GATHER}", 3, 4),
        (f"t = Transpose (ids)  i = Concat <axis = 0> (t, t)  {GATHER}", 3, 4),
        (f"i = Add (ids, two)  {GATHER}", 1, 2),
        (f"i = Slice (ids, start, far, one)  {GATHER}", 3, 4),
        (f"special = Equal (ids, nine)  i = Where (special, zero, ids)  {GATHER}", 9, 10),
        ("i = local.Narrow (ids)  y = local.Embed (table, i)", 3, 4),
        (BRANCH, 3, 4),
    ],
)
def test_ids_are_followed_to_their_table(steps, sound, faulty, count):
    assert judged(lookup(steps), ids=ids(count, sound), flag=np.array(True)) == []
    ((_, _, message),) = judged(lookup(steps), ids=ids(count, faulty), flag=np.array(True))
    assert "is out of range for axis 0" in message


@pytest.mark.parametrize("count", [5, 300, 70_000])
@pytest.mark.parametrize(
    "steps",
    [
        f"i = Slice (ids, start, flat, one)  {GATHER}",
        f"i = Min (ids, two)  {GATHER}",
        f"i = Clip (ids, zero, two)  {GATHER}",
        f"i = Mod (ids, two)  {GATHER}",
        f"i = ReduceMin (ids)  {GATHER}",
        f"i = ArgMin (ids)  {GATHER}",
        BRANCH,
    ],
)
def test_an_id_that_never_reaches_the_table_is_no_fault(steps, count):
    assert judged(lookup(steps), ids=ids(count, 50), flag=np.array(False)) == []


@pytest.mark.parametrize(("tokens", "count"), [(199, 0), (200, 1)])
def test_positions_that_are_counted_from_the_ids(tokens, count):
    text = onnx_text("""
        g (int64[1, S] ids, float[200, 1] table) => (float[] y) <int64 zero = {0}, int64 one = {1}>
        { padding = Equal (ids, zero)  real = Not (padding)  mask = Cast <to = 7> (real)
          counted = CumSum (mask, one)  positions = Mul (counted, mask)
          a = Gather (table, positions)  b = Gather (table, positions)  y = Add (a, b) }
    """)
    assert len(judged(text, ids=ids(300, *[7] * tokens), table=floats(200, 1))) == count


def test_an_id_that_a_slice_keeps():
    text = lookup(f"i = Slice (ids, flat, far, one)  {GATHER}")
    assert judged(text, ids=ids(300, 50, 3), flag=np.array(True)) == []
    assert len(judged(text, ids=ids(300, 3, 50), flag=np.array(True))) == 1


def test_a_short_form_of_a_name_gets_a_suggestion():
    text = onnx_text("g (float[1] attention_mask) => (float[1] y) { y = Neg (attention_mask) }")
    ((_, _, message),) = judged(text, mask=floats(1))
    assert message.endswith("Did you mean 'attention_mask'?")


def test_a_branch_that_may_not_run_gives_a_warning():
    feed = feed_of({"ids": ids(300, 4), "flag": ()})
    assert [found[0] for found in mismatches(analyse(lookup(BRANCH), Overrides(feed=feed)))] == ["warning"]


def test_a_fused_embedding_is_a_table_too():
    text = """<ir_version: 10, opset_import: ["" : 20, "com.microsoft" : 1]>
        g (int32[1, S] ids, float[300, 1] places) => (float[1, S, 1] y)
        <float[2, 1] words = {1, 2}, float[1] gain = {1}>
        { y, mask = com.microsoft.EmbedLayerNormalization (ids, , words, places, , gain, gain) }"""
    assert judged(text, ids=ids(200, 1).astype("int32"), places=floats(300, 1)) == []
    assert len(judged(text, ids=ids(200, 2).astype("int32"), places=floats(300, 1))) == 1


def test_a_feed_turns_no_check_off_and_repeats_no_fault():
    text = onnx_text("""
        g (float[2, 4] x, float[3] b) => (float[2, 5] y, float[2, 4] z)
        { y = Relu (x)
          z = Add (x, b) }
    """)
    for shape, more in [((2, 4), set()), ((7,), {("input-mismatch", 2)})]:
        analysis = analyse(text, Overrides(feed=feed_of({"x": shape, "b": (3,)})))
        assert sorted(marks(analysis)) == sorted({("declared-shape-mismatch", 2), ("shape-mismatch", 4), *more})


def test_a_given_shape_of_another_rank_gets_a_note_and_no_advice_on_other_axes():
    text = onnx_text("g (float[N, S] x, float[N, S] mask) => (float[N, S] y) {\n y = Mul (x, mask) }")
    (note,) = findings(analyse(text, Overrides({"x": to_shape([8])})))
    assert (note.code, note.severity) == ("input-mismatch", "information")
    assert "of rank 1, but is declared as [N, S], of rank 2. It fits with a batch axis added" in note.message


def severities(path, **feed):
    return [found[0] for found in mismatches(analyse_file(path, Overrides(feed=feed_of(feed))))]


def test_tensorflow_converts_types_and_feeds_any_tensor():
    path = EXAMPLES / "classifier.pbtxt"
    assert severities(path, **{"image:0": np.zeros((1, 32, 32, 3))}) == []
    assert severities(path, image=(1, 3, 32, 32)) == ["error"]
    assert severities(path) == ["information"]


def test_tensorflow_refuses_an_id_only_on_the_cpu(tmp_path):
    path = tmp_path / "g.pbtxt"
    path.write_text("""
        node { name: "ids" op: "Placeholder" attr { key: "dtype" value { type: DT_INT64 } } }
        node { name: "table" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
        node { name: "y" op: "Gather" input: "table" input: "ids"
               attr { key: "Tparams" value { type: DT_FLOAT } } attr { key: "Tindices" value { type: DT_INT64 } } }
    """)
    assert severities(path, table=(4, 2), ids=ids(300, 3)) == []
    assert severities(path, table=(4, 2), ids=ids(300, 4)) == ["warning"]
    assert severities(path, table=(4, 2), ids=(5,), y=(5, 2)) == []


def test_cntk_has_its_dynamic_axes_in_front(tmp_path):
    path = tmp_path / "net.model"
    path.write_bytes(crosswise())
    assert severities(path, left=(2, 9, 4), right=(9, 4)) == []
    assert severities(path, left=(2, 9, 5), right=(2, 9, 4)) == ["error"]


def test_mxnet():
    assert severities(EXAMPLES / "digits-symbol.json", data=(1, 1, 28, 28)) == []
    assert severities(EXAMPLES / "digits-symbol.json", data=(28, 28)) == ["error"]
