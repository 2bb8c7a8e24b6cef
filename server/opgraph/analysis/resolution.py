"""The height and width of the feature maps that go into a node and come out of it.

A rank of four does not make a tensor an image. Its axes count as spatial where its roles say so, where the user does,
or where it is tied to a convolution or a pooling by operators that keep the layout.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from opgraph.analysis.analysis import Analysis
from opgraph.graph.dimensions import Dim
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.types import TensorType
from opgraph.interruption import interruptible
from opgraph.shapes.geometry import Geometry, Pair

Size: TypeAlias = tuple[Dim, Dim]
"""Height, then width."""


def input_size(analysis: Analysis, node: Node) -> Size | None:
    """Gives the size of the first input that is an image."""
    if node.kind is not Kind.NODE:
        return None
    operands = _image_operands(analysis, node, analysis.geometry(node))
    return next(filter(None, (size_of(analysis, value) for value in operands)), None)


def output_size(analysis: Analysis, node: Node) -> Size | None:
    """Gives the size of the first result."""
    return size_of(analysis, Value(node, 0)) if any(node.outputs[:1]) else None


def size_of(analysis: Analysis, value: Value) -> Size | None:
    size = spatial_size(analysis.type_of(value), spatial_axes(analysis, value))
    return None if size == (None, None) else size


def spatial_size(type_: TensorType, axes: Pair | None) -> Size:
    if axes is None or type_.shape is None or max(axes) >= len(type_.shape):
        return None, None
    return type_.shape[axes[0]], type_.shape[axes[1]]


def spatial_axes(analysis: Analysis, value: Value) -> Pair | None:
    """Gives a value's height and width axes, or None if it is not yet known to be an image."""
    if not analysis.complete:
        return None
    return analysis.derived(_layouts).get(value) or _axes_by_role(analysis.type_of(value))


def given_images(analysis: Analysis) -> list[Value]:
    """Gives the values whose resolution the user gave."""
    return [value for name, value in analysis.overridden().items() if name in analysis.overrides.resolutions]


def is_broadcast(size: Size, result: Size) -> bool:
    """Tells whether an operand's one row or column may be repeated over the result's."""
    return any(mine == 1 and theirs != 1 for mine, theirs in zip(size, result, strict=True))


def _axes_by_role(type_: TensorType) -> Pair | None:
    roles = type_.roles or ()
    if "height" in roles and "width" in roles and "depth" not in roles:
        return roles.index("height"), roles.index("width")
    return None


def _image_operands(analysis: Analysis, node: Node, geometry: Geometry | None) -> Iterator[Value]:
    indices = range(len(node.inputs)) if geometry is None or geometry.inputs is None else geometry.inputs
    return filter(None, (analysis.operand(node, index) for index in indices))


def _layouts(analysis: Analysis) -> dict[Value, Pair]:
    layouts = dict(_stated_layouts(analysis))
    crossings = _crossings(analysis) if layouts else {}
    waiting = list(layouts)
    for value in interruptible(waiting):
        outers = crossings.get(value, ())
        type_ = analysis.type_of(value)
        outside = ((outer, layouts[value]) for outer in outers if _is_alike(analysis.type_of(outer), type_))
        for neighbour, axes in (*_neighbours(analysis, value, layouts[value]), *outside):
            if axes is not None and neighbour not in layouts and not neighbour.node.is_weight:
                layouts[neighbour] = axes
                waiting.append(neighbour)
    return layouts


def _stated_layouts(analysis: Analysis) -> Iterator[tuple[Value, Pair]]:
    for value in given_images(analysis):
        type_, readers = analysis.type_of(value), [use.node for use in analysis.consumers(value)]
        if axes := _axes_by_role(type_) or analysis.conventions.spatial_axes(type_, readers):
            yield value, axes
    for graph in analysis.model.graphs():
        for node, geometry in interruptible(analysis.windows(graph)):
            if geometry.axes is not None:
                results = [Value(node, 0)] if any(node.outputs[:1]) else []
                yield from ((value, geometry.axes) for value in (*_image_operands(analysis, node, geometry), *results))


def _crossings(analysis: Analysis) -> dict[Value, list[Value]]:
    """Leads from a block's values to those outside that they stand for. It never leads in, as calls differ."""
    crossings: dict[Value, list[Value]] = {}
    conventions = analysis.conventions
    for block, calls in analysis.index.calls.items():
        for call in interruptible(calls):
            links = (link for link in conventions.links(call, block) if link.argument is not None)
            pairs: list[tuple[Value | None, Value | None]]
            pairs = [(Value(link.placeholder, 0), analysis.operand(call, link.argument or 0)) for link in links]
            pairs += [
                (analysis.operand(end, 0), Value(call, port)) for end, port in conventions.result_links(call, block)
            ]
            for inner, outer in pairs:
                if inner is not None and outer is not None:
                    crossings.setdefault(inner, []).append(outer)
    return crossings


def _neighbours(analysis: Analysis, value: Value, axes: Pair) -> Iterator[tuple[Value, Pair | None]]:
    """Gives the values one step down or up that share an image's layout."""
    type_ = analysis.type_of(value)
    for use in analysis.consumers(value):
        geometry = analysis.geometry(use.node)
        if geometry is not None and (geometry.inputs is None or use.part.key in geometry.inputs):
            for result in analysis.results(use.node):
                yield result, geometry.carried(axes, type_.rank, analysis.type_of(result).rank)
    if (geometry := analysis.geometry(value.node)) is None:
        return
    size, order = spatial_size(type_, axes), geometry.permutation
    if order is not None and max(axes) < len(order):
        axes = order[axes[0]], order[axes[1]]
    for operand in _image_operands(analysis, value.node, geometry):
        own = analysis.type_of(operand)
        if _is_alike(own, type_) and (geometry.offsets or not is_broadcast(spatial_size(own, axes), size)):
            yield operand, axes


def _is_alike(first: TensorType, second: TensorType) -> bool:
    return first.rank == second.rank or None in (first.rank, second.rank)
