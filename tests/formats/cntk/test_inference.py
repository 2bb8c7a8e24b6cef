import pytest

from opgraph.diagnostics.problems import Severity
from opgraph.formats.cntk.opcodes import NAMES
from opgraph.formats.cntk.operators import OPERATORS
from opgraph.workspace.given_shapes import parse_input, parse_resolution
from tests.formats.cntk.builder import BATCH, FREE, SEQUENCE
from tests.formats.cntk.cases import FITTING, MISMATCHED, build, convolution
from tests.support import findings, type_of

OTHER = (*BATCH, "target")


def shown(analysis, name="y"):
    return analysis.notation.show_type(type_of(analysis, name))


def faults(analysis):
    return [finding for finding in findings(analysis) if finding.severity is Severity.ERROR]


def test_every_operator_has_a_rule():
    assert {name for name in NAMES if OPERATORS.find(name).rule is None} == {"Block", "Combine"}
    assert (len(NAMES), NAMES[57], NAMES[97]) == (98, "Block", "ConvolutionSequenceShape")


@pytest.mark.parametrize(("operator", "shapes", "attributes", "expected"), FITTING)
def test_result(model, load, operator, shapes, attributes, expected):
    analysis = load(build(model, operator, shapes, attributes))
    assert (shown(analysis), faults(analysis)) == (f"float32{expected}", [])


@pytest.mark.parametrize(("operator", "shapes", "attributes", "message"), MISMATCHED)
def test_fault_is_marked_once(model, load, operator, shapes, attributes, message):
    (fault,) = findings(load(model.apply("Exp", build(model, operator, shapes, attributes))))
    assert message in fault.message


@pytest.mark.parametrize(
    ("axes", "words"), [(OTHER, "the sequence axis 'target' [b*,o*]"), (BATCH, "batch axis alone")]
)
def test_operands_on_different_axes(model, load, axes, words):
    (fault,) = faults(load(model.apply("Plus", model.input("a", (3,), SEQUENCE), model.input("b", (3,), axes))))
    assert fault.code == "shape-mismatch"
    assert words in fault.message


@pytest.mark.parametrize(("operator", "axes"), [("PastValue", "[b*,n*]"), ("ReconcileDynamicAxis", "[b*,o*]")])
def test_operators_that_accept_different_axes(model, load, operator, axes):
    analysis = load(model.apply(operator, model.input("a", (3,), SEQUENCE), model.input("b", (3,), OTHER), name="y"))
    assert (shown(analysis), faults(analysis)) == (f"float32{axes}(3,)", [])


def test_legend(model, load):
    analysis = load(model.apply("Exp", model.input("a", (3,), OTHER), name="y"))
    assert analysis.notation.legend(type_of(analysis, "y")) == [
        "b*: the batch axis",
        "n*: the sequence axis 'target'",
    ]


def test_unpacked_sequence_and_its_mask(model, load):
    x = model.input("a", (3,), SEQUENCE)
    analysis = load(model.apply("UnpackSequenceOp", x, name="y", sequenceUnpackSuppressMaskOutput=False))
    assert (shown(analysis), shown(analysis, "y_2")) == ("float32[b*](?, 3)", "float32[b*](?,)")


def test_only_constants_are_converted(model, load):
    double = model.input("a", (3,), dtype=2)
    assert shown(load(model.apply("Plus", model.constant(1.0), double, name="y"))) == "float64[b*](3,)"
    (fault,) = faults(load(model.apply("Plus", model.parameter("w", (3,)), double)))
    assert fault.code == "type-mismatch"


@pytest.mark.parametrize("overrides", [parse_input("image=3,32,20"), parse_resolution("image=32x20")])
def test_given_sizes_reach_into_blocks(model, load, overrides):
    image, inner = model.input("image", (3, FREE, FREE)), model.placeholder("", (3, FREE, FREE))
    kernel = model.parameter("W", (8, 3, 5, 3))
    body = model.apply("Convolution", kernel, inner, **convolution((2, 2, 3), True))
    analysis = load(model.block("Convolution", body, {inner: image}, [kernel], name="y"), overrides)
    assert shown(analysis) == "float32[b*](8, 16, 10)"
    geometry = analysis.geometry(analysis.model.main.nodes[0].bodies[0].nodes[0])
    assert (geometry.kernel, geometry.stride, geometry.padding) == ((5, 3), (2, 2), (2, 1))


@pytest.mark.parametrize(
    ("operator", "attributes", "words"),
    [
        ("Dropout", {"dropoutRate": 0.5, "rngSeed": 1}, ["training step", "stored seed"]),
        ("Dropout", {"dropoutRate": 0.0}, None),
        ("RandomSample", {"numSamples": 2}, ["every evaluation."]),
        ("OptimizedRNNStack", {"hiddenSize": 4}, ["cuDNN"]),
    ],
)
def test_randomness(model, load, operator, attributes, words):
    operands = [(3,)] * (2 if operator == "OptimizedRNNStack" else 1)
    found = findings(load(build(model, operator, operands, attributes)))
    assert [finding.code for finding in found] == (["unseeded-random"] if words else [])
    assert all(word in found[0].message for word in words or ())
