"""Nodes: `[label] outputs = domain.Operator:overload <attributes> (inputs)`."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple, NoReturn

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.formats.onnx.read.messages.provenance import modules_in_label
from opgraph.formats.onnx.read.textual import recovery
from opgraph.formats.onnx.read.textual.attributes import BodyReader, read_attributes
from opgraph.formats.onnx.read.textual.draft import NodeDraft
from opgraph.formats.onnx.read.textual.tokens import PLAIN_NAME, SPACE, WORD, ParseError, Scanner, indent_at
from opgraph.graph.model import Kind, Layout, Node
from opgraph.graph.operations import NO_OPERATION, Operation
from opgraph.graph.tensors.references import TensorData
from opgraph.interruption import interruptible
from opgraph.text.spans import Span

# No bodies, which need parentheses, and no data so long that it is not worth remembering.
_ATTRIBUTES = r'<(?>[^<>"(){}#/]++|"[^"\\\r\n]*+"|\{[^<>{}"#/]{0,2000}+\})*+>'
_LISTED_NAME = re.compile(rf'({WORD})|"([^"]*+)"')


class TooManyNodesError(Exception):
    pass


class _SharedOperation(NamedTuple):
    """What all nodes have in common whose operator and attributes are spelt alike."""

    operation: Operation
    data: dict[int, tuple[TensorData, ...]]
    """The references to its tensors, if it has any, by how far into a statement the operator's text starts."""


@cache
def _common_node(has_escapes: bool) -> re.Pattern[str]:
    """Exporters' names are long, and a search for the closing quote alone passes over them several times as fast."""
    name = PLAIN_NAME if has_escapes else rf'(?:"[^"]*+"|{WORD})'
    names = rf"{name}(?>, ?+{name})*+"
    return re.compile(
        rf"(?:\[({name})\] *+|)({names}) *+= *+({WORD}(?>\.{WORD})*+ *+(?>{_ATTRIBUTES}|)) *+"
        rf"\(({names}|)\)( *+{_ATTRIBUTES}|){SPACE}(?!<|=>)"
    )


def normal_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def _split(names: str) -> tuple[str, ...]:
    if '"' not in names:
        return tuple(names.replace(" ", "").split(","))
    # Between the quotes there is nothing but separators, unless a bare name is among the quoted ones.
    parts = names.split('"')
    if not parts[0] and not parts[-1] and parts[2:-1:2].count(", ") == len(parts) // 2 - 1:
        return tuple(parts[1::2])
    return tuple([bare or quoted for bare, quoted in _LISTED_NAME.findall(names)])


