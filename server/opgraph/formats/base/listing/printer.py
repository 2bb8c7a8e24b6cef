"""Writes a listing, and gives each part of the model its place in it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial

from opgraph.diagnostics.problems import OPERATOR
from opgraph.formats.base.listing import literals
from opgraph.formats.base.listing.spelling import Spelling
from opgraph.graph.model import Graph, Kind, Layout, Model, Node
from opgraph.graph.operations import Attribute, Operation, qualified_name
from opgraph.text.names import printable
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Span

_STEP = "  "
_PLACES = {Kind.INPUT: 0, Kind.OUTPUT: 1, Kind.WEIGHT: 2, Kind.DECLARATION: 2, Kind.NODE: 3, Kind.UNREADABLE: 3}


def list_model(model: Model, spelling: Spelling) -> None:
    """Sets the model's text, puts its statements in the order of that text, and sets every position."""
    printer = _Printer(spelling)
    model.landmarks = printer.header(spelling.header(model, model.main))
    printer.graph(model.main, "")
    for function in model.functions:
        printer.write("\n\n")
        start = printer.offset
        for key, span in printer.header(spelling.header(model, function)).items():
            function.set_landmark(key, span)
        printer.graph(function, "")
        function.span = Span(start, function.span.end)
    printer.write("\n")
    model.content = PieceTable("".join(printer.pieces))
    model.locate = partial(_locate, spelling)
    first_line = Span(0, model.text.index("\n"))
    model.problems = [problem._replace(where=first_line) for problem in model.problems]


def _locate(spelling: Spelling, text: str, node: Node) -> Layout:
    """Few layouts are ever asked for, so a statement is written again when its own is."""
    return _Printer(spelling).statement(node, "")


def _operator(operation: Operation) -> str:
    """Each part is quoted by itself, since in quotes a dot or a colon is part of the name."""
    parts = (operation.domain, operation.name, operation.overload)
    return qualified_name(*(part and literals.operator(part) for part in parts)) or literals.operator("")


