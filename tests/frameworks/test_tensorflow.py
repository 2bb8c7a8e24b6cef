"""An edited graph loads in TensorFlow, and computes what the original does."""

import re

import pytest

from tests.edits.workbench import fixed, renamed
from tests.formats.tensorflow.graphs import BOOL, FLOAT, const, func, function, graph, library, node, placeholder
from tests.frameworks.commands import written

pytestmark = pytest.mark.framework

NODES = {
    "image": placeholder("image", [None, 2]),
    "kernel": const("kernel", [[1, -2, 3, 0.5], [2, 1, -1, 4]], FLOAT),
    "anchor": const("anchor", 0),
    "dense": node("dense", "MatMul", "image", "kernel", T=FLOAT, _class=["loc:@anchor"]),
    "axis": const("axis", 1),
    "halves": node("halves", "Split", "axis", "dense:0", T=FLOAT, num_split=2),
    "ready": node("ready", "NoOp", "^kernel"),
    "call": node(
        "call", "PartitionedCall", "halves:1", "halves", "^ready", Tin=[FLOAT] * 2, Tout=[FLOAT] * 2, f=func("outer")
    ),
    "flag": placeholder("flag", [], BOOL),
    "choice": node(
        "choice",
        "If",
        "flag",
        "call:1",
        Tcond=BOOL,
        Tin=[FLOAT],
        Tout=[FLOAT],
        then_branch=func("squared"),
        else_branch=func("negated"),
    ),
    "scores": node("scores", "AddV2", "choice", "call", T=FLOAT),
}
# The nodes of `outer` are out of order. It calls `squared` as an operator, so it reads the result by its name.
FUNCTIONS = library(
    function(
        "outer",
        {"left": FLOAT, "right": FLOAT},
        {"total": (FLOAT, "add:z:0"), "gap": (FLOAT, "subtract:z:0")},
        node("add", "AddV2", "inner:power:0", "right", "^subtract", T=FLOAT),
        node("inner", "squared", "subtract:z:0"),
        node("subtract", "Sub", "left", "right", T=FLOAT),
    ),
    function("squared", {"base": FLOAT}, {"power": (FLOAT, "square:y:0")}, node("square", "Square", "base", T=FLOAT)),
    function("negated", {"value": FLOAT}, {"minus": (FLOAT, "neg:y:0")}, node("neg", "Neg", "value", T=FLOAT)),
)
SORTED = graph(*NODES.values(), FUNCTIONS)
UNSORTED = graph(*reversed(NODES.values()), FUNCTIONS)
IMAGE = [[1.0, 2.0], [-3.0, 0.5]]
FEEDS = {"image:0": IMAGE, "flag:0": True}
FETCHES = ["scores:0", "call:0", "call:1", "halves:1"]

SAVED_MODEL = f"""saved_model_schema_version: 1
meta_graphs {{
  meta_info_def {{ tags: "serve" }}
  graph_def {{\n{SORTED}}}
  signature_def {{ key: "serving_default" value {{
    inputs {{ key: "pixels" value {{ name: "image:0" dtype: DT_FLOAT tensor_shape {{ unknown_rank: true }} }} }}
    inputs {{ key: "switch" value {{ name: "flag:0" dtype: DT_BOOL }} }}
    outputs {{ key: "first" value {{ name: "scores:0" dtype: DT_FLOAT }} }}
    outputs {{ key: "second" value {{ name: "call:1" dtype: DT_FLOAT }} }}
  }} }}
}}
"""


@pytest.fixture(scope="module")
def expected(tensorflow):
    return tensorflow(text=UNSORTED, feeds=FEEDS, fetches=FETCHES)


def names(text, field="node"):
    return re.findall(rf'\b{field} {{ name: "(\w+)"', text)


def assert_sorted(text):
    order = names(text)
    assert sorted(order) == sorted(NODES)
    for position, name in enumerate(order):
        assert set(re.findall(r'input: "\^?(\w+)', NODES[name])) <= set(order[:position])


def test_the_original_computes_what_was_worked_out_by_hand(expected):
    assert expected[0] == [[37, 144.5], [110.5, 78.5]]


def test_sort(tensorflow, expected):
    result = fixed(UNSORTED, "Sort the graph", at='name: "scores"')
    assert_sorted(result)
    assert tensorflow(text=result, feeds=FEEDS, fetches=FETCHES) == expected


def test_sort_a_function(tensorflow, expected):
    result = fixed(UNSORTED, "Sort the graph", at='name: "add"')
    assert names(result, "node_def")[:3] == ["subtract", "inner", "add"]
    assert tensorflow(text=result, feeds=FEEDS, fetches=FETCHES) == expected


@pytest.mark.parametrize("preference", ["memory", "depth", "name"])
def test_schedule(tensorflow, expected, tmp_path, preference):
    result = written(tmp_path, UNSORTED, "order", "--prefer", preference)
    assert_sorted(result)
    assert tensorflow(text=result, feeds=FEEDS, fetches=FETCHES) == expected


@pytest.mark.parametrize("old", NODES)
def test_rename_a_node(tensorflow, expected, old):
    result = renamed(SORTED, f'name: "{old}', "block/fresh")
    assert f'name: "{old}"' not in result
    feeds = {name.replace(old, "block/fresh"): value for name, value in FEEDS.items()}
    fetches = [name.replace(old, "block/fresh") for name in FETCHES]
    assert tensorflow(text=result, feeds=feeds, fetches=fetches) == expected


@pytest.mark.parametrize(
    "old",
    [
        pytest.param("outer", id="called function"),
        pytest.param("squared", id="function that is a branch and an operator"),
        pytest.param("right", id="argument"),
        pytest.param("subtract", id="node"),
        pytest.param("gap", id="result read by position"),
        pytest.param("power", id="result read by name"),
    ],
)
def test_rename_in_the_library(tensorflow, expected, old):
    result = renamed(SORTED, f'name: "{old}', "fresh")
    assert f'name: "{old}"' not in result
    assert tensorflow(text=result, feeds=FEEDS, fetches=FETCHES) == expected


@pytest.mark.parametrize("old", ["image", "call", "scores"])
def test_a_signature_still_works_after_a_rename(tensorflow, expected, old):
    result = renamed(SAVED_MODEL, f'name: "{old}', "fresh")
    assert f'name: "{old}"' not in result
    outputs = tensorflow(text=result, feeds={"pixels": IMAGE, "switch": True})
    assert outputs == {"first": expected[0], "second": expected[2]}


@pytest.mark.parametrize("source", [UNSORTED, SAVED_MODEL], ids=["GraphDef", "SavedModel"])
@pytest.mark.parametrize(("output", "dropped"), [("halves:1", "outer"), ("call:1", "negated")])
def test_extract(tensorflow, expected, tmp_path, source, output, dropped):
    result = written(tmp_path, source, "extract", "--output", output)
    assert "flag" not in result
    assert dropped not in result
    assert tensorflow(text=result, feeds={"image:0": IMAGE}, fetches=[output]) == [expected[FETCHES.index(output)]]


@pytest.mark.parametrize(("variant", "suffix"), [("sharing", ""), ("copying", "_copy")])
def test_duplicate(tensorflow, expected, variant, suffix):
    result = fixed(SORTED, f"Duplicate up to here, {variant}", at='name: "scores"')
    feeds = {name.replace(":", f"{suffix}:"): value for name, value in FEEDS.items()}
    assert tensorflow(text=result, feeds=feeds, fetches=[name.replace(":", "_copy:") for name in FETCHES]) == expected
    assert tensorflow(text=result, feeds=FEEDS, fetches=FETCHES) == expected
