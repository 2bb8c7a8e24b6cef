"""Where a faulty statement ends, and what can be saved of it.

Line ends and indentation mean nothing to the grammar, so they are consulted only here, after an error.
"""

from __future__ import annotations

import re

from opgraph.diagnostics import codes
from opgraph.formats.onnx.read.textual.tokens import (
    COMMENT,
    LINE_STRING,
    SPACE,
    WORD,
    ParseError,
    Scanner,
    indent_at,
    line_end,
)
from opgraph.formats.onnx.read.textual.types import TYPE_WORD
from opgraph.text.names import printable
from opgraph.text.spans import Span

_BLANK = r"[ \t]*+"
_LOOSE_NAME = rf"(?>{LINE_STRING}|[\w/.:-]{{1,500}}+)"
_LABEL = rf"\[{_BLANK}{_LOOSE_NAME}?+{_BLANK}\]"
_SIGNATURE = rf"\({_BLANK}(?:{TYPE_WORD}[ \[(]|[^()\r\n]*+\){_BLANK}=>)"
NODE_START = re.compile(
    rf"(?>{_LABEL}{_BLANK})?+(?>{_LOOSE_NAME}?+{_BLANK},{_BLANK}){{0,200}}+{_LOOSE_NAME}?+{_BLANK}={_BLANK}"
    rf"(?!{TYPE_WORD})(?=[A-Za-z_\"])(?>[\w.:]++|{LINE_STRING})++{_BLANK}(?!{_SIGNATURE})[(<]"
)
_ASSIGNMENT = re.compile(rf'{_LABEL}|[\w"][^=()<>\r\n]{{0,2000}}+=(?!>)')
FUNCTION_START = re.compile(
    rf"<{SPACE}(?:domain|opset_import|overload|doc_string){_BLANK}:{_BLANK}[\"\[]"
    rf"|(?<![^\r\n]){_LOOSE_NAME}{_BLANK}(?><[^<>\r\n]*+>{_BLANK})?+{_SIGNATURE}"
)
NEXT_ATTRIBUTE = re.compile(
    rf">|,?+{SPACE}{WORD}{_BLANK}(?::{_BLANK}graph{_BLANK}=|={_BLANK}{WORD}{_BLANK}{_SIGNATURE})"
)
"""What follows a body, and so shows that its closing brace is missing."""

_ON_ONE_LINE = r"(?>[-+0-9.eE, \t]++|inf|nan)*+"
_NODE_MARKS = re.compile(
    rf"{LINE_STRING}|{COMMENT}|[-0-9]{_ON_ONE_LINE}\}}?|\w++|(?P<mark>=>|[{{}}]|[\r\n)>;]{_BLANK})"
)
_VALUE_MARKS = re.compile(
    rf"{LINE_STRING}|{COMMENT}|\{{[-+0-9.eE,\s]*+\}}|(?P<mark>map\(++\w*+,++|=>?|[\r\n,]\s*+|[][(){{}}<>])"
)
BODY_LINE = re.compile(r"[^\r\n]{0,2000}?(?:=>|\{[ \t]*+[\r\n])")
_TYPE_START = re.compile(TYPE_WORD)
DATA_START = re.compile(r'\{++(?:"|\s*+(?:[-0-9.]|inf\b|nan\b))')
_LAST_NAME = re.compile(rf"(?:{WORD}|{LINE_STRING})(?:\)|,{_BLANK}{TYPE_WORD})")
_MORE_ON_LINE = re.compile(rf"{_BLANK}\S")
_AFTER_BODY = re.compile(r"\}\s*+[>,]")
_QUOTES = re.compile(rf'{LINE_STRING}|{COMMENT}|(?P<open>"[^\r\n]*+)')
_UNQUOTED_NAME = re.compile(rf"{LINE_STRING}|(?P<name>[^\s,=()<>\[\]{{}}\"';#@?]++)")
_PLAIN = re.compile(rf"{WORD}|[-+.0-9eE]++|[^\w]++|{WORD}:(?:{WORD})?")
_OUTPUTS = re.compile(rf"(?>\[(?>{LINE_STRING}|[^\]\r\n=])*+\]|\[\S*+)?+(?P<names>[^=\r\n]*+)(?P<equals>=?)")
_LISTED_NAME = re.compile(r'"(?P<quoted>[^"\r\n]*+)"|(?P<bare>[^\s,="\'()<>\[\]{};]++)')


def node_end(cursor: Scanner, start: int) -> int:
    """Finds where the next statement, or the end of the graph, seems to be."""
    text, indent = cursor.text, indent_at(cursor.text, start)
    open_bodies = 0
    has_body = body_due = in_data = False
    for found in _NODE_MARKS.finditer(text, start, cursor.end):
        mark, at, after = found["mark"], found.start(), found.end()
        if mark is None:
            in_data = in_data and not found[0].endswith("}")
        elif mark == "=>":
            has_body = body_due = True
        elif mark == "{":
            before = text[max(at - 2, start) : at].strip()
            in_data = before == "=" or not (body_due or before in (")", ">"))
            if not in_data:
                open_bodies, has_body, body_due = open_bodies + 1, True, False
        elif mark == "}":
            own_indent = indent_at(text, at)
            outdented = indent is not None and own_indent is not None and own_indent < indent
            if in_data and own_indent is None:
                in_data = False
            elif open_bodies and not outdented:
                open_bodies -= 1
            elif at > start and (outdented or not _continues_statement(cursor, at, own_indent, indent)):
                return _noted(cursor, at, at + 1)
        elif mark[0] not in "\r\n":
            if not open_bodies and text[after : after + 1] != "," and NODE_START.match(text, after, cursor.end):
                return _noted(cursor, after)
        elif FUNCTION_START.match(text, after, cursor.end):
            return _noted(cursor, after, after + 1)
        elif indent and (indent_at(text, after) or 0) <= indent:
            # Indentation outranks braces, since one of those may be what is missing.
            half_typed = _ASSIGNMENT.match(text, after, cursor.end) and not NEXT_ATTRIBUTE.match(text, after)
            if NODE_START.match(text, after, cursor.end) or (half_typed and not open_bodies):
                return _noted(cursor, after)
        elif not open_bodies and not (indent and has_body) and NODE_START.match(text, after, cursor.end):
            has_body = bool(indent and BODY_LINE.match(text, after, cursor.end))
            if not has_body:
                return _noted(cursor, after)
    return _noted(cursor, cursor.end)


