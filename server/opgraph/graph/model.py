"""A model as its file states it: graphs of statements, each with its place in the text.

Readers build these and judge nothing that takes more than one statement to see.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, TypeAlias

from opgraph.diagnostics.problems import Part, Problem
from opgraph.graph.operations import NO_OPERATION, Attribute, Operation, qualified_name
from opgraph.graph.tensors.references import TensorData
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.stamps import FileStamp
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Edit, Span

START = attrgetter("start")
"""Sorts statements into the order of the text."""

FunctionName: TypeAlias = tuple[str, str, str]
"""The domain, the name and the overload."""

_DIGITS_TO_ZERO = str.maketrans("123456789", "000000000")
_LONGEST_SHARED_LAYOUT = 1_000


class Kind(Enum):
    NODE = "node"
    """Applies an operation."""
    INPUT = "input"
    """Defines one name, which the graph's user or caller supplies. In a block, it is a placeholder."""
    WEIGHT = "weight"
    """Defines one name, with stored data. With an INPUT of the same name, it is that input's default."""
    OUTPUT = "output"
    """Reads one name, and makes it a result of the graph."""
    DECLARATION = "declaration"
    """States the type of the one name in its `inputs`, without using it."""
    UNREADABLE = "unreadable"
    """Text among the statements that is none; it only carries a syntax problem."""


@dataclass(slots=True)
class Layout:
    """Where a statement's parts are, counted from its start. A name's span includes its quotes."""

    label: Span | None = None
    operator: Span | None = None
    inputs: Sequence[Span] = ()
    outputs: Sequence[Span] = ()
    controls: Sequence[Span] = ()
    attributes: Mapping[str, Span] = field(default_factory=dict)
    """Each whole attribute, name and value."""
    declared: Span | None = None

    def find(self, part: Part) -> Span | None:
        if part.kind == "attribute":
            return self.attributes.get(str(part.key))
        if part.kind in ("input", "output", "control"):
            spans: Sequence[Span] = getattr(self, part.kind + "s")
            return spans[int(part.key)] if int(part.key) < len(spans) else None
        return {"label": self.label, "operator": self.operator, "declared": self.declared}.get(part.kind)


@dataclass(frozen=True, slots=True)
class Storage:
    """A tensor's bytes in a file beside the model."""

    location: str
    offset: int
    length: int | None
    """The length that the model states, if it does."""
    size: int = field(default=0, compare=False)
    """The number of bytes that a runtime reads there, which follows from the tensor's type."""

    @property
    def end(self) -> int:
        return self.offset + self.size


class Note(NamedTuple):
    """Something to show in a hover, such as what the exporter recorded. Plain text."""

    title: str
    text: str
    file: str = ""
    line: int = 0
    """With `file`, the source line that it leads to, counted from 1."""

    @property
    def place_and_text(self) -> str:
        return f"{self.file}:{self.line}: {self.text}".removesuffix(": ")


@dataclass(slots=True, eq=False)
class Page:
    """A part of the text. An edit above it moves all the statements and graphs that start in it with one addition."""

    shift: int = 0


