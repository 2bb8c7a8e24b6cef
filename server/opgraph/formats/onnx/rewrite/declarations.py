"""Keeping a model's declared shapes true."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnx import GraphProto, TensorShapeProto, ValueInfoProto

from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.roundtrip.traversal import Block
from opgraph.graph.dimensions import Dim, dim_json
from opgraph.graph.types import Shape


def declarations_in(block: Block) -> Iterator[ValueInfoProto]:
    if isinstance(block, GraphProto):
        yield from (*block.input, *block.output)
    yield from block.value_info


def declared_axes(declaration: ValueInfoProto) -> Sequence[TensorShapeProto.Dimension]:
    """Gives nothing for a value that is no tensor, or whose rank is not declared."""
    return declaration.type.tensor_type.shape.dim


def set_size(axis: TensorShapeProto.Dimension, size: Dim) -> None:
    """An expression becomes the axis's name. The axis keeps its denotation."""
    shown = dim_json(size)
    axis.ClearField("value")
    if isinstance(shown, int):
        axis.dim_value = shown
    elif shown is not None:
        axis.dim_param = shown


def declare_known_sizes(draft: Draft) -> None:
    """Writes each size that inference finds to be a number into the declarations, outside functions."""
    analysis = draft.analyse()
    for block, graph in draft.blocks_in(analysis):
        if graph.root is not analysis.model.main or not isinstance(block, GraphProto):
            continue
        shapes: dict[str, Shape | None] = {
            analysis.conventions.value_id(value): analysis.type_of(value).shape for value in analysis.values(graph)
        }
        for declaration in (*block.output, *block.value_info):
            shape, tensor = shapes.get(declaration.name), declaration.type.tensor_type
            if shape is None or not declaration.type.HasField("tensor_type"):
                continue
            if not tensor.HasField("shape") or len(tensor.shape.dim) != len(shape):
                tensor.shape.CopyFrom(TensorShapeProto(dim=[TensorShapeProto.Dimension() for _ in shape]))
            for axis, size in zip(tensor.shape.dim, shape, strict=True):
                if isinstance(size, int):
                    set_size(axis, size)
