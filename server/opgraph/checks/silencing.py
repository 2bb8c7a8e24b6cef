"""`# opgraph: ignore[code, code]` silences its own line or, standing alone, the next."""

from __future__ import annotations

import re

from opgraph.text.pieces import PieceTable

DIRECTIVE = re.compile(r"(?:#|//)[ \t]*opgraph:[ \t]*ignore[ \t]*\[([^\]\r\n]{0,500})\]", re.IGNORECASE)


class Silencer:
    def __init__(self, content: PieceTable) -> None:
        self._content = content
        self._line_end = "\n" if content.find("\n") >= 0 else "\r"
        self._line = (0, -1)
        self._codes: set[str] = set()

    def silences(self, code: str, offset: int) -> bool:
        """Tells whether a comment silences the code here. It is quickest when asked in the order of the text."""
        content, line_end = self._content, self._line_end
        if not self._line[0] <= offset <= self._line[1]:
            start, end = content.rfind(line_end, offset) + 1, content.find(line_end, offset)
            self._line = (start, len(content) if end < 0 else end)
            above = content.between(content.rfind(line_end, max(start - 1, 0)) + 1, start)
            directives = [_directive_in(content.between(*self._line)), DIRECTIVE.match(above.lstrip())]
            self._codes = {code.strip().lower() for found in directives if found for code in found[1].split(",")}
        return code in self._codes


def _directive_in(line: str) -> re.Match[str] | None:
    """A line may hold all of a model's weights, and `find` passes over those many times as fast as a pattern does."""
    comments = [at for at in (line.find("#"), line.find("//")) if at >= 0]
    return DIRECTIVE.search(line, min(comments)) if comments else None
