import json
import random

import pytest

from opgraph.formats.mxnet import FORMAT
from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from opgraph.ide.inlay_hints import inlay_hints
from opgraph.text.spans import Span
from opgraph.workspace import loading
from tests.formats.mxnet.symbols import op, said, shapes, symbol, var
from tests.support import EXAMPLES, analyse, findings, marks

DIGITS = (EXAMPLES / "digits-symbol.json").read_text()
RELU = '    {"op": "Activation", "name": "relu", "attrs": {"act_type": "relu"}, "inputs": [[3, 0, 0]]},\n'


@pytest.mark.parametrize(
    "text",
    [
        DIGITS,
        json.dumps(json.loads(DIGITS), separators=(",", ":")),
        json.dumps(json.loads(DIGITS), sort_keys=True, indent="\t"),
        "\ufeff" + DIGITS.replace("\n", "\r\n"),
        DIGITS.replace('"attrs": {"k', '"attr": {"k').replace("10901", "1100"),
    ],
)
def test_every_layout_gives_the_same_graph(text):
    assert marks(analyse(text)) == []
    assert shapes(text)["scores_weight"] == (10, 1152)


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '{"nodes": [{"id": 1}], "links": []}',
        '{"nodes": [{"name": "cube", "mesh": 0}], "asset": {"version": "2.0"}}',
        '{"nodes": [{"op": "add", "inputs": ["a"]}]}',
        symbol(var("x"), op("tvm_op", "fused", 0), version=None),
        json.dumps({"example": json.loads(DIGITS)}),
        "node 1 is down\nnode 2 is up\n",
    ],
)
def test_other_files_are_not_claimed(text):
    assert FORMAT.text_syntax(text) is None


def test_a_long_symbol_is_known_before_its_first_variable():
    assert FORMAT.text_syntax(symbol(*(op("relu", "r", i + 1) for i in range(2000)), var("x"), heads=[0])) == "json"


def test_the_oldest_files_may_leave_out_running_statistics():
    norm = {"op": "BatchNorm", "name": "bn", "param": {"eps": "0.1"}, "attr": {"ctx_group": "a"}}
    nodes = (var("x", (1, 3, 4, 4)), var("g"), var("b"), norm | {"inputs": [[0, 0], [1, 0], [2, 0]]})
    assert said(symbol(*nodes, version=None)) == []
    assert shapes(symbol(*nodes, version=None))["g"] == (3,)
    assert [code for code, _ in said(symbol(*nodes))] == ["bad-arity"]


def test_an_entry_leads_to_its_node_and_shows_its_name():
    analysis, entry = analyse(DIGITS), DIGITS.index("[4, 0, 0]")
    (target,) = definitions(analysis, cursor_at(analysis, entry + 1))
    assert DIGITS[slice(*target.name)] == '"relu"'
    assert [hint.label for hint in inlay_hints(analysis, Span(entry, entry + 9)) if hint] == ["relu"]