class _Printer:
    def __init__(self, spelling: Spelling) -> None:
        self.spelling = spelling
        self.pieces: list[str] = []
        self.offset = 0
        self._attributes: dict[Operation, list[tuple[str, str]]] = {}
        self._operations: dict[Operation, str] = {}
        self._name = cache(literals.name)

    def write(self, text: str, origin: int = 0) -> Span:
        start = self.offset - origin
        self.pieces.append(text)
        self.offset += len(text)
        return Span(start, start + len(text))

    def header(self, fields: dict[str, str]) -> dict[str, Span]:
        if not fields:
            return {}
        start, spans = self.offset, {}
        for index, (key, value) in enumerate(fields.items()):
            self.write(f"{',' if index else '<'}\n{_STEP}{key}: ")
            spans[key] = self.write(value)
        self.write("\n>\n")
        return spans | {"header": Span(start, self.offset - 1)}

    def graph(self, graph: Graph, indent: str) -> None:
        groups: list[list[Node]] = [[], [], [], []]
        for node in graph.statements:
            groups[_PLACES[node.kind]].append(node)
        inputs, outputs, declarations, nodes = groups
        graph.statements[:] = [*inputs, *outputs, *declarations, *nodes]
        graph.name_span = self.write(literals.name(graph.name))
        if graph.parameters:
            parameters = (
                (default and self.spelling.attribute(default)) or literals.name(name)
                for name, default in graph.parameters.items()
            )
            self.write(f" <{', '.join(parameters)}>")
        # Without inputs, the signature goes on in the same line.
        comment = self.spelling.graph_comment(graph) if inputs else ""
        self._lines(f" (  # {printable(comment)}" if comment else " (", inputs, ",", ")", indent)
        self._lines(" => (", outputs, ",", ")", indent)
        if declarations:
            self._lines(f"\n{indent}<", declarations, ",", ">", indent)
        self._lines(f"\n{indent}{{" if declarations else " {", nodes, "", "}", indent)
        graph.span = Span(graph.name_span.start, self.offset)

    def _lines(self, opener: str, statements: Sequence[Node], separator: str, closer: str, indent: str) -> None:
        self.write(opener)
        inner = indent + _STEP
        for node in statements:
            self.write("\n" + inner)
            node.offset, first_piece = self.offset, len(self.pieces)
            node.layout = None
            if node.bodies:
                node.layout = self.statement(node, inner)
            elif node.kind is Kind.NODE:
                self.write(self._plain_node(node))
            else:
                self.statement(node, inner)
            node.length = self.offset - node.start
            if node.problems:
                node.problems = tuple(
                    problem._replace(where=OPERATOR) if isinstance(problem.where, Span) else problem
                    for problem in node.problems
                )
            if node is not statements[-1]:
                self.write(separator)
            if comment := self.spelling.comment(node):
                self.write(f"  # {printable(comment)}")
            self.pieces[first_piece:] = ["".join(self.pieces[first_piece:])]
        self.write(f"\n{indent}{closer}" if statements else closer)

    def statement(self, node: Node, indent: str) -> Layout:
        if node.kind is Kind.UNREADABLE:
            self.write("# unreadable")
            return Layout()
        return self._node(node, indent) if node.kind is Kind.NODE else self._value(node)

    def _value(self, node: Node) -> Layout:
        layout, origin = Layout(), self.offset
        if declared := self.spelling.declared(node):
            layout.declared = self.write(printable(declared), origin)
            self.write(" ")
        if node.outputs:
            layout.outputs = self._names(self._outputs(node), origin)
        else:
            if node.label:
                layout.label = self.write(literals.name(node.label), origin)
                self.write(" = ")
            self._write_operands(node, layout, origin)
        if node.kind is Kind.WEIGHT:
            self.write(f" = {_weight_data(node)}")
        return layout

    def _node(self, node: Node, indent: str) -> Layout:
        layout, origin, outputs = Layout(), self.offset, self._outputs(node)
        label = self.spelling.label(node)
        if label:
            self.write("[")
            layout.label = self.write(literals.name(label), origin)
            self.write("] ")
        layout.outputs = self._names(outputs, origin)
        if not label and node.label and outputs:
            layout.label = layout.outputs[0]
        self.write(" = " if outputs else "= ")
        layout.operator = self.write(_operator(node.operation), origin)
        spans = layout.attributes = {}
        if not node.bodies:
            self._write_attributes(node, spans, origin, indent)
        self.write(" (")
        self._write_operands(node, layout, origin)
        self.write(")")
        if node.bodies:
            self._write_attributes(node, spans, origin, indent)
        return layout

    def _plain_node(self, node: Node) -> str:
        """Gives the text that `_node` writes for a node without bodies. Finding the layout too takes twice as long."""
        label, outputs, operation = self.spelling.label(node), self._outputs(node), node.operation
        if operation not in self._operations:
            attributes = ", ".join(text for _, text in self._plain_attributes(operation))
            self._operations[operation] = _operator(operation) + (f" <{attributes}>" if attributes else "")
        head = f"[{literals.name(label)}] " if label else ""
        if outputs:
            head += f"{', '.join(outputs)} "
        return f"{head}= {self._operations[operation]} ({', '.join(self._operands(node))})"

    def _outputs(self, node: Node) -> list[str]:
        return [self._name(self.spelling.output(node, index)) for index in range(len(node.outputs))]

    def _operands(self, node: Node) -> list[str]:
        """Gives the inputs as they are written, and then the controls."""
        names = []
        for index in range(len(node.inputs)):
            name, port = self._name(self.spelling.input(node, index)), self.spelling.port(node, index)
            names.append(f"{name}:{literals.operator(port)}" if port else name)
        for control in node.controls:
            names.append("^" + self._name(control))
        return names

    def _write_operands(self, node: Node, layout: Layout, origin: int) -> None:
        places = self._names(self._operands(node), origin)
        layout.inputs, layout.controls = places[: len(node.inputs)], places[len(node.inputs) :]

    def _names(self, names: list[str], origin: int) -> list[Span]:
        spans, start = [], self.offset - origin
        for name in names:
            spans.append(Span(start, start + len(name)))
            start += len(name) + 2
        self.write(", ".join(names))
        return spans

    def _write_attributes(self, node: Node, spans: dict[str, Span], origin: int, indent: str) -> None:
        slots: dict[str, list[Graph]] = {}
        for body in node.bodies:
            slots.setdefault(body.slot, []).append(body)
        inner = indent + _STEP
        opener, separator = (f" <\n{inner}", f",\n{inner}") if slots else (" <", ", ")
        for name, text in self._plain_attributes(node.operation):
            if name not in slots:
                self.write(separator if spans else opener)
                spans[name] = self.write(text, origin)
        for slot, bodies in slots.items():
            self.write(separator if spans else opener)
            start = self.offset - origin
            listed = len(bodies) > 1 or node.operation.by_name.get(slot, _SINGLE_BODY).kind == "graphs"
            self.write(f"{literals.operator(slot)}: {'graphs = [' if listed else 'graph = '}")
            for body in bodies:
                self.write("" if body is bodies[0] else ", ")
                self.graph(body, inner)
            self.write("]" if listed else "")
            spans[slot] = Span(start, self.offset - origin)
        if spans:
            self.write(f"\n{indent}>" if slots else ">")

    def _plain_attributes(self, operation: Operation) -> list[tuple[str, str]]:
        if operation not in self._attributes:
            written = ((attribute.name, self.spelling.attribute(attribute)) for attribute in operation.attributes)
            self._attributes[operation] = [(name, printable(text)) for name, text in written if text is not None]
        return self._attributes[operation]


_SINGLE_BODY = Attribute("", "graph", None)


def _weight_data(weight: Node) -> str:
    if len(weight.storage) == 1:
        storage = weight.storage[0]
        fields = {"location": storage.location, "offset": storage.offset, "length": storage.length}
        return literals.string_pairs((key, str(value)) for key, value in fields.items() if value is not None)
    type_ = weight.declared[0] if weight.declared else None
    return literals.tensor_data(type_) if type_ else literals.ELIDED
