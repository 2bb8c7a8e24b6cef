"""Containers, binaries, OpenCV's dialect, and files that are no graphs."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from opgraph.analysis.description import describe
from opgraph.errors import UnreadableError
from opgraph.formats.tensorflow import FORMAT
from tests.formats.tensorflow.binaries import printed, serialised
from tests.formats.tensorflow.graphs import FLOAT, graph, library, node, placeholder, weight
from tests.formats.tensorflow.test_functions import SAME, WIDEN, X, call
from tests.support import EXAMPLES, analyse, analyse_file, findings, marks, type_of

EXAMPLE = (EXAMPLES / "classifier.pbtxt").read_text()
SIGNATURE = """signature_def { key: "serve" value {
  inputs { key: "image" value { name: "image:0" dtype: DT_FLOAT } }
  outputs { key: "scores" value { name: "scores:0" dtype: DT_FLOAT } }
} }
"""
META_GRAPH = f'meta_info_def {{ tags: "serve" }}\ngraph_def {{\n{EXAMPLE}}}\n{SIGNATURE}'
CONTAINERS = {
    "GraphDef": EXAMPLE,
    "MetaGraphDef": META_GRAPH,
    "SavedModel": f"saved_model_schema_version: 1\nmeta_graphs {{\n{META_GRAPH}}}\n",
}
FORMS = {
    "as written": lambda text, container: text.encode(),
    "printed": lambda text, container: printed(text, container).encode(),
    "windows": lambda text, container: printed(text, container).replace("\n", "\r\n").encode("utf-8-sig"),
    "one line": lambda text, container: " ".join(printed(text, container).split()).encode(),
    "binary": serialised,
}


def saved(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_graph(tmp_path, container, form):
    text = CONTAINERS[container]
    analysis = analyse_file(saved(tmp_path / "model", FORMS[form](text, container)))
    assert (analysis.format_name, marks(analysis)) == ("tensorflow", [])
    assert str(type_of(analysis, "scores:0")) == "float32[?, 16]"

    faulty = analyse_file(
        saved(tmp_path / "model", FORMS[form](text.replace('t: "stem/conv"', 't: "stem"'), container))
    )
    (finding,) = findings(faulty)
    assert (finding.code, faulty.model.text[slice(*finding.span)].strip('"')) == ("undefined-name", "stem")


def test_a_signature_names_tensors_of_the_graph():
    (finding,) = findings(analyse(META_GRAPH.replace("scores:0", "scores:1")))
    assert "no output 1" in finding.message


def test_each_meta_graph_has_its_own_names_and_functions():
    first = graph(X, call("y", "same", "x"), library(SAME))
    second = graph(X, call("y", "same", "x"), library(WIDEN.replace("widen", "same")))
    analysis = analyse("".join(f"meta_graphs {{ graph_def {{\n{each}}} }}\n" for each in (first, second)))
    last_values = [[*analysis.values(each)][-1] for each in (analysis.model.main, analysis.model.functions[-1])]
    assert marks(analysis) == []
    assert [analysis.type_of(value).shape for value in last_values] == [(2, 3), (2, 6)]


def test_a_meta_graphs_fields_may_come_in_any_order():
    parts = (SIGNATURE, f"graph_def {{\n{EXAMPLE}}}")
    assert FORMAT.is_binary_model(b"".join(serialised(part, "MetaGraphDef") for part in parts))


def test_a_listing_leaves_out_the_weights(tmp_path):
    data = "w" * 4 * 300
    text = graph(weight("w", [300]).replace("} } }", f'}} }} tensor_content: "{data}" }}', 1))
    listing = analyse_file(saved(tmp_path / "model.pb", serialised(text))).model.text
    assert "w = Const <dtype = float32, value = float32[300] ...> ()" in listing


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_binary_cut_short_says_so(tmp_path, container):
    data = serialised(CONTAINERS[container], container)
    with pytest.raises(UnreadableError, match=f"{container} is cut short"):
        analyse_file(saved(tmp_path / "model.pb", data[: len(data) * 2 // 3]))


def test_a_saved_model_folder_is_checked_without_its_other_files(tmp_path):
    saved(tmp_path / "saved_model.pb", serialised(CONTAINERS["SavedModel"], "SavedModel"))
    saved(tmp_path / "fingerprint.pb", b"\x08\x96\x01\x10\x05")
    saved(tmp_path / "variables" / "variables.index", bytes(64))
    command = [sys.executable, "-m", "opgraph", "check", tmp_path, "--format", "json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [(Path(file["path"]).name, file["format"]) for file in report["files"]] == [("saved_model.pb", "tensorflow")]


@pytest.mark.parametrize(
    "text",
    [
        "item { id: 1 name: 'cat' }",
        'node { calculator: "Scale" options { op: "Add" } }',
        'node { input: "x" output: "y" op_type: "Relu" }',
        'op { graph_op_name: "Relu" }',
        'name: "served"\nplatform: "tensorflow_graphdef"\ninput [ { name: "x" } ]',
        'version: 2\njobs:\n  - build: "all"\n',
        'GRAPH = """\nnode {\n  name: "x"\n  op: "NoOp"\n}\n"""',
    ],
)
def test_other_texts_are_not_recognised(text):
    assert FORMAT.text_syntax(text) is None


def test_a_list_of_pairs_of_strings_is_no_binary_graph():
    assert not FORMAT.is_binary_model(b"\x0a\x0a\x0a\x03key\x12\x03Add" * 3)


OPENCV = (
    placeholder("data", [1, 8, 8, 3])
    + node("conv", "Conv2D", "data", "kernel", strides=[1, 1, 1, 1], padding="VALID")
    + node("bias", "BiasAdd", "conv", "biases")
    + node("flat", "Flatten", "bias")
)
WEIGHTS = graph(weight("kernel", [3, 3, 3, 5]), weight("stored", [5]), node("biases", "Identity", "stored", T=FLOAT))


@pytest.mark.parametrize("name", ["net.pb", "net_uint8.pb"])
def test_opencv_weights_come_from_the_binary_beside(tmp_path, name):
    saved(tmp_path / name, serialised(WEIGHTS))
    analysis = analyse(OPENCV, path=tmp_path / "net.pbtxt")
    assert marks(analysis) == []
    assert type_of(analysis, "flat").shape == (1, 180)
    assert marks(analyse(OPENCV.replace("biases", "biased"), path=tmp_path / "net.pbtxt")) == [("undefined-name", 3)]


@pytest.mark.parametrize("text", [OPENCV, OPENCV.replace("Flatten", "Relu")])
def test_opencv_without_its_weights_has_one_mark(tmp_path, text):
    (finding,) = findings(analyse(text, path=tmp_path / "net.pbtxt"))
    assert finding.code == "missing-external-data"
    assert "'net.pb'" in finding.message


def test_opencv_weights_that_are_damaged_have_one_mark(tmp_path):
    saved(tmp_path / "net.pb", serialised(WEIGHTS)[:-20])
    (finding,) = findings(analyse(OPENCV, path=tmp_path / "net.pbtxt"))
    assert "cut short" in finding.message


def test_a_tensorflow_graph_borrows_nothing_from_the_binary_beside(tmp_path):
    saved(tmp_path / "net.pb", serialised(WEIGHTS))
    assert marks(analyse(graph(node("y", "Relu", "kernel", T=FLOAT)), path=tmp_path / "net.pbtxt")) == [
        ("undefined-name", 1)
    ]


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_damaged_binary_gives_marks_or_a_message(tmp_path, container):
    chance, path, outcomes = random.Random(0), tmp_path / "model.pb", set()
    whole = serialised(CONTAINERS[container], container)
    for _ in range(150):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        try:
            analysis = analyse_file(path)
            describe(analysis)
            outcomes.add(bool(findings(analysis)))
        except UnreadableError as error:
            outcomes.add(error.code)
    assert {True, "unsupported-format"} <= outcomes
