"""How textproto and JSON spell the same things. A token is a whole scalar field, or one bracket with its key."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from opgraph.syntax import scalars
from opgraph.syntax.schema import FieldType

CLOSERS = {"{": "}", "<": ">", "[": "]"}
# A string of more characters than this is not copied out by the tokeniser.
SHORT_STRING = 16_384


class Dialect(NamedTuple):
    is_json: bool
    blank: re.Pattern[str]
    gap: re.Pattern[str]
    """All that may stand between a value and the next token."""
    token: re.Pattern[str]
    """Groups: key, plain string, word, opener, closer, start and end of any other string, separator."""
    key: re.Pattern[str]
    """A key and its colon, for a field that is no whole token."""
    foothold: re.Pattern[str]
    """Where reading can go on after an error."""
    word: Callable[[str, FieldType | None], Any]
    string: Callable[[str, FieldType | None], Any]


def _quoted(quote: str) -> str:
    return rf"{quote}[^{quote}\\\n]*+(?>\\.[^{quote}\\\n]*+)*+{quote}"


def _token(blank: str, key: str, string: str, after_string: str, word: str, brackets: str, separator: str) -> str:
    return (
        rf"(?:{key})?"
        rf'(?:"([^"\\\n]{{0,{SHORT_STRING}}}+)"{after_string}|{word}|{brackets}|(){string}(){after_string})'
        rf"{blank}(?:({separator}){blank})?"
    )


_TEXTPROTO_BLANK = r"\s*+(?>(?:#|//)[^\r\n]*+\s*+)*+"
_PIECE = f"""(?:{_quoted('"')}|{_quoted("'")})"""
LEADING_PIECES = re.compile(rf"(?>{_PIECE}{_TEXTPROTO_BLANK}(?={_PIECE}))++")
"""All but the last of a textproto string's quoted pieces."""


def _textproto() -> Dialect:
    blank, piece = _TEXTPROTO_BLANK, _PIECE
    name = r"[A-Za-z_]\w*+|\[[ \t]*+[A-Za-z_][\w./%-]*+[ \t]*+\]"
    token = _token(
        blank,
        key=rf"({name}){blank}(?::{blank}|(?=[{{<\[]))",
        string=rf"{piece}(?>{blank}{piece})*+",
        # A word that touches a closing quote and is no key shows that this quote opens the next string.
        after_string=rf"""(?![\w/]++(?!\s*+[:{{<\[])(?<!//)|{blank}{piece})""",
        word=r"((?:-\s*+|\+)?[\w.][\w.+-]*+)(?![ \t]*+[:{<])",
        brackets=r"([{<\[])|([}>\]])",
        separator="[,;]",
    )
    return Dialect(
        False,
        re.compile(blank),
        re.compile(f"{blank}(?:[,;]{blank})?"),
        re.compile(token),
        re.compile(rf"({name})[ \t]*+(:?)[ \t]*+"),
        re.compile(r"\n|(?<=[ \t,;{}])[a-z_]\w*+(?::[ \t\"]|[ \t]?\{)"),
        scalars.textproto_word,
        scalars.textproto_string,
    )


def _json() -> Dialect:
    blank = r"\s*+(?>//[^\r\n]*+\s*+)*+"
    string = _quoted('"')
    token = _token(
        blank,
        key=rf"({string}){blank}:{blank}",
        string=string,
        after_string=r'(?![\w"]|\s*+:)',
        word=r"([\w.+-]++)(?![ \t]*+[:\"])",
        brackets=r"([{\[])|([}\]])",
        separator=",",
    )
    return Dialect(
        True,
        re.compile(blank),
        re.compile(f"{blank}(?:,{blank})?"),
        re.compile(token),
        re.compile(rf"({string}|[A-Za-z_]\w*+)[ \t]*+(:?)[ \t]*+"),
        re.compile(r'\n|(?:\{\s?)?"\w++"[ \t]*+:'),
        scalars.json_word,
        scalars.json_string,
    )


@cache
def dialect_of(syntax: str) -> Dialect:
    return _json() if syntax == "json" else _textproto()
