import subprocess
import sys
from pathlib import Path

import pytest

from opgraph.formats.onnx import schemas
from opgraph.formats.onnx.fallback import inference as fallback
from opgraph.formats.onnx.operators import OPERATORS
from opgraph.graph.dimensions import multiply, symbol
from opgraph.graph.operations import Operation
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import RuleContext
from tests.formats.onnx.runtime import assert_one_mark, loud, model, run
from tests.support import analyse, type_of

ML = '"" : 18, "ai.onnx.ml" : 3'


def ask(name, *inputs):
    ctx = RuleContext(Operation(name), inputs, (True,), {"": 18}, None)
    return fallback.infer(ctx, schemas.schema_at("", name, 18))[0]


def test_expressions_pass_through():
    area = multiply(symbol("h"), symbol("w"))
    assert ask("Transpose", TensorType("float32", (area, 3))).shape == (3, area)


def test_known_values_are_handed_over():
    assert ask("Expand", TensorType("float32", (1,)), TensorType("int64", (2,), (4, 5))).shape == (4, 5)


def test_an_unknown_element_type_stays_unknown_but_the_shape_is_told():
    assert ask("Shape", TensorType(shape=(2, 3))) == TensorType(shape=(2,))
    assert ask("Relu", UNKNOWN) is UNKNOWN


def test_a_shape_vector_of_absurd_length_is_not_unrolled():
    assert ask("Expand", TensorType("float32", (1,)), TensorType("int64", (2**62,))).shape is None


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("Scaler <offset = [0.0], scale = [2.0]>", "float32[N, 3]"),
        ("Normalizer", "float32[N, 3]"),
        ("Binarizer", "float32[N, 3]"),
        ("LinearRegressor <targets = 2, coefficients = [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]>", "float32[N, 2]"),
        ("FeatureVectorizer <inputdimensions = [5]>", "float32[N, 5]"),
        ("OneHotEncoder <cats_int64s = [1, 2, 3, 4]>", "float32[N, 3, 4]"),
    ],
)
def test_classical_operators(node, expected):
    text = model(f"y = ai.onnx.ml.{node} (x)", "(float[N, 3] x) => (y)", ML)
    inferred = type_of(analyse(text), "y")
    assert str(inferred) == expected
    assert run(text)[0].shape[1:] == inferred.shape[1:]


def test_a_refusal_at_any_shape_is_an_error():
    text = model("y = BitCast <to = 7> (x)", "(float[2] x) => (int64[2] y)", '"" : 26')
    assert_one_mark(text, "bad-attribute", "same bit-width")


def test_a_refusal_of_these_shapes_is_a_warning():
    (finding,) = loud(model("y, s = CausalConvWithState (x, x)", imports='"" : 27'))
    assert (finding.code, finding.severity) == ("shape-mismatch", "warning")
    assert finding.message.startswith("CausalConvWithState does not fit 'x' [2], 'x' [2]. onnx says: Input")


@pytest.mark.parametrize("domain", sorted(schemas.STANDARD_DOMAINS))
def test_every_operator_of_every_opset_has_inference(domain):
    versions = range(1, schemas.newest_version(domain) + 1)
    for schema in {schema for version in versions for schema in schemas.operators_at(domain, version)}:
        assert OPERATORS.find(schema.name, domain, schema.since).rule or fallback.can_infer(schema)


def test_odd_nodes_neither_crash_nor_hang_onnx():
    command = [sys.executable, "-m", "tests.formats.onnx.fallback.odd_nodes", "10"]
    done = subprocess.run(command, cwd=Path(__file__).parents[4], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-500:] + done.stderr[-2000:]
