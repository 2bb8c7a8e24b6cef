"""An If whose branches give different ranks, which a runtime that needs the rank of every value refuses."""

from __future__ import annotations

from opgraph.analysis.targets import NodeInFrame
from opgraph.formats.onnx.targets.vendors.neighbours import is_known
from opgraph.operators.context import Results, RuleContext

TWO_RANKS = "two ranks"
"""The pattern of a verdict that holds only if `gives_two_ranks`."""
TWO_RANKS_ADVICE = "PyTorch writes such an If for a squeeze of a dynamic axis: fix that size, or reshape instead."


def may_give_two_ranks(ctx: RuleContext, results: Results) -> bool:
    is_open_choice = str(ctx.operation) == "If" and not is_known(ctx.input(0))
    return is_open_choice and any(result.shape is None for result in results)


def gives_two_ranks(judged: NodeInFrame) -> bool:
    ranks = []
    for branch, _ in judged.frame.result(judged.node).blocks:
        types = (branch.input_type(output, 0) for output in branch.scope.graph.outputs)
        ranks.append([None if type_ is None else type_.rank for type_ in types])
    return any(None not in pair and len(set(pair)) > 1 for pair in zip(*ranks, strict=False))
