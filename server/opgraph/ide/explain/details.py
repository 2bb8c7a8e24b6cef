"""What an explanation says of one statement: its operands, where their sizes come from, its source and its faults."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis, Visit
from opgraph.analysis.size_origins import Size, Slot, listed_sizes, operand_in, origin_of
from opgraph.analysis.trials import operand_types
from opgraph.checks.findings import Finding, Related, place_of_value
from opgraph.diagnostics.problems import OPERATOR
from opgraph.formats.base.leads import Lead
from opgraph.graph.dimensions import Expr, symbols_of
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.ide.hover.axes import input_axes, setter_of
from opgraph.ide.hover.phrases import show_values
from opgraph.inference.results import FrameResults
from opgraph.text.document import TextDocument
from opgraph.text.names import quoted
from opgraph.text.spans import Span
from opgraph.text.wording import listed

_MOST_OPERANDS = 8
_MOST_CALLS = 3
_MOST_SIZES = 8


class Detail(NamedTuple):
    text: str
    span: Span | None = None
    """The place that it speaks of."""
    depth: int = 0
    """It belongs to the nearest detail above that is less deep."""

    def line(self, document: TextDocument) -> int | None:
        """Gives the line of its place, counted from 1."""
        return document.line_of(self.span.start) + 1 if self.span else None

    def as_line(self, document: TextDocument) -> str:
        line = f"line {self.line(document)}: " if self.span else ""
        return f"{'  ' * self.depth}{line}{self.text}"


def subject_of(analysis: Analysis, node: Node) -> str:
    name = quoted(analysis.conventions.node_name(node) or next(iter(node.inputs), ""))
    if node.kind is Kind.OUTPUT:
        return f"the output {name}"
    if node.value_role != "output":
        return f"the {node.value_role} {name}"
    if node.label:
        return f"the {node.operation} node {name}"
    return f"the {node.operation} node that gives {name}"


def details_of(analysis: Analysis, faults: Sequence[Finding], lead: Lead, node: Node) -> Iterator[Detail]:
    model = analysis.model
    if not node.inputs:
        for value in analysis.results(node)[:1]:
            yield Detail(f"It is {analysis.notation.show_type(analysis.type_of(value))}.")
    elif node.graph is model.main:
        yield from _operands(analysis, analysis.main_frame, node, lead.shapes, 0)
    else:
        yield from _in_calls(analysis, node, lead)
    for other in lead.merged:
        yield Detail(f"The name in the message is from {subject_of(analysis, other)}.", model.span_of(other, OPERATOR))
    for finding in faults:
        if finding.node is node or any(node.span.touches(link.span.start) for link in _blamed(finding, node)):
            yield Detail(f"{finding.severity}[{finding.code}]: {finding.message}", finding.span)
    if source := node.source:
        yield Detail(f"Exported from {source.place_and_text}")


def _blamed(finding: Finding, node: Node) -> Sequence[Related]:
    """A finding further up may link the node that trips on it. One further down links only its own operands."""
    return finding.related if finding.span.start < node.start else ()


def _in_calls(analysis: Analysis, node: Node, lead: Lead) -> Iterator[Detail]:
    """Gives a block's node once for each list of operand types, and first for the calls in which it fails."""
    by_types: dict[tuple[TensorType | None, ...], Visit] = {}
    for visit in analysis.visits(node.graph):
        by_types.setdefault(tuple(operand_types(visit.frame, node)), visit)
    visits = sorted(by_types.values(), key=lambda visit: node not in visit.frame.nodes_with_problems)
    if not visits:
        yield Detail(f"It stands in {quoted(node.graph.root.qualified_name)}, which nothing calls.")
    for visit in visits[:_MOST_CALLS]:
        call = analysis.model.span_of(visit.call, OPERATOR)
        yield Detail(f"When it is run by {subject_of(analysis, visit.call)}:", call)
        yield from _operands(analysis, visit.frame, node, lead.shapes if len(visits) == 1 else {}, 1)
    if len(visits) > _MOST_CALLS:
        yield Detail("Other calls give it other types.")


