"""A ModelProto, in any of its three forms, to a Model: the header, the main graph and the functions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from opgraph.diagnostics.problems import Problem
from opgraph.errors import UnreadableError
from opgraph.formats.base.format import Bytes
from opgraph.formats.onnx.read.header_facts import header_facts
from opgraph.formats.onnx.read.messages.complaints import Complaints
from opgraph.formats.onnx.read.messages.layouts import node_layout
from opgraph.formats.onnx.read.messages.statements import Extras, Statements, domain_of, named_graph, notes_of
from opgraph.formats.onnx.roundtrip.stamp import source_of
from opgraph.formats.protobuf.graphs import Source, unreadable
from opgraph.graph.model import Graph, Model, Note
from opgraph.graph.operations import Attribute
from opgraph.incremental.regions import NewHeader, Skippable
from opgraph.syntax.descriptors import load_schemas
from opgraph.syntax.parser import Parsed
from opgraph.syntax.schema import MessageType
from opgraph.syntax.tree import Field, Message
from opgraph.syntax.wire import WireError
from opgraph.text.document import has_only_carriage_returns
from opgraph.text.names import quoted
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Span

_PROPERTIES = ("ir_version", "producer_name", "producer_version", "domain", "model_version", "doc_string")


def _schema(name: str) -> MessageType:
    schemas = load_schemas("onnx.binpb")
    for holder in ("onnx.GraphProto", "onnx.FunctionProto"):
        schemas[holder].by_name["node"].without_spans = True
    return schemas[f"onnx.{name}"]


def read_message_text(text: str, syntax: str, path: Path | None) -> Model:
    source = Source.of_text(text, syntax, _schema("ModelProto"))
    model = _read_model(source, path)
    model.locate = source.locator(_schema("NodeProto"), node_layout)
    graph_notes = notes_of(source.root.child("graph"))
    source.allow_reparsing(model, partial(_reread_header, graph_notes))
    return model


def _reread_header(graph_notes: tuple[Note, ...], old: Model, text: str, skippable: Skippable) -> NewHeader | None:
    source, before = Source.of_text(text, old.syntax, _schema("ModelProto"), skippable), header_facts(old)
    if source.root.is_open or not source.skips_hold or has_only_carriage_returns(text):
        return None
    model = _read_model(source, old.path)
    model.main.notes = graph_notes + notes_of(source.root)
    # In IR version 1 an attribute needs no type, so the statements read differently.
    if [each.properties.get("ir_version") for each in (old, model)].count("1") == 1:
        return None
    if any(root.damaged for root in model.roots):
        return None
    record = source.parse_record(model)
    if record is None:
        return None
    return NewHeader(model, record, source.reach, header_facts(model) != before)


def read_binary(data: Bytes, path: Path | None) -> Model:
    from opgraph.formats.base.listing import list_model
    from opgraph.formats.onnx.read.spelling import OnnxSpelling

    source = Source.of_binary(data, _schema("ModelProto"), "ONNX model")
    if source.root.field("graph") is None:
        raise UnreadableError("This ONNX model has no graph. It may be half written or partly downloaded.")
    try:
        model = _read_model(source, path)
    except WireError as error:
        # Packed numbers are decoded only when they are wanted.
        raise unreadable(error, "ONNX model") from None
    del source
    list_model(model, OnnxSpelling(model))
    return model


def _read_model(source: Source, path: Path | None) -> Model:
    root, problems = source.root, list[Problem]()
    ir_version = root.get("ir_version", 0)
    graph = root.field("graph")
    main = None if graph is None else source.skipped_graph(graph)
    if main is None:
        main = named_graph(root.child("graph"), damaged=graph is None)
        main.notes += notes_of(root)
        if graph is not None:
            source.fill(main, graph, Statements(ir_version).graph_builders())
    main.imports = _imports(root)
    landmarks = {}
    if imports := _imports_span(root):
        landmarks["opset_import"] = imports
    if version := root.field("ir_version"):
        landmarks["ir_version"] = version.span
    if root.fields:
        landmarks["header"] = _head(source, root.fields[0])
    functions = [
        source.skipped_graph(field) or _read_function(source, field, ir_version, problems)
        for field in root.all("functions")
    ]
    _check_header(source, problems)
    properties = {name: str(root.get(name)) for name in _PROPERTIES if root.field(name)}
    model = Model(source.syntax, PieceTable(source.text), main, functions, [], properties, landmarks)
    model.path, model.confines_data = path, True
    model.made_from, model.made_from_digest = source_of(source.text)
    source.add_faults(model)
    # A field that the header seems to lack may be in the text that could not be read.
    if not model.problems:
        model.problems = problems
    model.damaged |= bool(root.faults) or any(field.value.faulty for field in root.all("opset_import"))
    return model


def _imports(message: Message) -> dict[str, int]:
    return {domain_of(entry): entry.get("version", 0) for entry in message.values("opset_import")}


def _imports_span(message: Message) -> Span | None:
    entries = message.all("opset_import")
    return entries[-1].span if entries else None


def _head(source: Source, field: Field | None) -> Span:
    """Gives a field's key or opening bracket: a place for a mark that no edit among the statements touches."""
    if field is None or source.is_binary:
        return Span(0, 0)
    return field.key_span if field.key_length else Span(field.start, field.start + 1)


def _read_function(source: Source, field: Field, ir_version: int, problems: list[Problem]) -> Graph:
    message: Message = field.value
    function = named_graph(
        message, domain=domain_of(message), overload=message.get("overload", ""), imports=_imports(message)
    )
    function.set_landmark("opset_import", _imports_span(message))
    subject = f"Function {quoted(function.name)}" if function.name else "This function"
    complain = Complaints(problems, subject, _head(source, message.field("name") or field))
    if not function.name:
        complain.warning("has no 'name'")
    if message.field("domain") is None:
        complain.warning("has no 'domain'")
    _check_imports(source, message, complain)

    extras = Extras()
    # The bodies of defaults belong to no node, so their faults must stay with the model.
    aside = Source(source.text, source.syntax, Parsed(Message([]), []))
    sound = [each for each in message.values("attribute_proto") if not each.faulty]
    defaults = [Statements(ir_version).attribute(aside, each, extras) for each in sound]
    problems += [problem._replace(where=complain.where) for problem in extras.problems]
    declared: list[tuple[str, Attribute | None]] = [(name, None) for name in message.values("attribute")]
    declared += [(default.name, default) for default in defaults]
    for name in _repeats(name for name, _ in declared):
        complain.warning(f"declares the attribute {quoted(name)} more than once")
    function.parameters = dict(declared)

    builders = Statements(ir_version, in_function=True).function_builders()
    source.fill(function, field, builders)
    return function


def _repeats(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _check_header(source: Source, problems: list[Problem]) -> None:
    root = source.root
    complain = Complaints(problems, "The model", _head(source, next(iter(root.fields), None)))
    if root.field("graph") is None:
        complain.error("has no 'graph'")
    for key in _repeats(entry.get("key", "") for entry in root.values("metadata_props")):
        where = _head(source, root.field("metadata_props"))
        complain._replace(where=where).warning(f"has the metadata key {quoted(key)} more than once")
    _check_imports(source, root, complain)


def _check_imports(source: Source, message: Message, complain: Complaints) -> None:
    entries = message.values("opset_import")
    versions = dict.fromkeys((domain_of(entry), entry.get("version", 0)) for entry in entries)
    for domain in _repeats(domain for domain, _ in versions):
        where = _head(source, message.field("opset_import"))
        complain._replace(where=where).warning(f"imports two opsets of the domain {quoted(domain)}")
