"""Reads symbol JSON of any era, sound or not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.formats.mxnet.read.numbering import check_numbering
from opgraph.formats.mxnet.read.recognition import JSON
from opgraph.formats.mxnet.subgraphs import slot_of
from opgraph.formats.mxnet.symbols import (
    UNVERSIONED,
    VARIABLE,
    Symbol,
    SymbolGraph,
    SymbolModel,
    complete,
    operation_of,
    text_of,
)
from opgraph.graph.model import Kind, Layout, Model
from opgraph.syntax.parser import parse
from opgraph.syntax.tree import Field, Message, Skipped
from opgraph.text.names import quoted
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Span
from opgraph.text.wording import did_you_mean, listed, nearest_name

_ATTRIBUTE_KEYS = ("attrs", "attr", "param")
_NODE_KEYS = ("op", "name", "inputs", *_ATTRIBUTE_KEYS, "control_deps", "subgraphs", "backward_source_id")
_GRAPH_KEYS = ("nodes", "arg_nodes", "heads", "node_row_ptr", "attrs")
# Of both, so many of the first are required.
_REQUIRED = 3
_FIRST_WITH_NUMPY_SHAPES = 20000


def read_json(text: str, path: Path | None) -> Model:
    root = parse(text, "json").root
    reader = _Reader()
    start = max(text.find("{"), 0)
    main = reader.graph(Field("", root, start, start, len(text)), is_block=False)
    main.name = "main"
    # Past a syntax error, what seems out of place may only have been misread.
    problems = [Problem(*fault, group=fault.message) for fault in root.all_faults()] or reader.problems
    version = _header_number(root, "mxnet_version") or UNVERSIONED
    has_numpy_shapes = version >= _FIRST_WITH_NUMPY_SHAPES or _header_number(root, "is_np_shape")
    return SymbolModel(
        JSON,
        PieceTable(text),
        main,
        problems=problems,
        properties={
            "mxnet_version": f"{version // 10000}.{version // 100 % 100}.{version % 100}",
            "shapes": "numpy" if has_numpy_shapes else "classic",
        },
        path=path,
        damaged=root.faulty,
        version=version,
    )


def _header_number(root: Message, key: str) -> int | None:
    return next((field.value for field in root.child("attrs").all(key) if type(field.value) is int), None)


def _is_object(field: Field) -> bool:
    return type(field.value) is Message and not field.value.is_list


def _is_list(field: Field) -> bool:
    return type(field.value) is Message and field.value.is_list


def _relative(span: Span, symbol: Symbol) -> Span:
    return Span(span.start - symbol.start, span.end - symbol.start)


class _Reader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self._complaints = 0

    def _complain(self, message: str, span: Span) -> None:
        self._complaints += 1
        self.problems.append(Problem(codes.INVALID_FIELD, message, span, group=message))

    def _fields(self, field: Field, keys: Sequence[str], what: str) -> dict[str, Field]:
        fields = {each.name: each for each in field.value.fields}
        missing = [key for key in keys[:_REQUIRED] if key not in fields]
        for name, each in fields.items():
            if name not in keys:
                meant = nearest_name(name, (key for key in keys if key not in fields))
                missing = [key for key in missing if key != meant]
                self._complain(f"MXNet knows no key {quoted(name)} in a {what}.{did_you_mean(meant)}", each.key_span)
        if missing:
            message = f"This {what} needs {listed([*map(quoted, missing)], 'and')}."
            self._complain(message, Span(field.value_start, field.value_start + 1))
        return fields

    def _elements(self, field: Field | None) -> list[Field]:
        if field is not None and not _is_list(field):
            self._complain(f"{quoted(field.name)} takes a list.", field.value_span)
        return field.value.fields if field is not None and _is_list(field) else []

    def _ids(self, field: Field | None) -> Iterator[tuple[int, Span]]:
        """The numbers of a long run share one span."""
        for element in self._elements(field):
            is_run = type(element.value) is Skipped and element.value.is_run
            for value in element.loaded if is_run else (element.value,):
                if type(value) is int:
                    yield value, element.span
                else:
                    self._complain(f"{quoted(element.name)} takes node ids, as numbers.", element.span)

    def _string(self, field: Field | None) -> str:
        value: Any = "" if field is None else field.loaded
        if field is not None and type(value) is not str:
            self._complain(f"{quoted(field.name)} takes a string: put its value in quotes.", field.value_span)
        return value if type(value) is str else ""

    def graph(self, field: Field, is_block: bool) -> SymbolGraph:
        holder: Message = field.value
        fields = self._fields(field, _GRAPH_KEYS, "subgraph" if is_block else "symbol")
        graph = SymbolGraph("", fields={key: each.value_span for key, each in fields.items()})
        graph.span = field.value_span
        elements = self._elements(fields.get("nodes"))
        nodes = [self._node(element, str(position)) for position, element in enumerate(elements)]
        heads = [self._head(element) for element in self._elements(fields.get("heads"))]
        variables = fields.get("arg_nodes")
        variable_ids = list(self._ids(variables))
        has_nodes = "nodes" in fields and _is_list(fields["nodes"])
        graph.damaged = not has_nodes or holder.is_open or bool(holder.faults) or fields["nodes"].value.faulty
        rows = fields.get("node_row_ptr")
        self.problems += check_numbering(
            graph,
            nodes,
            heads,
            variable_ids if variables and _is_list(variables) else None,
            sum(1 for _ in self._ids(rows)) - 1 if rows else None,
            _first_syntax_error(fields["nodes"].value) if has_nodes else None,
        )
        complete(graph, nodes + heads, is_block)
        graph.name = next(filter(None, (text_of(node, "__subgraph_name__") for node in nodes[::-1])), "")
        return graph

    def _head(self, field: Field) -> Symbol:
        head = Symbol(Kind.OUTPUT, offset=field.start, length=field.end - field.start)
        head.layout = Layout(inputs=self._connect(head, [field]))
        head.broken = not head.inputs[0]
        return head

    def _connect(self, symbol: Symbol, entries: Sequence[Field]) -> list[Span]:
        """An entry that is at fault is an omitted input."""
        names, ports, versions = [], [], []
        for entry in entries:
            numbers = [each.value for each in entry.value.fields] if _is_list(entry) and not entry.value.faulty else []
            if len(numbers) not in (2, 3) or any(type(number) is not int for number in numbers):
                self._complain("An entry is [node id, output index, version], such as [0, 0, 0].", entry.span)
                numbers = ["", 0]
            names.append(str(numbers[0]))
            ports.append(numbers[1])
            versions.append(numbers[2] if len(numbers) > 2 else 0)
        symbol.inputs, symbol.ports, symbol.versions = tuple(names), tuple(ports), tuple(versions)
        return [_relative(entry.span, symbol) for entry in entries]

    def _node(self, field: Field, node_id: str) -> Symbol:
        symbol = Symbol(Kind.NODE, outputs=(node_id,), offset=field.start, length=field.end - field.start)
        layout = symbol.layout = Layout()
        if not _is_object(field):
            self._complain("A node is an object with 'op', 'name' and 'inputs'.", field.span)
            symbol.broken = True
            return symbol
        holder, complaints = field.value, self._complaints
        fields = self._fields(field, _NODE_KEYS, "node")
        operator, symbol.label = self._string(fields.get("op")), self._string(fields.get("name"))
        if "op" in fields:
            layout.operator = _relative(fields["op"].value_span, symbol)
        if "name" in fields:
            layout.label = _relative(fields["name"].value_span, symbol)
            layout.outputs = (layout.label,)
        attributes = self._attributes(fields)
        symbol.operation = operation_of(operator, {key: self._string(each) for key, each in attributes.items()})
        layout.attributes = {key: _relative(each.span, symbol) for key, each in attributes.items()}
        entries = self._elements(fields.get("inputs"))
        if operator == VARIABLE and entries:
            self._complain("A variable takes no inputs.", fields["inputs"].value_span)
        else:
            layout.inputs = self._connect(symbol, entries)
        if "control_deps" in fields:
            controls = list(self._ids(fields["control_deps"]))
            symbol.controls = tuple(str(number) for number, _ in controls)
            layout.controls = [_relative(span, symbol) for _, span in controls]
        symbol.broken = holder.faulty or holder.is_open or self._complaints > complaints
        if "subgraphs" in fields and operator != VARIABLE:
            symbol.bodies = tuple(self._bodies(fields["subgraphs"], operator))
        return symbol

    def _attributes(self, fields: dict[str, Field]) -> dict[str, Field]:
        attributes: dict[str, Field] = {}
        for key in _ATTRIBUTE_KEYS[::-1]:
            if key in fields and _is_object(fields[key]):
                attributes |= {each.name: each for each in fields[key].value.fields}
            elif key in fields:
                self._complain(f"{quoted(key)} takes an object.", fields[key].value_span)
        return attributes

    def _bodies(self, field: Field, operator: str) -> Iterator[SymbolGraph]:
        for index, element in enumerate(self._elements(field)):
            if _is_object(element):
                body = self.graph(element, is_block=True)
                body.slot = slot_of(operator, index)
                yield body
            else:
                self._complain("A subgraph is an object with 'nodes', 'arg_nodes' and 'heads'.", element.span)


def _first_syntax_error(nodes: Message) -> int | None:
    """Gives the offset of the first syntax error."""
    return next((fault.span.start for fault in nodes.all_faults()), None)
