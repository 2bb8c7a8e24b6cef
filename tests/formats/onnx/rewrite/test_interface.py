"""Renaming values, and making them outputs."""

import numpy as np
import onnx
import pytest

from opgraph.errors import RefusalError
from tests.formats.onnx.rewrite.running import assert_same, parsed, random_feeds, results, rewritten, shape_of

MODEL = parsed("""
net (float[N, 4] x, bool c) => (float[N, 4] y) <float[4] w = {1, 2, 3, 4}, float[N, 4] h> {
  [scale] h = Mul (x, w)
  both = Concat <axis = 0> (h, h)
  y = If (c) <
    then_branch = yes () => (float[N, 4] inner) { inner = local.Twice (h) },
    else_branch = no () => (float[N, 4] inner) { inner = Sub (h, x) }
  >
}
<domain: "local", opset_import: ["" : 20]>
Twice (a) => (b) { b = Add (a, a) }
""")


@pytest.mark.parametrize(
    "renames",
    [
        {"x": "input:0", "y": "résumé"},
        {"w": "weight", "h": "hidden"},
        {"x": "y", "y": "x"},
        {"inner": "h", "h": "inner"},
        {"a": "operand", "b": "x"},
    ],
)
def test_a_renamed_model_computes_the_same(renames):
    new, said = rewritten(MODEL, renames=renames)
    onnx.checker.check_model(new, full_check=True)
    for choice in (True, False):
        feeds = random_feeds(MODEL, {"N": 2}) | {"c": np.array(choice)}
        assert_same(results(new, {renames.get(name, name): feeds[name] for name in feeds}), results(MODEL, feeds))
    assert new.graph.output[0].name == renames.get("y", "y")
    assert new.functions[0].input == [renames.get("a", "a")]
    assert said.startswith("Renamed")


def test_renaming_back_gives_the_very_model():
    there, _ = rewritten(MODEL, renames={"h": "hidden", "inner": "deep", "x": "image"})
    assert (there.graph.value_info[0].name, there.graph.node[2].attribute[1].g.output[0].name) == ("hidden", "deep")
    assert rewritten(there, renames={"hidden": "h", "deep": "inner", "image": "x"})[0] == MODEL


def test_an_added_output_has_its_inferred_type():
    new, said = rewritten(MODEL, added_outputs=["scale", "both", "h", "y"])
    assert [(each.name, shape_of(each)) for each in new.graph.output[1:]] == [("h", ["N", 4]), ("both", [None, 4])]
    assert "'y' is an output already" in said
    feeds = random_feeds(MODEL, {"N": 2})
    assert_same(results(new, feeds)[1:2], [feeds["x"] * np.float32([1, 2, 3, 4])])


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"renames": {"x": "h"}}, "that name is taken"),
        ({"renames": {"x": "inner"}}, "that name is taken"),
        ({"renames": {"x": "z", "h": "z"}}, "that name is taken"),
        ({"renames": {"x": ""}}, "not empty"),
        ({"renames": {"boht": "z"}}, "No value is named 'boht'. Did you mean 'both'"),
        ({"added_outputs": ["inner"]}, "inside a body"),
        ({"added_outputs": ["q"]}, "No value is named 'q'"),
    ],
)
def test_refusals(asked, message):
    with pytest.raises(RefusalError, match=message):
        rewritten(MODEL, **asked)
