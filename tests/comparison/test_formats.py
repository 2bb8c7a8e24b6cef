"""What is only spelling, and what is a change, in the formats other than ONNX."""

import re

import pytest

from tests.comparison.support import compared, messages
from tests.formats.cntk.builder import Builder, crosswise
from tests.support import EXAMPLES

TENSORFLOW = (EXAMPLES / "classifier.pbtxt").read_text("utf-8")
MXNET = (EXAMPLES / "digits-symbol.json").read_text("utf-8")
THEANO = (EXAMPLES / "rnn_step.dprint.txt").read_text("utf-8")
VALID = 'attr { key: "padding" value { s: "VALID" } }'


@pytest.mark.parametrize(
    ("source", "before", "after", "expected"),
    [
        (TENSORFLOW, "stem/", "trunk/", []),
        (TENSORFLOW, VALID, VALID + 'attr { key: "data_format" value { s: "NHWC" } }', []),
        (TENSORFLOW, VALID, VALID + 'attr { key: "_hint" value { b: true } }', []),
        (TENSORFLOW, '"MaxPool"', '"AvgPool"', ["MaxPool became AvgPool"]),
        (TENSORFLOW, '"image"', '"pixels"', ["The input 'image' was renamed to 'pixels'"]),
        (TENSORFLOW, 'name: "scores"', 'name: "logits"', ["The output 'scores' was renamed to 'logits'"]),
        (
            TENSORFLOW,
            'input: "stem/pool"',
            'input: "stem/pool" input: "^stem/kernel"',
            ["PartitionedCall: it now waits for 'stem/kernel'"],
        ),
        (MXNET, '"(5, 5)"', '"[5,5]", "stride": "()"', []),
        (MXNET, '"name": "conv', '"name": "first', []),
        (MXNET, '"act_type": "relu"', '"act_type": "tanh"', ["Activation: act_type = relu became tanh"]),
        (MXNET, '"data"', '"image"', ["The input 'data' was renamed to 'image'"]),
        (THEANO, "[id ", "[id Z", []),
        (THEANO, "Tanh", "Exp", ["Tanh became Exp"]),
        (THEANO, " 0 [id Q]", " 1 [id Q]", ["Subtensor{i}'s constant 0 became 1"]),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_an_edit_of_the_text(source, before, after, expected):
    assert before in source
    assert messages(compared(source, source.replace(before, after))) == expected


def test_the_name_of_a_tensorflow_function_is_no_change():
    (name,) = re.findall(r'func \{ name: "(\w+)"', TENSORFLOW)
    assert messages(compared(TENSORFLOW, TENSORFLOW.replace(f'"{name}"', '"__inference_12"'))) == []


def test_a_node_behind_the_end_of_a_graphdef_breaks_no_caller():
    longer = TENSORFLOW + 'node { name: "more" op: "Relu" input: "scores" attr { key: "T" value { type: DT_FLOAT } } }'
    comparison = compared(TENSORFLOW, longer)
    assert [(change.subject, change.kind) for change in comparison.changes] == [("output", "added"), ("node", "added")]
    assert not comparison.breaks_callers


def test_swapped_placeholders_of_an_inner_graph_are_a_change():
    assert messages(compared(THEANO, THEANO.replace("i1", "i9").replace("i0", "i1").replace("i9", "i0")))


@pytest.mark.parametrize(
    ("source", "count", "words"), [(TENSORFLOW, 1, "checkpoint"), (MXNET, 4, ".params")], ids=[1, 2]
)
def test_weights_in_another_file_are_said_to_be_uncompared(source, count, words):
    assert [words in each.reason for each in compared(source, source).uncompared] == [True] * count


def test_cntk(tmp_path):
    def saved(name, operator, fill):
        model = Builder()
        body = model.placeholder("inner", (4,))
        block = model.block("Layer", model.apply(operator, body), {body: model.input("x", (4,))})
        (tmp_path / name).write_bytes(model.model(model.apply("Plus", block, model.constant(fill), name="y")))
        return tmp_path / name

    (tmp_path / "crosswise").write_bytes(crosswise())
    assert messages(compared(tmp_path / "crosswise", tmp_path / "crosswise")) == []
    assert messages(compared(saved("old", "Exp", 1.0), saved("new", "Tanh", 2.0))) == [
        "Exp became Tanh",
        "Plus's constant 1.0 became 2.0",
    ]
