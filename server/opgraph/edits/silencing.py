"""Silences one finding with a comment."""

from __future__ import annotations

from opgraph.checks.findings import Finding
from opgraph.checks.silencing import DIRECTIVE
from opgraph.formats.base.writing import Writer
from opgraph.text.spans import Edit


def silence(writer: Writer, finding: Finding) -> list[Edit]:
    """The code joins a directive that already governs the line. Otherwise a new one goes above it."""
    text, offset = writer.text, finding.span.start
    start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
    line = text[start : len(text) if end < 0 else end]
    above = text[text.rfind("\n", 0, max(start - 1, 0)) + 1 : start].lstrip()
    found = DIRECTIVE.search(text, start, start + len(line)) or DIRECTIVE.match(text, start - len(above), start)
    if found:
        separator = ", " if found[1].strip() else ""
        return [Edit(found.end(1), found.end(1), separator + finding.code)]
    indent = line[: len(line) - len(line.lstrip(" \t"))]
    return [Edit(start, start, f"{indent}{writer.comment} opgraph: ignore[{finding.code}]{writer.newline}")]
