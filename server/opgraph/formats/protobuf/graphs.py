"""Graphs from message trees: the part that is the same for every framework, in textproto, JSON and binary.

A framework supplies a `Builder` for each repeated field that holds statements:

    def build_node(source: Source, field: Field) -> Node:
        message = field.value
        return Node(Kind.NODE, Operation(message.get("op", "")), tuple(message.values("input")), ...)

    source = Source.of_text(text, "textproto", schemas["tensorflow.GraphDef"])   # or Source.of_binary(data, schema)
    main = Graph("main")
    source.fill(main, [], {"node": build_node})
    for field in source.root.child("library").all("function"):
        source.fill(function, source.path_to(field), {"node_def": build_node})
    model = Model(syntax, text, main, functions, locate=source.locator(schemas["tensorflow.NodeDef"], lay_out))
    source.finish(model)

`Source` gives each statement its place, its syntax problems and `broken`; turns stray text into UNREADABLE statements;
and lets the model reparse regions of its text. After an edit a region calls the builders again, so:

- a builder depends only on its field and on things outside every region, and keeps nothing of the tree;
- no `Model.problems` entry or `Graph` property may be worked out from statements;
- a builder sets `Node.layout` itself unless `locator` serves: that is, for a sound message of the locator's type.

A builder's own problems are dropped if the statement has a syntax fault, since they mostly follow from it.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.errors import UnreadableError
from opgraph.formats.base.format import Bytes
from opgraph.graph.model import Graph, Kind, Layout, Model, Node
from opgraph.graph.tensors.references import TensorData
from opgraph.incremental.reparsing import Lookaheads, Region, Reparser, Reread
from opgraph.syntax import wire
from opgraph.syntax.nesting import OpenBracket, begins_line
from opgraph.syntax.parser import begins_field, frames_of, parse, parse_part, parse_value
from opgraph.syntax.schema import MessageType
from opgraph.syntax.tree import Fault, Field, Message
from opgraph.text.document import has_only_carriage_returns
from opgraph.text.spans import Span

Builder: TypeAlias = Callable[["Source", Field], Node]
Builders: TypeAlias = Mapping[str, Builder]
_START = attrgetter("start")


def value_span(field: Field | None, statement: Field) -> Span | None:
    """Tells where a field's value is, as a `Layout` counts."""
    return None if field is None else field.value_span.moved(-statement.start)


def value_spans(fields: Iterable[Field], statement: Field) -> list[Span]:
    return [field.value_span.moved(-statement.start) for field in fields]


class _StatementGroup(NamedTuple):
    """These statements have nothing else between them."""

    graph: Graph
    path: Sequence[Field]
    builders: Builders
    statements: list[Node]
    end: int


