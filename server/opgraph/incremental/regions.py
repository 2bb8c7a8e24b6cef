"""What a reader hands over so that parts of its text can be parsed again, and what it is handed to skip others."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from opgraph.graph.model import Graph, Model, Node
from opgraph.text.spans import Span


class Untouched(NamedTuple):
    """A graph whose text an edit has left alone. A reader that meets it in the same state takes it as it is.

    The graph's own spans are still those from before the edit.
    """

    graph: Graph
    state: Hashable

    @property
    def length(self) -> int:
        return self.graph.span.end - self.graph.span.start


Skippable: TypeAlias = Mapping[int, Untouched]
"""By where each graph now starts."""


class Excerpt(NamedTuple):
    """The part of a region that is to be parsed again."""

    text: str
    """The edited text, or only a window of it. All offsets count from its start."""
    start: int
    """The region's start, or a statement's."""
    stop: int
    """The region's end, or the start of a later statement."""
    starts_region: bool
    skippable: Skippable


@dataclass(slots=True)
class Region:
    """A part of a graph that holds only statements, separators and comments.

    `read` gives an excerpt's statements only if parsing the whole text would give the same ones and reach `stop` in
    the state it had there before, with nothing outside them changed. Statements that one piece of text gives rise to
    all have its start.
    """

    span: Span
    read: Callable[[Excerpt], tuple[list[Node], ParseRecord] | None]


@dataclass(slots=True)
class ParseRecord:
    """What a parser has learnt of a text besides its statements. It may mention some that were then discarded."""

    regions: dict[Graph, list[Region]] = field(default_factory=dict)
    lookaheads: dict[Node, int] = field(default_factory=dict)
    """How far the parser looked from a statement's start, other than to read it. An edit there may change it."""
    states: dict[Graph, Hashable] = field(default_factory=dict)
    """For each graph that may be skipped next time, the state in which the parser came to it."""


class NewHeader(NamedTuple):
    """The outcome of parsing a whole text while skipping the graphs that an edit has left alone."""

    model: Model
    record: ParseRecord
    """It tells of the functions that were not skipped."""
    reach: int
    """How far the parser looked in recovering from faults. The regions up to there cannot be reparsed alone."""
    affects_types: bool


HeaderReader: TypeAlias = Callable[[Model, str, Skippable], NewHeader | None]
"""It is given the model as it was, and the edited text."""
