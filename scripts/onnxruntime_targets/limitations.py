"""Finds which of the limitations that opgraph knows a release has, by trying the examples in limitations.txt."""

from pathlib import Path

import onnx

from scripts.onnxruntime_targets.samples import ones


def examples():
    """Gives the text of a model for each limitation."""
    texts = {}
    for line in Path(__file__).with_name("limitations.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            name, opset, graph = line.split(maxsplit=2)
            texts[name] = (
                f'<ir_version: 9, opset_import: ["" : {opset}, "ai.onnx.ml" : 1, "com.microsoft" : 1]> g {graph}'
            )
    return texts


def limitations_of(runtime):
    """Gives the stage at which each limitation shows, if it does."""
    stages = {}
    for name, text in examples().items():
        model = onnx.parser.parse_model(text)
        if runtime.attempt(model, {each.name: ones(each.type) for each in model.graph.input}).stage:
            stages[name] = "load" if runtime.attempt(model).stage else "run"
    return stages
