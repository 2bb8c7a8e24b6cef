"""Names that differ only in their numbers, such as those of repeated layers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

_NUMBER = re.compile(r"[._]?[0-9]+")


class Series(NamedTuple):
    text: str
    """It is one name, or words such as `encoder/layer.0 … layer.11`."""
    length: int


def without_numbers(name: str) -> str:
    """Also drops the dot or underscore before a number, since exporters call the first of a series `conv` alone."""
    return _NUMBER.sub("", name)


def before_numbers(name: str) -> str:
    """Gives what comes before a name's first number, or nothing if it has none."""
    number = _NUMBER.search(name)
    return name[: number.start()] if number else ""


def series_in(names: Iterable[str], separators: str = "/") -> list[Series]:
    """The last name of a series is shown without the steps that it shares with the first. A separator ends a step."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(without_numbers(name), []).append(name)
    return [Series(_shown(group, separators), len(group)) for group in groups.values()]


def _shown(names: list[str], separators: str) -> str:
    first, last = names[0], names[-1]
    if len(names) == 1:
        return first
    ends = (end for end, character in enumerate(first, 1) if character in separators)
    start = max((end for end in ends if last.startswith(first[:end])), default=0)
    return f"{first}{',' if len(names) == 2 else ' …'} {last[start:]}"
