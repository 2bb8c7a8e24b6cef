import pytest

from opgraph.formats.onnx import schemas
from opgraph.formats.registry import docs_of
from opgraph.graph.operations import Operation
from tests.formats.onnx.runtime import function, model
from tests.support import analyse


def documented(name, opset):
    analysis = analyse(model("y = Relu (x)", imports=f'"" : {opset}'))
    return docs_of(analysis).schema(Operation(name), analysis.model.main)


@pytest.mark.parametrize(("opset", "inputs"), [(10, ["input"]), (18, ["input", "min", "max"])])
def test_a_schema_is_that_of_the_imported_opset(opset, inputs):
    schema = documented("Clip", opset)
    assert [each.name for each in schema.inputs] == inputs
    assert schema.url.startswith("https://onnx.ai/onnx/operators/onnx__Clip.html#clip-")


def test_defaults_are_shown_as_they_are_written():
    attributes = documented("LeakyRelu", 18).attributes
    assert [(name, spec.kind, spec.shown_default) for name, spec in attributes.items()] == [("alpha", "float", "0.01")]


def test_every_operator_has_a_short_summary():
    newest = schemas.newest_version("")
    for schema in schemas.operators_at("", newest):
        assert 0 < len(documented(schema.name, newest).summary) < 410, schema.name


def test_operator_names_follow_the_imports():
    analysis = analyse(model("y = Relu (x)", imports='"" : 18, "ai.onnx.ml" : 1', after=function()))
    names = set(map(str, docs_of(analysis).operators(analysis.model.main)))
    assert {"Mish", "ai.onnx.ml.Scaler", "local.F"} <= names
    assert not names & {"Gelu", "Upsample"}
