"""An edited symbol loads in MXNet, and computes what the original does."""

import json

import pytest

from tests.edits.workbench import fixed, renamed
from tests.formats.mxnet.symbols import graph, op, symbol, var
from tests.frameworks.commands import written

pytestmark = pytest.mark.framework

# The loop gives the running sums of its rows, and the last sum.
BODY = graph(var("row"), var("carry"), op("elemwise_add", "sum", 0, 1), op("_copy", "next", 2), heads=[2, 3])
LOOP = {
    "num_args": 3,
    "num_outputs": 2,
    "num_out_data": 1,
    "in_data_locs": "[0]",
    "in_state_locs": "[1]",
    "remain_locs": "[]",
}
NODES = [
    var("data"),
    var("weight"),
    op("FullyConnected", "dense", 0, 1, num_hidden=4, no_bias=True),
    var("gamma"),
    var("beta"),
    var("mean"),
    var("variance"),
    op("BatchNorm", "norm", 2, 3, 4, [5, 0, 1], [6, 0, 1], eps=1, fix_gamma=False),
    op("SliceChannel", "halves", 7, num_outputs=2),
    op("elemwise_sub", "gap", [8, 1, 0], 8),
    var("start"),
    op("_foreach", "loop", 9, 10, subgraphs=[BODY], **LOOP),
    op("broadcast_mul", "scores", 11, [11, 1, 0]),
]
HEADS = [[12, 0, 0], [8, 1, 0]]
NAMES = [node["name"] for node in NODES]
ARRAYS = {
    "data": [[1, 2], [-3, 0.5]],
    "weight": [[1, 2], [-2, 1], [3, -1], [0.5, 4]],
    "gamma": [2, 4, 2, 4],
    "beta": [0, 1, 2, 3],
    "mean": [1, 0, -1, 0.5],
    "variance": [3, 3, 3, 3],
    "start": [1, -1],
}


def backwards():
    """Gives the symbol with its nodes in reverse order, so that every entry refers to a later node."""

    def mirrored(entries):
        return [[len(NODES) - 1 - node_id, *rest] for node_id, *rest in entries]

    return symbol(*(node | {"inputs": mirrored(node["inputs"])} for node in reversed(NODES)), heads=mirrored(HEADS))


SORTED = symbol(*NODES, heads=HEADS)
UNSORTED = backwards()


@pytest.fixture(scope="module")
def expected(mxnet):
    return mxnet(text=SORTED, arrays=ARRAYS)


def names(text):
    return [node["name"] for node in json.loads(text)["nodes"]]


def assert_sorted(text):
    assert sorted(names(text)) == sorted(NAMES)
    for position, node in enumerate(json.loads(text)["nodes"]):
        assert all(entry[0] < position for entry in node["inputs"])


def test_the_original_computes_what_was_worked_out_by_hand(mxnet, expected):
    assert expected == [[[-2.5, 102], [6.25, 36]], [[4, 19], [-6.5, 3]]]
    assert mxnet(text=UNSORTED, arrays=ARRAYS) == expected


def test_sort(mxnet, expected):
    result = fixed(UNSORTED, "Sort the graph", at='"scores"')
    assert_sorted(result)
    assert mxnet(text=result, arrays=ARRAYS) == expected


@pytest.mark.parametrize("preference", ["memory", "depth", "name"])
def test_schedule(mxnet, expected, tmp_path, preference):
    result = written(tmp_path, UNSORTED, "order", "--prefer", preference)
    assert_sorted(result)
    assert mxnet(text=result, arrays=ARRAYS) == expected


@pytest.mark.parametrize("old", ["data", "weight", "mean", "halves", "loop", "carry", "sum"])
def test_rename(mxnet, expected, old):
    result = renamed(SORTED, f'"name": "{old}', "fresh")
    assert f'"{old}"' not in result
    arrays = {name.replace(old, "fresh"): value for name, value in ARRAYS.items()}
    assert mxnet(text=result, arrays=arrays) == expected


@pytest.mark.parametrize("source", [SORTED, UNSORTED], ids=["sorted", "unsorted"])
@pytest.mark.parametrize(
    ("outputs", "internals", "dropped"),
    [
        (["dense"], ["dense_output"], "gamma"),
        (["halves:1", "norm"], ["halves_output1", "norm_output"], "gap"),
        (["loop:1"], ["loop_output1"], "scores"),
    ],
)
def test_extract(mxnet, tmp_path, source, outputs, internals, dropped):
    result = written(tmp_path, source, "extract", "--output", *outputs)
    assert dropped not in names(result)
    assert mxnet(text=result, arrays=ARRAYS) == mxnet(text=source, arrays=ARRAYS, internals=internals)


@pytest.mark.parametrize(("variant", "suffix"), [("sharing", ""), ("copying", "_copy")])
def test_duplicate(mxnet, expected, tmp_path, variant, suffix):
    result = fixed(SORTED, f"Duplicate up to here, {variant}", at='"scores"')
    assert mxnet(text=result, arrays=ARRAYS) == expected
    # MXNet drops the nodes that no head needs, so the copies must become heads to be run.
    copies = written(tmp_path, result, "extract", "--output", "scores_copy", "halves_copy:1")
    assert mxnet(text=copies, arrays={name + suffix: value for name, value in ARRAYS.items()}) == expected
