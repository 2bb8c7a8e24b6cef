"""Which TensorFlow nodes behave as they do in training, in a graph that does not train.

Many graphs hold both modes, or are saved in order to be trained further. Only a node's neighbours tell that.
"""

from __future__ import annotations

from opgraph.analysis.targets import NodeInFrame
from opgraph.diagnostics.problems import OPERATOR, Part
from opgraph.graph.model import Node
from opgraph.graph.scope import Scope
from opgraph.operators.context import Reach, RuleContext
from opgraph.operators.training import report_batch_statistics, report_dropout

_BATCH_NORMS = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", "_FusedBatchNormEx")
_UNIFORM = ("RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2")
# From its random numbers to its result, a dropout takes at most so many nodes.
_DROPOUT_NODES = 12


def report_training(ctx: RuleContext) -> None:
    if ctx.name in _BATCH_NORMS:
        if ctx.signature.attributes.get("is_training") and not _is_layer_normalisation(ctx):
            report_batch_statistics(ctx, Part("attribute", "is_training"))
    elif ctx.name in _UNIFORM and _is_in_dropout(ctx.node):
        report_dropout(ctx, OPERATOR)


def _is_layer_normalisation(ctx: RuleContext) -> bool:
    """Keras computes one as a batch normalisation in training mode, of the shape [1, rows, features, 1]."""
    shape = ctx.input(0).shape
    is_nchw = ctx.signature.attributes.get("data_format") == "NCHW"
    return is_nchw and (shape is None or all(size in (1, None) for size in shape[::3]))


def _is_in_dropout(node: Node) -> bool:
    """TensorFlow has no operator for dropout, but it builds one in a scope of that name."""
    return any("dropout" in scope.lower() for scope in node.module[-2:])


def is_meant_to_train(judged: NodeInFrame) -> bool:
    """Tells whether a gradient is taken of the node, or the mode is chosen when the graph is run."""
    node, scope = judged.node, judged.frame.scope
    if judged.reach is not Reach.ALWAYS:
        return True
    if node.operation.name in _BATCH_NORMS:
        return _is_in_branch(scope, node) or any(map(_is_gradient, scope.users.get(node.label, ())))
    steps = [node]
    for step in steps:
        users = scope.users.get(step.label, ())
        if _is_in_branch(scope, step) or any(map(_is_gradient, users)):
            return True
        steps += [user for user in users if _is_in_dropout(user) and user not in steps][: _DROPOUT_NODES - len(steps)]
    # A graph declares no outputs, so a dropout that nothing reads may never be run.
    is_read = any(not _is_in_dropout(user) for step in steps for user in scope.users.get(step.label, ()))
    return not (is_read and any(_drops_fixed_share(judged, step) for step in steps))


def _is_gradient(node: Node) -> bool:
    return "Grad" in node.operation.name or any(scope.startswith("gradient") for scope in node.module)


def _is_in_branch(scope: Scope, node: Node) -> bool:
    """In a branch of TensorFlow 1, values come through a Switch, and constants wait for one."""
    return any(
        producer.operation.name.endswith("Switch") or (producer.is_weight and producer.controls)
        for producer in scope.producers(node)
    )


def _drops_fixed_share(judged: NodeInFrame, step: Node) -> bool:
    """Tells whether this step makes the mask from a constant rate. A rate that is fed can turn the dropout off."""
    if step.operation.name == "GreaterEqual" and len(step.inputs) == 2:
        return _is_proper_fraction(judged, step, 1)
    # Older releases add the share to keep, and round down.
    total = judged.frame.scope.operand(step, 0) if step.operation.name == "Floor" else None
    return total is not None and bool(total.node.inputs) and _is_proper_fraction(judged, total.node, 0)


def _is_proper_fraction(judged: NodeInFrame, node: Node, index: int) -> bool:
    type_ = judged.frame.input_type(node, index)
    number = type_.values[0] if type_ and type_.values else None
    return isinstance(number, float) and 0 < number < 1
