"""What TensorFlow's importer refuses and accepts. Each statement is on a line of its own."""

import pytest

from tests.formats.tensorflow.graphs import BOOL, FLOAT, INT, Raw, const, graph, node, placeholder, shape, weight
from tests.support import analyse, findings, marks, type_of

X = placeholder("x", [2, 3])
RELU = node("y", "Relu", "x", T=FLOAT)
VARIABLE = node("v", "VariableV2", dtype=FLOAT, shape=shape([2, 3]))
LOOP = [
    node("enter", "Enter", "x", T=FLOAT, frame_name="f"),
    node("merge", "Merge", "enter", "next", T=FLOAT, N=2),
    placeholder("go", [], BOOL),
    node("switch", "Switch", "merge", "go", T=FLOAT),
    node("next", "NextIteration", "switch:1", T=FLOAT),
]


@pytest.mark.parametrize(
    "nodes",
    [
        [RELU, X],
        [X, *LOOP],
        [X, node("y", "Relu", "x:0", "^x", "^x", T=FLOAT, _hint=1, later_attribute=2)],
        [X, VARIABLE, node("a", "Assign", "v", "x", T=FLOAT), node("b", "AssignAdd", "a", "v", T=FLOAT)],
        [VARIABLE, weight("w", [5]), node("a", "Assign", "v", "w", T=FLOAT, validate_shape=False)],
        [X, node("n", "NoOp", "^x"), node("y", "Shape", "x", "^n", T=FLOAT)],
        [X, node("y", "Relu", "x", T=FLOAT, _output_shapes=[shape([None, 3])])],
    ],
)
def test_legal_graphs_are_silent(nodes):
    assert marks(analyse(graph(*nodes))) == []


@pytest.mark.parametrize(
    ("last", "code", "words"),
    [
        (node("y", "Relu", "x_", T=FLOAT), "undefined-name", "Did you mean 'x'?"),
        (node("y", "NoOp", "^gone"), "undefined-name", "'gone' is not defined"),
        (node("y", "Relu", "x:1", T=FLOAT), "undefined-name", "has no output 1"),
        (node("y", "Relu", "", T=FLOAT), "undefined-name", "empty string"),
        (node("x", "NoOp"), "duplicate-name", "already defined"),
        (node("y", "Relu", "y", T=FLOAT), "cycle", "depends on itself"),
        (node("y", "Relu", "x", "^y", T=FLOAT), "cycle", "depends on itself"),
        (node("y", "Relu", "^x", "x", T=FLOAT), "invalid-field", "before a data input"),
        (node("y", "NoOp", "^x:0"), "invalid-field", "write '^x'"),
        (node("_y", "NoOp"), "invalid-field", "begin with '_'"),
        (node("a b", "NoOp"), "invalid-field", "refuses the name"),
        (node("y", ""), "invalid-field", "no 'op'"),
        (node("y", "Add", "x", T=FLOAT), "bad-arity", "takes 2 inputs (x, y), but is given 1"),
        (node("y", "AddN", "x", "x", T=FLOAT, N=3), "bad-arity", "as 'N' says"),
        (node("y", "Relu", "x"), "bad-attribute", "needs the attribute 'T'"),
        (node("y", "Relu", "x", T=1), "bad-attribute", "must be a type, not an integer"),
        (node("y", "Relu", "x", T="DT_INVALID"), "bad-attribute", "cannot be DT_INVALID"),
        (node("y", "AddN", T=FLOAT, N=0), "bad-attribute", "at least 1"),
        (node("y", "BiasAddGrad", "x", T=FLOAT, data_format="HWC"), "bad-attribute", "'NHWC' or 'NCHW'"),
        (node("y", "LeakyRelu", "x", alhpa=0.1), "bad-attribute", "Did you mean 'alpha'?"),
        (node("y", "Relu", "x", T=INT), "type-mismatch", "'x' is float32, but the input 'features'"),
        (node("y", "Sigmoid", "x", T=BOOL), "type-mismatch", "or complex128, not bool"),
        (node("y", "Identity", "x", T="DT_FLOAT_REF"), "type-mismatch", "cannot be float32_ref"),
        (node("y", "Assign", "x", "x", T=FLOAT), "type-mismatch", "needs a reference"),
        (const("y", 1).replace("type: DT_INT32", "type: DT_FLOAT", 1), "type-mismatch", "'value' is int32"),
        (node("y", "MatMul", "x", "x", T=FLOAT), "shape-mismatch", "Cannot multiply"),
        (node("y", "Relu", "x", T=FLOAT, _output_shapes=[shape([2, 4])]), "declared-shape-mismatch", "[2, 4]"),
        (node("y", "NoOp", _class=["loc:@gone"]), "undefined-name", "'_class' names 'gone'"),
        (node("y", "relu", "x"), "unknown-op", "Did you mean 'Relu'?"),
        (node("y", "TopK", "x", T=FLOAT, k=1), "unknown-op", "removed in GraphDef version 7"),
        (
            node("y", "Const", dtype=INT, value=Raw('tensor { dtype: DT_INT32 tensor_content: "abc" }')),
            "bad-attribute",
            "has 3 bytes",
        ),
    ],
)
def test_a_fault_has_one_mark(last, code, words):
    analysis = analyse(graph(X, last))
    assert marks(analysis) == [(code, 2)]
    assert words in findings(analysis)[0].message


