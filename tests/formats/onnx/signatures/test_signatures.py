import pytest

from opgraph.diagnostics.problems import Severity
from tests.formats.onnx.runtime import assert_one_mark, function, loud, model, runs
from tests.support import analyse, findings, marks, type_of

LOCAL = '"" : 18, "local" : 1'
IMAGE = "(float[1,1,2,2] x) => (float[1,1,2,2] y)"
INDICES = "i = Constant <value = int64[2] {0, 1}> ()\n"


def calling(body, *parts, **options):
    return model(body, imports=LOCAL, after=function(*parts, **options))


FAULTS = [
    (model("y = Gelu (x)"), "unknown-op", "It needs opset 20 or later."),
    (model("y = relu (x)"), "unknown-op", "Did you mean 'Relu'?"),
    (model("a = Frob (x)\nb = Frob (a)\ny = Frob (b)"), "unknown-op", "needs a domain of its own"),
    (model("y = Binarizer (x)"), "unknown-op", "use 'ai.onnx.ml.Binarizer'"),
    (model(INDICES + "y = Scatter (x, i, x)"), "unknown-op", "Use ScatterElements."),
    (model("y = SimplifiedLayerNormalization (x, x)"), "unknown-op", "only onnxruntime has it"),
    (model("y = LayerNormalization (x, x)", imports='"" : 13'), "unknown-op", "runs it all the same"),
    (model("a = com.microsoft.Gelu (x)\ny = com.microsoft.FastGelu (a)"), "missing-opset", "'com.microsoft'"),
    (model("y = Relu (x)", imports='"other" : 1'), "missing-opset", "the default domain"),
    (model("a = Relu (x)\ny = Tanh (a)", imports=""), "missing-opset", "the default domain"),
    (model("y = local.F (x)", after=function()), "missing-opset", "The model imports no opset for the domain 'local'"),
    (calling("y = local.F (x)", imports='"other" : 1'), "missing-opset", "The function imports no opset"),
    (model("y = Add (x)"), "bad-arity", "takes 2 inputs (A, B), but is given 1"),
    (model("y = Add (, x)"), "bad-arity", "needs its input 'A'"),
    (model("y, z = Relu (x)"), "bad-arity", "gives 1 output (Y), but the node has 2"),
    (model("y = Clip (x, x, x)", imports='"" : 10'), "bad-arity", "'min' and 'max' are attributes here"),
    (model("y = Unsqueeze <axes = [0]> (x)"), "bad-attribute", "It became an input at opset 13: pass it as input 2."),
    (model("y = Unsqueeze (x, x)", imports='"" : 11'), "bad-arity", "an input only from opset 13"),
    (model("y = Concat (x)"), "bad-attribute", "needs the attribute 'axis'"),
    (model("y = Concat <axs = 0> (x)"), "bad-attribute", "Did you mean 'axis'?"),
    (model("y = Elu <alpha = 1> (x)"), "bad-attribute", "must be a float, not an integer. Write 1.0."),
    (model("y = Elu <alpha = 1.0, alpha = 2.0> (x)"), "bad-attribute", "is given 2 times"),
    (model("y = Cast <to = 99> (x)"), "bad-attribute", "no element type"),
    (model('y = MaxPool <kernel_shape = [1, 1], auto_pad = "same"> (x)', IMAGE), "bad-attribute", "'SAME_UPPER'"),
    (model(INDICES + 'y = ScatterElements <reduction = "sum"> (x, i, x)'), "bad-attribute", "not 'sum'"),
    (model("y = LayerNormalization <note = 1> (x, x)"), "bad-attribute", "has no attribute 'note'"),
    (model("y = Constant ()"), "bad-attribute", "exactly one of"),
    (model("y = Constant <value_floats = [1.0, 2.0]> ()", imports='"" : 9'), "bad-attribute", "from opset 12"),
    (model("y = Elu <alpha: float = @a> (x)"), "bad-attribute", "it is in no function"),
    (model(INDICES + "y = Add (x, i)"), "type-mismatch", "float32 and int64"),
    (model("y = Gather (x, x)"), "type-mismatch", "It must be int32 or int64."),
    (model("y = SequenceAt (x, x)"), "type-mismatch", "It must be a sequence."),
    (model("y = RandomNormalLike <dtype = 7, seed = 1.0> (x)"), "type-mismatch", "cannot give int64"),
    (calling("y = local.F (x, x)"), "bad-arity", "takes 1 input, but is given 2"),
    (calling("y, z = local.F (x)"), "bad-arity", "gives 1 output, but the call has 2"),
    (calling("y = local.F ()"), "bad-arity", "needs its input 'X'"),
    (calling("y = local.F <gain = 1> (x)"), "bad-attribute", "has no attribute 'gain'"),
    (calling("y = local.F (x)", "b = Elu <alpha: float = @a> (a)"), "bad-attribute", "'F' declares none such"),
    (calling("y = local.F (x)", "b = Concat <axis: int = @n> (a)", "F <n> (a) => (b)"), "bad-attribute", "'axis'"),
    (calling("y = F (x)"), "unknown-op", "Did you mean 'local.F'?"),
    (calling("y = local.F (x)", imports='"" : 13'), "invalid-field", "Relu differs between them"),
    (model("[n] a = Relu (x)\n[n] y = Relu (a)"), "duplicate-node-name", "'n'"),
    (model("[n] a = Constant <value_float = 1.0> ()\n[n] y = Add (x, a)"), "duplicate-node-name", "'n'"),
    (model("y = Relu (x)", "(x) => (float[2] y)"), "invalid-field", "The input 'x' needs a type."),
    (model("y = Relu (x)", "(float[2] x) => (y)"), "invalid-field", "declares no type"),
    (model("y = Relu (x)", "(float[] x) => (float[] y)"), "invalid-field", "declares no shape"),
    (model("y = Relu (x)", ir=2), "invalid-field", "has no opset imports"),
    (
        model("y = Add (x, w)", "(float[2] x) => (float[2] y) <float[2] w = {1, 2}>", '"" : 8', ir=3),
        "invalid-field",
        "must also be an input",
    ),
]


