"""The signatures of onnxruntime's own operators."""

import subprocess
import sys
from contextlib import closing

import onnxruntime
import pytest

from opgraph.formats.onnx import runtime_schemas
from opgraph.formats.onnx.schemas import read_table
from opgraph.formats.registry import docs_of
from opgraph.graph.operations import Operation
from scripts.onnxruntime_targets.runtimes import python_runtime
from scripts.onnxruntime_targets.signatures import own_operators
from tests.formats.onnx.operators.twins import ERROR, WARNING, assert_sound, assert_twins, faults, model_text
from tests.formats.onnx.runtime import model, run, runs
from tests.support import analyse, type_of

X = "float[2, 3, 8] x, float[8] g"


def test_the_table_agrees_with_the_installed_onnxruntime():
    release = onnxruntime.__version__.rpartition(".")[0]
    if release not in runtime_schemas.known_releases():
        pytest.skip("the table does not have the installed onnxruntime")
    shipped = {
        (domain, name, entry["since"]): {key: value for key, value in entry.items() if key != "releases"}
        for domain, operators in read_table("onnxruntime_operators.json.gz")["operators"].items()
        for name, entries in operators.items()
        for entry in entries
        if release in entry["releases"]
    }
    with closing(python_runtime()) as runtime:
        installed = {(domain, name, entry["since"]): entry for domain, name, entry in own_operators(runtime)}
    assert ("com.microsoft", "GroupQueryAttention", 1) in installed
    # Some processors lack the blocked domain.
    assert {key: shipped.get(key) for key in installed} == installed


@pytest.mark.parametrize(
    ("inputs", "body", "words"),
    [
        (X, "y = MS.FastGelu«u¦»(x)", "Did you mean 'FastGelu'?"),
        (X, "y = «MS.¦»Relu(x)", "belongs to the default domain"),
        (X, "y = MS.BiasGelu(x«¦, g»)", "takes 2 inputs (A, B), but is given 1"),
        (X, 'y = MS.SkipLayerNormalization(x, «""¦x», g)', "needs its input 'skip'"),
        (X, "y«, z¦» = MS.Gelu(x)", "gives 1 output"),
        (X, "y = MS.QuickGelu<«alpah¦alpha» = 1.0>(x)", "Did you mean 'alpha'?"),
        (X, "y = MS.QuickGelu<alpha = 1«¦.0»>(x)", "must be a float"),
        (X, "y = MS.MultiHeadAttention«¦<num_heads = 2>»(x, x, x)", "needs the attribute 'num_heads'"),
        ("float16[2, 3, 8] x, float«¦16»[8] g", "y = MS.SkipLayerNormalization(x, x, g)", "to have one type"),
        ("«int64¦float»[2] x", "y = MS.Gelu(x)", "is int64"),
    ],
)
def test_faults(inputs, body, words):
    assert_twins(inputs, body, ERROR, words)


def test_an_extra_operator_of_the_default_domain_has_a_signature():
    text = model_text(X, "y = SimplifiedLayerNormalization(x)")
    assert [each.message for each in faults(text) if each.severity is ERROR] == [
        "SimplifiedLayerNormalization in opset 21 takes 2 inputs (X, scale), but is given 1."
    ]
    assert not runs(text)


def test_some_operators_take_any_attribute():
    text = model_text(X, "y = SimplifiedLayerNormalization<note = 1>(x, g)")
    assert [each.severity for each in faults(text)] == [WARNING]
    assert runs(text)


def test_layer_normalization_below_opset_17_has_the_type_of_its_scale():
    text = model_text("float16[2, 8] x, float[8] g", "y = LayerNormalization(x, g)", opset=12)
    assert type_of(analyse(text), "y").dtype == run(text)[0].dtype.name == "float32"


def test_what_only_an_older_release_takes_is_a_warning():
    body = "y = MS.MatMulNBits<K = 16, N = 2, bits = 4, block_size = 16>(x, w, s)"
    (finding,) = faults(model_text("float[3, 16] x, int32[2, 1, 2] w, float[2] s", body))
    assert finding.severity is WARNING
    assert finding.message.endswith("It fits MatMulNBits as it was until onnxruntime 1.22.")


def test_an_operator_of_a_training_build_is_a_warning():
    assert [each.severity for each in faults(model_text(X, "y = MS.ReluGrad(x, x)"))] == [WARNING]


def test_a_function_of_the_model_is_not_held_against_the_table():
    function = '<domain: "com.microsoft", opset_import: ["" : 21]>\nMine (a) => (b) { b = Relu (a) }'
    assert_sound(model_text(X, "y = MS.Mine(x)") + function)


def test_the_seed_of_a_hash_is_no_randomness():
    assert faults(model_text("int32[2] x", "y = MS.MurmurHash3(x)")) == []


def test_the_signature_gives_the_type_where_there_is_no_rule():
    assert type_of(analyse(model_text("double[2, 3] x", "y = MS.CDist(x, x)")), "y").dtype == "float64"


def test_hovers_and_completion_have_the_signatures():
    analysis = analyse(model_text(X, "y = Relu(x)"))
    docs, operation = docs_of(analysis), Operation("MatMulNBits", domain="com.microsoft")
    schema = docs.schema(operation, analysis.model.main)
    assert [(each.name, each.shown_type) for each in schema.inputs[:2]] == [("A", "T1"), ("B", "uint8")]
    assert (schema.attributes["K"].required, schema.attributes["bits"].shown_default) == (True, "4")
    assert schema.url.endswith("ContribOperators.md#com.microsoft.MatMulNBits")
    assert operation in docs.operators(analysis.model.main)
    plain = analyse(model("y = Relu (x)"))
    assert operation not in docs_of(plain).operators(plain.model.main)


def test_the_table_is_read_only_when_needed_and_imports_nothing_heavy():
    program = """
import sys
from opgraph.formats.onnx import runtime_schemas
from tests.support import analyse, findings
for text in sys.argv[1:]:
    findings(analyse(text))
    print(runtime_schemas._table.cache_info().currsize, {"onnx", "numpy"} & set(sys.modules))
"""
    standard = "q = QuantizeLinear(x, g) s = SequenceConstruct(x) t = SequenceAt(s, i) y = ML.Binarizer(t)"
    texts = [model_text(f"{X}, int64 i", body) for body in (standard, "y = MS.FastGelu(x) z = MS.CDist(y, y)")]
    done = subprocess.run([sys.executable, "-c", program, *texts], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["0 set()", "1 set()"]
