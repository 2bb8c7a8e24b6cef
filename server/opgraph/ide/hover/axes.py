"""Why a shape is what it is: the roles of its axes, where its dynamic sizes come from, and where inference stopped."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import bindings_of_placeholder
from opgraph.graph.dimensions import Expr, show_dim, symbols_of
from opgraph.graph.model import START, Kind, Value
from opgraph.graph.types import TensorType
from opgraph.ide.hover.phrases import MOST_LISTED, mention
from opgraph.ide.markup import Code, Line, listed
from opgraph.shapes.symbols import symbols_in


def axis_lines(analysis: Analysis, value: Value, type_: TensorType) -> Iterator[Line]:
    shape = type_.shape or ()
    if type_.roles:
        axes = zip(type_.roles, shape, strict=True)
        yield ["Axes: ", *listed([f"{role} " if role else "", Code(show_dim(dim))] for role, dim in axes)]
    symbols = dict.fromkeys(found for dim in shape for found in sorted(symbols_of(dim), key=lambda found: found.key))
    for found in list(symbols)[:MOST_LISTED]:
        if origin := _origin(analysis, value, found):
            yield [Code(found.name), *origin]


def _origin(analysis: Analysis, value: Value, symbol: Expr) -> Line:
    if symbol.origin == "data":
        source = _upstream(analysis, value, lambda type_: symbol in symbols_in(type_))
        return [" depends on the data, and is set by ", *mention(analysis, source.node)]
    source_axis = analysis.derived(_input_axes).get(symbol)
    if source_axis is None:
        return []
    source, axis = source_axis
    if source == value:
        return [f" (axis {axis}) is dynamic: whoever runs the model chooses it"]
    return [f" is axis {axis} of the input ", Code(analysis.conventions.value_name(source))]


def _input_axes(analysis: Analysis) -> dict[Expr, tuple[Value, int]]:
    axes: dict[Expr, tuple[Value, int]] = {}
    for node in sorted(analysis.scope(analysis.model.main).boundary, key=START):
        if node.kind is Kind.INPUT and node.outputs:
            for axis, dim in enumerate(analysis.type_of(Value(node, 0)).shape or ()):
                if isinstance(dim, Expr):
                    axes.setdefault(dim, (Value(node, 0), axis))
    return axes


def is_unknown(type_: TensorType) -> bool:
    """The members of a sequence or a map need not have one shape."""
    is_tensor = not any(wrapper.startswith(("seq", "map")) for wrapper in type_.container)
    return is_tensor and (type_.shape is None or None in type_.shape)


def unknown_shape_line(analysis: Analysis, value: Value) -> Line:
    last = _upstream(analysis, value, is_unknown)
    node, conventions = last.node, analysis.conventions
    subject: Line = ["The shape is unknown: " if analysis.type_of(value).shape is None else "Some sizes are unknown: "]
    if node.kind is not Kind.NODE:
        named: Line = [f"the {node.value_role} ", Code(conventions.value_name(last))]
        if node.kind is Kind.INPUT and node.graph.is_block:
            return [*subject, "no one shape is known for ", *named, " in all its calls."]
        return [*subject, "the file leaves out that of ", *named, ". ", conventions.shape_hint]
    where: Line = ["this node"] if node is value.node else mention(analysis, node)
    return [*subject, "inference stopped at ", *where, *_obstacle(analysis, last), "."]


def _obstacle(analysis: Analysis, value: Value) -> Line:
    node = value.node
    scope = analysis.scope(node.graph)
    if node.broken:
        return [", which has a syntax error"]
    if node in analysis.index.ordering(scope).knots:
        return [", which is on a cycle"]
    if undefined := [name for name in node.inputs if name and scope.producer(name, node) is None]:
        return [", which reads the undefined ", Code(undefined[0])]
    return [", which has a fault"] if node in analysis.engine.main.troubled else []


def _upstream(analysis: Analysis, value: Value, holds: Callable[[TensorType], bool]) -> Value:
    """Go against the flow of data, out of blocks too, for as long as something holds of the types."""
    seen = {value}
    while True:
        if value.node.kind is Kind.INPUT and value.node.graph.is_block:
            earlier = [binding.argument for binding in bindings_of_placeholder(analysis, value.node)]
        else:
            earlier = analysis.operands(value.node)
        step = next(
            (found for found in earlier if found and found not in seen and holds(analysis.type_of(found))), None
        )
        if step is None:
            return value
        seen.add(value := step)
