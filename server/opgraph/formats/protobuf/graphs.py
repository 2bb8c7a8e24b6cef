"""Graphs from message trees: the part that is the same for every framework, in textproto, JSON and binary.

A framework supplies a `Builder` for each repeated field that holds statements:

    def build_node(source: Source, field: Field) -> Node:
        message = field.value
        return Node(Kind.NODE, Operation(message.get("op", "")), tuple(message.values("input")), ...)

    source = Source.of_text(text, "textproto", schemas["tensorflow.GraphDef"])   # or Source.of_binary(data, schema)
    main = Graph("main")
    source.fill(main, None, {"node": build_node})
    for field in source.root.child("library").all("function"):
        source.fill(function, field, {"node_def": build_node})
    model = Model(syntax, PieceTable(text), main, functions, locate=source.locator(node_schema, lay_out))
    source.add_faults(model)
    source.allow_reparsing(model)

`Source` gives each statement its place, its syntax problems and `broken`; turns stray text into UNREADABLE statements;
and lets the model reparse regions of its text. After an edit a region calls the builders again, so:

- a builder depends only on its field and on things outside every region, and keeps nothing of the tree;
- no `Model.problems` entry or `Graph` property may be worked out from statements;
- a builder sets `Node.layout` itself unless `locator` serves: that is, for a sound message of the locator's type.

A builder's own problems are dropped if the statement has a syntax fault, since they mostly follow from it.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeAlias

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.errors import UnreadableError
from opgraph.formats.base.format import Bytes
from opgraph.formats.protobuf.regions import GraphText, RegionFinder, StatementGroup
from opgraph.graph.model import Graph, Kind, Layout, Model, Node
from opgraph.graph.tensors.references import TensorData
from opgraph.incremental.regions import Excerpt, HeaderReader, ParseRecord, Skippable
from opgraph.incremental.reparsing import Reparser
from opgraph.interruption import interruptible
from opgraph.syntax import wire
from opgraph.syntax.nesting import OpenBracket, begins_line
from opgraph.syntax.parser import Parsed, Skip, begins_field, parse, parse_part, parse_value
from opgraph.syntax.schema import MessageType
from opgraph.syntax.tree import Fault, Field, Message
from opgraph.text.document import has_only_carriage_returns
from opgraph.text.spans import Span

Builder: TypeAlias = Callable[["Source", Field], Node]
Builders: TypeAlias = Mapping[str, Builder]


def value_span(field: Field | None, statement: Field) -> Span | None:
    """Tells where a field's value is, as a `Layout` counts."""
    return None if field is None else field.value_span.moved(-statement.start)


def value_spans(fields: Iterable[Field], statement: Field) -> list[Span]:
    return [field.value_span.moved(-statement.start) for field in fields]