def _operands(
    analysis: Analysis, frame: FrameResults, node: Node, reported: Mapping[int, tuple[int, ...]], depth: int
) -> Iterator[Detail]:
    for index, type_ in enumerate(operand_types(frame, node)[:_MOST_OPERANDS]):
        value = analysis.operand(node, index)
        if type_ is None:
            continue
        if value is None:
            yield Detail(f"{quoted(node.inputs[index])} is not defined.", None, depth)
            continue
        values = show_values(type_) if listed_sizes(type_) else ""
        shown = " = ".join(filter(None, (analysis.notation.show_type(type_), values)))
        text = f"{_named(analysis, value)} is {shown}.{_in_that_run(type_.shape, reported.get(index))}"
        yield Detail(text[0].upper() + text[1:], _span(analysis, value), depth)
        for text, origin in _origins(analysis, *operand_in(frame, value)).items():
            yield Detail(text, _span(analysis, origin), depth + 1)
    if len(node.inputs) > _MOST_OPERANDS:
        yield Detail(f"It has {len(node.inputs) - _MOST_OPERANDS:,} more operands.", None, depth)


def _in_that_run(shape: Shape | None, reported: tuple[int, ...] | None) -> str:
    """Gives a sentence to append on the shape that the runtime reports, and on what it makes of named axes."""
    if reported is None or reported == shape:
        return ""
    sentence = f" The message has {show_shape(reported)}"
    if shape is None or len(shape) != len(reported):
        return f"{sentence}."
    pairs = list(zip(shape, reported, strict=True))
    if any(isinstance(dim, int) and dim != size for dim, size in pairs):
        return f"{sentence}, which does not fit."
    named = [f"{dim.name} was {size}" for dim, size in pairs if isinstance(dim, Expr) and dim.origin == "named"]
    return f"{sentence}, so {listed(named, 'and')}." if named else f"{sentence}."


def _origins(analysis: Analysis, value: Value, frame: FrameResults) -> dict[str, Value]:
    """Gives a sentence on each size of an operand that is not the operand's own, with the value that it speaks of."""
    type_ = analysis.type_of(value, frame)
    slots = [Slot("values", position) for position in range(len(listed_sizes(type_)))]
    origins: dict[str, Value] = {}
    named_axes: dict[Value, dict[str, int]] = defaultdict(dict)
    for slot in (slots or [Slot("shape", axis) for axis in range(type_.rank or 0)])[:_MOST_SIZES]:
        size = slot.of(type_)
        place = f"{'Axis' if slot.field == 'shape' else 'Element'} {slot.position}"
        if isinstance(size, int) and (origin := origin_of(analysis, Size(value, frame, slot))).value != value:
            origins[f"{place} is {size}, {_from(analysis, origin)}."] = origin.value
        for symbol in sorted(symbols_of(size), key=attrgetter("key")) if isinstance(size, Expr) else ():
            source, axis = input_axes(analysis).get(symbol, (value, 0))
            if symbol.origin == "data":
                setter = setter_of(analysis, value, symbol)
                origins[f"{place} depends on the data at {subject_of(analysis, setter.node)}."] = setter
            elif source != value and symbol.origin == "named":
                named_axes[source][symbol.name] = axis
            elif source != value:
                origins[f"{place} follows axis {axis} of {_named(analysis, source)}."] = source
    return {_axes_of(analysis, source, axes): source for source, axes in named_axes.items()} | origins


def _axes_of(analysis: Analysis, source: Value, axes: Mapping[str, int]) -> str:
    names, numbers = listed(list(axes), "and"), listed([str(axis) for axis in axes.values()], "and")
    return f"{names} {'is axis' if len(axes) == 1 else 'are axes'} {numbers} of {_named(analysis, source)}."


def _from(analysis: Analysis, origin: Size) -> str:
    node = origin.value.node
    if node.inputs:
        return f"and has been since {subject_of(analysis, node)}"
    if origin.slot.field == "shape":
        return f"from axis {origin.slot.position} of {_named(analysis, origin.value)}"
    return f"a number written in {_named(analysis, origin.value)}"


def _named(analysis: Analysis, value: Value) -> str:
    name, role = quoted(analysis.conventions.value_name(value)), value.node.value_role
    return name if role == "output" else f"the {role} {name}"


def _span(analysis: Analysis, value: Value) -> Span:
    return analysis.model.span_of(value.node, place_of_value(value).where)
