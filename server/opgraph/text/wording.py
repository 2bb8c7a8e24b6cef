"""Phrases that messages share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from opgraph.text.names import quoted

_LEAST_SIMILARITY = 75
_SUGGESTION = re.compile(r" Did you mean '(.*?)'\?")


def listed(words: Sequence[str], conjunction: str = "or") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """A sentence to append that offers the nearest name, or nothing."""
    from rapidfuzz import fuzz, process

    best = process.extractOne(
        name, sorted(candidates), scorer=fuzz.ratio, processor=str.lower, score_cutoff=_LEAST_SIMILARITY
    )
    return f" Did you mean {quoted(best[0])}?" if best else ""


def suggested_in(message: str) -> str:
    """The name that a message suggests, or nothing. Operators' rules give their suggestions only in words."""
    found = _SUGGESTION.search(message)
    return found[1] if found else ""
