"""Shortens exporters' long names without loss: a run of rows states the start that its names share only once."""

from __future__ import annotations

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

ELLIPSIS = "…"
_STEP_END = re.compile(r"/|\.(?![0-9])")
_SHORTEST_PREFIX = 8
_LONGEST_PREFIX = 200
# To be worth its heading, a prefix must save this many characters.
_HEADING_COST = 150
_CHOICES_KEPT = 3


class _Choice(NamedTuple):
    """One way to give prefixes to the rows so far."""

    saving: int
    prefix: str
    first_row: int
    earlier: _Choice | None


def shortened(name: str, prefix: str) -> str:
    return ELLIPSIS + name.removeprefix(prefix) if prefix and name.startswith(prefix) else name


def choose_prefixes(rows: Sequence[Sequence[str]]) -> list[str]:
    """Gives a prefix, or "", for each row of names. A beam search finds those that save the most characters."""
    choices = [_Choice(0, "", 0, None)]
    for index, names in enumerate(rows):
        best = choices[0]
        after_heading = best.saving - _HEADING_COST
        own = [*_prefixes(names[0]), *_prefixes(max(names, key=len))]
        candidates = {prefix: _Choice(after_heading, prefix, index, best) for prefix in own}
        for rank, choice in enumerate(choices):
            # A prefix that this row has is kept whatever its rank, since it takes some rows to pay for its heading.
            if choice.saving > after_heading and (rank < _CHOICES_KEPT or choice.prefix in own):
                candidates[choice.prefix] = choice
        choices = [
            _Choice(saving + _saving(names, prefix), prefix, first_row, earlier)
            for saving, prefix, first_row, earlier in candidates.values()
        ]
        choices.sort(key=attrgetter("saving"), reverse=True)
    prefixes = [""] * len(rows)
    end = len(rows)
    run: _Choice | None = choices[0]
    while run is not None:
        prefixes[run.first_row : end] = [run.prefix] * (end - run.first_row)
        end, run = run.first_row, run.earlier
    return prefixes


def _prefixes(name: str) -> list[str]:
    return [name[: step.end()] for step in _STEP_END.finditer(name, _SHORTEST_PREFIX - 1, _LONGEST_PREFIX)]


def _saving(names: Sequence[str], prefix: str) -> int:
    """The row's own name, which is first, breaks ties. So a row stands under its own module's heading."""
    if not prefix:
        return 0
    shortened_names = sum(name.startswith(prefix) for name in names)
    return (len(prefix) - len(ELLIPSIS)) * shortened_names + names[0].startswith(prefix)
