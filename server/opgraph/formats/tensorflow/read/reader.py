"""A GraphDef, MetaGraphDef or SavedModel to a Model. A SavedModel's first meta graph is the top-level graph."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.errors import UnreadableError
from opgraph.formats.base.format import Bytes
from opgraph.formats.protobuf.graphs import Builders, Source
from opgraph.formats.tensorflow import opencv
from opgraph.formats.tensorflow.library import Function
from opgraph.formats.tensorflow.read.attributes import AttributeReader
from opgraph.formats.tensorflow.read.recognition import (
    DAMAGED,
    GRAPH,
    META_GRAPH,
    SAVED_MODEL,
    binary_container,
    text_container,
)
from opgraph.formats.tensorflow.read.statements import (
    OUTPUT_SHAPES,
    NodeBuilder,
    build_argument,
    build_control_result,
    build_result,
    build_signature_tensor,
    node_layout,
)
from opgraph.formats.tensorflow.schemas import message_type, read_schema
from opgraph.graph.model import START, Graph, Model, Note
from opgraph.graph.types import TensorType
from opgraph.syntax.tree import Field, Message
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Span


def read_text(text: str, path: Path | None) -> Model:
    container = text_container(text) or GRAPH
    source = Source.of_text(text, "textproto", message_type(container))
    model = _read_model(source, container, path)
    model.locate = source.locator(message_type("NodeDef"), node_layout)
    if container == GRAPH:
        opencv.adapt(model, read_binary)
    return model


def read_binary(data: Bytes, path: Path | None) -> Model:
    """Gives a model that has no listing yet."""
    container = binary_container(data) or GRAPH
    if container == DAMAGED:
        raise UnreadableError("This TensorFlow model is damaged at its beginning. Export or download it again.")
    return _read_model(Source.of_binary(data, message_type(container), f"TensorFlow {container}"), container, path)


def _read_model(source: Source, container: str, path: Path | None) -> Model:
    root = source.root
    holders: Sequence[Field | None] = (container == SAVED_MODEL and root.all("meta_graphs")) or [None]
    graphs: list[Graph] = []
    functions: list[Graph] = []
    properties = {"container": container}
    for number, holder in enumerate(holders, 1):
        library = f"meta_graph_{number}" if graphs else ""
        meta = root if container == META_GRAPH else Message([])
        if holder:
            meta = holder.value
        graph_field = meta.field("graph_def")
        graph_def = root if container == GRAPH else meta.child("graph_def")
        definitions = graph_def.child("library").all("function")
        names = frozenset(field.value.child("signature").get("name", "") for field in definitions)
        own = [_read_function(source, field, library, names) for field in definitions]
        graph = Graph(library or "main", notes=_notes(meta))
        if graph_field or container == GRAPH:
            builder = NodeBuilder(library, names, in_function=False)
            source.fill(graph, graph_field, {"node": builder})
        _read_signatures(source, graph, meta)
        graph.span = holder.span if holder else Span(0, len(source.text))
        if not graphs:
            properties |= _properties(meta, graph_def)
        # A further meta graph surrounds its functions, and whoever looks for the graph at a place takes the first.
        functions += [*own, graph] if graphs else own
        graphs.append(graph)
    model = Model(source.syntax, PieceTable(source.text), graphs[0], functions, properties=properties, path=path)
    source.add_faults(model)
    source.allow_reparsing(model)
    if container != GRAPH and not model.problems and not _has_graph(root, container):
        where = root.fields[0].key_span if root.fields and not source.is_binary else Span(0, 0)
        model.problems.append(Problem(codes.INVALID_FIELD, f"This {container} has no 'graph_def'.", where))
    return model


def _has_graph(root: Message, container: str) -> bool:
    meta_graphs = root.values("meta_graphs") if container == SAVED_MODEL else [root]
    return any(meta.field("graph_def") for meta in meta_graphs)


def _properties(meta: Message, graph_def: Message) -> dict[str, str]:
    info = meta.child("meta_info_def")
    found = {
        "producer": graph_def.child("versions").get("producer"),
        "tensorflow_version": info.get("tensorflow_version"),
        "tags": ", ".join(info.values("tags")),
    }
    return {name: str(value) for name, value in found.items() if value}


def _notes(meta: Message) -> tuple[Note, ...]:
    tags = ", ".join(meta.child("meta_info_def").values("tags"))
    return (Note("Tags", tags),) if tags else ()


def _read_signatures(source: Source, graph: Graph, meta: Message) -> None:
    for entry in meta.values("signature_def"):
        if (definition := entry.field("value")) is not None:
            build = partial(build_signature_tensor, signature=entry.get("key", ""))
            source.add_statements(graph, definition, dict.fromkeys(("inputs", "outputs"), build))
    graph.statements.sort(key=START)


def _read_function(source: Source, field: Field, library: str, names: frozenset[str]) -> Function:
    message: Message = field.value
    header = message.field("signature")
    signature = read_schema(message.child("signature"))
    function = Function(signature.name, domain=library, signature=signature)
    function.parameters = {name: setting.default for name, setting in signature.attributes.items()}
    if header is not None:
        name = header.value.field("name")
        function.name_span = name and name.value_span
        results = [(each.field("name"), False) for each in header.value.values("output_arg")]
        for result, is_control in (*results, *((each, True) for each in header.value.all("control_output"))):
            if result is not None:
                function.set_landmark(
                    function.result_landmark(str(result.value), is_control=is_control), result.value_span
                )
        # The signature is read once for all who call the function, so an edit there reads the whole text again.
        shapes = dict(zip(header.value.all("input_arg"), _argument_shapes(message, len(signature.inputs)), strict=True))
        source.add_statements(function, header, {"input_arg": lambda _, each: build_argument(each, shapes[each])})
    builders: Builders = {
        "node_def": NodeBuilder(library, names, in_function=True),
        "ret": partial(build_result, dtypes={result.name: result.dtype for result in signature.outputs}),
        "control_ret": build_control_result,
    }
    source.fill(function, field, builders)
    function.statements.sort(key=START)
    return function


def _argument_shapes(function: Message, count: int) -> list[TensorType | None]:
    """Reads the function's `_input_shapes`, or each argument's `_output_shapes`."""
    shapes = dict(enumerate(_shapes_in(function, "_input_shapes")))
    for entry in function.values("arg_attr"):
        for shape in _shapes_in(entry.child("value"), OUTPUT_SHAPES)[:1]:
            shapes[entry.get("key", 0)] = shape
    return [shapes.get(index) for index in range(count)]


def _shapes_in(message: Message, name: str) -> tuple[TensorType, ...]:
    for entry in message.values("attr"):
        if entry.get("key") == name:
            _, kind, value, _ = AttributeReader().entry(entry)
            return value if kind == "shapes" and isinstance(value, tuple) else ()
    return ()