class NodeReader:
    """Reads the lists of nodes of one text."""

    def __init__(self, cursor: Scanner, read_body: BodyReader) -> None:
        self.cursor = cursor
        self.read_body = read_body
        self._common_node = _common_node("\\" in cursor.text)
        self._operations: dict[str, _SharedOperation | None] = {}
        """By the text of the operator and its attributes."""
        self._modules: dict[str, tuple[str, ...]] = {}
        """By the part of a label up to its last slash."""
        self._faulty: dict[int, int] = {}
        """Where the statement at an offset was found to end. Without it, retries would double with each nesting."""
        self.owner_indent: int | None = None
        """The indentation of the node whose body is being read."""
        self.is_recovering = False
        self._count = 0

    def read_list(self, stop: int | None = None) -> list[Node]:
        """Reads up to `stop`, or to the closing brace or wherever that is missing."""
        cursor, nodes = self.cursor, list[Node]()
        stop = cursor.end if stop is None else stop
        while True:
            self._read_common(nodes, stop)
            if self._count > limits.NODES:
                raise TooManyNodesError
            if cursor.position >= stop or self.at_list_end() or (node := self._read_any()) is None:
                return nodes
            nodes.append(node)
            self._count += 1

    def _read_common(self, nodes: list[Node], stop: int) -> None:
        """Reads nodes by the fast path, with one match for each, until one needs the careful path."""
        cursor, operations, kind = self.cursor, self._operations, Kind.NODE
        match, text, position, end = self._common_node.match, cursor.text, cursor.position, cursor.end
        before, modules = len(nodes), self._modules
        for _ in interruptible(range(limits.NODES + 1 - self._count)):
            if position >= stop or not (found := match(text, position, end)):
                break
            label, outputs, operator, inputs, attributes = found.groups()
            source = operator + attributes
            if source not in operations:
                operations[source] = _sound_operation(source)
            if (known := operations[source]) is None:
                break
            operation, data = known
            results = _split(outputs) if "," in outputs else (outputs.strip('"'),)
            node = Node(kind, operation, _split(inputs) if inputs else (), results, position, found.end(5) - position)
            nodes.append(node)
            if label:
                node.label = label = label.strip('"')
                path = label[: label.rfind("/") + 1]
                if path not in modules:
                    modules[path] = modules_in_label(label)
                node.module = modules[path]
            if data:
                distance = (found.start(5) - len(operator) if attributes else found.start(3)) - position
                if distance not in data:
                    data[distance] = tuple([each.moved(distance) for each in data[0]])
                node.data = data[distance]
            position = found.end()
        if len(nodes) > before:
            self._count += len(nodes) - before
            cursor.position, cursor.last = position, nodes[-1].span.end

    def at_list_end(self) -> bool:
        """A closing brace is one too many if the list plainly goes on after it."""
        cursor = self.cursor
        if not cursor.at("}"):
            return cursor.at_end
        following = Scanner(cursor.text, cursor.position + 1)
        if following.position >= cursor.end:
            return True
        if following.at("}"):
            indent = indent_at(cursor.text, following.position)
            return bool(cursor.depth) and (indent is None or indent < (self.owner_indent or 0))
        if following.at((">", ",")):
            return bool(cursor.depth)
        if not following.sees(recovery.NODE_START):
            return True
        indent = indent_at(cursor.text, following.position)
        return bool(cursor.depth) and (indent is None or self.owner_indent is None or indent <= self.owner_indent)

    def _read_any(self) -> Node | None:
        """Reads a node. Gives None if what stands here shows that the list's closing brace is missing."""
        cursor = self.cursor
        start, last, furthest, outer_indent = cursor.position, cursor.last, cursor.furthest, self.owner_indent
        if not cursor.depth:
            self._faulty.clear()
        cursor.furthest, self.owner_indent = 0, indent_at(cursor.text, start)
        try:
            node = None if start in self._faulty else self._attempt(start)
            if node is None:
                cursor.move(last)
                if cursor.sees(recovery.FUNCTION_START) or (cursor.depth and self._outside_body(outer_indent)):
                    return None
                node = self._recover(start)
                # Where a sound node has a faulty statement in a body, that one answers for its own lookahead.
                cursor.note_lookahead(node, start)
            return node
        finally:
            cursor.furthest, self.owner_indent = max(furthest, cursor.furthest), outer_indent

    def _outside_body(self, owner_indent: int | None) -> bool:
        cursor = self.cursor
        indent = indent_at(cursor.text, cursor.position)
        beside_owner = owner_indent and indent is not None and indent <= owner_indent
        return bool(cursor.sees(recovery.NEXT_ATTRIBUTE) or (beside_owner and cursor.sees(recovery.BODY_LINE)))

    def _attempt(self, start: int) -> Node | None:
        node = Node(Kind.NODE, offset=start)
        try:
            self.read_into(node)
        except ParseError:
            self.cursor.looked_at(self.cursor.position)
            return None
        # A body that lacks its brace takes that of the body around it, and the error shows only in the outer node.
        if self.is_recovering and node.bodies and recovery.node_end(self.cursor, start) < node.span.end:
            return None
        return node

    def _recover(self, start: int) -> Node:
        """Reads again without the neighbours, so that the error falls in the statement that causes it."""
        cursor = self.cursor
        if start not in self._faulty:
            self._faulty[start] = recovery.node_end(cursor, start)
        span = Span(start, recovery.trimmed(cursor.text, start, min(self._faulty[start], cursor.end)))
        span = Span(start, max(span.end, start + 1))
        node = Node(Kind.NODE, offset=start)
        was_recovering, self.is_recovering = self.is_recovering, True
        with cursor.confined(*span):
            try:
                self.read_into(node)
            except ParseError as error:
                _mark_broken(node, cursor.text, error, span)
                cursor.move(span.end)
        self.is_recovering = was_recovering
        return node

    def read_into(self, node: Node) -> None:
        """Reads a node by the careful path. After an error, the node has all that was read before it."""
        cursor, draft = self.cursor, NodeDraft(node.start)
        layout = node.layout = Layout(attributes=draft.attribute_spans)
        outputs: dict[Span, str] = {}
        inputs: dict[Span, str] = {}
        domain = name = overload = ""
        try:
            if cursor.take("["):
                start = cursor.position
                node.label = cursor.optional_name() or ""
                node.module = modules_in_label(node.label)
                layout.label = draft.relative(cursor.since(start))
                cursor.expect("]", "']' after the node's name")
            self._read_names(draft, outputs)
            if cursor.at("=>") or not cursor.take("="):
                raise cursor.expected("',' or '='" if outputs else "an output's name, as in 'y = Relu (x)'")
            start = cursor.position
            layout.operator = draft.relative(Span(cursor.last, cursor.last))
            domain, name, overload = _read_operator(cursor)
            layout.operator = draft.relative(cursor.since(start))
            if cursor.at("<"):
                read_attributes(cursor, draft, self.read_body)
            cursor.expect("(", "'(' and the inputs")
            self._read_names(draft, inputs)
            cursor.expect(")", "',' or ')'" if inputs and cursor.text[cursor.last - 1] != "," else "a name or ')'")
            if cursor.at("<") and draft.attributes:
                message = "Attributes stand before the inputs or after them, not both."
                raise ParseError(message, Span(cursor.position, cursor.position + 1))
            if cursor.at("<"):
                read_attributes(cursor, draft, self.read_body)
            if cursor.at("=>"):
                raise cursor.expected("the next node")
            if not inputs and not outputs:
                draft.warn(codes.INVALID_FIELD, "This node has neither inputs nor outputs.", cursor.since(node.start))
        finally:
            if name:
                node.operation = Operation(name, tuple(draft.attributes), normal_domain(domain), overload)
            node.inputs, layout.inputs = tuple(inputs.values()), list(inputs)
            node.outputs, layout.outputs = tuple(outputs.values()), list(outputs)
            node.bodies, node.storage, node.problems = tuple(draft.bodies), tuple(draft.storage), tuple(draft.problems)
            node.data, node.length = tuple(draft.data), cursor.last - node.start

    def _read_names(self, draft: NodeDraft, names: dict[Span, str]) -> None:
        cursor = self.cursor
        while True:
            start = cursor.position
            name = cursor.optional_name()
            if name is not None or cursor.at(","):
                names[draft.relative(cursor.since(start))] = name or ""
            if not cursor.take(","):
                return