@pytest.mark.parametrize(("text", "code", "words"), FAULTS, ids=[words for *_, words in FAULTS])
def test_a_fault_is_an_error_only_if_onnxruntime_refuses_it(text, code, words):
    assert_one_mark(text, code, words)


@pytest.mark.parametrize(
    "text",
    [
        model("y = Relu <__note = 1> (x)"),
        model("top = Constant <value_float = 6.0> ()\ny = Clip (x, , top)"),
        calling("y = local.F (x)", "b = Clip (a, low)", "F (a, low) => (b)"),
        calling("y = local.F (x)", "b = Concat <axis: int = @n> (a)", "F <n: int = 0> (a) => (b)"),
        calling("y = local.F (x)", imports='"" : 17'),
    ],
)
def test_valid_models_are_silent(text):
    assert runs(text)
    assert loud(text) == []


def test_a_custom_operator_is_no_fault_and_has_its_declared_type():
    analysis = analyse(model("y = vendor.Warp (x)", imports='"" : 18, "vendor" : 1'))
    assert marks(analysis) == []
    assert str(type_of(analysis, "y")) == "float32[2]"


def test_a_near_miss_of_a_function_is_a_warning():
    (finding,) = loud(calling("y = local.Blok (x)", signature="Block (a) => (b)"))
    assert (finding.severity, finding.code) == (Severity.WARNING, "unknown-op")
    assert "Did you mean 'Block'?" in finding.message


def test_an_opset_from_the_future_proves_no_fault():
    analysis = analyse(model("a = Novel (x)\nb = Relu <fresh = 1> (a)\ny = Tanh (x)", imports='"" : 900'))
    assert marks(analysis, loud=True) == [("invalid-field", 1)]
    assert str(type_of(analysis, "y")) == "float32[2]"


def test_a_damaged_header_proves_no_missing_import():
    text = model("y = local.F (x)", imports='"" : 18, "loc')
    assert {code for code, _ in marks(analyse(text), loud=True)} == {"syntax"}


def test_nothing_follows_from_a_faulty_node():
    analysis = analyse(
        model("a = Relu (x, x)\nb = Concat <axis = 5> (a, a)\ny = Not (b)", "(float[2] x) => (bool[9] y)")
    )
    assert marks(analysis, loud=True) == [("bad-arity", 3)]


def test_each_call_binds_its_own_attributes():
    joined = function("b = Concat <axis: int = @n> (a, a)", "F <n: int = 0> (a) => (b)")
    body = "y = local.F (x)\nz = local.F <n = 1> (x)"
    analysis = analyse(model(body, "(float[2,3] x) => (y, z)", LOCAL, joined))
    assert [str(type_of(analysis, name)) for name in "yz"] == ["float32[4, 3]", "float32[2, 6]"]


@pytest.mark.parametrize(
    ("node", "marked"),
    [
        ("RandomUniformLike (x)", True),
        ("Bernoulli (x)", True),
        ("RandomUniformLike <seed = 1.0> (x)", False),
        ("Dropout (x)", False),
        ("Dropout (x, half, off)", False),
        ("Dropout (x, half, on)", True),
        ("Dropout (x, zero, on)", False),
        ("Dropout <seed = 1> (x, half, on)", False),
    ],
)
def test_unseeded_random(node, marked):
    signature = "(float[2] x) => (float[2] y) <float half = {0.5}, float zero = {0}, bool on = {1}, bool off = {0}>"
    codes = [finding.code for finding in findings(analyse(model(f"y = {node}", signature)))]
    assert ("unseeded-random" in codes) == marked
