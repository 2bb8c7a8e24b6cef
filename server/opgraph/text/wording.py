"""Phrases that messages share, and the search for the name that was probably meant."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.text.names import quoted


def listed(words: Sequence[str], conjunction: str = "or") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def nearest_name(name: str, candidates: Iterable[str], least_similarity: int = 75, ignore_case: bool = True) -> str:
    """Gives the candidate that is spelt most like the name, or "" if none is near. Similarity is in percent."""
    from rapidfuzz import fuzz, process

    processor = str.lower if ignore_case else None
    best = process.extractOne(
        name, sorted(candidates), scorer=fuzz.ratio, processor=processor, score_cutoff=least_similarity
    )
    return best[0] if best else ""


def did_you_mean(meant: str) -> str:
    """Gives a sentence to append that offers a name, or "" for no name."""
    return f" Did you mean {quoted(meant)}?" if meant else ""


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """Gives a sentence to append that offers the nearest name, for a message that has no fix."""
    return did_you_mean(nearest_name(name, candidates))
