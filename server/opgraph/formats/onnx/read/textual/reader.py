"""A whole text: the header, the graph, and the functions after it."""

from __future__ import annotations

import re
from pathlib import Path

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.read.textual import recovery
from opgraph.formats.onnx.read.textual.graphs import GraphReader
from opgraph.formats.onnx.read.textual.headers import FUNCTION_FIELDS, MODEL_FIELDS, Header, read_header
from opgraph.formats.onnx.read.textual.nodes import TooManyNodesError, normal_domain
from opgraph.formats.onnx.read.textual.tokens import LINE_STRING, SPACE, WORD, Scanner, line_end
from opgraph.formats.onnx.read.textual.values import GRAPH_LISTS, ValueReader
from opgraph.graph.model import Graph, Kind, Layout, Model, Node, Note
from opgraph.incremental.reparsing import Reparser
from opgraph.text.spans import Span

_DEFINITION = re.compile(rf"<|{WORD}[ \t]*+:|(?:{WORD}|{LINE_STRING}){SPACE}(?:[(<]|=>)")
_NEXT_DEFINITION = re.compile(
    rf"{recovery.FUNCTION_START.pattern}|<\s*+ir_version|(?<![^\r\n])(?:{WORD}|{LINE_STRING})[ \t]*+\("
)
_NO_HEADER = (
    'The graph has no header, which a model needs. Add one above it: <ir_version: 10, opset_import: ["" : 21]>.'
)


def read_textual(text: str, path: Path | None = None) -> Model:
    try:
        return _read_model(text, path)
    except TooManyNodesError:
        message = f"The model has more than {limits.NODES:,} nodes, so it is not read."
        problem = Problem(codes.TOO_LARGE, message, Span(0, 0))
        return Model("text", text, Graph("", damaged=True), problems=[problem], path=path, damaged=True)


def _read_model(text: str, path: Path | None) -> Model:
    reader = GraphReader(Scanner(text))
    cursor = reader.cursor
    damaged = _NEXT_DEFINITION.search(text) is not None and _skip_stray_text(reader, "the model's header")
    header = _read_header(reader, MODEL_FIELDS)
    damaged |= bool(header.problems)
    main = _read_definition(reader, header, function=False)
    main.notes = (*main.notes, *(Note(key, value) for key, value in header.metadata.items()))
    landmarks = {name: span for name, span in header.spans.items() if name in ("ir_version", "opset_import")}
    if header.span:
        landmarks["header"] = header.span
    if header.span is None and not reader.problems:
        reader.problems.append(Problem(codes.INVALID_FIELD, _NO_HEADER, main.name_span or main.span, Severity.WARNING))

    functions = []
    while not cursor.at_end:
        damaged |= _skip_stray_text(reader, "a function or the end of the file")
        if cursor.at_end:
            break
        start = cursor.position
        own = _read_header(reader, FUNCTION_FIELDS)
        function = _read_definition(reader, own, function=True)
        function.domain, function.overload = normal_domain(own.fields.get("domain", "")), own.fields.get("overload", "")
        function.span = Span(start, max(function.span.end, start))
        if "opset_import" in own.spans:
            landmarks[f"opset_import:{function.qualified_name}"] = own.spans["opset_import"]
        damaged |= bool(own.problems) or function.damaged
        functions.append(function)
        if cursor.position == start:
            cursor.move(start + 1)
    # Without a header, nothing says which operator sets are meant.
    damaged |= header.span is None
    model = Model("text", text, main, functions, reader.problems, path=path, damaged=damaged, confines_data=True)
    model.properties, model.landmarks, model.locate = header.fields, landmarks, _locate
    model.reparse = Reparser(model, reader.regions, cursor.lookaheads)
    return model


def _read_header(reader: GraphReader, allowed: tuple[str, ...]) -> Header:
    header = read_header(reader.cursor, allowed)
    reader.problems += header.problems or header.warnings
    if header.problems:
        reader.unsettled = reader.cursor.furthest
    if reader.cursor.at(">"):
        _skip_stray_text(reader, "a name")
    return header


def _read_definition(reader: GraphReader, header: Header, *, function: bool) -> Graph:
    if header.problems and reader.cursor.at_end:
        end = Span(reader.cursor.end, reader.cursor.end)
        return Graph("", span=end, imports=header.imports, damaged=True)
    graph = reader.read_graph(function=function)
    graph.imports = header.imports
    if description := header.fields.get("doc_string"):
        graph.notes = (Note("Description", description),)
    return graph


def _skip_stray_text(reader: GraphReader, wanted: str) -> bool:
    cursor = reader.cursor
    if cursor.sees(_DEFINITION):
        return False
    start = cursor.position
    error = recovery.explain(
        cursor.text, cursor.expected(wanted), Span(start, line_end(cursor.text, start, cursor.end))
    )
    if not cursor.take(">"):
        following = _NEXT_DEFINITION.search(cursor.text, start + 1)
        if following is None and not start:
            return False
        cursor.move(following.start() if following else cursor.end)
    reader.problems.append(error.problem())
    cursor.looked_at(cursor.position)
    reader.unsettled = cursor.furthest
    return True


def _locate(text: str, node: Node) -> Layout:
    """Only the fast paths leave layouts out, and what they take the careful paths read without error."""
    cursor = Scanner(text, node.start)
    with cursor.confined(*node.span):
        if node.kind is Kind.NODE:
            twin = Node(Kind.NODE, start=node.start)
            GraphReader(cursor).nodes.read_into(twin)
        else:
            twin = ValueReader(cursor, GRAPH_LISTS[0]._replace(kind=node.kind)).read_value()[0]
    return twin.layout or Layout()
