"""Phrases that messages share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.text.names import quoted

_LEAST_SIMILARITY = 75


def listed(words: Sequence[str], conjunction: str = "or") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """A sentence to append that offers the nearest name, or nothing."""
    from rapidfuzz import fuzz, process

    best = process.extractOne(
        name, list(candidates), scorer=fuzz.ratio, processor=str.lower, score_cutoff=_LEAST_SIMILARITY
    )
    return f" Did you mean {quoted(best[0])}?" if best else ""
