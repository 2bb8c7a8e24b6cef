"""One line of a dump: `prefix label [id X] <type> shape=(...) 'name' extras`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from opgraph.text.spans import Span

ID = re.compile(r"\[(?:id |@)([A-Za-z0-9_]{1,40})\]")
_ARROW = re.compile(r"-> " + ID.pattern)
_LINE = re.compile(r"[^\r\n]+")
_PREFIX = re.compile(r"[ \t|>│├└─←→]*")
_WELL_FORMED_PREFIX = re.compile(r"(?: >)?(?: [ |])*(?<! )|(?: [ │] )* [├└]─ | ← | ?→ ")
_ANNOTATIONS = re.compile(
    r"(?:\s++<(?P<type>(?>[^<>]|<[^<>]*+>)*+)>)?"
    r"(?:\s++shape=(?P<shape>\([^()]*+\)))?"
    r"(?:\s++a=\{[^{}]*+\})?"
    r"(?:\s++'(?P<name>.*?)'(?!\S))?"
    r"(?:\s++[dv]=\{[^{}]*+\}){0,2}"
    r"(?:\s++(?P<order>\d{1,9})(?!\S))?"
)
# A binding and roles in a Scan; then storage, clients, timing or a comment, which run to the end.
_EXTRAS = re.compile(
    r"(?:\s++->(?: \[(?:id |@)\w++\])?)?(?:\s++\([\w-]++\)){0,3}(?:\s++(?:\[(?!id\b)|clients:|-->|#).*)?", re.DOTALL
)
_TAIL_WITHOUT_ID = re.compile(r" ++(?:[<'(]|shape=|[dv]=\{|\d++ *+\Z)|->")
_PREAMBLE = re.compile(r"\s*+Timing Info\s++-++\s.{0,1000}?is very low\.", re.DOTALL)
_HEADING = re.compile(r"Inner graphs(?: of the scan ops)?:\s*")
_BRANCHES = "|>│├└←→"
_CUT = "···"
_LONGEST_TAIL_SEARCH = 10_000


@dataclass(slots=True, eq=False)
class Line:
    """One mention of a variable. All spans count from the start of the text."""

    span: Span
    """Without the prefix."""
    depth: int
    marker: str = ""
    """`inner` for an output of an inner graph, `input` for a line that only lists an input, `cut` for `···`,
    `heading` for the line above the inner graphs."""
    label: str = ""
    id: str = ""
    id_span: Span | None = None
    type: str = ""
    shape: str = ""
    type_span: Span | None = None
    name: str | None = None
    order: str = ""
    arrow: str = ""
    """The id of the outer variable that it is bound to."""
    arrow_span: Span | None = None
    fault: str = ""
    """Why it cannot be read in full."""
    children: list[Line] = field(default_factory=list)
    is_cut: bool = False
    is_unsure: bool = False
    """Lines below it have lost their place in the tree, so its children may not be its inputs."""


def read_lines(text: str, *, with_ids: bool) -> Iterator[Line]:
    margin = None
    for start, end in _logical_lines(text):
        line = text[start:end]
        content = line.lstrip()
        if content and not content.startswith("#"):
            if margin is None:
                margin = "" if content[0] in _BRANCHES else line[: len(line) - len(content)]
            skipped = len(margin) if line.startswith(margin) else 0
            yield _read_line(text, start + skipped, start + len(line.rstrip()), with_ids)


def _logical_lines(text: str) -> Iterator[Span]:
    """NumPy breaks a constant or a stored array over several lines, which belong together."""
    first = int(text.startswith("\ufeff"))
    preamble = _PREAMBLE.match(text, first)
    current, unclosed = None, 0
    for found in _LINE.finditer(text, preamble.end() if preamble else first):
        line = found[0]
        opened = line.count("[") - line.count("]")
        if current and unclosed > 0 and line.startswith((" ", "\t", "..")) and line.lstrip()[:1] not in _BRANCHES:
            current, unclosed = Span(current.start, found.end()), unclosed + opened
            continue
        if current:
            yield current
        current, unclosed = Span(*found.span()), opened
    if current:
        yield current


def _read_line(text: str, line_start: int, end: int, with_ids: bool) -> Line:
    found = _PREFIX.match(text, line_start, end)
    assert found is not None
    prefix, start = found[0].expandtabs(), found.end()
    line = Line(Span(start if start < end else line_start, end), len(prefix) // (2 if prefix.isascii() else 3))
    if prefix.endswith(("← ", ">")):
        line.marker = "inner"
    elif prefix.endswith("→ "):
        line.marker = "input"
    if text.startswith(_CUT, start) and start + len(_CUT) == end:
        line.marker = "cut"
    elif _HEADING.fullmatch(text, line_start, end):
        line.marker = "heading"
    else:
        _read_content(line, text, start, end, with_ids)
    if not line.fault and not _WELL_FORMED_PREFIX.fullmatch(prefix):
        line.fault = "The branches of the tree are broken at the start of this line."
    return line


def _read_content(line: Line, text: str, start: int, end: int, with_ids: bool) -> None:
    if with_ids:
        found = ID.search(text, start, end)
        if found is None or text.endswith("-> ", start, found.start()):
            line.fault = "Expected an operator or a variable, then its id, as in `x [id A]`."
            return
        line.id, line.id_span = found[1], Span(*found.span(1))
        label_end, tail_start = found.span()
    else:
        found = _TAIL_WITHOUT_ID.search(text, start + 1, min(end, start + _LONGEST_TAIL_SEARCH))
        label_end = tail_start = found.start() if found else end
    line.label = text[start:label_end].rstrip()
    tail = _ANNOTATIONS.match(text, tail_start, end)
    if tail is None or not _EXTRAS.fullmatch(text, tail.end(), end):
        if with_ids:
            line.fault = "Expected a type such as `<Vector(float64, shape=(4,))>`, a quoted name or `-> [id X]`."
        return
    if not line.label:
        line.fault = "Expected an operator or a variable before the id."
    line.type, line.shape, line.order = (tail[group] or "" for group in ("type", "shape", "order"))
    line.name = tail["name"]
    if line.type or line.shape:
        line.type_span = Span(*tail.span("type" if line.type else "shape"))
    if arrow := _ARROW.search(text, tail_start, end):
        line.arrow, line.arrow_span = arrow[1], Span(*arrow.span(1))
