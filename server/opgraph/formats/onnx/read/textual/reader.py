"""A whole text: the header, the graph, and the functions after it."""

from __future__ import annotations

import re
from pathlib import Path

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.read.header_facts import header_facts
from opgraph.formats.onnx.read.textual import recovery
from opgraph.formats.onnx.read.textual.graphs import GraphReader
from opgraph.formats.onnx.read.textual.headers import FUNCTION_FIELDS, MODEL_FIELDS, Header, read_header
from opgraph.formats.onnx.read.textual.nodes import TooManyNodesError, normal_domain
from opgraph.formats.onnx.read.textual.tokens import LINE_STRING, SPACE, WORD, Scanner, line_end
from opgraph.formats.onnx.read.textual.values import GRAPH_LISTS, ValueReader
from opgraph.formats.onnx.roundtrip.stamp import source_of
from opgraph.graph.model import Graph, Kind, Layout, Model, Node, Note
from opgraph.incremental.regions import NewHeader, Skippable
from opgraph.incremental.reparsing import Reparser
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Span

_DEFINITION = re.compile(rf"<|{WORD}[ \t]*+:|(?:{WORD}|{LINE_STRING}){SPACE}(?:[(<]|=>)")
_NEXT_DEFINITION = re.compile(
    rf"{recovery.FUNCTION_START.pattern}|<\s*+ir_version|(?<![^\r\n])(?:{WORD}|{LINE_STRING})[ \t]*+\("
)
_NO_HEADER = (
    'The graph has no header, which a model needs. Add one above it: <ir_version: 10, opset_import: ["" : 21]>.'
)


def read_textual(text: str, path: Path | None = None) -> Model:
    reader = GraphReader(Scanner(text))
    try:
        model = _read_model(reader, path)
    except TooManyNodesError:
        message = f"The model has more than {limits.NODES:,} nodes, so it is not read."
        problem = Problem(codes.TOO_LARGE, message, Span(0, 0))
        return Model("text", PieceTable(text), Graph("", damaged=True), problems=[problem], path=path, damaged=True)
    model.reparse = Reparser(model, reader.cursor.record, _reread_header)
    return model


def _reread_header(old: Model, text: str, skippable: Skippable) -> NewHeader | None:
    reader, before = GraphReader(Scanner(text), skippable), header_facts(old)
    try:
        model = _read_model(reader, old.path)
    except TooManyNodesError:
        return None
    return NewHeader(model, reader.cursor.record, reader.unsettled, header_facts(model) != before)


def _read_model(reader: GraphReader, path: Path | None) -> Model:
    cursor, text = reader.cursor, reader.cursor.text
    damaged = _NEXT_DEFINITION.search(text) is not None and _skip_stray_text(reader, "the model's header")
    header = _read_header(reader, MODEL_FIELDS)
    damaged |= bool(header.problems)
    # Without a header there is a mark on the graph's name, which a skipped graph has in its old place.
    main = reader.skip_graph() if header.span else None
    if main is None:
        problems = len(reader.problems)
        main = _read_definition(reader, header, function=False)
        _finish_definition(reader, main, problems)
    main.imports = header.imports
    main.notes = (*_description(header), *(Note(key, value) for key, value in header.metadata.items()))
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
        function = reader.skip_graph()
        if function is None:
            function, has_faulty_header = _read_function(reader)
            damaged |= has_faulty_header or function.damaged
        functions.append(function)
    # Without a header, nothing says which operator sets are meant.
    damaged |= header.span is None
    model = Model("text", PieceTable(text), main, functions, reader.problems, header.fields, landmarks, _locate)
    model.path, model.damaged, model.confines_data = path, damaged, True
    model.made_from, model.made_from_digest = source_of(text)
    return model


def _read_function(reader: GraphReader) -> tuple[Graph, bool]:
    """Gives the function, and whether its header has a syntax fault."""
    cursor, start, problems = reader.cursor, reader.cursor.position, len(reader.problems)
    header = _read_header(reader, FUNCTION_FIELDS)
    function = _read_definition(reader, header, function=True)
    function.domain = normal_domain(header.fields.get("domain", ""))
    function.overload = header.fields.get("overload", "")
    function.imports, function.notes = header.imports, _description(header)
    function.span = Span(start, max(function.span.end, start))
    function.set_landmark("opset_import", header.spans.get("opset_import"))
    _finish_definition(reader, function, problems)
    if cursor.position == start:
        cursor.move(start + 1)
    return function, bool(header.problems)


def _finish_definition(reader: GraphReader, graph: Graph, earlier_problems: int) -> None:
    """Skipping a graph would lose the problems that it gave the model, so only one without any may be skipped."""
    if len(reader.problems) == earlier_problems and not graph.damaged and graph.span.start > reader.unsettled:
        reader.allow_skipping(graph)


def _description(header: Header) -> tuple[Note, ...]:
    description = header.fields.get("doc_string")
    return (Note("Description", description),) if description else ()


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
        missing = Graph("", damaged=True)
        missing.span = Span(reader.cursor.end, reader.cursor.end)
        return missing
    return reader.read_graph(function=function)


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
    cursor = Scanner(text)
    if node.kind is Kind.NODE:
        twin = Node(Kind.NODE)
        GraphReader(cursor).nodes.read_into(twin)
    else:
        twin = ValueReader(cursor, GRAPH_LISTS[0]._replace(kind=node.kind)).read_value()[0]
    return twin.layout or Layout()
