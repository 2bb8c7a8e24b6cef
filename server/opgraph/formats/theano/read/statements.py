"""The statements of one graph. The line that lists a node's inputs defines it; other mentions only restate its type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from opgraph.formats.theano.read.forest import descend
from opgraph.formats.theano.read.labels import is_constant, is_node, printed_type, split_port, type_of_leaf
from opgraph.formats.theano.read.lines import Line
from opgraph.graph.model import START, Kind, Layout, Node, Note
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType
from opgraph.text.spans import Span


def operator_of(line: Line) -> tuple[str, int]:
    """Gives a line's label without the number of the output, and that number."""
    return (line.label, 0) if is_constant(line.label) and not is_node(line) else split_port(line.label)


def statements_of(roots: Sequence[Line], borrowed: Sequence[Line] = ()) -> list[Node]:
    """`borrowed` are lines of other sections, for the nodes that this one shows cut short."""
    lines = list(descend(roots))
    mentions: dict[str, list[Line]] = {}
    for line in (*lines, *borrowed):
        mentions.setdefault(line.id, []).append(line)
    defined = {
        line: _definition(line, alike) for same_id in mentions.values() for line, alike in _defining(same_id).items()
    }
    outputs = {root for root in roots if root.marker != "input"}
    statements = [mention(line, Kind.OUTPUT, typed=line not in defined) for line in roots if line in outputs]
    statements += [mention(line) for line in lines if line not in defined and line not in outputs]
    return sorted([*statements, *defined.values()], key=START)


def _defining(lines: Sequence[Line]) -> Mapping[Line, Sequence[Line]]:
    """Gives the lines that define one id, each with those that agree with it. More than one is a fault."""
    if len(lines) == 1:
        return {lines[0]: lines}
    by_operator: dict[str, list[Line]] = {}
    for line in [line for line in lines if not line.fault] or lines[:1]:
        by_operator.setdefault(operator_of(line)[0], []).append(line)
    defining: dict[Line, Sequence[Line]] = {}
    for alike in by_operator.values():
        listing = (line for line in reversed(alike) if line.children and not _is_damaged(line))
        by_inputs = {tuple(child.id for child in line.children): line for line in listing}
        defining |= dict.fromkeys(by_inputs.values() or alike[:1], alike)
    return defining


def _is_damaged(line: Line) -> bool:
    return line.is_unsure or any(child.fault for child in line.children)


def _definition(line: Line, alike: Sequence[Line]) -> Node:
    start = line.span.start
    layout = Layout(outputs=[_id_span(line, start)], declared=line.type_span and line.type_span.moved(-start))
    node = Node(Kind.NODE, outputs=(line.id,), offset=start, length=line.span.end - start, layout=layout)
    node.broken = bool(line.fault)
    if is_node(line) or line.fault:
        operator = operator_of(line)[0]
        node.operation, layout.operator = Operation(operator), Span(0, len(operator))
        children = [] if line.is_unsure else line.children
        node.inputs = tuple(child.id for child in children)
        node.ports = tuple(operator_of(child)[1] for child in children)
        layout.inputs = [_id_span(child, start) for child in children]
        node.declared = _declared(alike)
        node.label = line.name or ""
        if line.order:
            node.notes = (Note("Place in the execution order", line.order),)
    else:
        node.kind, node.role = (Kind.WEIGHT, "constant") if is_constant(line.label) else (Kind.INPUT, "")
        node.declared, node.label, layout.label = (type_of_leaf(line),), line.label, Span(0, len(line.label))
        if line.arrow_span:
            layout.attributes = {"outer": line.arrow_span.moved(-start)}
    return node


def _declared(alike: Sequence[Line]) -> tuple[TensorType | None, ...]:
    """Gives a type for each output, up to the last that is shown."""
    types = {operator_of(line)[1]: printed_type(line.type, line.shape) for line in reversed(alike)}
    return tuple(types.get(port) for port in range(max(types) + 1))


def mention(line: Line, kind: Kind = Kind.DECLARATION, *, typed: bool = True) -> Node:
    start = line.span.start
    layout = Layout(inputs=[_id_span(line, start)], declared=line.type_span and line.type_span.moved(-start))
    if kind is Kind.DECLARATION and line.label:
        layout.label = Span(0, len(line.label))
    if kind is Kind.DECLARATION and line.arrow_span:
        layout.attributes = {"outer": line.arrow_span.moved(-start)}
    return Node(
        kind,
        inputs=(line.id,),
        ports=(operator_of(line)[1],),
        offset=start,
        length=line.span.end - start,
        declared=(printed_type(line.type, line.shape),) if typed else (),
        broken=bool(line.fault),
        layout=layout,
    )


def _id_span(line: Line, origin: int) -> Span:
    whole = Span(line.span.start, line.span.start + len(line.label)) if line.label else line.span
    return (line.id_span or whole).moved(-origin)
