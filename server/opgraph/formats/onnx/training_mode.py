"""Which ONNX nodes behave as they do in training."""

from __future__ import annotations

from opgraph.analysis.targets import NodeInFrame
from opgraph.diagnostics.problems import OPERATOR, Part
from opgraph.formats.onnx.operators import MICROSOFT
from opgraph.operators.context import RuleContext
from opgraph.operators.training import report_batch_statistics, report_dropout

DROPOUT_SWITCHES = {
    ("", "Dropout"): 2,
    (MICROSOFT, "BiasDropout"): 4,
    (MICROSOFT, "BitmaskBiasDropout"): 4,
    (MICROSOFT, "BitmaskDropout"): 2,
}
"""The position of the input `training_mode`, by domain and operator. The ratio is always the input before it."""

_MEAN = 3
_FIRST_OPSET_WITH_TRAINING_MODE = 14


def report_training(ctx: RuleContext) -> None:
    operator = ctx.operation.domain, ctx.operation.name
    if operator in DROPOUT_SWITCHES:
        switch = DROPOUT_SWITCHES[operator]
        if ctx.input(switch).values == (1,) and ctx.input(switch - 1).values != (0,):
            report_dropout(ctx, Part("input", switch))
        elif _is_zero(ctx, "is_test") and not _is_zero(ctx, "ratio"):
            report_dropout(ctx, Part("attribute", "is_test"))
    elif operator == ("", "BatchNormalization"):
        if ctx.version >= _FIRST_OPSET_WITH_TRAINING_MODE:
            # With one output, the node has an error of its own.
            if ctx.signature.attributes.get("training_mode") and len(ctx.outputs) > 1:
                report_batch_statistics(ctx, Part("attribute", "training_mode"))
        elif _is_zero(ctx, "is_test"):
            report_batch_statistics(ctx, Part("attribute", "is_test"))
        elif any(ctx.outputs[1:]) and "is_test" not in ctx.operation.by_name:
            report_batch_statistics(ctx, OPERATOR)


def _is_zero(ctx: RuleContext, name: str) -> bool:
    """Looks only at what is written, since old exporters left `is_test` out of models that are meant for inference."""
    return name in ctx.operation.by_name and ctx.operation.by_name[name].value == 0


def is_meant_to_train(judged: NodeInFrame) -> bool:
    """Tells whether a gradient is taken of the node, or it is a normalisation that has learnt no statistics."""
    node, scope = judged.node, judged.frame.scope
    if any("Grad" in user.operation.name for name in node.outputs for user in scope.users.get(name, ())):
        return True
    mean = scope.operand(node, _MEAN) if node.operation.name == "BatchNormalization" else None
    # Exporters compute stand-ins for a layer that always uses the batch's statistics, or tile those of an instance.
    return mean is not None and bool(mean.node.inputs) and mean.node.operation.name not in ("Identity", "Cast")
