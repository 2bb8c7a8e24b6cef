"""onnx's own inference, one node at a time, for what no rule of ours decides."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.onnx.schemas import Schema
from opgraph.graph.types import TensorType
from opgraph.shapes.application import Application


def infer(app: Application, schema: Schema) -> Sequence[TensorType]:
    return ()
