"""What a picture is asked to show."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from opgraph.picture.description import Centre


class Selection(NamedTuple):
    """What to show. Without `open`, `depth` or `budget`, it is an overview that fits a window."""

    open: Collection[str] | None = None
    depth: int | None = None
    centre: Centre | None = None
    weights: bool = False
    budget: int | None = None
    """Modules are opened for as long as there are at most so many boxes."""
    shape_arithmetic: bool = False
    query: str = ""
    match: int | None = None
    """The way to this match of the query is opened. Past the last one, the count begins again."""
    fault: int | None = None
    """The way to this one of the statements with faults is opened."""
    added: Collection[str] = ()
    changed: Collection[str] = ()
