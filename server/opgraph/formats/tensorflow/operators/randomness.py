"""Operators whose results differ between runs. Seeds that are both 0 mean none."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.formats.tensorflow.library import Meaning
from opgraph.operators.context import Application

CUDNN_RECURRENT = frozenset({"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"})
SEEDS = ("seed", "seed2")
# They have seeds, and draw nothing that shows in their results.
_NOT_RANDOM = ("CudnnRNN", "AllCandidateSampler", "ComputeAccidentalHits", "SnapshotDataset")


def is_unseeded(meaning: Meaning) -> bool:
    """Whether giving it the attributes `seed` and `seed2` would make a difference."""
    name, settings = meaning.operator.name, meaning.settings
    if any(settings.get(seed) != 0 for seed in SEEDS) or settings.get("deterministic"):
        return False
    if name in CUDNN_RECURRENT:
        return bool(settings.get("dropout") and settings.get("is_training"))
    return not name.startswith(_NOT_RANDOM)


def report_randomness(app: Application, meaning: Meaning) -> None:
    name = meaning.operator.name
    if name in CUDNN_RECURRENT:
        dropout = " Its dropout has no seed either: set 'seed' and 'seed2'." * is_unseeded(meaning)
        app.report(codes.UNSEEDED_RANDOM, f"{name} runs in cuDNN, whose results may differ between runs.{dropout}")
    elif is_unseeded(meaning):
        # A network has an initializer for each weight, and they are seeded together or not at all.
        group = "initializers" if any(scope.startswith("Initializer") for scope in app.node.module) else ""
        message = f"{name} has no seed, so its results will differ between runs. Set its 'seed' and 'seed2' attributes."
        app.report(codes.UNSEEDED_RANDOM, message, group=group)
    elif name.endswith(("Dataset", "DatasetV2", "DatasetV3")) and meaning.inputs:
        seeds = [app.input(i).values for i, port in enumerate(meaning.inputs) if port.argument.name in SEEDS]
        if seeds == [(0,), (0,)]:
            message = f"{name} has 0 for both seeds, so its order will differ between runs. Give it other constants."
            app.report(codes.UNSEEDED_RANDOM, message)
