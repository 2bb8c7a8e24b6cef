"""Graphs, bodies and functions: the brackets and arrows around the lists of statements."""

from __future__ import annotations

import re
from functools import partial
from typing import NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.formats.onnx.read.textual import recovery
from opgraph.formats.onnx.read.textual.attributes import read_attribute
from opgraph.formats.onnx.read.textual.draft import NodeDraft
from opgraph.formats.onnx.read.textual.nodes import NodeReader, TooManyNodesError
from opgraph.formats.onnx.read.textual.tokens import COMMENT, LINE_STRING, ParseError, Scanner
from opgraph.formats.onnx.read.textual.types import TYPE_WORDS
from opgraph.formats.onnx.read.textual.values import FUNCTION_LISTS, GRAPH_LISTS, ValueList, ValueReader
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.operations import Attribute
from opgraph.incremental.regions import Excerpt, ParseRecord, Region, Skippable
from opgraph.text.names import quoted
from opgraph.text.spans import Span

_LANDMARK = re.compile(rf"{LINE_STRING}|{COMMENT}|(?P<mark>=>|[(<{{])|(?P<line>[\r\n][ \t]*+)|\w++")
_UNTYPED_LIST = re.compile(r'[\w"][^()<>{}=\r\n]*+\)')
_PARAMETERS_END = re.compile(r"(?<!=)>|(?=\()|\Z")
_PURPOSES = {Kind.INPUT: "the inputs", Kind.OUTPUT: "the outputs", Kind.DECLARATION: "the initializers"}


class _State(NamedTuple):
    """All that the reading of a graph depends on, besides its text."""

    depth: int
    owner_indent: int | None