def _continues_statement(cursor: Scanner, brace: int, own_indent: int | None, indent: int | None) -> bool:
    """Tells whether an unmatched closing brace belongs to the faulty statement, and not to the graph around it."""
    if indent is None:
        return False
    if own_indent is None:
        return cursor.text[brace - 1] == "}" or bool(_MORE_ON_LINE.match(cursor.text, brace + 1))
    return own_indent > indent or (indent > 0 and bool(_AFTER_BODY.match(cursor.text, brace, cursor.end)))


def _noted(cursor: Scanner, end: int, looked_past: int | None = None) -> int:
    cursor.looked_at(end if looked_past is None else Scanner(cursor.text, looked_past).position)
    return end


def value_end(cursor: Scanner, start: int, closer: str) -> int:
    """Where the comma after a faulty input, output or initializer is, or else what follows it."""
    text = cursor.text
    brackets = parentheses = 0
    in_data = False
    for found in _VALUE_MARKS.finditer(text, start, cursor.end):
        mark, at, after = found["mark"] or " ", found.start(), found.end()
        if mark[0] == ",":
            if not (brackets or parentheses or in_data) or _TYPE_START.match(text, after):
                return _noted(cursor, at, after)
        elif mark[0] in "\r\n":
            if _TYPE_START.match(text, after) or NODE_START.match(text, after, cursor.end):
                return _noted(cursor, after)
        elif "(" in mark:
            parentheses += 1
        elif mark == ")" and parentheses:
            parentheses -= 1
        elif mark in ("[", "]"):
            brackets = brackets + 1 if mark == "[" else max(brackets - 1, 0)
        elif mark == "=" or (mark == "{" and (DATA_START.match(text, at) or "=" in text[max(at - 2, start) : at])):
            in_data = True
        elif mark == "=>" or (mark == "{" and at > start) or (mark == closer and closes_list(cursor, at, closer)):
            return _noted(cursor, at, at + 1)
    return _noted(cursor, cursor.end)


def closes_list(cursor: Scanner, offset: int, closer: str) -> bool:
    """A bracket that is followed by more of the list is one too many."""
    if not cursor.text.startswith(closer, offset, cursor.end):
        return False
    following = Scanner(cursor.text, offset + 1)
    return not (following.at((",", closer)) or following.sees(_LAST_NAME)) or following.position >= cursor.end


def trimmed(text: str, start: int, end: int) -> int:
    return start + len(text[start:end].rstrip())


def explain(text: str, error: ParseError, span: Span) -> ParseError:
    """Gives the likely cause of an error in a statement, where the parser saw only a symptom."""
    if error.code != codes.SYNTAX:
        return error
    for found in _QUOTES.finditer(text, *span):
        if found["open"] and found.start() <= line_end(text, error.span.end, span.end):
            return ParseError("A double quote on this line has no partner.", Span(*found.span()))
    at = error.span.start
    if not error.wanted:
        return error
    if text.startswith(";", at):
        return ParseError("ONNX text has no semicolons. Remove this one.", error.span, group="semicolon")
    if text.startswith(("'", "\u201c", "\u2018"), at):
        return ParseError('Names and strings go in straight double quotes (").', error.span)
    for found in _UNQUOTED_NAME.finditer(text, *span):
        name = found["name"]
        if found.start() > at:
            break
        if name and at < found.end() and (not _PLAIN.fullmatch(name) or (name.isdigit() and "name" in error.wanted)):
            message = f'A name that is not just letters, digits and _ needs double quotes: "{printable(name[:200])}".'
            if name[0].isdigit():
                message = f'A name that begins with a digit needs double quotes: "{printable(name[:200])}".'
            return ParseError(message, Span(*found.span()))
    return error


def likely_outputs(text: str, span: Span) -> list[tuple[str, Span]]:
    """Gives the names on the left of a statement that could not be read as far as its `=`."""
    found = _OUTPUTS.match(text, *span)
    if found is None or not (found["equals"] or indent_at(text, span.start) is not None):
        return []
    names = _listed_names(text, *found.span("names"))
    if found["equals"]:
        return names
    # Without an `=`, the names end where the commas do.
    for count in range(1, len(names)):
        if "," not in text[names[count - 1][1].end : names[count][1].start]:
            return names[:count]
    return names


def likely_value_name(text: str, span: Span) -> tuple[str, Span] | None:
    """Gives the last name before any data."""
    stops = [found for mark in "={" if (found := text.find(mark, *span)) >= 0]
    names = _listed_names(text, span.start, min(stops, default=span.end))
    if not names or _TYPE_START.fullmatch(names[-1][0]) or "]" in text[names[-1][1].end : min(stops, default=span.end)]:
        return None
    return names[-1]


def _listed_names(text: str, start: int, end: int) -> list[tuple[str, Span]]:
    found = _LISTED_NAME.finditer(text, start, end)
    return [(name["bare"] or name["quoted"], Span(*name.span())) for name in found]
