"""The words of a dump. One that could be misread is written as a JSON string."""

from __future__ import annotations

import json

VARIABLE_MARK = "(var)"
NO_NAME = "(noname)"
# On the first node, in a dump of another framework's model.
FRAMEWORK_KEY = "__framework__"


def spell_value(text: str) -> str:
    """An attribute's value runs to the end of its line, so it may hold spaces."""
    is_plain = text and text.isprintable() and text == text.strip() and not text.startswith('"')
    return text if is_plain else _in_quotes(text)


def spell_name(name: str) -> str:
    return _in_quotes(name) if " " in name or name in (VARIABLE_MARK, NO_NAME) else spell_value(name)


def _in_quotes(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def read_word(word: str) -> str:
    """Raises ValueError for a string that is not closed, or has a bad escape."""
    return str(json.loads(word, strict=False)) if word.startswith('"') else word
