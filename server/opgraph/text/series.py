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


def series_in(names: Iterable[str]) -> list[Series]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(without_numbers(name), []).append(name)
    return [Series(_shown(group), len(group)) for group in groups.values()]


def _shown(names: list[str]) -> str:
    first, last = names[0], names[-1]
    if len(names) == 1:
        return first
    folder = first[: first.rfind("/") + 1]
    return f"{first}{',' if len(names) == 2 else ' …'} {last.removeprefix(folder)}"
