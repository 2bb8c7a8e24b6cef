"""The conditions of small models, each also held against onnxruntime."""

import re
from itertools import product

import onnx
import pytest

from opgraph.analysis.conditions.collecting import conditions_of
from tests.analysis.conditions.trials import random_trials, trials
from tests.support import analyse, onnx_text

CONSTANTS = "int64 zero = {0}, int64 one = {1}, int64[1] at0 = {0}, int64[1] at1 = {1}, int64[1] end = {99999999999}"
TABLE = "rows = Constant <value_ints = [12, 2]> () table = ConstantOfShape (rows)"
LENGTH = "sizes = Shape (x) n = Gather (sizes, zero)"


def text_of(inputs, body, constants=""):
    return onnx_text(f"g ({inputs}) => (float[] y) <{', '.join(filter(None, [CONSTANTS, constants]))}> {{\n{body}\n}}")


def stated(text):
    return [condition.text for condition in conditions_of(analyse(text)).stated]


CASES = {
    "nothing": ("float[n, 2] x", "y = Add (x, x)", "", []),
    "broadcast": ("float[n] x, float[m] z", "y = Add (x, z)", "", ["m == n or m == 1 or n == 1"]),
    "concat": ("float[n, 2] x, float[m, 3] z", "y = Concat <axis = 1> (x, z)", "", ["m == n"]),
    "matmul": ("float[2, n] x, float[5, 3] w", "y = MatMul (x, w)", "", ["n == 5"]),
    "split": ("float[n] x", "a, b, y = Split (x, s)", "int64[3] s = {1, 2, 3}", ["n == 6"]),
    "rows of three": ("float[n, 2] x", "y = Reshape (x, s)", "int64[2] s = {-1, 6}", ["n % 3 == 0"]),
    "a fixed count": ("float[n, m] x", "y = Reshape (x, s)", "int64[1] s = {12}", ["m * n == 12"]),
    "an index": ("float[n] x", "y = Gather (x, i)", "int64 i = {-5}", ["n >= 5"]),
    "a sliced table": (
        "float[n, 2] x",
        f"{TABLE} length = Shape <end = 1> (x) p = Slice (table, at0, length) y = Add (x, p)",
        "",
        ["n <= 12"],
    ),
    "positions after a cache": (
        "float[n] x, float[m] cache",
        f"{TABLE} {LENGTH} past = Size (cache) stop = Add (past, n) i = Range (past, stop, one) y = Gather (table, i)",
        "",
        ["m + n <= 12"],
    ),
    "positions for each sample": (
        "float[n, m] x",
        f"{TABLE} {LENGTH} r = Range (zero, n, one) c = Unsqueeze (r, at1) i = Expand (c, sizes) y = Gather (table, i)",
        "",
        ["n <= 12"],
    ),
    "relative positions": (
        "float[n] x",
        f"{TABLE} {LENGTH} r = Range (zero, n, one) c = Unsqueeze (r, at1) d = Sub (c, r) i = Add (d, shift) "
        "y = Gather (table, i)",
        "int64 shift = {5}",
        ["n <= 7"],
    ),
    "coordinates": (
        "float[n] x, float[2, m] mask",
        f"{LENGTH} r = Range (zero, n, one) c = Unsqueeze (r, at1) o = Mul (c, zero) i = Concat <axis = 1> (o, c) "
        "y = GatherND (mask, i)",
        "",
        ["m >= n"],
    ),
    "two windows": (
        "float[1, 1, n] x",
        "a = Conv <strides = [2]> (x, w) y = Conv (a, w)",
        "float[1, 1, 3] w = {1, 1, 1}",
        ["n >= 7"],
    ),
    "a skip connection": (
        "float[1, 1, n] x",
        "a = MaxPool <kernel_shape = [4], strides = [4]> (x) b = ConvTranspose <strides = [4]> (a, w) "
        "y = Concat <axis = 1> (x, b)",
        "float[1, 1, 4] w = {1, 1, 1, 1}",
        ["n % 4 == 0"],
    ),
    "a pool larger than its input": (
        "float[1, 1, n] x",
        "a = MaxPool <kernel_shape = [4], strides = [4]> (x) y = Squeeze (a, two)",
        "int64[1] two = {2}",
        ["n <= 7"],
    ),
    "patches": (
        "float[n, m] x",
        "s = Shape (x) h = Div (s, twos) t = Concat <axis = 0> (h, twos) y = Reshape <allowzero = 1> (x, t)",
        "int64[2] twos = {2, 2}",
        ["m % 2 == 0", "n % 2 == 0"],
    ),
    "even and odd": (
        "float[n] x",
        "a = Slice (x, at0, end, at0, step) b = Slice (x, at1, end, at0, step) y = Add (a, b)",
        "int64[1] step = {2}",
        ["n % 2 == 0 or n <= 3"],
    ),
    "reflection": ("float[n] x", 'y = Pad <mode = "reflect"> (x, p)', "int64[2] p = {3, 0}", ["n >= 4"]),
    "a branch that the size chooses": (
        "float[n] x",
        f"{LENGTH} long = Greater (n, four) y = If (long) "
        "<then_branch = a () => (float r) { r = Gather (x, seven) }, "
        "else_branch = b () => (float q) { q = Gather (x, zero) }>",
        "int64 four = {4}, int64 seven = {7}",
        ["n < 5 or n > 7"],
    ),
    "a loop over an axis": (
        "float[n] x",
        f'{TABLE} {LENGTH} y = Loop (n, "") <body = b (int64 i, bool go) => (bool on, float[2] r) '
        "{ on = Identity (go) r = Gather (table, i) }>",
        "",
        ["n <= 12"],
    ),
}


