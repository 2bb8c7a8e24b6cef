"""Keeping a model's declared shapes true."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnx import GraphProto, TensorShapeProto, ValueInfoProto, helper

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.wiring import all_blocks
from opgraph.formats.onnx.roundtrip.traversal import Block
from opgraph.graph.dimensions import Dim, dim_json
from opgraph.graph.model import Graph
from opgraph.graph.types import Shape


def declarations_in(block: Block) -> Iterator[ValueInfoProto]:
    if isinstance(block, GraphProto):
        yield from (*block.input, *block.output)
    yield from block.value_info


def declared_axes(declaration: ValueInfoProto) -> Sequence[TensorShapeProto.Dimension]:
    """A sequence has the axes of its tensors. There are none if the rank is not declared."""
    type_ = declaration.type
    while (kind := type_.WhichOneof("value")) in ("sequence_type", "optional_type"):
        type_ = getattr(type_, kind).elem_type
    return type_.tensor_type.shape.dim


def declared_size(axis: TensorShapeProto.Dimension) -> int | str | None:
    """Gives the number or the name of an axis. Some exporters write a dynamic size as 0 or -1."""
    return axis.dim_value if axis.dim_value > 0 else axis.dim_param or None


def inferred_shapes(analysis: Analysis, graph: Graph) -> dict[str, Shape]:
    """Gives the shape of each of a graph's values whose rank is known, by the value's name."""
    shapes = {analysis.conventions.value_id(value): analysis.type_of(value).shape for value in analysis.values(graph)}
    return {name: shape for name, shape in shapes.items() if shape is not None}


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
        shapes = inferred_shapes(analysis, graph)
        for declaration in (*block.output, *block.value_info):
            shape, tensor = shapes.get(declaration.name), declaration.type.tensor_type
            if shape is None or not declaration.type.HasField("tensor_type"):
                continue
            if not tensor.HasField("shape") or len(tensor.shape.dim) != len(shape):
                tensor.shape.CopyFrom(TensorShapeProto(dim=[TensorShapeProto.Dimension() for _ in shape]))
            for axis, size in zip(tensor.shape.dim, shape, strict=True):
                if isinstance(size, int):
                    set_size(axis, size)


def declare_scanned_ranks(draft: Draft) -> None:
    """Declares the rank of each result of a Scan's body that has no shape.

    onnxruntime must know these, and infers less in an old opset: no rank for a Reshape to computed sizes, say.
    """
    if not any(node.op_type == "Scan" for block in all_blocks(draft.model) for node in block.node):
        return
    analysis = draft.analyse()
    for block, graph in draft.blocks_in(analysis):
        if not isinstance(block, GraphProto) or graph.owner is None or str(graph.owner.operation) != "Scan":
            continue
        for declaration, output in zip(block.output, graph.outputs, strict=True):
            type_ = analysis.input_type(output, 0)
            if type_.rank is None or type_.dtype not in BY_DTYPE or declaration.type.tensor_type.HasField("shape"):
                continue
            declaration.type.CopyFrom(helper.make_tensor_type_proto(BY_DTYPE[type_.dtype].number, [None] * type_.rank))
