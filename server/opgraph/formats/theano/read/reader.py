"""A dump as a model. Each inner graph is a function, which the node named in its section's header calls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem
from opgraph.formats.theano.read.forest import Forest, Section, descend, read_forest
from opgraph.formats.theano.read.labels import family, inner_input_number, is_scan
from opgraph.formats.theano.read.lines import Line
from opgraph.formats.theano.read.statements import mention, operator_of, statements_of
from opgraph.graph.conventions import Mention
from opgraph.graph.model import Graph, Kind, Model, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.text.names import counted, quoted
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Span

INNER_GRAPH = "inner_graph"
"""The attribute that names the function which a node runs."""


@dataclass(slots=True, eq=False, repr=False)
class Dump(Model):
    positions: dict[Node, Sequence[int]] = field(default_factory=dict)
    """For each placeholder, those of its caller's inputs that it may be. An arrow gives an id, which can repeat."""
    headers: dict[Graph, list[Mention]] = field(default_factory=dict)
    """For each inner graph, the operators and ids in its sections' headers, which name the nodes that run it."""


def read_dump(text: str, path: Path | None) -> Dump:
    return _Reader(read_forest(text)).model(text, path)


class _Reader:
    def __init__(self, forest: Forest) -> None:
        self._forest = forest
        self._problems = [Problem(codes.SYNTAX, line.fault, line.span) for line in forest.faulty]
        self._positions: dict[Node, Sequence[int]] = {}
        self._loans_left = limits.BLOCK_STEPS
        bodies = (root for section in forest.sections for root in section.roots)
        self._definitions: dict[str, Line] = {}
        self._by_operator: dict[str, list[Line]] = {}
        self._learn([*forest.roots, *bodies])

    def _learn(self, roots: Sequence[Line]) -> None:
        for line in descend(roots):
            known = self._definitions.setdefault(line.id, line)
            if line.children and not known.children:
                self._definitions[line.id] = line
            if line.children and not line.id_span:
                self._by_operator.setdefault(operator_of(line)[0], []).append(line)

    def model(self, text: str, path: Path | None) -> Dump:
        sections = self._forest.sections
        unlisted = [section.header for section in sections if section.header.children]
        for header in unlisted:
            header.marker = "input"
        self._learn(unlisted)
        main = Graph("main", statements_of([*self._forest.roots, *unlisted]))
        main.span = Span(0, len(text))
        graphs = [main]
        by_outputs: dict[tuple[str, ...], Graph] = {}
        called: dict[str, Graph] = {}
        named: list[tuple[Graph, Line, str]] = []
        for section in sections:
            call = self._call(section.header)
            outputs = (f"{root.id}.{operator_of(root)[1]}" for root in section.roots if root.marker != "input")
            key = (operator_of(section.header)[0], *outputs)
            # A body that was shown already is cut to its outputs.
            if key in by_outputs and not any(root.children for root in section.roots):
                by_outputs[key].extra_spans.append(section.span)
                by_outputs[key].statements += map(mention, section.roots)
            else:
                by_outputs[key] = self._function(f"{family(key[0])}_{(call or section.header).id}", section, call)
                graphs.append(by_outputs[key])
            if call is not None:
                called.setdefault(call.id, by_outputs[key])
                named.append((by_outputs[key], section.header, call.id))
        calls = [node for graph in graphs for node in graph.nodes if node.outputs[0] in called]
        for node in calls:
            attribute = Attribute(INNER_GRAPH, "string", called[node.outputs[0]].name)
            node.operation = Operation(node.operation.name, (attribute,))
        dump = Dump("dump", PieceTable(text), main, graphs[1:], self._problems, path=path, positions=self._positions)
        by_id = {node.outputs[0]: node for node in reversed(calls)}
        for graph, header, call_id in named:
            spans = filter(None, (Span(header.span.start, header.span.start + len(header.label)), header.id_span))
            if call_id in by_id:
                dump.headers.setdefault(graph, []).extend(
                    Mention(span, by_id[call_id], Part("output")) for span in spans
                )
        return dump

    def _call(self, header: Line) -> Line | None:
        if not header.id_span:
            alike = self._by_operator.get(operator_of(header)[0], [])
            return alike[0] if len(alike) == 1 else None
        call = self._definitions.get(header.id)
        if call is None and not self._forest.faulty and any(root.children for root in self._forest.roots):
            message = f"No node has the id {quoted(header.id)}, so nothing runs this inner graph."
            self._problems.append(Problem(codes.UNDEFINED_NAME, message, header.id_span))
        return call

    def _function(self, name: str, section: Section, call: Line | None) -> Graph:
        lines = list(descend(section.roots))
        start = section.span.start
        graph = Graph(name, statements_of(section.roots, self._borrowed(lines)))
        graph.span = section.span
        graph.name_span = Span(start, start + len(section.header.label))
        if call is not None and call.children and not (call.is_unsure or call.fault):
            arrows = {line.id: line for line in reversed(lines) if line.arrow}
            places: dict[str, list[int]] = {}
            for position, child in enumerate(call.children):
                places.setdefault(child.id, []).append(position)
            for placeholder in graph.of_kind(Kind.INPUT):
                if bound := arrows.get(placeholder.outputs[0]):
                    self._bind_by_arrow(placeholder, bound, call, places.get(bound.arrow, []))
                elif not is_scan(call.label):
                    self._bind_by_number(placeholder, call)
        return graph

    def _borrowed(self, lines: Sequence[Line]) -> list[Line]:
        """PyTensor shares equal nodes between inner graphs, and lists their inputs only once."""
        seen = {line.id for line in lines if line.children}
        borrowed, wanted = [], [line for line in lines if not line.children]
        while wanted and self._loans_left > 0:
            definition = self._definitions[wanted.pop().id]
            if definition.children and definition.id not in seen:
                seen.add(definition.id)
                borrowed += [definition, *definition.children]
                wanted += definition.children
                self._loans_left -= len(definition.children)
        return list(dict.fromkeys(borrowed))

    def _bind_by_arrow(self, placeholder: Node, line: Line, call: Line, positions: Sequence[int]) -> None:
        # A Scan's first input is its number of steps.
        self._positions[placeholder] = [position for position in positions if position] or positions
        if not positions and line.arrow_span and not self._forest.faulty:
            message = f"{quoted(line.label)} is bound to {quoted(line.arrow)}, which is no input of {quoted(call.id)}."
            self._problems.append(
                Problem(codes.UNDEFINED_NAME, message, line.arrow_span, group=f"{call.id} {line.arrow}")
            )

    def _bind_by_number(self, placeholder: Node, call: Line) -> None:
        number = inner_input_number(placeholder.label)
        if number is not None and number < len(call.children):
            self._positions[placeholder] = [number]
        elif number is not None and not self._forest.faulty:
            message = (
                f"{quoted(placeholder.label)} stands for input {number} of {quoted(call.id)}, "
                f"which has only {counted(len(call.children), 'input')}."
            )
            self._problems.append(Problem(codes.BAD_ARITY, message, placeholder.span, group=call.id))
