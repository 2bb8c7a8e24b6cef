"""Lays text out in columns. Widths are counted in a terminal's cells, of which a character may take two."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells

from opgraph.text.names import printable

GAP = 2
# A few long cells must not widen a column for every row. These are the shares of rows that it may be made to hold.
_SHARES = (1.0, 0.99, 0.97, 0.94, 0.9)
# A column grows by up to this much more, if it then holds more cells.
_SLACK = 3
_AFTER_COMMA = re.compile(r"(?<=,) ")


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Gives a table that is as wide as it needs to be. Columns with nothing in them are left out."""
    cells = [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    return "\n".join(whole_table(headers, cells))


def whole_table(headers: Sequence[str], rows: Sequence[Sequence[str]], limit: int = 0) -> list[str]:
    """Gives the lines of a table with one line for each row, or none if it would be wider than a limit other than 0."""
    columns = Columns(headers, rows)
    columns.widths = [max(width, len(headers[i]) + GAP) for i, width in zip(columns.kept, columns.widths, strict=True)]
    header, rule = columns.heading()
    if 0 < limit < len(rule):
        return []
    return [header, rule, *map(columns.line, rows)]


class Columns:
    """The widths of a table's columns. The cells must be printable."""

    def __init__(self, headers: Sequence[str], rows: Sequence[Sequence[str]], ends_in_list: bool = False) -> None:
        """With `ends_in_list`, the cells under the last header are lists, which may wrap at their commas."""
        self.kept = [i for i in range(len(headers)) if any(row[i] for row in rows)]
        self._headers = headers
        self._rows = rows
        self._list_column = len(headers) - 1 if ends_in_list else None
        self._sizes = {i: sorted(width_of(row[i]) for row in rows) for i in self.kept}
        self.widths = [self._holding(i, 1.0) for i in self.kept]

    def _holding(self, column: int, share: float) -> int:
        """Gives the width that holds a share of a column's cells, and those that are only a little longer."""
        sizes = self._sizes[column]
        most = bisect_right(sizes, _quantile(sizes, share) + _SLACK)
        return max(len(self._headers[column]), sizes[most - 1])

    def fit(self, width: int) -> bool:
        """Narrows the columns to a width, and tells whether nine in ten cells of each still fit."""
        *others, last = self.kept
        if last == self._list_column:
            least = usual_width(max(comma_items(row[last]), key=width_of) for row in self._rows)
        else:
            least = _quantile(self._sizes[last], _SHARES[-1])
        for share in _SHARES:
            widths = [self._holding(i, share) for i in others]
            room = width - sum(widths) - GAP * len(widths)
            if room >= max(least, len(self._headers[last])):
                self.widths = [*widths, min(room, self._holding(last, 1.0))]
                return True
        return False

    def heading(self) -> list[str]:
        return [self.line(self._headers), (" " * GAP).join("-" * width for width in self.widths)]

    def line(self, row: Sequence[str]) -> str:
        cells = (padded(row[i], width + GAP) for i, width in zip(self.kept, self.widths, strict=True))
        return "".join(cells).rstrip()

    def lines(self, row: Sequence[str], width: int) -> list[str]:
        """Gives a row within a width."""
        lines, start = [""], 0
        for i, column in zip(self.kept, self.widths, strict=True):
            if row[i]:
                lines = beside(lines, row[i], start, width, is_list=i == self._list_column)
            start += column + GAP
        return lines


def width_of(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def ending(text: str, width: int) -> str:
    """Gives the text or, if it is too wide, three dots and as much of its end as fits."""
    if width_of(text) <= width:
        return text
    end = text[-width:]
    while end and width_of(f"...{end}") > width:
        end = end[1:]
    return f"...{end}"


def usual_width(cells: Iterable[str], share: float = _SHARES[-1]) -> int:
    """Gives the width that holds a share of some cells."""
    return _quantile(sorted(map(width_of, cells)) or [0], share)


def comma_items(text: str) -> list[str]:
    """Splits a list at the spaces after its commas."""
    return _AFTER_COMMA.split(text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def _quantile(ascending: Sequence[int], share: float) -> int:
    return ascending[min(int(len(ascending) * share), len(ascending) - 1)]


def wrapped(text: str, width: int) -> list[str]:
    """Breaks a text after commas if it can, otherwise at spaces, and inside a word only if that is too long."""
    if width_of(text) <= width:
        return [text]
    lines: list[str] = []
    for piece in _pieces(text, width):
        if lines and width_of(lines[-1]) + 1 + width_of(piece) <= width:
            lines[-1] += f" {piece}"
        else:
            lines += chop_cells(piece, width) if width_of(piece) > width else [piece]
    return lines


def _pieces(text: str, width: int) -> Iterator[str]:
    for item in comma_items(text):
        yield from [item] if width_of(item) <= width else item.split(" ")


def beside(lines: Sequence[str], cell: str, column: int, width: int, is_list: bool = False) -> list[str]:
    """Adds a cell to the last line. What is there already pushes it to the right or, failing that, a line down."""
    *above, last = lines
    free = width_of(last) + GAP if last else 0
    if max(column, free) + width_of(cell) <= width:
        return [*above, padded(last, max(column, free)) + cell]
    # A name or a type that is too long for the rest of the line starts further left, so that it stays whole.
    longest = max(map(width_of, comma_items(cell) if is_list else [cell]))
    indent = min(column, max(width - longest, GAP))
    first, *rest = wrapped(cell, width - indent)
    if free > indent:
        above, last = [*above, last], ""
    return [*above, padded(last, indent) + first, *(" " * indent + part for part in rest)]


def flowed(start: Sequence[str], parts: Iterable[str], width: int, indent: int) -> list[str]:
    """Adds parts to the last of some lines, and begins an indented line for each part that does not fit there."""
    lines = list(start)
    for part in parts:
        if width_of(lines[-1]) + 1 + width_of(part) <= width:
            lines[-1] += f" {part}"
        else:
            lines += [" " * indent + line for line in wrapped(part.lstrip(), width - indent)]
    return lines
