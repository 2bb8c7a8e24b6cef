"""Holds the steps against onnx's schemas, so that no change of a signature is passed over."""

from itertools import pairwise

from opgraph.formats.onnx.installed import native_schemas
from opgraph.formats.onnx.rewrite.opsets.downward import DOWN, OLDEST_OPSET
from opgraph.formats.onnx.rewrite.opsets.steps import REVIEWED_OPSET
from opgraph.formats.onnx.rewrite.opsets.upward import UP

CHANGES = {
    (name, new.since_version): (old, new)
    for (domain, name), versions in native_schemas().items()
    for old, new in pairwise(versions.values())
    if not domain and new.since_version <= REVIEWED_OPSET
}


def needs_step(source, goal):
    """Without a step, an attribute or input that the goal lacks is refused, and all else is left as it is."""
    shared = source.attributes.keys() & goal.attributes.keys()
    defaults = [(source.attributes[name].default_value, goal.attributes[name].default_value) for name in shared]
    required = {name for name, each in goal.attributes.items() if each.required}
    return (
        any(one != other for one, other in defaults if one.type)
        or any(name not in shared or not source.attributes[name].required for name in required)
        or goal.min_input > source.min_input
    )


def test_each_new_default_and_each_new_requirement_has_a_step():
    up = {change for change, (old, new) in CHANGES.items() if needs_step(old, new)}
    down = {change for change, (old, new) in CHANGES.items() if change[1] > OLDEST_OPSET and needs_step(new, old)}
    # The first GRU only misspelt its default direction.
    assert up - UP.by_change.keys() == {("GRU", 3)}
    # A sparse Constant is refused for its attribute.
    assert down - DOWN.by_change.keys() == {("Constant", 11)}


def test_each_step_is_at_a_change():
    firsts = {(name, min(versions)) for (_, name), versions in native_schemas().items()}
    assert {*UP.by_change, *DOWN.by_change} - CHANGES.keys() - firsts == set()
