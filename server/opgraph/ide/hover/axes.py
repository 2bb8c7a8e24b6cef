"""Why a shape is what it is: the roles of its axes, where its dynamic sizes come from, and where inference stopped."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from operator import attrgetter

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import bindings_of_placeholder
from opgraph.analysis.inputs import model_inputs
from opgraph.graph.dimensions import Expr, symbols_of
from opgraph.graph.model import Kind, Value
from opgraph.graph.types import TensorType
from opgraph.ide.hover.phrases import MOST_LISTED, mention
from opgraph.ide.markup import InlineCode, Line, listed, with_code
from opgraph.interruption import interruptible
from opgraph.shapes.symbols import symbols_in


def axis_lines(analysis: Analysis, value: Value, type_: TensorType) -> Iterator[Line]:
    value_name = analysis.conventions.value_name
    if type_.roles:
        yield ["Axes: ", ", ".join(role or "?" for role in type_.roles)]
    first_axes: dict[Expr, int] = {}
    for axis, dim in enumerate(type_.shape or ()):
        for symbol in sorted(symbols_of(dim), key=attrgetter("key")):
            first_axes.setdefault(symbol, axis)
    named: dict[Value, dict[Expr, int]] = {}
    for symbol, axis in list(first_axes.items())[:MOST_LISTED]:
        if symbol.origin == "data":
            setter = setter_of(analysis, value, symbol).node
            yield [InlineCode(symbol.name), " depends on the data, and is set by ", *mention(analysis, setter)]
        elif (origin := input_axes(analysis).get(symbol)) is None:
            continue
        elif symbol.origin == "named":
            named.setdefault(origin[0], {})[symbol] = origin[1]
        elif origin[0] != value:
            yield [f"Axis {axis} follows axis {origin[1]} of the input ", InlineCode(value_name(origin[0]))]
    for source, axes in named.items():
        names = listed([InlineCode(symbol.name)] for symbol in axes)
        numbers = f" {'is axis' if len(axes) == 1 else 'are axes'} {', '.join(map(str, axes.values()))}"
        yield (
            ["Dynamic: ", *names]
            if source == value
            else [*names, numbers, " of the input ", InlineCode(value_name(source))]
        )


def setter_of(analysis: Analysis, value: Value, symbol: Expr) -> Value:
    """Gives the first value on the way to this one that has a size which depends on the data."""
    return _upstream(analysis, value, partial(_mentions, symbol))


def _mentions(symbol: Expr, type_: TensorType) -> bool:
    return symbol in symbols_in(type_)


def input_axes(analysis: Analysis) -> dict[Expr, tuple[Value, int]]:
    """Gives, for each dynamic size of the model's inputs, the first input and axis that have it."""
    # While inference runs, an input further down may have no type yet, so the answer must not be remembered.
    return analysis.derived(_input_axes) if analysis.complete else _input_axes(analysis)


def _input_axes(analysis: Analysis) -> dict[Expr, tuple[Value, int]]:
    axes: dict[Expr, tuple[Value, int]] = {}
    for value in model_inputs(analysis):
        for axis, dim in enumerate(analysis.type_of(value).shape or ()):
            if isinstance(dim, Expr):
                axes.setdefault(dim, (value, axis))
    return axes


def is_unknown(type_: TensorType) -> bool:
    """The members of a sequence or a map need not have one shape."""
    is_tensor = not any(wrapper.startswith(("seq", "map")) for wrapper in type_.container)
    return is_tensor and (type_.shape is None or None in type_.shape)


def unknown_shape_line(analysis: Analysis, value: Value) -> Line:
    has_rank = analysis.type_of(value).shape is not None

    def explains(type_: TensorType) -> bool:
        """A size is also lost through the elements of a shape tensor; a rank only through another rank."""
        return (is_unknown(type_) and (has_rank or type_.shape is None)) or (has_rank and None in (type_.values or ()))

    last = _upstream(analysis, value, explains)
    node, conventions = last.node, analysis.conventions
    subject: Line = ["Some sizes are unknown: " if has_rank else "The shape is unknown: "]
    if node.kind is not Kind.NODE or node.role == "input":
        named: Line = [f"the {node.value_role} ", InlineCode(conventions.value_name(last))]
        if node.kind is Kind.INPUT and node.graph.is_block:
            return [*subject, "no one shape is known for ", *named, " in all its calls."]
        return [*subject, "the file leaves out that of ", *named, ". ", *with_code(analysis.notation.shape_hint)]
    where: Line = ["this node"] if node is value.node else mention(analysis, node)
    return [*subject, "inference stopped at ", *where, *_obstacle(analysis, last), "."]


def _obstacle(analysis: Analysis, value: Value) -> Line:
    node = value.node
    scope = analysis.scope(node.graph)
    if node.broken:
        return [", which has a syntax error"]
    if node in analysis.index.ordering(scope).on_cycle:
        return [", which is on a cycle"]
    if undefined := [name for name in node.inputs if name and scope.producer(name, node) is None]:
        return [", which reads the undefined ", InlineCode(undefined[0])]
    return [", which has a fault"] if analysis.main_frame.result(node).has_fault else []


def _upstream(analysis: Analysis, value: Value, holds: Callable[[TensorType], bool]) -> Value:
    """Go against the flow of data, out of blocks too, for as long as something holds of the types."""
    seen = {value}
    for _ in interruptible(count()):
        if value.node.kind is Kind.INPUT and value.node.graph.is_block:
            earlier = [binding.argument for binding in bindings_of_placeholder(analysis, value.node)]
        else:
            earlier = analysis.operands(value.node)
        steps = (found for found in earlier if found and found not in seen and holds(analysis.type_of(found)))
        step = min(steps, key=lambda found: found.node.start, default=None)
        if step is None:
            break
        seen.add(value := step)
    return value
