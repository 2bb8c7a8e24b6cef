"""`# opgraph: ignore[code, code]` silences its own line or, standing alone, the next."""

from __future__ import annotations

import re

from opgraph.text.document import with_line_feeds

DIRECTIVE = re.compile(r"(?:#|//)[ \t]*opgraph:[ \t]*ignore[ \t]*\[([^\]\r\n]{0,500})\]", re.IGNORECASE)


class Silencer:
    def __init__(self, text: str) -> None:
        self._text = with_line_feeds(text)
        self._line = (0, -1)
        self._codes: set[str] = set()

    def silences(self, code: str, offset: int) -> bool:
        """Tells whether a comment silences the code here. It is quickest when asked in the order of the text."""
        text = self._text
        if not self._line[0] <= offset <= self._line[1]:
            start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
            self._line = (start, len(text) if end < 0 else end)
            above = text[text.rfind("\n", 0, max(start - 1, 0)) + 1 : start]
            directives = [_directive_in(text, *self._line), DIRECTIVE.match(above.lstrip())]
            self._codes = {code.strip().lower() for found in directives if found for code in found[1].split(",")}
        return code in self._codes


def _directive_in(text: str, start: int, end: int) -> re.Match[str] | None:
    """A line may hold all of a model's weights, and `find` passes over those many times as fast as a pattern does."""
    comments = [at for at in (text.find("#", start, end), text.find("//", start, end)) if at >= 0]
    return DIRECTIVE.search(text, min(comments), end) if comments else None
