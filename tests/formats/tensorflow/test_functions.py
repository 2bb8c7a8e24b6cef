"""Functions, and the operators that call them."""

import pytest

from opgraph.analysis.description import describe
from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from tests.formats.tensorflow.graphs import BOOL, FLOAT, INT, const, func, function, graph, library, node, placeholder
from tests.support import analyse, findings, marks, type_of

X = placeholder("x", [2, 3])


def unary(name, *nodes, result="out:output:0"):
    return function(name, {"a": FLOAT}, {"r": (FLOAT, result)}, *nodes)


def call(name, callee, *inputs, results=1):
    return node(name, "PartitionedCall", *inputs, Tin=[FLOAT] * len(inputs), Tout=[FLOAT] * results, f=func(callee))


SAME = unary("same", node("out", "Identity", "a", T=FLOAT))
WIDEN = unary("widen", const("axis", 1), node("out", "ConcatV2", "a", "a", "axis:output:0", T=FLOAT, N=2))
GOES_ON = function("goes_on", {"a": FLOAT}, {"r": (BOOL, "c:output:0")}, const("c", True, BOOL))


def bindings(analysis):
    return {tuple(row.values()) for row in describe(analysis)["bindings"]}


def test_calls_pass_shapes_and_bind_at_every_depth():
    outer = unary("outer", node("inner", "widen", "a"), result="inner:r:0")
    analysis = analyse(graph(X, call("y", "outer", "x"), library(outer, WIDEN)))
    assert marks(analysis) == []
    assert str(type_of(analysis, "y")) == "float32[2, 6]"
    assert bindings(analysis) == {("y", "outer", "a:0", "x:0"), ("inner", "widen", "a:0", "a:0")}


def test_results_come_in_the_signatures_order():
    results = {"z": (FLOAT, "wide:r:0"), "b": (FLOAT, "a")}
    both = function("both", {"a": FLOAT}, results, node("wide", "widen", "a"))
    analysis = analyse(graph(X, call("y", "both", "x", results=2), library(both, WIDEN)))
    assert [type_of(analysis, f"y:{port}").shape for port in (0, 1)] == [(2, 6), (2, 3)]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [(placeholder("s", [], INT), (2, None)), (const("s", 0), (2, 3)), (const("s", 1), (2, 6))],
)
def test_branches(selector, expected):
    types = {"Tin": [FLOAT], "Tout": [FLOAT]}
    case = node("case", "Case", "s", "x", branches=[func("same"), func("widen")], **types)
    branch = node("if", "If", "s", "x", Tcond=INT, then_branch=func("widen"), else_branch=func("same"), **types)
    analysis = analyse(graph(X, selector, case, branch, library(SAME, WIDEN)))
    assert type_of(analysis, "case").shape == type_of(analysis, "if").shape == expected
    assert bindings(analysis) == {(at, name, "a:0", "x:0") for at in ("case", "if") for name in ("same", "widen")}


@pytest.mark.parametrize(("body", "expected"), [("same", (2, 3)), ("widen", (2, None))])
def test_a_loop_keeps_what_every_turn_does(body, expected):
    loop = node("y", "While", "x", T=[FLOAT], cond=func("goes_on"), body=func(body))
    analysis = analyse(graph(X, loop, library(SAME, WIDEN, GOES_ON)))
    assert marks(analysis) == []
    assert type_of(analysis, "y").shape == expected


def targets(text, piece):
    analysis = analyse(text)
    cursor = cursor_at(analysis, text.index(piece) + len(piece) - 2)
    return [text[slice(*target.name)] for target in definitions(analysis, cursor)]


def test_names_lead_to_their_definitions():
    loop = node("y", "While", "x:0", "^n", T=[FLOAT], cond=func("goes_on"), body=func("widen"))
    text = graph(X, node("n", "NoOp"), loop, library(WIDEN, GOES_ON))
    assert targets(text, '"x:0"') == ['"x"']
    assert targets(text, '"^n"') == ['"n"']
    assert targets(text, '"axis:output:0"') == ['"axis"']
    assert targets(text, 'input_arg { name: "a"') == ['"x:0"', '"out:output:0"']


@pytest.mark.parametrize(
    ("parts", "code", "words"),
    [
        ([call("y", "sane", "x"), library(SAME)], "undefined-name", "no function 'sane'. Did you mean 'same'?"),
        ([call("y", "same", "x", "x"), library(SAME)], "bad-arity", "takes 1 argument, but is given 2"),
        ([call("y", "same", "x", results=2), library(SAME)], "bad-arity", "has 1 result"),
        ([call("y", "goes_on", "x"), library(GOES_ON)], "type-mismatch", "is bool"),
        ([library(SAME.replace("out:output:0", "out"))], "undefined-name", "'out:output:0'"),
        ([library(SAME.replace("out:output:0", "out:output:1"))], "undefined-name", "names no output"),
        ([library(SAME.replace('input: "a"', 'input: "x"'))], "undefined-name", "'x' is not defined"),
        ([library(SAME.replace('key: "r"', 'key: "s"'))], "undefined-name", "needs an entry in 'ret'"),
        ([library(SAME, WIDEN.replace("widen", "same"))], "duplicate-name", "function 'same'"),
        ([library(unary("again", call("out", "again", "a")))], "recursive-block", "calls itself"),
        (
            [call("y", "f", "x"), library(unary("f", node("m", "MatMul", "a", "a", T=FLOAT), result="m:product:0"))],
            "shape-mismatch",
            "called by 'y'",
        ),
    ],
)
def test_faults(parts, code, words):
    (finding,) = findings(analyse(graph(X, *parts)))
    assert finding.code == code
    assert words in finding.message


def test_identical_functions_may_share_a_name():
    assert marks(analyse(graph(X, library(SAME, SAME)))) == []


def test_an_output_without_an_index_is_a_whole_list():
    nodes = [node("parts", "Unpack", "a", T=FLOAT, num=2), node("out", "Pack", "parts:output", T=FLOAT, N=2)]
    assert marks(analyse(graph(X, call("y", "f", "x"), library(unary("f", *nodes))))) == []
