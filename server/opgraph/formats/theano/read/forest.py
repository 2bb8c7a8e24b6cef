"""A dump's lines as trees: those of the outputs, then a section for each inner graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from opgraph.formats.theano.read.labels import split_port
from opgraph.formats.theano.read.lines import Line, read_lines
from opgraph.formats.theano.read.recognition import has_ids
from opgraph.text.spans import Span


@dataclass(slots=True, eq=False)
class Section:
    header: Line
    """Repeats the node that runs the inner graph."""
    roots: list[Line]
    span: Span


@dataclass(slots=True)
class Forest:
    """Every line in it has an id, made up where the text gives none."""

    roots: list[Line] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    faulty: list[Line] = field(default_factory=list)
    """One for each run of lines that cannot be read."""


def descend(roots: Iterable[Line]) -> Iterator[Line]:
    """Walks the lines in the order of the text."""
    stack = list(roots)[::-1]
    while stack:
        line = stack.pop()
        yield line
        stack += reversed(line.children)


def read_forest(text: str) -> Forest:
    with_ids = has_ids(text)
    lines = list(read_lines(text, with_ids=with_ids))
    forest = Forest()
    trees = _trees(lines, forest.faulty)
    first, dump_number, unnamed, inner = None, 1, 0, False
    for root in trees:
        if root.marker == "heading":
            inner = True
            continue
        has_body = any(child.marker for child in root.children)
        if first is None or not first.id_span:
            first = root
        elif not has_body and _starts_again(root, first):
            first, dump_number, inner = root, dump_number + 1, False
        end = root.span.end
        for line in descend([root]):
            end = max(end, line.span.end)
            if not line.id:
                unnamed += 1
                line.id = f"#{unnamed}"
            elif dump_number > 1:
                line.id, line.arrow = f"{line.id}#{dump_number}", line.arrow and f"{line.arrow}#{dump_number}"
        if has_body or inner:
            forest.sections.append(_section(root, end))
        else:
            forest.roots.append(root)
    return forest


def _starts_again(root: Line, first: Line) -> bool:
    """Each call of the printer gives out the same ids afresh."""
    if root.fault or root.id != first.id.partition("#")[0]:
        return False
    return bool(root.children) or split_port(root.label)[0] != split_port(first.label)[0]


def _section(header: Line, end: int) -> Section:
    """A node that `depth` kept out of the trees above has its inputs listed here, before its body."""
    body = [child for child in header.children if child.marker or child.fault]
    header.children = [child for child in header.children if not (child.marker or child.fault)]
    return Section(header, body, Span(header.span.start, end))


def _doubt(path: list[Line]) -> None:
    for line in reversed(path):
        if line.is_unsure:
            break
        line.is_unsure = True


def _trees(lines: list[Line], faulty: list[Line]) -> list[Line]:
    roots: list[Line] = []
    path: list[Line] = []
    lost_track = False
    for index, line in enumerate(lines):
        if line.fault:
            if not (index and lines[index - 1].fault):
                faulty.append(line)
            lost_track = True
            if not line.depth and index + 1 < len(lines) and lines[index + 1].depth > 1:
                _doubt(path)
                continue
        while path and path[-1].depth >= line.depth:
            path.pop()
        if line.depth > (path[-1].depth + 1 if path else 0):
            gap = Line(line.span, line.depth - 1, fault="This line is indented too far: a line is missing above it.")
            if not lost_track:
                faulty.append(gap)
            lost_track = True
            (path[-1].children if path else roots).append(gap)
            path.append(gap)
            _doubt(path)
        if line.marker == "cut" and path:
            path[-1].is_cut = True
        elif line.marker != "cut":
            lost_track &= bool(path or line.fault)
            (path[-1].children if path else roots).append(line)
            path.append(line)
    return roots