class Source:
    def __init__(self, text: str, syntax: str, root: Message, looks: Sequence[Span] = ()) -> None:
        self.text = text
        self.syntax = syntax
        self.root = root
        self.memo: dict[Message, Any] = {}
        """For builders to keep what they made of a message that `without_spans` fields share."""
        self.tensor_data: dict[Message, TensorData] = {}
        """For builders to keep, likewise, where the data of such a message's tensor is."""
        self._looks = looks
        self._groups: list[_StatementGroup] = []

    @classmethod
    def of_text(cls, text: str, syntax: str, schema: MessageType) -> Source:
        return cls(text, syntax, *parse(text, syntax, schema))

    @classmethod
    def of_binary(cls, data: Bytes, schema: MessageType, what: str = "model") -> Source:
        """Raises UnreadableError, which calls the file `what`, if it is truncated or damaged."""
        try:
            return cls("", "binary", wire.decode(data, schema))
        except wire.WireError as error:
            raise unreadable(error, what) from None

    @property
    def is_binary(self) -> bool:
        return self.syntax == "binary"

    def path_to(self, target: Field) -> list[Field]:
        """Gives the fields, lists included, that lead from the root down to a message field, and that field."""
        if self.is_binary:
            return [target]
        path: list[Field] = []
        while not path or path[-1] is not target:
            fields = (path[-1].value if path else self.root).fields
            path.append(fields[bisect_right(fields, target.start, key=_START) - 1])
        return path

    def fill(self, graph: Graph, path: Sequence[Field], builders: Builders) -> None:
        """Gives a top-level graph or function its span and statements. An empty path stands for the root."""
        graph.span = path[-1].span if path else Span(0, len(self.text))
        message = path[-1].value if path else self.root
        for lists, statements, end in self._read(message, builders, path[-1] if path else None):
            graph.statements += statements
            self._groups.append(_StatementGroup(graph, [*path, *lists], builders, statements, end))

    def fill_body(self, graph: Graph, field: Field, builders: Builders) -> None:
        """Does the same for a graph inside a statement. A builder calls it."""
        graph.span = field.span
        for _, statements, _ in self._read(field.value, builders, field):
            graph.statements += statements

    def locator(self, schema: MessageType, lay_out: Callable[[Field], Layout]) -> Callable[[str, Node], Layout]:
        """Gives a `Model.locate` that parses a statement again, as a message of this type."""
        syntax = self.syntax
        return lambda text, node: lay_out(parse_value(text[slice(*node.span)], syntax, schema, 0))

    def finish(self, model: Model) -> None:
        """Adds the faults that lie outside every statement, and the means to reparse the text."""
        faults = self.root.all_faults()
        model.problems += [_problem(fault, 0) for fault in faults]
        if any(fault.code != codes.INVALID_FIELD for fault in faults):
            model.damaged = True
            for graph in model.roots:
                graph.damaged |= any(_may_hide(fault, graph) for fault in faults)
        groups = sorted((each for each in self._groups if each.statements), key=attrgetter("end"))
        if self.is_binary or self.root.is_open or not all(self._can_be_reparsed(each, faults) for each in groups):
            return
        # Such a text is parsed as a copy with line feeds, which a part of it cannot be.
        if has_only_carriage_returns(self.text):
            return
        looks, reach = sorted([*self._looks, *(fault.span for fault in faults)], reverse=True), -1
        regions: list[Region] = []
        lookaheads: Lookaheads = {}
        for graph, path, builders, statements, end in groups:
            frames = frames_of(self.text, self.syntax, self.root, path)
            # A region begins where nothing before it has looked, and at a token that is in its place.
            for node in statements:
                while looks and looks[-1].start < node.start:
                    reach = max(reach, looks.pop().end)
                if node.start > reach and begins_field(self.text, self.syntax, frames, node.start):
                    regions.append(_Rereader(self.syntax, frames, builders).region(graph, Span(node.start, end)))
                    break
            while looks and looks[-1].start < end:
                _extend_lookahead(statements, looks.pop(), lookaheads)
        model.reparse = Reparser(model, regions, lookaheads)

    def _can_be_reparsed(self, group: _StatementGroup, faults: Sequence[Fault]) -> bool:
        """Tells whether a group's brackets are the text's own, and no fault outside the statements depends on it."""
        path, start = group.path, group.statements[0].start
        if any(field.value.is_open or self.text[field.value_start] not in "{<[" for field in path):
            return False
        # A syntax fault further on may come of a bracket that is wrong among these statements.
        return all(
            not start <= fault.span.start <= group.end
            if fault.code == codes.INVALID_FIELD
            else bool(path) and fault.span.end <= path[0].start
            for fault in faults
        )

    def _read(
        self, message: Message, builders: Builders, holder: Field | None
    ) -> Iterator[tuple[list[Field], list[Node], int]]:
        """Gives each group of statements, with the list that it is in, if any, and its end."""
        inside = -1 if holder is None else holder.value_start
        faults = sorted((f for f in message.faults if f.span.start > inside), key=attrgetter("span"), reverse=True)
        message.faults = [fault for fault in message.faults if fault.span.start <= inside]
        statements: list[Node] = []
        message_end = len(self.text) if holder is None else holder.end - 1
        for field in (*message.fields, None):
            start = field.start if field else message_end
            while faults and (field is None or faults[-1].span.start < start):
                fault = faults.pop()
                if (
                    statements
                    and fault.span.start < statements[-1].span.end
                    and statements[-1].kind is not Kind.UNREADABLE
                ):
                    _add_faults(statements[-1], [fault])
                elif fault.code == codes.SYNTAX and (self.syntax != "json" or message.is_list):
                    statements.append(_unreadable_statement(fault))
                else:
                    message.add_fault(fault)
            if field is None:
                yield [], statements, start
                break
            builder, is_list = builders.get(field.name), type(field.value) is Message and field.value.is_list
            if builder is not None and not is_list:
                statements.append(self._statement(builder, field))
            elif field.name or not statements or statements[-1].kind is not Kind.UNREADABLE:
                yield [], statements, start
                statements = []
                if builder is not None:
                    yield from (([field], found, end) for _, found, end in self._read(field.value, builders, field))

    def _statement(self, builder: Builder, field: Field) -> Node:
        node = builder(self, field)
        node.start, node.length = field.start, field.end - field.start
        if type(field.value) is Message and field.value.faulty:
            _add_faults(node, field.value.all_faults())
            field.value.faulty = False
        return node

    def read_part(self, builders: Builders) -> Reread | None:
        """Gives the statements of a root that should hold nothing else."""
        groups = list(self._read(self.root, builders, None))
        if len(groups) > 1 or self.root.all_faults():
            return None
        reread = Reread(groups[0][1], {})
        for look in self._looks if reread.statements else ():
            _extend_lookahead(reread.statements, look, reread.lookaheads)
        return reread


