"""What opgraph says for onnxruntime. The verdicts for old releases are what those releases did with each model."""

import re

import pytest

from opgraph.diagnostics.problems import Severity
from opgraph.formats.onnx.targets.runtime.releases import releases
from opgraph.graph.operations import Operation
from opgraph.inference.overrides import Overrides
from opgraph.workspace.targets import resolve
from scripts.onnxruntime_targets.limitations import examples
from tests.formats.onnx.runtime import function, model
from tests.support import analyse, findings


def found(text, *targets):
    return findings(analyse(text, Overrides(targets=targets)))


def refusals(text, version, name="onnxruntime"):
    return [each.message for each in found(text, f"{name}@{version}") if each.severity is Severity.ERROR]


def unary(body, dtype, opset=18, shape="2", result=""):
    return model(body, f"({dtype}[{shape}] x) => ({result or f'{dtype}[{shape}]'} y)", f'"" : {opset}')


def branches(condition, then):
    body = f"""y = If (c) <
        then_branch = a () => (t) {{ {then} }},
        else_branch = b () => (e) {{ e = Identity (x) }}>"""
    if condition is None:
        return model(body, "(bfloat16[2] x, bool c) => (bfloat16[2] y)")
    return model(body, f"(bfloat16[2] x) => (bfloat16[2] y) <bool c = {{{condition}}}>")


def scan(placeholder):
    body = f"y = Scan <num_scan_inputs = 1, body = b ({placeholder}) => (c) {{ c = Abs (a) }}> (x)"
    return unary(body, "float", shape="4, 2")


def loop(given, declared):
    body = f"y = Loop (n, c) <body = b (int64 i, {declared} k) => (o, w) {{ o = Not (k) w = Identity (i) }}>"
    return model(body, f"(int64 n, {given} c) => (int64[?] y)")


def window(opset):
    return model("y = HannWindow <output_datatype = 10> (n)", "(int64 n) => (float16[?] y)", f'"" : {opset}')


def padded_pool(pads):
    body = "a = Pad (x, p)\ny = MaxPool <kernel_shape = [2], pads = [1, 0]> (a)"
    return model(body, f"(float[1, 1, 4] x) => (float[1, ?, ?] y) <int64[6] p = {{{pads}}}>")


LOCAL = '"" : 18, "local" : 1'
CROPPING = unary("y = Conv <pads = [1, -1]> (x, x)", "float", shape="1, 1, 4", result="float[1, 1, 1]")
VERDICTS = [
    (unary("y = Mul (x, x)", "float", 6), "1.32", "no kernel for Mul in opset 6. It has one in opset 7"),
    (unary("y = RandomNormalLike <seed = 1.0> (x)", "float", 22), "1.23", "It has one in opset 21"),
    (unary("y = Erf (x)", "double"), "1.20", "no float64 kernel for Erf. It takes float32 there."),
    (unary("y = Erf (x)", "float16"), "1.20", None),
    (unary("y = RandomUniform <shape = [2], dtype = 10, seed = 1.0> ()", "float16"), "1.20", "no float16 kernel"),
    (unary("y = Where (x, x, x)", "bool"), "1.32", "no bool kernel for Where"),
    (unary("y = Identity (x)", "complex64"), "1.32", "has no complex64 tensors"),
    (unary("y = Mish (x)", "float"), "1.20", None),
    (unary("y = Relu (x)", "int64", 18), "1.20", None),
    (unary("y = Relu (x)", "int64", 19), "1.20", "It takes int64 in opset 18."),
    (unary("y = Softmax (x)", "float16", 18), "1.16", "Version 1.17 takes this node."),
    (unary("y = Softmax (x)", "float16", 17), "1.16", None),
    (unary("unused = Abs (x)\ny = Identity (x)", "bfloat16"), "1.32", "no bfloat16 kernel for Abs"),
    (unary("a = Abs (x)\ny = Shape (a)", "bfloat16", result="int64[1]"), "1.32", None),
    (unary("a = Abs (x)\ny = Shape (a)", "bfloat16", shape="N", result="int64[1]"), "1.32", "no bfloat16 kernel"),
    (unary("a = Dropout (x)\ny = Transpose (a)", "bfloat16"), "1.32", None),
    (unary("y = Dropout (x)", "bfloat16"), "1.32", "no bfloat16 kernel for Dropout"),
    (branches(None, "t = Abs (x)"), "1.32", "no bfloat16 kernel for Abs"),
    (branches(0, "t = Abs (x)"), "1.32", None),
    (branches(0, "t = Abs (x)"), "1.16", "no bfloat16 kernel for Abs"),
    (branches(0, "t = org.pytorch.aten.ATen (x)"), "1.32", "has no operator 'org.pytorch.aten.ATen'"),
    (branches(0, "k = Constant <value_ints = [0]> ()\nt = Squeeze (x, k)"), "1.32", "in branches too"),
    (model("y = local.F (x)", "(double[2] x) => (double[2] y)", LOCAL, function("b = Erf (a)")), "1.20", "for Erf"),
    (model("y = Abs (x)", imports=LOCAL, after=function("b = local.Missing (a)", imports=LOCAL)), "1.20", None),
    (model("y = local.F (x)", imports=LOCAL), "1.32", "has no operator 'local.F'"),
    (scan("float[3] a"), "1.32", "holds a body to its inputs' declarations"),
    (scan("float[2] a"), "1.32", None),
    (loop("bool[1]", "bool"), "1.32", "must have the shape of the body's input 'k'"),
    (loop("bool[1]", "bool[]"), "1.32", None),
    (unary("s = Transpose (x)\ny = SimplifiedLayerNormalization (x, s)", "float", shape="1, 4"), "1.20", None),
    (CROPPING, "1.23", None),
    (CROPPING, "1.32", "none may be below 0"),
    (window(17), "1.20", None),
    (window(19), "1.20", "no float16 kernel for HannWindow"),
    (unary("y = com.microsoft.MultiHeadAttention <num_heads = 2> (x, x, x)", "float", shape="1, 2, 4"), "1.16", None),
    (padded_pool("0, 0, 1, 0, 0, 0"), "1.20", "merges this Pad into MaxPool"),
    (padded_pool("0, 0, 0, 0, 0, 1"), "1.20", None),
    (padded_pool("0, 1, 1, 0, 0, 0"), "1.20", None),
    (unary("s = Sigmoid (x)\ny = Mul (x, s)", "double"), "1.30", "QuickGelu"),
    (unary("s = Sigmoid (x)\ny = Mul (x, s)", "double"), "1.31", None),
    (unary("s = Sigmoid (x)\ny = Mul (s, s)", "double"), "1.30", None),
]