@pytest.mark.parametrize(("inputs", "body", "constants", "expected"), CASES.values(), ids=CASES)
def test_the_conditions_are_false_just_where_the_model_fails(inputs, body, constants, expected):
    text = text_of(inputs, body, constants)
    assert stated(text) == expected
    second_sizes = range(1, 15) if re.search(r"\bm\b", inputs) else [1]
    sizes = [{"n": n, "m": m} for n, m in product(range(1, 15), second_sizes)]
    wrong = [
        trial for trial in trials(onnx.parser.parse_model(text), sizes) if bool(trial.refusal) != bool(trial.broken)
    ]
    assert wrong == []


def test_a_condition_is_stated_once_at_the_first_node_that_needs_it():
    body = "a = Gather (x, one)\nb = Gather (x, five)\nc = Gather (x, five)\ny = Sum (a, b, c)"
    (condition,) = conditions_of(analyse(text_of("float[n] x", body, "int64 five = {5}"))).stated
    assert (condition.text, condition.need.node.outputs) == ("n >= 6", ("b",))


def test_a_function_has_the_conditions_of_its_calls():
    function = '<domain: "local", opset_import: ["" : 20]> F (a, b) => (c) { c = Concat <axis = 0> (a, b) }'
    text = text_of("float[2, n] x, float[2, 3] z", "y = local.F (x, z)") + function
    (condition,) = conditions_of(analyse(text)).stated
    assert (condition.text, [call.outputs for call in condition.need.calls]) == ("n == 3", [("y",)])


def test_of_branches_that_the_data_chooses_only_what_both_need_holds():
    branches = "then_branch = a () => (float r) { r = Gather (x, three) }, "
    branches += "else_branch = b () => (float q) { q = Gather (x, seven) }"
    analysis = analyse(
        text_of("float[n] x, bool c", f"y = If (c) <{branches}>", "int64 three = {3}, int64 seven = {7}")
    )
    found = conditions_of(analysis)
    assert [each.text for each in found.stated] == ["n >= 4"]
    assert [each.text for each in found.stated_in_blocks] == ["n >= 8"]


@pytest.mark.parametrize(
    "body",
    [
        "unused = Gather (x, five) y = Relu (x)",
        "found = NonZero (x) picked = Gather <axis = 1> (found, five) y = Cast <to = 1> (picked)",
        "y = Slice (x, at0, end)",
    ],
)
def test_what_no_output_needs_or_the_data_decides_is_no_condition(body):
    assert stated(text_of("float[n] x", body, "int64 five = {5}")) == []


def test_a_name_that_is_no_identifier_is_quoted():
    text = text_of('float[?, "a b"] x', "r = Gather (x, five) y = Gather (r, five)", "int64 five = {5}")
    assert stated(text) == ["'x.shape[0]' >= 6", "'a b' >= 6"]


def test_a_long_table_is_not_walked():
    body = "length = Shape <end = 1> (x) p = Slice (table, at0, length) y = Concat <axis = 1> (x, p)"
    assert stated(text_of("float[n, 2] x, float[10000000, 2] table", body)) == ["n <= 10000000"]


def test_a_cache_may_be_empty():
    body = "keys = Concat <axis = 0> (cache, x) scores = Add (keys, mask) y = MatMul (scores, keys)"
    (condition,) = stated(text_of("float[seq] x, float[past] cache, float[total] mask", body))
    assert condition == "total == past + seq or total == 1"


def test_random_graphs_get_no_false_condition_and_most_failures_are_foreseen():
    tried = [trial for seed in range(40) for trial in random_trials(seed, count=15)]
    assert [trial for trial in tried if trial.broken and not trial.refusal] == []
    failing = [trial for trial in tried if trial.refusal]
    assert sum(bool(trial.broken) for trial in failing) > max(0.9 * len(failing), 30)


@pytest.mark.parametrize("rows", [32, 1024, 131_072, 10_000_000])
def test_a_limit_is_kept_beside_a_mask_that_must_be_as_long(rows):
    body = """
    keys = Concat <axis = 0> (cache, x) n = Size (keys) positions = Range (zero, n, one)
    p = Gather (table, positions) m = Gather (mask, positions) y = Add (p, m)
    """
    inputs = f"float[seq] x, float[past] cache, float[total] mask, float[{rows}] table"
    assert stated(text_of(inputs, body)) == [f"past + seq <= {rows}", "total >= past + seq"]
    assert stated(text_of(inputs.replace("[past]", "[0]"), body)) == [f"seq <= {rows}", "total >= seq"]


FUSED = {
    "embedding": (
        "int32[1, seq] ids, float[5, 4] words, float[8, 4] positions, float[4] v",
        "y, lengths = com.microsoft.EmbedLayerNormalization (ids, , words, positions, , v, v)",
    ),
    "grouped attention": (
        "float[1, seq, 48] x, float[8, 8] table",
        "n = Shape <start = 1, end = 2> (x) total = Cast <to = 6> (n) m = Sub (n, at1) last = Cast <to = 6> (m) "
        "y, k, v = com.microsoft.GroupQueryAttention <num_heads = 1, kv_num_heads = 1, do_rotary = 1> "
        "(x, , , , , last, total, table, table)",
    ),
}


@pytest.mark.parametrize(("inputs", "body"), FUSED.values(), ids=FUSED)
def test_a_fused_operator_keeps_the_limit_of_its_table(inputs, body):
    header = '<ir_version: 9, opset_import: ["" : 20, "com.microsoft" : 1]>'
    text = f"{header} g ({inputs}) => (y) <{CONSTANTS}> {{ {body} }}"
    assert stated(text) == ["seq <= 8"]
    tried = trials(onnx.parser.parse_model(text), [{"seq": 8}, {"seq": 9}])
    assert [(bool(trial.broken), bool(trial.refusal)) for trial in tried] == [(False, False), (True, True)]
