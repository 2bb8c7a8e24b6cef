"""Text with a little structure, shown as Markdown or plain. Whatever a model says stays text in both."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias
from urllib.parse import quote

from opgraph.text.names import printable

_LONGEST_CODE = 400
_LONGEST_TEXT = 2_000
_MOST_LINES = 24
# A colon or a dot is escaped only where it would make a link of bare text; an underscore not inside a word.
_SPECIAL = re.compile(r"[\\`*\[\]<>&|~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^\s*[-+=]")
_BACKTICKS = re.compile(r"`+")


class InlineCode(NamedTuple):
    text: str


class Link(NamedTuple):
    text: str
    url: str


Inline: TypeAlias = str | InlineCode | Link
Line: TypeAlias = Sequence[Inline]


class Paragraph(NamedTuple):
    line: Line


class Bullets(NamedTuple):
    lines: Sequence[Line]


class CodeBlock(NamedTuple):
    lines: Sequence[str]


Block: TypeAlias = Paragraph | Bullets | CodeBlock


def listed(lines: Iterable[Line], separator: str = ", ") -> list[Inline]:
    return [piece for line in lines for piece in (separator, *line)][1:]


def with_code(sentence: str) -> Line:
    """Marks up one of our own sentences, in which `code` stands in backticks."""
    return [InlineCode(piece) if index % 2 else piece for index, piece in enumerate(sentence.split("`"))]


def as_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_markdown_block, _merged(blocks))))


def as_plain_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_plain_block, _merged(blocks))))


def _merged(blocks: Sequence[Block]) -> Iterator[Block]:
    """Two lists in a row would be shown as one, with gaps between all its items."""
    for is_list, run in groupby(blocks, key=lambda block: isinstance(block, Bullets)):
        if is_list:
            yield Bullets([line for block in run if isinstance(block, Bullets) for line in block.lines])
        else:
            yield from run


def _markdown_block(block: Block) -> str:
    if isinstance(block, CodeBlock):
        text = _plain_block(block)
        fence = _fence(text, 3)
        return f"{fence}text\n{text}\n{fence}"
    if isinstance(block, Paragraph):
        return "".join(map(_markdown_inline, block.line))
    return "\n".join("- " + "".join(map(_markdown_inline, line)) for line in block.lines)


def _markdown_inline(piece: Inline) -> str:
    if isinstance(piece, Link):
        return f"[{_markdown_inline(piece.text)}]({quote(piece.url, safe=':/#%?=&')})"
    if isinstance(piece, str):
        return _SPECIAL.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", _cut(piece, _LONGEST_TEXT))
    text = _cut(piece.text, _LONGEST_CODE) or " "
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def _plain_block(block: Block) -> str:
    if isinstance(block, CodeBlock):
        lines = [_cut(line.expandtabs(4), _LONGEST_CODE) for line in block.lines[:_MOST_LINES]]
        return "\n".join([*lines, "..."] if len(block.lines) > _MOST_LINES else lines)
    if isinstance(block, Paragraph):
        return "".join(map(_plain_inline, block.line))
    return "\n".join("- " + "".join(map(_plain_inline, line)) for line in block.lines)


def _plain_inline(piece: Inline) -> str:
    if isinstance(piece, Link):
        return printable(piece.text if piece.url.startswith("file:") else f"{piece.text}: {piece.url}")
    return _cut(piece, _LONGEST_TEXT) if isinstance(piece, str) else _cut(piece.text, _LONGEST_CODE)


def _cut(text: str, longest: int) -> str:
    return printable(text if len(text) <= longest else text[:longest] + "...")
