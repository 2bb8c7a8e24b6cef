import json

import pytest

from opgraph.inference.overrides import Overrides
from opgraph.text.spans import Edit
from opgraph.workspace import loading
from tests.support import analyse, findings, marks, onnx_text

WEIGHTS = "<float ratio = {0.5}, float none = {0}, bool on = {1}, bool off = {0}, float[2] s = {1, 2}>"


def graph(nodes, opset=20, functions=""):
    text = onnx_text(f"g (float[3,2] x, bool flag) => (float[3,2] y)\n{WEIGHTS}\n{{\n{nodes}\n}}\n{functions}")
    return text.replace('"" : 20', f'"" : {opset}, "com.microsoft" : 1', 1)


def lines(text, overrides=None):
    return [line for code, line in marks(analyse(text, overrides)) if code == "training-mode"]


@pytest.mark.parametrize(
    ("node", "opset", "is_marked"),
    [
        ("y = Dropout (x, ratio, on)", 20, True),
        ("y = Dropout <seed = 3> (x, ratio, on)", 20, True),
        ('y = Dropout (x, "", on)', 20, True),
        ("y = Dropout (x, ratio, off)", 20, False),
        ("y = Dropout (x, none, on)", 20, False),
        ("y = Dropout (x, ratio, flag)", 20, False),
        ("y = Dropout (x, ratio)", 20, False),
        ("y = Dropout <is_test = 0> (x)", 6, True),
        ("y = Dropout <is_test = 1> (x)", 6, False),
        ("y, mask = Dropout <ratio = 0.5> (x)", 9, False),
        ('y = com.microsoft.BiasDropout (x, s, "", ratio, on)', 20, True),
        ("y, m, v = BatchNormalization <training_mode = 1> (x, s, s, s, s)", 20, True),
        ("y = BatchNormalization <training_mode = 0> (x, s, s, s, s)", 20, False),
        ("y, m, v, a, b = BatchNormalization (x, s, s, s, s)", 12, True),
        ("y = BatchNormalization (x, s, s, s, s)", 12, False),
        ("t = Neg (s) y, m, v = BatchNormalization <training_mode = 1> (x, s, s, t, t)", 20, False),
        ("h, m = Dropout (x, ratio, on) y = com.microsoft.DropoutGrad (h, m)", 20, False),
    ],
)
def test_onnx_nodes(node, opset, is_marked):
    assert lines(graph(node, opset)) == ([5] if is_marked else [])


def test_all_nodes_share_one_mark_with_a_target_or_without():
    chain = "".join(f"h{i + 1} = Dropout <seed = 1> (h{i}, ratio, on)\n" for i in range(40))
    text = graph(f"h0, m, v = BatchNormalization <training_mode = 1> (x, s, s, s, s)\n{chain}y = Relu (h40)")
    [found] = [each for each in findings(analyse(text)) if each.code == "training-mode"]
    assert found.message.endswith("Likewise in 40 more places.")
    assert lines(text, Overrides(targets=("onnxruntime@1.32",))) == [5]


@pytest.mark.parametrize(("condition", "expected"), [("on", [6]), ("flag", [6]), ("off", [])])
def test_a_branch_counts_if_it_may_run(condition, expected):
    branches = "else_branch = e () => (a) { a = Relu (x) },\nthen_branch = t () => (b) { b = Dropout (x, ratio, on) }"
    assert lines(graph(f"y = If ({condition}) <{branches}>")) == expected


@pytest.mark.parametrize(("switch", "expected"), [("on", [8]), ("off", [])])
def test_a_function_is_judged_by_its_calls(switch, expected):
    function = '<domain: "local", opset_import: ["" : 20]>\nF (a, r, t) => (b) { b = Dropout (a, r, t) }'
    assert lines(graph(f"y = local.F (x, ratio, {switch})", functions=function)) == expected


def test_the_mark_follows_an_edit_of_the_switch():
    text = graph("y = Dropout <seed = 3> (x, ratio, on)")
    analysis, offset = analyse(text), text.index("on = {1}") + len("on = {")
    assert marks(analysis, loud=True) == [("training-mode", 5)]
    assert analysis.edit(Edit(offset, offset + 1, "0"))
    loading.complete(analysis)
    assert marks(analysis, loud=True) == []


def node(name, operator, *inputs, **attributes):
    fields = [f'input: "{each}"' for each in inputs]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()]
    return f'node {{ name: "{name}" op: "{operator}" {" ".join(fields)} }}\n'


FLOAT = "type: DT_FLOAT"


def constant(name, number, shape=""):
    tensor = f"tensor {{ dtype: DT_FLOAT tensor_shape {{ {shape} }} float_val: {number} }}"
    return node(name, "Const", dtype=FLOAT, value=tensor)


INPUTS = node("x", "Placeholder", dtype=FLOAT) + constant("s", 1, "dim { size: 2 }")


def norm(source="x", training="true", layout="NHWC"):
    settings = {"T": FLOAT, "is_training": f"b: {training}", "data_format": f's: "{layout}"'}
    return node("n", "FusedBatchNorm", source, *"ssss", **settings)


def dropout(rate):
    return (
        node("dropout/Shape", "Shape", "x", T=FLOAT)
        + node(
            "dropout/random_uniform/RandomUniform", "RandomUniform", "dropout/Shape", T="type: DT_INT32", dtype=FLOAT
        )
        + rate
        + node("dropout/GreaterEqual", "GreaterEqual", "dropout/random_uniform/RandomUniform", "rate", T=FLOAT)
        + node("next", "LogicalNot", "dropout/GreaterEqual")
    )


SWITCH = node("mode", "Placeholder", dtype="type: DT_BOOL") + node("gate", "Switch", "x", "mode", T=FLOAT)
MASK_GRADIENT = node("gradients/Not", "LogicalNot", "dropout/GreaterEqual")


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (norm(), [3]),
        (norm(training="false"), []),
        (norm(layout="NCHW"), []),
        (SWITCH + norm("gate:1"), []),
        (norm() + node("d", "FusedBatchNormGrad", "x", "x", "s", "n:3", "n:4", T=FLOAT), []),
        (dropout(constant("rate", 0.5)), [4]),
        (dropout(constant("rate", 0)), []),
        (dropout(node("rate", "Placeholder", dtype=FLOAT)), []),
        (dropout(constant("rate", 0.5)) + MASK_GRADIENT, []),
    ],
)
def test_tensorflow_graphs(nodes, expected):
    assert marks(analyse(INPUTS + nodes), loud=True) == [("training-mode", line) for line in expected]


@pytest.mark.parametrize(("mode", "expected"), [("always", [1]), ("training", [])])
def test_an_mxnet_dropout_that_is_always_on(mode, expected):
    nodes = [
        {"op": "null", "name": "data", "inputs": []},
        {"op": "Dropout", "name": "drop", "attrs": {"mode": mode}, "inputs": [[0, 0, 0]]},
    ]
    assert lines(json.dumps({"nodes": nodes, "arg_nodes": [0], "heads": [[1, 0, 0]]})) == expected