_FIXED_PAGE = Page()
"""The page of all that no edit can move: what is still being read, and the models that cannot be reparsed."""


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One statement of a graph. Formats address values in one of two ways.

    By value: `outputs` has a name for each result, `ports` is empty, and an empty name is an omitted input or output.
    By node: `outputs` has the node's one name, and `ports[i]` picks the result of the node that `inputs[i]` names.
    """

    kind: Kind
    operation: Operation = NO_OPERATION
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    offset: int = 0
    """Where it starts, without the shift of its page. Readers set this, and all others read `start`."""
    length: int = 0
    label: str = ""
    """The node's own name; its id in dumps."""
    ports: tuple[int | str, ...] = ()
    controls: tuple[str, ...] = ()
    """Names that must be computed first, though no data flows."""
    bodies: tuple[Graph, ...] = ()
    declared: tuple[TensorType | None, ...] = ()
    """The file's type for each result or, in an OUTPUT or DECLARATION, for the name. A weight's has its values."""
    role: str = ""
    """input, parameter, constant or placeholder, where the kind does not tell it."""
    module: tuple[str, ...] = ()
    """The source modules that the exporter says the node came from, outermost first."""
    notes: tuple[Note, ...] = ()
    storage: tuple[Storage, ...] = ()
    data: tuple[TensorData, ...] = ()
    """Where a weight's elements are, and those of each tensor attribute. Strings and sparse attributes have none."""
    problems: tuple[Problem, ...] = ()
    broken: bool = False
    """A syntax error cut it short. It still defines the names that were read, and nothing else is judged."""
    layout: Layout | None = None
    """None until `Model.layout` asks, if the reader left it to `Model.locate`."""
    page: Page = _FIXED_PAGE
    graph: Graph = field(init=False)

    @property
    def start(self) -> int:
        """Gives its offset from the start of the text, at every depth."""
        return self.offset + self.page.shift

    @property
    def span(self) -> Span:
        start = self.start
        return Span(start, start + self.length)

    @property
    def value_role(self) -> str:
        """Tells what its results are: input, placeholder, weight, parameter, constant, or output if computed."""
        if self.role:
            return self.role
        if self.kind is Kind.INPUT:
            return "placeholder" if self.graph.is_block else "input"
        return "weight" if self.kind is Kind.WEIGHT else "output"

    @property
    def source(self) -> Note | None:
        """Gives the line of the program that the exporter says it came from."""
        return next((note for note in self.notes if note.file), None)

    @property
    def is_weight(self) -> bool:
        """Tells whether the model stores its value, as a weight or as a format's parameter or constant."""
        return self.value_role in ("weight", "parameter", "constant")

    @property
    def declared_type(self) -> TensorType:
        """Gives the type that a statement declares for its first value. It is unknown if there is none."""
        return next(iter(self.declared), None) or UNKNOWN

    def __repr__(self) -> str:
        return f"<{self.kind.value} {self.outputs} = {self.operation}{self.inputs} at {self.start}>"


class Value(NamedTuple):
    """One result of a statement."""

    node: Node
    port: int


