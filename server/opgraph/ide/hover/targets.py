"""The part of an operator's hover that tells what each chosen deployment target takes of it."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.graph.operations import Operation
from opgraph.ide.markup import Block, Bullets, InlineCode, Line, Paragraph


def target_blocks(analysis: Analysis, operation: Operation) -> list[Block]:
    """A call gets none, since no target has the model's own functions among its operators."""
    if analysis.conventions.callees(operation):
        return []
    blocks: list[Block] = []
    for target in analysis.targets:
        lines: list[Line] = [
            [f"{way.versions}: ", InlineCode(way.types)] if way.types else [way.versions]
            for way in target.support(operation)
        ]
        if lines:
            blocks += [Paragraph([f"{target.label} takes:"]), Bullets(lines)]
        else:
            blocks.append(Paragraph([f"{target.label} does not have this operator."]))
    return blocks
