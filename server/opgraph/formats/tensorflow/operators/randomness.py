"""Operators whose results differ between runs. Seeds that are both 0 mean none."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.operators.context import RuleContext
from opgraph.operators.schema import Signature

CUDNN_RECURRENT = frozenset({"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"})
SEEDS = ("seed", "seed2")
# They have seeds, and draw nothing that shows in their results.
_NOT_RANDOM = ("CudnnRNN", "AllCandidateSampler", "ComputeAccidentalHits", "SnapshotDataset")


def is_unseeded(signature: Signature) -> bool:
    """Tells whether setting the attributes `seed` and `seed2` would make a difference."""
    if signature.schema is None:
        return False
    name, settings = signature.schema.name, signature.attributes
    if any(settings.get(seed) != 0 for seed in SEEDS) or settings.get("deterministic"):
        return False
    if name in CUDNN_RECURRENT:
        return bool(settings.get("dropout") and settings.get("is_training"))
    return not name.startswith(_NOT_RANDOM)


def report_cudnn(ctx: RuleContext) -> None:
    message = f"{ctx.name} runs in cuDNN, whose results may differ between runs."
    if is_unseeded(ctx.signature):
        message += " Its dropout has no seed either: set 'seed' and 'seed2'."
    ctx.report(codes.UNSEEDED_RANDOM, message)


def report_unseeded(ctx: RuleContext) -> None:
    """Reports a node whose seeds, in attributes or in a dataset's inputs, are both 0."""
    name, inputs = ctx.name, ctx.signature.inputs
    if is_unseeded(ctx.signature):
        # A network has an initializer for each weight, and they are seeded together or not at all.
        group = "initializers" if any(scope.startswith("Initializer") for scope in ctx.node.module) else ""
        message = f"{name} has no seed, so its results will differ between runs. Set its 'seed' and 'seed2' attributes."
        ctx.report(codes.UNSEEDED_RANDOM, message, group=group)
    elif name.endswith(("Dataset", "DatasetV2", "DatasetV3")) and inputs:
        seeds = [ctx.input(i).values for i, port in enumerate(inputs) if port.name in SEEDS]
        if seeds == [(0,), (0,)]:
            message = f"{name} has 0 for both seeds, so its order will differ between runs. Give it other constants."
            ctx.report(codes.UNSEEDED_RANDOM, message)
