"""Telling the user, in a few lines, what was done to many nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.targets.remedies import Substitution
from opgraph.text.names import counted, printable

_MOST_LISTED = 5


class Deed(NamedTuple):
    """What was done to one node."""

    operator: str
    substitution: Substitution | None = None
    """It is None if the node was written with other operators."""


def tell_deeds(draft: Draft, deeds: Sequence[Deed]) -> None:
    if replaced := [deed for deed in deeds if deed.substitution is None]:
        draft.changes.append(f"Wrote {_nodes(replaced)} with other operators.")
    for change in filter(None, dict.fromkeys(deed.substitution for deed in deeds)):
        nodes = _nodes(deed for deed in deeds if deed.substitution == change)
        draft.changes.append(f"Put casts around {nodes}, to compute in {change.new} in place of {change.old}.")
        if change.loses_precision:
            draft.notes.append(f"Precision is lost in {nodes}: {change.new} is used in place of {change.old}.")
        elif not change.is_exact:
            draft.notes.append(f"Precision is higher in {nodes}: {change.new} is used in place of {change.old}.")


def _nodes(deeds: Iterable[Deed]) -> str:
    """Gives words such as "12 Gelu nodes" or "13 nodes (12 Gelu, 1 Trilu)"."""
    operators = Counter(printable(deed.operator) for deed in deeds)
    if len(operators) == 1:
        return counted(operators.total(), f"{next(iter(operators))} node")
    words = [f"{count:,} {name}" for name, count in operators.most_common(_MOST_LISTED)]
    if len(operators) > _MOST_LISTED:
        words.append("...")
    return f"{operators.total():,} nodes ({', '.join(words)})"
