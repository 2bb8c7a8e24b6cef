import json
from importlib.resources import files

import jsonschema
import pytest

from tests.cli.test_check import write
from tests.support import EXAMPLES

RESIDUAL = EXAMPLES / "residual.onnxtxt"


def dumped(opgraph, path, *flags):
    return json.loads(opgraph("dump", path, "--style", "json", *flags).stdout)


@pytest.mark.parametrize("path", sorted(EXAMPLES.iterdir()), ids=lambda path: path.name)
def test_every_example_fits_the_schema(opgraph, path):
    schema = json.loads(files("opgraph.schemas").joinpath("dump.schema.json").read_text())
    jsonschema.validate(dumped(opgraph, path), schema)


def test_nodes_values_and_bindings(opgraph):
    model = dumped(opgraph, RESIDUAL)
    main, block = model["graphs"]
    assert (model["format"], main["name"], block["name"]) == ("onnx", "classifier", "Residual")
    assert [node["order"] for node in main["nodes"]] == [1, 2, 3, 4, 5, 6, 7, 8]
    values = {value["id"]: value for value in main["values"]}
    assert values["edges"]["shape"] == ["batch", 16, "(height + 1) // 2", "(width + 1) // 2"]
    assert [(row["call"], row["placeholder"], row["argument"]) for row in model["bindings"]] == [
        ("layer1", "image", "edges"),
        ("layer1", "kernel", "first_kernel"),
        ("layer2", "image", "smaller"),
        ("layer2", "kernel", "second_kernel"),
    ]


@pytest.mark.parametrize("flag", ["--resolution=pixels=32x64", "--input=pixels=1,3,32,64"])
def test_sizes_and_receptive_fields(opgraph, flag):
    pool = dumped(opgraph, RESIDUAL, flag)["graphs"][0]["nodes"][2]
    assert (pool["input_size"], pool["output_size"]) == ([16, 32], [8, 16])
    assert pool["receptive_field"] == {"size": [9, 9], "stride": [4, 4], "padding": [3, 3]}


def test_the_table(opgraph):
    rows = [line.split() for line in opgraph("dump", RESIDUAL, "--input=pixels=1,3,32,32").stdout.splitlines()]
    assert ["7", "MatMul", "features,", "classes", "logits", "float32[1,", "10]"] in rows
    assert ["layer2", "Residual", "image", "smaller"] in rows


def test_a_name_that_the_model_lacks_is_refused(opgraph):
    result = opgraph("dump", RESIDUAL, "--input=image=1,3,32,32")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "is named 'image'" in result.stderr


def test_order_prints_the_peak_before_and_after(opgraph):
    result = opgraph("order", RESIDUAL, "--prefer", "memory")
    assert result.stdout.splitlines()[2].split()[:3] == ["1", "stem", "Conv"]
    assert "before, " in result.stdout
    assert "Dynamic axes count as 1" in result.stdout


def test_a_variable_that_a_slip_has_given_subgraphs(opgraph):
    graph = '{"nodes": [{"op": "null", "name": "%s", "inputs": []%s}], "arg_nodes": [0], "heads": [[0, 0, 0]]}'
    text = graph % ("outer", f', "subgraphs": [{graph % ("inner", "")}]')
    result = opgraph("dump", write("m-symbol.json", text))
    assert (result.exit_code, "outer" in result.stdout) == (0, True)
