import numpy as np
import onnx
import pytest

from opgraph.edits.copying import extract
from opgraph.errors import RefusalError
from tests.edits.workbench import codes, edited, fixed, in_every_syntax, model, proto, run
from tests.support import analyse

NETWORK = model("""
g (float[N,2] x, bool c, float[2] bias = {3, 4}, float[3] far) => (float[N,2] y, float[3] z)
<float[2] w = {1, 2}, float[3] v = {1, 2, 3}, float[N,2] scaled, float[N,2] chosen> {
  [scale] scaled = Mul (x, w)
  left, right = Split <axis = 1, num_outputs = 2> (scaled)
  z = local.Other (far, v)
  [choice] chosen = If (c) <
    then_branch = t () => (float[N,2] r) { r = local.Outer (right, bias) },
    else_branch = e () => (float[N,2] r) { r = Add (left, bias) }
  >
  y = Relu (chosen)
}
<domain: "local", opset_import: ["" : 20]>
Other (p, q) => (r) { r = Sub (p, q) }
<domain: "local", opset_import: ["" : 20, "local" : 1]>
Outer (p, q) => (r) { r = local.Inner (p, q) }
<domain: "local", opset_import: ["" : 20]>
Inner (p, q) => (r) { r = Div (p, q) }
""")


def exposing(text, *names):
    """The model with just these outputs."""
    exposed = proto(text)
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return exposed.SerializeToString()


def extracted(text, *names):
    analysis = analyse(text)
    return edited(text, extract(analysis, [analysis.find_value(name) for name in names]))


def names(values):
    return [value.name for value in values]


@in_every_syntax
def test_a_copy_that_shares_computes_the_same(spelt):
    mended = fixed(spelt(NETWORK), "Duplicate up to here, sharing", at="choice")
    graph = proto(mended).graph
    onnx.checker.check_model(proto(mended))
    assert [node.output[-1] for node in graph.node[4:]] == ["scaled_copy", "right_copy", "chosen_copy", "y"]
    assert (len(graph.input), len(graph.initializer), set(codes(mended))) == (4, 3, {"unused-node"})
    original, copy = run(exposing(mended, "chosen", "chosen_copy"), batch=2)
    assert original == copy


@in_every_syntax
def test_a_copy_with_its_own_variables_is_independent(spelt):
    mended = fixed(spelt(NETWORK), "Duplicate up to here, copying", at="choice")
    graph = proto(mended).graph
    onnx.checker.check_model(proto(mended))
    assert names(graph.input)[4:] == ["x_copy", "c_copy", "bias_copy"]
    assert {"w_copy", "bias_copy"} < set(names(graph.initializer))
    alone = proto(extracted(mended, "chosen_copy")).graph
    assert all(name.endswith("_copy") for name in names([*alone.input, *alone.initializer]))
    assert run(extracted(mended, "chosen_copy")) == run(exposing(NETWORK, "chosen"))


def test_a_second_copy_gets_other_names():
    twice = NETWORK
    for _ in range(2):
        twice = fixed(twice, "Duplicate up to here, sharing", at="scale]")
    assert "\n  [scale_copy_2] scaled_copy_2 = Mul (x, w)\n" in twice


def test_placeholders_are_never_copied():
    mended = fixed(NETWORK, "Duplicate up to here, copying", at="Div")
    assert "Inner (p, q) => (r) { r = Div (p, q) r_copy = Div (p, q) }" in mended


@in_every_syntax
@pytest.mark.parametrize(
    ("outputs", "inputs", "weights", "functions"),
    [
        (["right", "scaled"], ["x"], ["w"], []),
        (["chosen"], ["x", "c", "bias"], ["bias", "w"], ["Outer", "Inner"]),
        (["z"], ["far"], ["v"], ["Other"]),
    ],
)
def test_an_extract_has_just_what_it_needs_and_runs(spelt, outputs, inputs, weights, functions):
    text = extracted(spelt(NETWORK), *outputs)
    part = proto(text)
    onnx.checker.check_model(part, full_check=True)
    found = [names(each) for each in (part.graph.output, part.graph.input, part.graph.initializer, part.functions)]
    assert (found, codes(text)) == ([outputs, inputs, weights, functions], [])
    feeds = {"far": [1.0, 5.0, 9.0]} if "far" in inputs else {}
    assert run(text, batch=2, **feeds) == run(exposing(NETWORK, *outputs), batch=2, **feeds)


@in_every_syntax
@pytest.mark.parametrize(
    ("starts", "inputs"),
    [
        (["chosen"], ["chosen"]),
        (["scaled"], ["scaled", "c", "bias"]),
        (["left", "c"], ["left", "x", "c", "bias"]),
        (["w"], ["w", "x", "c", "bias"]),
    ],
)
def test_a_part_that_is_cut_at_its_inputs_computes_the_same(spelt, starts, inputs):
    text = spelt(NETWORK)
    analysis = analyse(text)
    part = edited(text, extract(analysis, [analysis.find_value("y")], [*map(analysis.find_value, starts)]))
    onnx.checker.check_model(proto(part), full_check=True)
    assert [each.name for each in proto(part).graph.input] == inputs
    whole = proto(NETWORK)
    whole.graph.output.extend(onnx.ValueInfoProto(name=name) for name in (starts[0], "x"))
    for choice in (np.array(True), np.array(False)):
        y, _, start, x = run(whole.SerializeToString(), batch=3, c=choice)
        given = {"x": np.float32(x), "c": choice, starts[0]: np.float32(start)}
        assert run(part, **{name: given[name] for name in inputs if name in given}) == [y]


def test_a_part_cannot_start_at_a_value_that_it_does_not_need():
    analysis = analyse(NETWORK)
    with pytest.raises(RefusalError, match="do not need 'scaled'"):
        extract(analysis, [analysis.find_value("y")], [analysis.find_value("chosen"), analysis.find_value("scaled")])
