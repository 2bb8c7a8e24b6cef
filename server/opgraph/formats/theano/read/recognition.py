"""Telling a dump from any other text. It must begin as one: a page or a log that quotes a dump is none."""

from __future__ import annotations

from itertools import islice, pairwise

from opgraph.formats.theano.read.labels import looks_like_operator, printed_type
from opgraph.formats.theano.read.lines import ID, Line, read_lines

_HEAD = 64 * 1024
_LINES_JUDGED = 12


def has_ids(text: str) -> bool:
    return bool(ID.search(text, 0, _HEAD))


def is_dump(text: str) -> bool:
    head, with_ids = text[:_HEAD], has_ids(text)
    if not (with_ids or " └─ " in head or " ├─ " in head or "\n |" in head):
        return False
    lines = list(islice(read_lines(head, with_ids=with_ids), _LINES_JUDGED))
    sound = [line for line in lines if not line.fault]
    if not sound:
        return False
    if lines[0].depth:
        # The first line is lost, so the others must leave no doubt.
        return with_ids and len(sound) == len(lines) > 1 and any(map(_is_typed, lines))
    if not with_ids:
        return len(sound) == len(lines) and _is_tree_of_operators(lines)
    if len(lines) == 1:
        return _is_typed(lines[0])
    # One line may be half-typed. If it is the first, its inputs must follow, or it is the text around a quotation.
    if len(lines) - len(sound) > 1 or (lines[0].fault and not lines[1].depth):
        return False
    if any(map(_is_typed, sound)) or any(line.marker == "input" for line in sound):
        return True
    # Any tree may number its items, but few letter them.
    lettered = all(line.id.isupper() and line.id.isalpha() for line in sound if line.id)
    return any(line.depth and line.id for line in sound) and (lettered or any(map(_is_operator, sound)))


def _is_typed(line: Line) -> bool:
    return printed_type(line.type, line.shape) is not None


def _is_operator(line: Line) -> bool:
    return line.name == "" or looks_like_operator(line.label)


def _is_tree_of_operators(lines: list[Line]) -> bool:
    """Without ids, a dump looks much like any other tree."""
    parents = [line for line, below in pairwise(lines) if below.depth > line.depth]
    if len(lines) < 2 or lines[1].depth != 1:
        return False
    known = sum(_is_operator(line) or _is_typed(line) for line in parents)
    return 2 * known > len(parents) and (known > 1 or lines[0].name == "" or _is_typed(lines[0]))
