"""What a format makes of a runtime's error text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opgraph.graph.model import Node


class Lead(NamedTuple):
    """The statements that one error may mean. Of several, the text does not tell which."""

    statements: Sequence[Node]
    reason: str
    """Sentences on how they were found or, if there are none, on why not."""
    is_sure: bool = False
    """The text leaves no doubt that it means one of them. Otherwise they are only likely.

    With no statements, it surely means none.
    """
    merged: Sequence[Node] = ()
    """Nodes that an optimiser may have made one with them."""
    shapes: Mapping[int, tuple[int, ...]] = {}
    """The shapes that the text gives for the operands, by their position."""
    is_doubtful: bool = False
    """They are not even likely: the text may well be about another model."""