@dataclass(slots=True)
class _Rereader:
    syntax: str
    frames: list[OpenBracket]
    builders: Builders

    def region(self, graph: Graph, span: Span) -> Region:
        def read(text: str, start: int, stop: int) -> Reread | None:
            if has_only_carriage_returns(text):
                return None
            if start == region.span.start and not begins_field(text, self.syntax, self.frames, start):
                return None
            return self.read(text, start, stop)

        region = Region(graph, span, read)
        return region

    def read(self, text: str, start: int, stop: int) -> Reread | None:
        part = parse_part(text, self.syntax, self.frames, start, stop)
        reread = None if part is None else Source(text, self.syntax, *part).read_part(self.builders)
        if reread is None:
            return None
        # What follows on the same line takes its indentation from this part, unless it is minified and has none.
        last_start = reread.statements[-1].start if reread.statements else start
        shares_line = not begins_line(text, stop) and text.find("\n", last_start, stop) < 0
        if shares_line and text.find("\n", start, stop) >= 0 and text[stop : stop + 1] not in "}]>":
            return None
        return reread


def unreadable(error: wire.WireError, what: str) -> UnreadableError:
    """Says what is wrong with a binary, and what to do."""
    if error.too_deep:
        return UnreadableError(f"This {what} nests messages more than {limits.NESTING} deep.", codes.TOO_LARGE)
    reason = f"{error}, in {error.place()}" if error.place() else str(error)
    if error.truncated:
        return UnreadableError(f"This {what} is cut short: {reason}. It may be half written or partly downloaded.")
    return UnreadableError(f"This {what} is damaged: {reason}. Export or download it again.")


def _problem(fault: Fault, origin: int) -> Problem:
    return Problem(fault.code, fault.message, fault.span.moved(-origin), Severity.ERROR)


def _add_faults(node: Node, faults: Sequence[Fault]) -> None:
    if faults:
        kept = [problem for problem in node.problems if node.broken and isinstance(problem.where, Span)]
        node.problems = (*kept, *(_problem(fault, node.start) for fault in faults))
        node.broken = True


def _unreadable_statement(fault: Fault) -> Node:
    node = Node(Kind.UNREADABLE, start=fault.span.start, length=fault.span.end - fault.span.start, layout=Layout())
    _add_faults(node, [fault])
    return node


def _may_hide(fault: Fault, graph: Graph) -> bool:
    return fault.code != codes.INVALID_FIELD and graph.span.touches(fault.span.start)


def _extend_lookahead(statements: Sequence[Node], look: Span, lookaheads: Lookaheads) -> None:
    node = statements[max(0, bisect_right(statements, look.start, key=_START) - 1)]
    if look.end > node.span.end:
        lookaheads[node] = max(lookaheads.get(node, 0), look.end - node.start)
