"""The rewrites that an editor offers for a selection, on the finding, the input or the value that they concern."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import batch_axes, dynamic_axes, model_inputs
from opgraph.checks.findings import Finding
from opgraph.diagnostics import codes
from opgraph.edits.soundness import is_sound
from opgraph.formats.registry import format_named
from opgraph.graph.dimensions import symbols_of
from opgraph.graph.model import Kind, Node, Value
from opgraph.ide.actions import ActionKind, Request, findings_at
from opgraph.ide.cursor import cursor_at
from opgraph.text.names import printable, quoted

_FREE_BATCH = "Make the batch dynamic"


class RewriteOffer(NamedTuple):
    kind: ActionKind
    title: str
    options: Mapping[str, object]
    """These are the options of the command `opgraph.server.rewrite`."""
    open_axis: str | None = None
    """The user has yet to give a size for this axis."""


def rewrites_at(analysis: Analysis, findings: Sequence[Finding], request: Request) -> list[RewriteOffer]:
    """No two have one title. Whether a rewrite succeeds shows only when it is chosen."""
    if not format_named(analysis.format_name).has_rewrites or not is_sound(analysis):
        return []
    offers = [offer for finding in findings_at(findings, request.selection) for offer in _mending(analysis, finding)]
    cursor = cursor_at(analysis, request.selection.start)
    if cursor and cursor.node and cursor.graph is analysis.model.main:
        if cursor.node.kind is Kind.INPUT:
            offers += _resizing(analysis, cursor.node)
        elif cursor.value is not None:
            offers += _exposing(analysis, cursor.value)
    by_title: dict[str, RewriteOffer] = {}
    for offer in offers:
        if request.wants(offer.kind):
            by_title.setdefault(offer.title, offer)
    return list(by_title.values())


def _mending(analysis: Analysis, finding: Finding) -> Iterator[RewriteOffer]:
    if finding.code == codes.FIXED_DYNAMIC_AXIS and finding.suggestion:
        yield RewriteOffer(ActionKind.QUICK_FIX, _FREE_BATCH, {"dynamic": [finding.suggestion]})
    elif finding.code == codes.UNSUPPORTED_BY_TARGET:
        for target in analysis.targets:
            yield RewriteOffer(ActionKind.QUICK_FIX, f"Rewrite the model for {target.label}", {"target": target.id})


def _resizing(analysis: Analysis, node: Node) -> Iterator[RewriteOffer]:
    declared = analysis.as_declared
    if not node.outputs or len(analysis.scope(node.graph).definitions.holders(node.outputs[0])) > 1:
        return
    shape = declared.type_of(Value(node, 0)).shape or ()
    if len(shape) > 1 and isinstance(shape[0], int) and not batch_axes(declared):
        first = declared.type_of(model_inputs(declared)[0]).shape or ()
        asked = "batch" if first[:1] == shape[:1] else f"{node.outputs[0]}:0=batch"
        yield RewriteOffer(ActionKind.REWRITE, _FREE_BATCH, {"dynamic": [asked]})
    own = set().union(*map(symbols_of, shape))
    for name in (name for name, axis in dynamic_axes(declared).items() if axis in own):
        if (size := analysis.overrides.axes.get(name)) is not None:
            yield RewriteOffer(ActionKind.REWRITE, f"Fix {printable(name)} at {size}", {"axes": {name: size}})
        yield RewriteOffer(ActionKind.REWRITE, f"Fix the size of {quoted(name)}...", {}, name)


def _exposing(analysis: Analysis, value: Value) -> Iterator[RewriteOffer]:
    is_output = any(use.node.kind is Kind.OUTPUT and not use.node.graph.is_block for use in analysis.consumers(value))
    if value.node.kind is Kind.NODE and not is_output:
        name = value.node.outputs[value.port]
        yield RewriteOffer(ActionKind.REWRITE, f"Expose {quoted(name)} as an output", {"addOutputs": [name]})