class Source:
    def __init__(self, text: str, syntax: str, parsed: Parsed, skippable: Skippable | None = None) -> None:
        self.text = text
        self.syntax = syntax
        self.root = parsed.root
        self.memo: dict[Message, Any] = {}
        """For builders to keep what they made of a message that `without_spans` fields share."""
        self.tensor_data: dict[Message, TensorData] = {}
        """For builders to keep, likewise, where the data of such a message's tensor is."""
        self._parsed = parsed
        self._skipped = {field.value: skippable[field.start] for field in parsed.skipped} if skippable else {}
        self._graphs: dict[Graph, GraphText] = {}

    @classmethod
    def of_text(cls, text: str, syntax: str, schema: MessageType, skippable: Skippable | None = None) -> Source:
        return cls(text, syntax, parse(text, syntax, schema, _skips(skippable or {})), skippable)

    @classmethod
    def of_binary(cls, data: Bytes, schema: MessageType, what: str = "model") -> Source:
        """Raises UnreadableError, which calls the file `what`, if it is truncated or damaged."""
        try:
            return cls("", "binary", Parsed(wire.decode(data, schema), []))
        except wire.WireError as error:
            raise unreadable(error, what) from None

    @property
    def is_binary(self) -> bool:
        return self.syntax == "binary"

    def skipped_graph(self, field: Field) -> Graph | None:
        """Gives the graph from before an edit that stands for a field, if the parser has passed over that field."""
        return self._skipped[field.value].graph if field.value in self._skipped else None

    @property
    def skips_hold(self) -> bool:
        """Tells whether each field that was passed over has ended where it did before, with no fault near its ends."""
        for field in self._parsed.skipped:
            message: Message = field.value
            if message.faulty or message.fields or field.end - field.start != self._skipped[message].length:
                return False
        return True

    @property
    def reach(self) -> int:
        """Tells how far the parser looked in recovering from faults, or gives -1 if there were none."""
        return max((span.end for span in (*self._parsed.looks, *(f.span for f in self.root.all_faults()))), default=-1)

    def fill(self, graph: Graph, holder: Field | None, builders: Builders) -> None:
        """Gives a graph its span and its statements, from the field that holds them or else from the root."""
        graph.span = holder.span if holder else Span(0, len(self.text))
        groups = [
            each for each in self._read(holder.value if holder else self.root, builders, holder) if each.statements
        ]
        for group in groups:
            graph.statements += group.statements
        self._graphs[graph] = GraphText(holder, groups, partial(_read_excerpt, self.syntax, builders))

    def add_statements(self, graph: Graph, holder: Field, builders: Builders) -> None:
        """Adds statements that other parts of the model depend on. An edit of one has the whole text read again."""
        for group in self._read(holder.value, builders, holder):
            graph.statements += group.statements

    def locator(self, schema: MessageType, lay_out: Callable[[Field], Layout]) -> Callable[[str, Node], Layout]:
        """Gives a `Model.locate` that parses a statement again, as a message of this type."""
        syntax = self.syntax
        return lambda text, node: lay_out(parse_value(text, syntax, schema, 0))

    def add_faults(self, model: Model) -> None:
        """Adds the faults that lie outside every statement."""
        faults = self.root.all_faults()
        model.problems += [_problem(fault, 0) for fault in faults]
        if any(fault.code != codes.INVALID_FIELD for fault in faults):
            model.damaged = True
            skipped = {self._skipped[field.value].graph: field.span for field in self._parsed.skipped}
            for graph in model.roots:
                graph.damaged |= any(_may_hide(fault, skipped.get(graph, graph.span)) for fault in faults)

    def allow_reparsing(self, model: Model, read_header: HeaderReader | None = None) -> None:
        if (record := self.parse_record(model)) is not None:
            model.reparse = Reparser(model, record, read_header)

    def parse_record(self, model: Model) -> ParseRecord | None:
        """Gives the regions of the graphs that were read, or None if no part of the text can be reparsed."""
        # A text with only carriage returns is parsed as a copy with line feeds, which a part of it cannot be.
        if self.is_binary or self.root.is_open or has_only_carriage_returns(self.text):
            return None
        finder = RegionFinder(self.text, self.syntax, self._parsed, self._graphs, ())
        if not finder.add_roots(model.roots, self.root.all_faults()):
            return None
        # Skipping a graph would lose the problems that it gave the model.
        places = sorted(problem.where.start for problem in model.problems if isinstance(problem.where, Span))
        for root in model.roots:
            if bisect_left(places, root.span.start) < bisect_right(places, root.span.end):
                finder.record.states.pop(root, None)
        return finder.record

    def _read(self, message: Message, builders: Builders, holder: Field | None) -> Iterator[StatementGroup]:
        inside = -1 if holder is None else holder.value_start
        faults = sorted((f for f in message.faults if f.span.start > inside), key=attrgetter("span"), reverse=True)
        message.faults = [fault for fault in message.faults if fault.span.start <= inside]
        statements: list[Node] = []
        message_end = len(self.text) if holder is None else holder.end - 1
        for field in interruptible((*message.fields, None)):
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
                yield StatementGroup((), statements, start)
                break
            builder, is_list = builders.get(field.name), type(field.value) is Message and field.value.is_list
            if builder is not None and not is_list:
                statements.append(self._statement(builder, field))
            elif field.name or not statements or statements[-1].kind is not Kind.UNREADABLE:
                yield StatementGroup((), statements, start)
                statements = []
                if builder is not None:
                    yield from (group._replace(lists=[field]) for group in self._read(field.value, builders, field))

    def _statement(self, builder: Builder, field: Field) -> Node:
        node = builder(self, field)
        node.offset, node.length = field.start, field.end - field.start
        if type(field.value) is Message and field.value.faulty:
            _add_faults(node, field.value.all_faults())
            field.value.faulty = False
        return node

    def read_part(self, builders: Builders, around: Sequence[OpenBracket]) -> tuple[list[Node], ParseRecord] | None:
        """Gives the statements of a root that should hold nothing else."""
        groups = list(self._read(self.root, builders, None))
        statements = groups[0].statements
        if len(groups) > 1 or self.root.all_faults() or (self._parsed.looks and not statements):
            return None
        finder = RegionFinder(self.text, self.syntax, self._parsed, self._graphs, around)
        finder.add_part(statements)
        return statements, finder.record


def _skips(skippable: Skippable) -> dict[int, Skip]:
    return {start: Skip(each.length, each.state) for start, each in skippable.items()}


def _read_excerpt(
    syntax: str, builders: Builders, around: Sequence[OpenBracket], excerpt: Excerpt
) -> tuple[list[Node], ParseRecord] | None:
    text, start, stop, starts_region, skippable = excerpt
    if has_only_carriage_returns(text) or (starts_region and not begins_field(text, syntax, around, start)):
        return None
    part = parse_part(text, syntax, around, start, stop, _skips(skippable))
    # Recovery at a region's first token depends on what stands before the region.
    if part is None or (starts_region and any(look.start <= start for look in part.looks)):
        return None
    source = Source(text, syntax, part, skippable)
    found = source.read_part(builders, around) if source.skips_hold else None
    if found is None:
        return None
    # What follows on the same line takes its indentation from this part, unless it is minified and has none.
    last_start = found[0][-1].start if found[0] else start
    shares_line = not begins_line(text, stop) and text.find("\n", last_start, stop) < 0
    if shares_line and text.find("\n", start, stop) >= 0 and text[stop : stop + 1] not in "}]>":
        return None
    return found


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
    node = Node(Kind.UNREADABLE, offset=fault.span.start, length=fault.span.end - fault.span.start, layout=Layout())
    _add_faults(node, [fault])
    return node


def _may_hide(fault: Fault, graph: Span) -> bool:
    return fault.code != codes.INVALID_FIELD and graph.touches(fault.span.start)
