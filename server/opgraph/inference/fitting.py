"""The user's shapes, held against those that the model has without them."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.graph.dimensions import Dim, Expr
from opgraph.graph.model import Kind, Value
from opgraph.graph.types import TensorType
from opgraph.inference.feeds import Feeds
from opgraph.inference.results import FrameResults
from opgraph.shapes.declarations import contradiction
from opgraph.shapes.symbols import substituted


class Fit(NamedTuple):
    sizes: dict[Expr, Dim]
    """What the given shapes make of the inputs' named axes, and the sizes given for the other axes."""
    conflicts: list[str]
    """The given names whose shapes contradict the model."""


def fit_of(feeds: Feeds, as_declared: FrameResults) -> Fit:
    """Compares the given shapes with a finished inference of the top-level graph that did not use them."""
    names = {value: name for name, value in feeds.named_values()}
    inputs = [value for value in names if value.node.value_role == "input"]
    fit = Fit({}, [])
    for value in inputs:
        if not _fits(feeds, value, _own_type(as_declared, value), fit.sizes):
            fit.conflicts.append(names[value])
    fit.sizes.update(feeds.axes | fit.sizes)
    # An input's default has the input's name, and only the input's declaration limits what may be fed.
    input_names = {names[value] for value in inputs}
    for value, name in names.items():
        if name not in input_names:
            own = substituted(_own_type(as_declared, value), fit.sizes)
            if not _fits(feeds, value, own, {}):
                fit.conflicts.append(name)
    return fit


def _own_type(frame: FrameResults, value: Value) -> TensorType:
    """Gives the type that is declared for an input or a weight, or computed for a node's result."""
    if value.node.kind is Kind.NODE:
        return frame.results[value.node].type(value.port)
    return value.node.declared_type


def _fits(feeds: Feeds, value: Value, own: TensorType, sizes: dict[Expr, Dim]) -> bool:
    """Tells whether a value's given shape fits its own, and adds to `sizes` what its named axes become."""
    given = feeds.given_shape(value, own)
    if own.shape is None or given is None:
        return True
    if len(own.shape) != len(given):
        return False
    fits = contradiction("", own, own.replace(shape=given)) is None
    for axis, size in zip(own.shape, given, strict=True):
        if not isinstance(axis, Expr) or size is None or size == axis:
            continue
        earlier = sizes.get(axis)
        if not isinstance(earlier, int):
            sizes[axis] = size
        elif isinstance(size, int) and size != earlier:
            # Axes with one name are equal.
            fits = False
    return fits
