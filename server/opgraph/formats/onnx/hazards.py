"""Nodes that must not reach onnx's native inference, because it may crash, hang or exhaust memory on them."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.onnx.schemas import Schema
from opgraph.graph.operations import Attribute
from opgraph.graph.types import TensorType


def is_safe(schema: Schema, attributes: Sequence[Attribute], inputs: Sequence[TensorType | None], outputs: int) -> bool:
    return True