def _read_operator(cursor: Scanner) -> tuple[str, str, str]:
    """Gives the domain, the name and the overload."""
    words = [cursor.name("an operator")]
    while cursor.take("."):
        words.append(cursor.name("an operator"))
    if not words[-1]:
        raise ParseError("An operator's name cannot be empty.", Span(cursor.last - 2, cursor.last))
    return ".".join(words[:-1]), words[-1], cursor.name("the name of an overload") if cursor.take(":") else ""


def _sound_operation(source: str) -> _SharedOperation | None:
    """Reads an operator and its attributes. It gives None if a node that has them needs the careful path."""
    cursor, draft = Scanner(source), NodeDraft(0)
    try:
        domain, name, overload = _read_operator(cursor)
        if cursor.at("<"):
            read_attributes(cursor, draft, _refuse_body)
    except ParseError:
        return None
    if draft.problems or draft.storage or not cursor.at_end:
        return None
    operation = Operation(name, tuple(draft.attributes), normal_domain(domain), overload)
    return _SharedOperation(operation, {0: tuple(draft.data)} if draft.data else {})


def _refuse_body(cursor: Scanner) -> NoReturn:
    raise cursor.expected("a value")


def _mark_broken(node: Node, text: str, error: ParseError, span: Span) -> None:
    cause = recovery.explain(text, error, span)
    node.problems, node.broken, node.length = (cause.problem(span.start),), True, span.end - span.start
    assert node.layout is not None
    if node.layout.operator is None:
        outputs = recovery.likely_outputs(text, span)
        node.outputs = tuple(name for name, _ in outputs)
        node.layout.outputs = [place.moved(-span.start) for _, place in outputs]
    if not node.outputs and node.operation is NO_OPERATION:
        node.kind = Kind.UNREADABLE
