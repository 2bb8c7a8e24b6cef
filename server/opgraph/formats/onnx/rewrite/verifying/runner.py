"""A script that runs one model. It has a process of its own, so a crash in a runtime takes nothing with it.

Its argument is a pickle of the model's path, the attempts, and whether onnx's reference implementation may stand in.
An attempt is a list of feeds. The script replaces that pickle with one of its outcome.
"""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

_FATAL_ONLY = 4


def _load(path: str, allows_reference: bool) -> tuple[str, Callable[..., Any]]:
    """Gives the name of the runtime, and its function that runs the model."""
    onnxruntime = import_module("onnxruntime")
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    options = onnxruntime.SessionOptions()
    # An optimiser may fuse the two models differently, and the rounding would then differ too.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as refusal:  # onnxruntime's exceptions share no other base.
        if not allows_reference:
            raise
        from onnx import load
        from onnx.reference import ReferenceEvaluator

        try:
            return "", ReferenceEvaluator(load(path, "protobuf")).run
        except Exception:
            raise refusal from None
    return f"onnxruntime {onnxruntime.__version__}", session.run


def _is_finite(runs: list[list[Any]]) -> bool:
    arrays = (each for results in runs for each in results if isinstance(each, np.ndarray))
    return all(np.isfinite(array).all() for array in arrays if array.dtype.kind == "f")


def run(path: str, attempts: list[list[dict[str, Any]]], allows_reference: bool) -> tuple[str, int, list[list[Any]]]:
    """Gives the runtime, and the number and results of the first attempt that runs. Finite results are preferred."""
    runtime, run_model = _load(path, allows_reference)
    outcomes, failures = [], []
    for number, feeds in enumerate(attempts):
        try:
            with np.errstate(all="ignore"):
                outcomes.append((runtime, number, [run_model(None, feed) for feed in feeds]))
        except Exception as failure:
            failures.append(failure)
            continue
        if _is_finite(outcomes[-1][2]):
            return outcomes[-1]
    if not outcomes:
        raise failures[0]
    return outcomes[0]


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    try:
        outcome: object = run(*pickle.loads(exchange.read_bytes()))
    except Exception as error:
        outcome = str(error) or type(error).__name__
    exchange.write_bytes(pickle.dumps(outcome))