@dataclass(slots=True, eq=False, repr=False)
class Graph:
    """The top-level graph, a function, or the body of a node."""

    name: str
    statements: list[Node] = field(default_factory=list)
    """In the order of the text. The order of the INPUTs, and of the OUTPUTs, is the graph's signature."""
    extra_spans: list[Span] = field(default_factory=list)
    """Further spans of text that hold statements of a function. A model that has them cannot be reparsed."""
    slot: str = ""
    """For a body, the attribute that holds it."""
    captures: bool = False
    """Whether names that it does not define are looked up in the graph around it."""
    domain: str = ""
    overload: str = ""
    imports: Mapping[str, int] = field(default_factory=dict)
    """Operator set versions by domain. Bodies have none of their own."""
    parameters: Mapping[str, Attribute | None] = field(default_factory=dict)
    """A function's attributes, with their defaults."""
    notes: tuple[Note, ...] = ()
    damaged: bool = False
    """A syntax error outside its statements may have hidden some of them, so a missing name proves nothing."""
    owner: Node | None = None
    is_block: bool = True
    """False for the top-level graph alone."""
    page: Page = field(default=_FIXED_PAGE, init=False)
    _landmarks: dict[str, Span] = field(default_factory=dict, init=False)
    """These lack the shift of its page."""
    _by_kind: dict[Kind, list[Node]] | None = field(default=None, init=False)
    """The answers of `of_kind`. It is None while the graph is being read."""

    def landmark(self, name: str) -> Span | None:
        """Gives one of its places outside the statements: `whole`, `name`, or another of the format's choosing."""
        span = self._landmarks.get(name)
        return span and span.moved(self.page.shift)

    def landmarks(self) -> dict[str, Span]:
        return {name: span.moved(self.page.shift) for name, span in self._landmarks.items()}

    def set_landmark(self, name: str, span: Span | None) -> None:
        if span is not None:
            self._landmarks[name] = span.moved(-self.page.shift)

    def move(self, by: int) -> None:
        """Moves its landmarks. Its statements have positions of their own."""
        self._landmarks = {name: span.moved(by) for name, span in self._landmarks.items()}

    @property
    def span(self) -> Span:
        return self.landmark("whole") or Span(0, 0)

    @span.setter
    def span(self, span: Span) -> None:
        self.set_landmark("whole", span)

    @property
    def name_span(self) -> Span | None:
        return self.landmark("name")

    @name_span.setter
    def name_span(self, span: Span | None) -> None:
        self.set_landmark("name", span)

    def of_kind(self, kind: Kind) -> list[Node]:
        """Gives the statements of one kind. Those other than nodes are remembered, since every edit asks for some."""
        if self._by_kind is None or kind is Kind.NODE:
            return [node for node in self.statements if node.kind is kind]
        if not self._by_kind:
            by_kind: dict[Kind, list[Node]] = {each: [] for each in Kind}
            node_kind = Kind.NODE
            for node in [node for node in self.statements if node.kind is not node_kind]:
                by_kind[node.kind].append(node)
            self._by_kind = by_kind
        return self._by_kind[kind].copy()

    def statement_at(self, offset: int) -> Node | None:
        index = bisect_right(self.statements, offset, key=START) - 1
        return self.statements[index] if index >= 0 and self.statements[index].span.touches(offset) else None

    def body_at(self, offset: int) -> Graph | None:
        """Gives the body of one of its own statements that lies around an offset."""
        owner = self.statement_at(offset)
        return next((body for body in owner.bodies if body.span.touches(offset)), None) if owner else None

    @property
    def inputs(self) -> list[Node]:
        return self.of_kind(Kind.INPUT)

    @property
    def outputs(self) -> list[Node]:
        return self.of_kind(Kind.OUTPUT)

    @property
    def nodes(self) -> list[Node]:
        return self.of_kind(Kind.NODE)

    @property
    def full_name(self) -> FunctionName:
        return self.domain, self.name, self.overload

    @property
    def qualified_name(self) -> str:
        return qualified_name(self.domain, self.name, self.overload)

    @property
    def root(self) -> Graph:
        """Gives the top-level graph or function that it stands in."""
        graph = self
        while graph.owner is not None:
            graph = graph.owner.graph
        return graph

    def adopt(self) -> None:
        """Points its statements, and all within them, at what holds them. It is called once they have been read."""
        self._by_kind = {}
        self._adopt(self.statements)

    def replace(self, first: int, last: int, added: Sequence[Node]) -> None:
        """Puts new statements in place of `statements[first:last]`."""
        if self._by_kind:
            for node in self.statements[first:last]:
                if node.kind is not Kind.NODE:
                    self._by_kind[node.kind].remove(node)
            for node in added:
                if node.kind is not Kind.NODE:
                    insort(self._by_kind[node.kind], node, key=START)
        self.statements[first:last] = added
        self._adopt(added)

    @property
    def is_adopted(self) -> bool:
        return self._by_kind is not None

    def _adopt(self, statements: Sequence[Node]) -> None:
        for node in statements:
            node.graph = self
            if node.bodies:
                for body in node.bodies:
                    body.owner = node
                    if not body.is_adopted:
                        body.adopt()

    def walk(self) -> Iterator[Graph]:
        """Gives this graph, then the bodies within it at every depth."""
        yield self
        for node in self.statements:
            for body in node.bodies:
                yield from body.walk()

    def __repr__(self) -> str:
        return f"<graph {self.name!r}>"


class Splice(NamedTuple):
    """The statements that an edit replaced in one graph. An added one may have taken over a removed one's bodies."""

    graph: Graph
    removed: Sequence[Node]
    added: Sequence[Node]


class HeaderChange(NamedTuple):
    """An edit outside all statements. A function that it touched has been read again, and is a new graph."""

    affects_types: bool
    removed: Sequence[Graph] = ()
    added: Sequence[Graph] = ()


