"""Finds which of the limitations that opgraph knows a release has, by trying the examples in limitations.txt."""

from pathlib import Path

import onnx

from scripts.onnxruntime_targets.samples import ones


def examples():
    """Gives the text of each example, under the names of the limitations that it shows."""
    texts = {}
    for line in Path(__file__).with_name("limitations.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            names, opset, graph = line.split(maxsplit=2)
            text = f'<ir_version: 9, opset_import: ["" : {opset}, "ai.onnx.ml" : 1, "com.microsoft" : 1]> g {graph}'
            texts[tuple(names.split(","))] = text
    return texts


def limitations_of(runtime, newest_opset):
    """Gives the stage at which each limitation shows, if it does. A release has none in an opset that it lacks."""
    stages = {}
    for names, text in examples().items():
        model = onnx.parser.parse_model(text)
        feeds = {each.name: ones(each.type) for each in model.graph.input}
        if model.opset_import[0].version <= newest_opset and runtime.attempt(model, feeds).stage:
            stages |= dict.fromkeys(names, "load" if runtime.attempt(model).stage else "run")
    return stages