def test_a_node_without_outputs_can_only_be_waited_for():
    (finding,) = findings(analyse(graph(node("x", "NoOp"), RELU)))
    assert "write '^x'" in finding.message


def test_a_loop_that_next_iteration_does_not_close_is_a_cycle():
    nodes = [each.replace("NextIteration", "Identity") for each in LOOP]
    assert [code for code, _ in marks(analyse(graph(X, *nodes)))] == ["cycle"]


def test_an_unregistered_operator_is_one_warning_and_its_declared_shapes_are_used():
    custom = node("a", "Custom", "x", _output_shapes=[shape([7]), shape([9])])
    analysis = analyse(graph(X, custom, node("b", "Custom", "a:5"), node("y", "Relu", "a:1", T=FLOAT)))
    assert [(each.code, each.severity) for each in findings(analysis)] == [("unknown-op", "warning")]
    assert str(type_of(analysis, "y")) == "float32[9]"


def test_a_later_release_may_allow_more_types():
    text = placeholder("x", [2], BOOL) + node("y", "Sigmoid", "x", T=BOOL) + "versions { producer: 999999 }"
    assert [each.severity for each in findings(analyse(text))] == ["warning"]


@pytest.mark.parametrize(("producer", "expected"), [(21, "float32[...]"), (22, "float32[]")])
def test_an_empty_shape_was_unknown_in_old_graphs(producer, expected):
    assert str(type_of(analyse(placeholder("x", []) + f"versions {{ producer: {producer} }}"), "x")) == expected


def test_a_branch_that_a_constant_rules_out_may_not_fit():
    def branches(truth):
        return graph(
            X,
            const("truth", truth, BOOL),
            node("switch", "Switch", "x", "truth", T=FLOAT),
            node("kept", "Relu", "switch:1", T=FLOAT),
            node("squeezed", "Squeeze", "kept", T=FLOAT, squeeze_dims=[1]),
            node("y", "Merge", "switch", "squeezed", T=FLOAT, N=2),
        )

    assert marks(analyse(branches(False))) == []
    assert str(type_of(analyse(branches(False)), "y")) == "float32[2, 3]"
    assert marks(analyse(branches(True))) == [("shape-mismatch", 5)]


def test_a_batch_size_written_into_a_reshape_is_marked():
    nodes = [placeholder("x", [None, 6]), const("s", [1, 2, 3]), node("y", "Reshape", "x", "s", T=FLOAT)]
    assert marks(analyse(graph(*nodes))) == [("fixed-dynamic-axis", 3)]


def draw(name, **seeds):
    return node(name, "RandomUniform", "size", T=INT, dtype=FLOAT, **seeds)


def test_random_operators_need_a_seed():
    nodes = [const("size", [2]), draw("a"), draw("b", seed=0, seed2=0), draw("c", seed2=7)]
    assert marks(analyse(graph(*nodes))) == [("unseeded-random", 2), ("unseeded-random", 3)]


def test_initializers_share_one_mark():
    nodes = [draw(f"w{index}/Initializer/draw") for index in range(9)]
    assert marks(analyse(graph(const("size", [2]), *nodes))) == [("unseeded-random", 2)]


def test_cudnn_is_noted_even_with_a_seed():
    recurrent = node("y", "CudnnRNN", "x", "x", "x", "x", T=FLOAT, seed=1)
    (finding,) = findings(analyse(graph(placeholder("x", None), recurrent)))
    assert finding.code == "unseeded-random"
    assert "cuDNN" in finding.message