@dataclass(slots=True, eq=False, repr=False)
class Model:
    syntax: str
    """How it is stored: `text`, `textproto`, `json`, `binary`..."""
    content: PieceTable
    """The file's text or, for a binary, its listing."""
    main: Graph
    functions: list[Graph] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """Those outside every statement."""
    properties: dict[str, str] = field(default_factory=dict)
    """The header's plain fields, such as `ir_version` and `producer_name`."""
    landmarks: dict[str, Span] = field(default_factory=dict)
    """Places outside the statements, under names of the format's choosing. They move with edits."""
    locate: Callable[[str, Node], Layout] | None = None
    """Finds a statement's layout, given its own text. Most are never needed, so readers may leave them out."""
    reparse: Callable[[Edit, PieceTable], Splice | HeaderChange | None] | None = None
    """Applies an edit to the model, given the edited text. A reader supplies it if it can read a part of a text."""
    path: Path | None = None
    companions: tuple[str, ...] = ()
    """Glob patterns of the files beside it that the reader looked for. It is read again when one of them changes."""
    damaged: bool = False
    """A syntax error may have hidden a function or an import."""
    confines_data: bool = False
    """Whether runtimes refuse a data file that lies outside the model's folder."""
    made_from: str = ""
    """For an editable text, the name of the binary beside it, whose data it may read."""
    made_from_digest: str = ""
    """The SHA-256 of that binary when the text was made."""
    stamp: FileStamp | None = None
    """For a binary, the state of the file when it was read. Offsets into the file hold only while that lasts."""
    _functions_by_name: dict[FunctionName, list[Graph]] | None = field(default=None, init=False)
    _layouts: dict[tuple[Operation, str], Layout] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.main.is_block = False
        for graph in self.roots:
            if not graph.is_adopted:
                graph.adopt()

    @property
    def text(self) -> str:
        """Gives the whole text. After an edit that takes a copy, so what runs on every keystroke uses `content`."""
        return str(self.content)

    @property
    def is_binary(self) -> bool:
        return self.syntax == "binary"

    @property
    def roots(self) -> list[Graph]:
        return [self.main, *self.functions]

    @property
    def functions_by_name(self) -> Mapping[FunctionName, Sequence[Graph]]:
        """A name has several functions only where a definition is repeated."""
        if self._functions_by_name is None:
            by_name: dict[FunctionName, list[Graph]] = {}
            for function in self.functions:
                by_name.setdefault(function.full_name, []).append(function)
            self._functions_by_name = by_name
        return self._functions_by_name

    def graphs(self) -> Iterator[Graph]:
        """Gives the top-level graph first, then every block."""
        for root in self.roots:
            yield from root.walk()

    def edit(self, edit: Edit, content: PieceTable | None = None) -> Splice | HeaderChange | None:
        """Applies an edit in place. If it gives None, the whole text must be read again, and this model dropped.

        `content` is the edited text, if the caller has it already.
        """
        if self.reparse is None:
            return None
        return self.reparse(edit, self.content.edited(edit) if content is None else content)

    def take_header(self, other: Model) -> None:
        """Takes the functions, and all that lies outside the graphs, from another reading with the same main graph."""
        self.functions, self._functions_by_name = other.functions, None
        self.problems, self.landmarks, self.damaged = other.problems, other.landmarks, other.damaged
        self.made_from, self.made_from_digest = other.made_from, other.made_from_digest
        # Drivers hold on to this mapping.
        self.properties.clear()
        self.properties.update(other.properties)

    def holds(self, node: Node) -> bool:
        """Tells whether a statement is in the model. One that an edit has replaced is not."""
        graph, statements = node.graph, node.graph.statements
        index = bisect_left(statements, node.start, key=START)
        if node not in statements[index : bisect_right(statements, node.start, key=START)]:
            return False
        if graph.owner is not None:
            return self.holds(graph.owner)
        return graph is self.main or graph in self.functions_by_name.get(graph.full_name, ())

    def layout(self, node: Node) -> Layout:
        if node.layout is None:
            node.layout = self._located(node)
        return node.layout

    def _located(self, node: Node) -> Layout:
        """The nodes of repeated layers differ only in their digits, so one layout serves them all."""
        if self.locate is None:
            return Layout()
        source = self.content.between(*node.span)
        if node.kind is not Kind.NODE or node.bodies or node.length > _LONGEST_SHARED_LAYOUT:
            return self.locate(source, node)
        pattern = node.operation, source.translate(_DIGITS_TO_ZERO)
        if pattern not in self._layouts:
            self._layouts[pattern] = self.locate(source, node)
        return self._layouts[pattern]

    def span_of(self, node: Node, where: Part | Span) -> Span:
        """Gives a part's place in the text or, if the text lacks it, the nearest thing that the text has."""
        if isinstance(where, Span):
            return where.moved(node.start)
        if where.kind == "statement":
            return node.span
        layout = self.layout(node)
        span = layout.find(where) or layout.operator or next(iter([*layout.outputs, *layout.inputs]), layout.label)
        return span.moved(node.start) if span else node.span
