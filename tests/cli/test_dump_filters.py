import json
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

from tests.support import EXAMPLES, onnx_text

RESIDUAL = EXAMPLES / "residual.onnxtxt"


def chosen(opgraph, path, *flags):
    model = json.loads(opgraph("dump", path, "--style=json", *flags).stdout)
    return [node["id"] for graph in model["graphs"] for node in graph["nodes"]]


@pytest.mark.parametrize(
    ("flags", "nodes"),
    [
        (["--op=conv"], ["stem", "filtered"]),
        (["--op=Flatten,Relu", "--op=Softmax"], ["features", "scores", "result"]),
        (["--op=*pool"], ["pool", "pooled"]),
        (["--op=Residual"], ["layer1", "layer2"]),
        (["--op=blocks.Residual", "--name=2"], ["layer2"]),
        (["--name=POOL"], ["pool", "pooled"]),
        (["--name=…mall"], ["pool"]),
        (["--name=s*s"], ["scores"]),
        (["--around=smaller", "--neighbours=3"], ["layer1", "pool", "layer2"]),
        (["--around=sum"], ["filtered", "sum", "result"]),
        (["--around=smaller", "--op=Conv"], ["stem"]),
    ],
)
def test_what_the_filters_choose(opgraph, flags, nodes):
    assert chosen(opgraph, RESIDUAL, *flags) == nodes


@pytest.mark.parametrize(
    ("name", "flag", "nodes"),
    [
        ("classifier.pbtxt", "--name=stem/*l", ["stem/kernel", "stem/pool"]),
        ("digits-symbol.json", "--op=input", ["data"]),
        ("digits-symbol.json", "--name=relu:0", ["relu"]),
        ("rnn_step.dprint.txt", "--op=ExpandDims", ["F", "M"]),
    ],
)
def test_other_formats(opgraph, name, flag, nodes):
    assert chosen(opgraph, EXAMPLES / name, flag) == nodes


def test_brackets_in_a_name_are_not_wild(opgraph):
    Path("m.onnxtxt").write_text(onnx_text('g (float x) => (a0) { "a[0]" = Relu (x) a0 = Neg ("a[0]") }'))
    assert chosen(opgraph, "m.onnxtxt", "--name=a[0]") == ["a[0]"]


def test_filtered_json_has_the_values_and_bindings_of_its_nodes(opgraph):
    model = json.loads(opgraph("dump", RESIDUAL, "--style=json", "--name=layer2").stdout)
    jsonschema.validate(model, json.loads(files("opgraph.schemas").joinpath("dump.schema.json").read_text()))
    (graph,) = model["graphs"]
    assert [value["id"] for value in graph["values"]] == ["second_kernel", "smaller", "parts"]
    assert [row["argument"] for row in model["bindings"]] == ["smaller", "second_kernel"]


def test_the_table_has_only_the_blocks_that_match_and_counts_its_rows(opgraph):
    lines = opgraph("dump", RESIDUAL, "--op=Relu").stdout.splitlines()
    assert (lines[0], lines[4].split()[:2], lines[5:]) == (
        "Block blocks.Residual",
        ["3", "Relu"],
        ["", "Showing 1 of 18 rows."],
    )


def test_around_shows_the_weights_that_its_nodes_read_but_does_not_go_through_them(opgraph):
    nodes = "near = Add (x, w) far = Add (z, w)"
    Path("m.onnxtxt").write_text(onnx_text(f"g (float x, float z) => (near, far) <float w = {{1}}> {{ {nodes} }}"))
    rows = opgraph("dump", "m.onnxtxt", "--around=near").stdout.splitlines()[4:-2]
    assert [row.split()[-2] for row in rows] == ["x", "w", "near"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--op=Softmx"], "no operator 'Softmx'. Did you mean 'Softmax'?"),
        (["--op=Average"], "Did you mean 'GlobalAveragePool'?"),
        (["--op=LSTM", "--style=json"], "no operator 'LSTM'. It has (input), Conv, Residual,"),
        (["--name=textrues"], "No name matches 'textrues'. Did you mean 'textures'?"),
        (["--name=ayer*"], "Did you mean '*ayer*'?"),
        (["--name=zzz"], "The names are like '"),
        (["--around=smaler"], "no value 'smaler'. Did you mean 'smaller'?"),
        (["--around=…ler"], "Did you mean 'smaller'?"),
        (["--op=Conv", "--name=layer"], "Alone, --op matches 2 and --name matches 2."),
        (["--op=Conv", "--style=mxnet"], "prints a whole model"),
        (["--neighbours=3"], "needs --around"),
    ],
)
def test_a_filter_that_matches_nothing_says_so(opgraph, flags, message):
    result = opgraph("dump", RESIDUAL, *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_one_pattern_that_matches_nothing_does_not_hide_the_others(opgraph):
    result = opgraph("dump", RESIDUAL, "--op=Conv,Softmx")
    assert (result.exit_code, result.stdout.count("Conv")) == (0, 2)
    assert "Did you mean 'Softmax'?" in result.stderr