class GraphReader:
    """A fault around a body's lists breaks the node that holds it. Around a top-level graph's, reading goes on."""

    def __init__(self, cursor: Scanner, skippable: Skippable | None = None) -> None:
        self.cursor = cursor
        self.nodes = NodeReader(cursor, self._read_body)
        self.problems: list[Problem] = []
        self.unsettled = -1
        """How far recovery outside the statements has looked. An edit before there needs the whole text read."""
        self._skippable = skippable or {}

    @property
    def _state(self) -> _State:
        return _State(self.cursor.depth, self.nodes.owner_indent)

    def _read_body(self, cursor: Scanner) -> Graph:
        with cursor.nested(2):
            body = self.skip_graph()
            if body is None:
                body = self.read_graph(body=True)
                self.allow_skipping(body)
            return body

    def skip_graph(self) -> Graph | None:
        """Passes over the graph that starts here, if it is known from before an edit and would be read the same."""
        cursor, last = self.cursor, self.cursor.last
        known = self._skippable.get(cursor.position)
        if known is None or known.state != self._state or self.nodes.is_recovering:
            return None
        cursor.move(cursor.position + known.length - 1)
        # Whether its brace closes it depends on what follows.
        if not self.nodes.at_list_end():
            cursor.move(last)
            return None
        cursor.take("}")
        return known.graph

    def allow_skipping(self, graph: Graph) -> None:
        if not self.nodes.is_recovering:
            self.cursor.record.states[graph] = self._state

    def read_graph(self, *, function: bool = False, body: bool = False) -> Graph:
        cursor, start = self.cursor, self.cursor.position
        graph = Graph("", captures=body)
        regions = cursor.record.regions[graph] = []
        inputs, outputs, declarations = FUNCTION_LISTS if function else GRAPH_LISTS
        try:
            graph.name = (cursor.optional_name() or "") if body else cursor.name("the graph's name")
        except ParseError as error:
            self._complain(graph, error)
        graph.name_span = cursor.since(start)
        if function and cursor.at("<"):
            self._read_parameters(graph)
        if function or not cursor.at("=>"):
            self._read_values(graph, inputs, later=("=>", "{"))
        if self._reach(graph, "=>", "'=>' and the outputs", later=("(", "<", "{")):
            cursor.take("=>")
        self._read_values(graph, outputs, later=("<", "{"))
        if cursor.at("<") or cursor.peek_word() in TYPE_WORDS:
            self._read_values(graph, declarations, later=("{",))
        self._read_nodes(graph)
        graph.span = cursor.since(start)
        regions[:] = [region for region in regions if region.span.start > self.unsettled]
        return graph

    def _complain(self, graph: Graph, error: ParseError) -> None:
        """Only the first fault of a signature is reported: the others tend to follow from it."""
        cursor = self.cursor
        if graph.captures:
            raise error
        cursor.looked_at(cursor.position)
        self.unsettled = cursor.furthest
        explained = graph.statements and graph.statements[-1].broken
        if not graph.damaged and not explained:
            self.problems.append(error.problem())
        graph.damaged = True

    def _reach(self, graph: Graph, token: str, wanted: str, later: tuple[str, ...]) -> bool:
        """Tells whether the token is there. If not, the cursor moves to it or to whatever is next recognised."""
        cursor = self.cursor
        if cursor.at(token):
            return True
        error = cursor.missing(wanted) if cursor.on_new_line else cursor.expected(wanted)
        if graph.name_span and graph.name_span.end == cursor.position and not graph.statements:
            error = recovery.explain(cursor.text, error, Span(graph.name_span.start, cursor.position + 200))
        self._complain(graph, error)
        at_values = token != "{" and (cursor.peek_word() in TYPE_WORDS or cursor.sees(_UNTYPED_LIST))
        if not at_values and not cursor.sees(recovery.NODE_START):
            cursor.move(self._landmark((token, *later)))
        cursor.looked_at(cursor.position)
        self.unsettled = cursor.furthest
        return cursor.at(token)

    def _landmark(self, tokens: tuple[str, ...]) -> int:
        text = self.cursor.text
        for found in _LANDMARK.finditer(text, self.cursor.position):
            if found["mark"] in tokens:
                return found.start()
            if found["line"] and recovery.NODE_START.match(text, found.end()):
                return found.end()
        return len(text)

    def _read_values(self, graph: Graph, values: ValueList, later: tuple[str, ...]) -> None:
        cursor, purpose = self.cursor, _PURPOSES[values.kind]
        if self._reach(graph, values.opener, f"'{values.opener}' and {purpose}", later):
            cursor.take(values.opener)
        elif cursor.at(later):
            return
        start = cursor.last
        graph.statements += ValueReader(cursor, values).read_list()
        if cursor.at(values.closer):
            self._add_region(graph, start, values)
            cursor.take(values.closer)
        else:
            self._complain(graph, cursor.missing(f"'{values.closer}' to close {purpose}"))

    def _read_nodes(self, graph: Graph) -> None:
        cursor = self.cursor
        if self._reach(graph, "{", "'{' and the nodes", later=()):
            cursor.take("{")
        start = cursor.last
        graph.statements += self.nodes.read_list()
        if cursor.at("}"):
            self._add_region(graph, start, None)
            cursor.take("}")
        else:
            self._complain(graph, cursor.missing("'}' to close the graph"))

    def _add_region(self, graph: Graph, start: int, values: ValueList | None) -> None:
        """Recovery reads a node as if the text ended with it, so the bodies of such a node have no regions."""
        if not self.nodes.is_recovering:
            region = Region(Span(start, self.cursor.position), partial(_reread, values, self._state))
            self.cursor.record.regions[graph].append(region)

    def _read_parameters(self, function: Graph) -> None:
        cursor, draft = self.cursor, NodeDraft(0)
        parameters: dict[str, Attribute | None] = {}
        function.parameters = parameters
        cursor.take("<")
        start = cursor.position
        try:
            while True:
                name_start = cursor.position
                name = cursor.name("an attribute's name")
                if name in parameters:
                    message = f"The attribute {quoted(name)} is declared more than once."
                    draft.warn(codes.INVALID_FIELD, message, cursor.since(name_start))
                parameters[name] = None
                if cursor.at((":", "=")):
                    parameters[name] = read_attribute(cursor, draft, name, self._read_body)
                if not cursor.take(","):
                    break
            cursor.expect(">", "',' or '>'")
        except ParseError as error:
            self._complain(function, error)
            cursor.move(next(_PARAMETERS_END.finditer(cursor.text, start)).end())
        self.problems += draft.problems


def _reread(values: ValueList | None, state: _State, excerpt: Excerpt) -> tuple[list[Node], ParseRecord] | None:
    cursor = Scanner(excerpt.text, excerpt.start)
    nodes = GraphReader(cursor, excerpt.skippable).nodes
    cursor.depth, nodes.owner_indent = state
    try:
        statements = (ValueReader(cursor, values) if values else nodes).read_list(excerpt.stop)
    except TooManyNodesError:
        return None
    return (statements, cursor.record) if cursor.position == excerpt.stop else None
