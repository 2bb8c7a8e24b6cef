"""Inlay hints: the types that statements leave unsaid, and the names behind numeric references."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import Part
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.types import UNKNOWN
from opgraph.ide.cursor import statements_within
from opgraph.interruption import interruptible
from opgraph.text.names import printable
from opgraph.text.spans import Span

_LONGEST = 100
_MOST_RESULTS = 4
# A range with more statements is no screenful, and waits for the whole model.
_MOST_AWAITED = 1000


class Hint(NamedTuple):
    offset: int
    label: str
    is_type: bool


def are_hints_ready(analysis: Analysis, visible: Span) -> bool:
    """Tells whether the visible statements have their types, though inference may run on further down."""
    if analysis.complete:
        return True
    nodes = list(islice(_statements(analysis, visible), _MOST_AWAITED))
    # A node whose body is in view may itself begin far above, and is inferred only after all of that body.
    shown = (node for node in nodes if node.outputs and (node.start >= visible.start or not node.bodies))
    return len(nodes) < _MOST_AWAITED and all(map(analysis.is_settled, shown))


def inlay_hints(analysis: Analysis, visible: Span) -> Iterator[Hint]:
    for node in interruptible(_statements(analysis, visible)):
        if not node.broken:
            hints = (*_type_hints(analysis, node), *_reference_hints(analysis, node))
            yield from (hint for hint in hints if visible.touches(hint.offset))


def _statements(analysis: Analysis, visible: Span) -> Iterator[Node]:
    return (node for root in analysis.model.roots for node in statements_within(root, visible))


def _type_hints(analysis: Analysis, node: Node) -> Iterator[Hint]:
    results = analysis.results(node)
    # Where values are addressed by node, one name stands for all of its results.
    for group in [results] if len(node.outputs) == 1 else [[value] for value in results]:
        if any(is_news(analysis, value) for value in group):
            shown = [analysis.notation.show_type(analysis.type_of(value)) for value in group[:_MOST_RESULTS]]
            label = ", ".join([*shown, "..."] if len(group) > _MOST_RESULTS else shown)
            yield Hint(analysis.model.span_of(node, Part("output", group[0].port)).end, f": {_cut(label)}", True)


def is_news(analysis: Analysis, value: Value) -> bool:
    """Tells whether inference knows more of a value than its own statement says."""
    (node, port), type_, show = value, analysis.type_of(value), analysis.notation.show_type
    stated = node.declared[port] if port < len(node.declared) else None
    if type_ is UNKNOWN or stated is None:
        return type_ is not UNKNOWN
    # An input's unnamed sizes get names of ours, which tell nothing new.
    if node.kind is Kind.INPUT and not node.graph.is_block and not analysis.overrides:
        return type_.rank != stated.rank
    return show(stated) != show(type_)


def _reference_hints(analysis: Analysis, node: Node) -> Iterator[Hint]:
    for index, value in enumerate(analysis.operands(node)):
        if value is not None and (name := analysis.notation.reference_hint(value)):
            yield Hint(analysis.model.span_of(node, Part("input", index)).end, _cut(name), False)


def _cut(label: str) -> str:
    return printable(label if len(label) <= _LONGEST else label[:_LONGEST] + "...")