def test_parameters_are_told_from_inputs():
    roles = {node.label: node.value_role for node in analyse(DIGITS.replace("conv_weight", "w")).model.main.statements}
    assert (roles["data"], roles["w"], roles["conv"]) == ("input", "parameter", "output")


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ("[[4, 0, 0]]", "[[40, 0, 0]]", "undefined-name", "Node id 40 is out of range: ids run from 0 to 9."),
        ("[[9, 0, 0]]", "[[-1, 0, 0]]", "undefined-name", "Node id -1 is out of range"),
        ("[[4, 0, 0]]", "[[4, 2, 0]]", "undefined-name", "'relu' has no output 2"),
        ("[[4, 0, 0]]", "[4]", "invalid-field", "An entry is"),
        ("[[3, 0, 0]]", "[[5, 0, 0]]", "cycle", "'pool' -> 'relu' -> 'pool'"),
        ("scores_bias", "conv_bias", "duplicate-name", "already named 'conv_bias'"),
        ('"8"', "8", "invalid-field", "'num_filter' takes a string"),
        ('"name": "relu"', '"nmae": "relu"', "invalid-field", "Did you mean 'name'?"),
        ('"name": "relu",', '"name": "relu"', "syntax", "comma"),
        ("6, 7]", "6, 8]", "invalid-field", "lists 'scores' (node 8)"),
        ("6, 7]", "6]", "invalid-field", "leaves out the variable 'scores_bias'"),
        (RELU, "", "invalid-field", "1 node removed between 'conv_bias' and 'scores_weight'"),
        (RELU, RELU * 2, "invalid-field", "1 node added"),
        ("Convolution", "Convolutoin", "unknown-op", "Did you mean 'Convolution'?"),
        ('"kernel": "(5', '"kernal": "(5', "bad-attribute", "Did you mean 'kernel'?"),
        ('"max"', '"most"', "bad-attribute", "must be 'avg', 'lp', 'max' or 'sum', not 'most'"),
        ('"(5, 5)"', '"5x5"', "bad-attribute", "whole numbers in brackets"),
        (", [2, 0, 0]]", "]", "bad-arity", "depends on 'no_bias', which is False"),
        ("28, 28", "4, 28", "shape-mismatch", "A window of 5 does not fit on axis 2 of 'data'"),
    ],
)
def test_one_fault_is_one_mark(old, new, code, words):
    ((found, message),) = said(DIGITS.replace(old, new, 1))
    assert (found, words in message) == (code, True), message


def test_forward_references_and_repeated_operator_names_are_sound():
    text = symbol(op("relu", "r", 1), op("relu", "r", 2), var("x", (2,)), heads=[0])
    assert (said(text), shapes(text)["r"]) == ([], (2,))


def test_a_fault_that_no_head_depends_on_is_no_error():
    text = symbol(var("x"), var("x"), op("Activation", "idle", 1), op("relu", "y", 0))
    assert said(text, "error") == []
    assert [code for code, _ in said(text, "warning")] == ["duplicate-name", "bad-attribute"]


def test_hidden_outputs_may_be_read():
    text = symbol(var("x", (2, 3)), *map(var, "gbmv"), op("BatchNorm", "bn", *range(5)), op("relu", "y", [5, 1, 0]))
    assert (said(text), shapes(text)["y"]) == ([], (3,))


def test_later_releases_may_have_more_operators_and_attributes():
    nodes = (var("x", (2, 3)), op("_npi_sum", "s", 0, novel=1), op("_npx_masked_softmax", "m", 0, 0))
    text = symbol(*nodes, heads=[1, 2], version=20000)
    assert (said(text), shapes(text)["s"]) == ([], ())


def test_damage_anywhere_gives_a_model_and_no_failure(caplog):
    chance = random.Random(7)
    for _ in range(150):
        at = chance.randrange(len(DIGITS))
        text = DIGITS[:at] + chance.choice(["", '"', "{", "]", "9"]) + DIGITS[at + chance.choice([1, 5, 9999]) :]
        found = findings(loading.analyse(loading.read_text(text, None, loading.Syntax(FORMAT, "json"))))
        assert all(0 <= each.span.start <= each.span.end <= len(text) + 1 for each in found)
    assert caplog.records == []


@pytest.mark.parametrize(
    ("nodes", "count"),
    [
        ([op("_random_uniform", "y", shape=(2,))], 1),
        ([var("x"), op("Dropout", "y", 0, mode="always")], 1),
        ([var("x"), op("Dropout", "y", 0)], 0),
        ([var("x"), op("Dropout", "y", 0), op("Dropout", "z", 1), op("MakeLoss", "loss", 2)], 1),
        ([*map(var, "xph"), op("RNN", "y", 0, 1, 2, mode="gru", state_size=2, num_layers=1)], 1),
        ([*map(var, "xp"), op("_random_pdf_poisson", "y", 0, 1)], 0),
    ],
)
def test_randomness(nodes, count):
    assert [code for code, _ in said(symbol(*nodes), "information")] == ["unseeded-random"] * count