@pytest.mark.parametrize(("text", "version", "words"), VERDICTS)
def test_verdicts(text, version, words):
    messages = refusals(text, version)
    assert [words in message for message in messages] == ([] if words is None else [True]), messages


EXAMPLES = {names[0]: text for names, text in examples().items()}


@pytest.mark.parametrize(("name", "text"), EXAMPLES.items(), ids=EXAMPLES)
def test_each_limitation_is_found_in_its_example_just_where_it_holds(name, text):
    having = [version for version, release in releases().items() if name in release.limitations]
    opset = int(re.search(r'"" : (\d+)', text)[1])
    lacking = [version for version, each in releases().items() if version not in having and each.opsets[""] >= opset]
    (message,) = refusals(text, having[-1])
    assert ("first run" in message) == (releases()[having[-1]].limitations[name] == "run")
    if lacking:
        assert refusals(text, lacking[-1]) == []


def test_a_header_gets_the_way_out():
    assert refusals(model("y = Relu (x)", ir=10), "1.17") == [
        "onnxruntime 1.17 reads IR up to 9; this is 10. "
        "It loads from 1.18, or with ir_version 9, which this model allows. "
        "Try `opgraph rewrite --target onnxruntime@1.17`."
    ]
    ir_version, opset = refusals(model("y = Relu (x)", imports='"" : 22', ir=10), "1.17")
    assert "It loads from 1.21. Try" in ir_version
    assert "reads up to opset 20; this is 22" in opset


def test_the_nodes_of_an_opset_that_is_too_new_get_no_marks_of_their_own():
    assert len(refusals(unary("y = Gelu (x)", "float", 20), "1.16")) == 1


def test_one_analysis_tells_which_releases_load_a_model():
    messages = [
        each.message for each in found(unary("y = Gelu (x)", "float", 21), *map("onnxruntime@{}".format, releases()))
    ]
    assert [message.split()[1] for message in messages if "reads" in message] == ["1.16", "1.17"]


def test_a_first_run_refusal_in_a_branch_is_a_warning():
    (finding,) = found(branches(None, "t = Mod (x, x)").replace("bfloat16", "float"), "onnxruntime@1.20")
    assert finding.severity is Severity.WARNING
    assert finding.message.endswith("It fails if this block runs.")


def test_a_shape_that_onnxruntime_cannot_see_leaves_a_fault_in_a_branch_a_warning():
    body = """s = Shape (x) r = ConstantOfShape (s)
        y = If (c) <then_branch = a () => (t) { k = Constant <value_ints = [0]> () t = Squeeze (r, k) },
                    else_branch = b () => (e) { e = Identity (x) }>"""
    text = model(body, "(float[2] x, bool c) => (float[2] y)")
    assert [(each.code, each.severity) for each in found(text, "onnxruntime")] == [("shape-mismatch", "warning")]


def test_a_warning_that_the_runtime_puts_up_with_is_a_hint():
    text = model("y = SimplifiedLayerNormalization (x, x)")
    assert [each.severity for each in found(text)] == [Severity.WARNING]
    assert [each.severity for each in found(text, "onnxruntime")] == [Severity.HINT]


def test_a_warning_that_the_runtime_does_not_put_up_with_gives_way_to_its_error():
    text = model("y = Custom_TRT (x)")
    assert [each.code for each in found(text)] == ["unknown-op"]
    assert [each.code for each in found(text, "onnxruntime")] == ["unsupported-by-target"]


def test_the_web_build_has_fewer_kinds_of_input_and_output():
    narrow = unary("y = Identity (x)", "bfloat16")
    assert refusals(narrow, "1.31") == []
    assert len(refusals(narrow, "1.31", "onnxruntime-web")) == 1
    inside = unary("b = Cast <to = 16> (x)\ny = Cast <to = 1> (b)", "float")
    assert refusals(inside, "1.31", "onnxruntime-web") == []
    (message,) = refusals(
        unary("y = SequenceConstruct (x)", "float", result="seq(float[2])"), "1.31", "onnxruntime-web"
    )
    assert "only tensors" in message


def test_support_lists_opsets_and_types():
    support = resolve("onnxruntime@1.20").support
    assert support(Operation("Erf")) == [("opsets 9 to 21", "T: float32")]
    assert support(Operation("Missing")) == []
