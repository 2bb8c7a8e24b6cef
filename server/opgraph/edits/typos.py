"""Tells a typo from the name of something similar."""

from __future__ import annotations

import re

from rapidfuzz.distance import OSA

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]|[0-9]+|[^_]")
# Short words are too like each other for one letter to be a typo: Silu and Selu, Sinc and Sin, Splice and Slice.
_SHORTEST_WITH_A_LETTER_LOST = 4
_SHORTEST_WITH_A_WRONG_LETTER = 6


def is_obvious_typo(written: str, meant: str) -> bool:
    """Tells whether one name is surely a mistyping of the other, and not the name of something similar.

    Another number, another first letter or another word makes another name: Relu6, Gelu and LogRelu are not Relu.
    """
    written_words, meant_words = _WORD.findall(written), _WORD.findall(meant)
    if written.lower().replace("_", "") == meant.lower().replace("_", ""):
        # Underscores may be all that tells two numbers apart, as in h1_1 and h11.
        return list(filter(str.isdigit, written_words)) == list(filter(str.isdigit, meant_words))
    if len(written_words) != len(meant_words):
        return False
    pairs = zip(map(str.lower, written_words), map(str.lower, meant_words), strict=True)
    differing = [(typed, word) for typed, word in pairs if typed != word]
    return len(differing) == 1 and _is_mistyped_word(*differing[0])


def _is_mistyped_word(typed: str, word: str) -> bool:
    if not (typed + word).isalpha() or typed[0] != word[0] or OSA.distance(typed, word) != 1:
        return False
    is_swapped = sorted(typed) == sorted(word)
    is_doubled = any(typed == word[: i + 1] + word[i:] for i in range(1, len(word)))
    if is_swapped or is_doubled:
        return True
    # An ending often tells two names apart: gate and gates, Sin and Sinh.
    if typed[-1] != word[-1]:
        return False
    return len(word) >= (_SHORTEST_WITH_A_LETTER_LOST if len(typed) < len(word) else _SHORTEST_WITH_A_WRONG_LETTER)
