"""What a picture holds, without any geometry. `schemas/picture.schema.json` describes its JSON form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from opgraph.diagnostics.problems import Severity
from opgraph.text.document import TextDocument
from opgraph.text.spans import Span

BoxKind: TypeAlias = Literal[
    "input", "output", "weight", "placeholder", "result", "node", "block", "body", "module", "stretch", "repeat"
]
CHUNK: Final = "stretch"
"""The kind of a box that folds one part of a long list of nodes."""
ArrowKind: TypeAlias = Literal["data", "control", "loop", "cycle"]


class BoxFinding(NamedTuple):
    severity: Severity
    message: str


class Remark(NamedTuple):
    """It tells something about a box that is no fault."""

    kind: Literal["cpu", "added", "changed"]
    text: str


class Box(NamedTuple):
    id: str
    """Made of names, so that it outlasts edits elsewhere."""
    parent: str | None
    kind: BoxKind
    title: str
    name: str
    lines: Sequence[str]
    """Short lines to show under the title."""
    open: bool | None
    """None if it holds nothing."""
    faults: Sequence[BoxFinding]
    """Errors come first. A closed box has the findings of all that it holds."""
    place: Span
    """Where a click leads."""
    extent: Sequence[Span]
    """The text that it stands for."""
    family: str | None
    """The id of its operator's family, by which it is coloured."""
    remarks: Sequence[Remark]
    matches: bool
    """Whether it is, or hides, a statement that was searched for."""


class Arrow(NamedTuple):
    """Neither end is an open box."""

    source: str
    target: str
    kind: ArrowKind
    label: str
    values: Sequence[str]
    """The names and types of what it carries."""
    operand: str
    """Which operand it is, such as `2nd`, where their order matters."""


class Centre(NamedTuple):
    """The value that a neighbourhood is drawn around."""

    value: str
    graph: int | None = None
    """Its graph's place in `Model.graphs()`; None for the first that has such a value."""
    box: str | None = None
    """In a picture, the box that computes it."""


class Found(NamedTuple):
    """The outcome of a search for a text or for faults."""

    total: int
    number: int | None = None
    """It counts from 0, and tells which of them was opened up to."""
    box: str | None = None


class Picture(NamedTuple):
    title: str
    boxes: Sequence[Box]
    """Each after its parent."""
    arrows: Sequence[Arrow]
    notes: Sequence[str]
    """What is hidden, and what abbreviations mean."""
    centre: Centre | None
    legend: Mapping[str, str]
    """It has the label of each family that is drawn."""
    matches: Found
    faults: Found
    """It counts the statements that have an error or a warning."""


def as_json(picture: Picture, document: TextDocument) -> dict[str, Any]:
    def range_of(span: Span) -> list[int]:
        return [*document.position(span.start), *document.position(span.end)]

    def box_json(box: Box) -> dict[str, Any]:
        return box._asdict() | {
            "faults": [fault._asdict() for fault in box.faults],
            "remarks": [remark._asdict() for remark in box.remarks],
            "place": range_of(box.place),
            "extent": [*map(range_of, box.extent)],
        }

    return picture._asdict() | {
        "boxes": [box_json(box) for box in picture.boxes],
        "arrows": [arrow._asdict() for arrow in picture.arrows],
        "centre": picture.centre and picture.centre._asdict(),
        "matches": picture.matches._asdict(),
        "faults": picture.faults._asdict(),
    }
