"""Normalisation layers."""

from __future__ import annotations

from collections.abc import Iterable

from opgraph.diagnostics.problems import operand
from opgraph.formats.onnx.operators.reading import Results, element_type, integer, opset, positive, tolerated
from opgraph.graph.dimensions import at_least, differ, modulo, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application, Rule
from opgraph.operators.fixed_axes import report_fixed_features
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, roles_of, with_shape
from opgraph.shapes.elementwise import require_broadcastable_to
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.tensors import like


def _per_channel(app: Application, parameters: Iterable[int]) -> TensorType:
    tensor = app.input(0)
    if tensor.shape is None or len(tensor.shape) < 2:
        return like(tensor)
    for index in parameters:
        with_shape(app.input(index), tensor.shape[1:2], index, f"for the channels on axis 1 of {described(0, tensor)}")
    roles = tensor.roles or ("batch", "channel", *roles_of(tensor)[2:])
    return TensorType(tensor.dtype, tensor.shape, roles=roles)


def _batch_normalization(app: Application) -> Results:
    if not app.attribute("training_mode"):
        app.geometry = Geometry(inputs=(0,))
    # Without `spatial` each position has statistics of its own.
    result = _per_channel(app, range(1, 5) if integer(app, "spatial", 1) else ())
    return [result, *[like(app.input(3))] * 4]


def _instance_normalization(app: Application) -> Results:
    require_rank(app.input(0), 2)
    return [_per_channel(app, (1, 2))]


def _group_normalization(app: Application) -> Results:
    tensor, groups = app.input(0), positive(app, "num_groups")
    require_rank(tensor, 2)
    if tensor.shape and at_least(modulo(tensor.shape[1], groups), 1):
        channels = show_dim(tensor.shape[1])
        raise mismatch(f"The {channels} channels of {described(0, tensor)} do not divide into {groups} groups.", 0)
    for index in (1, 2):
        # onnxruntime flattens these, and broadcasts a single element.
        if opset(app) >= 21 and app.input(index).rank == 1 and app.input(index).shape != (1,):
            _per_channel(app, [index])
    return [_per_channel(app, ())]


def _layer_normalization(app: Application) -> Results:
    tensor, stash = app.input(0), element_type(app, "stash_type", "float32")
    dtype = tensor.dtype if app.operation.name == "LayerNormalization" else app.input(1).dtype
    if tensor.shape is None:
        return [TensorType(dtype), TensorType(stash), TensorType(stash)]
    axis = normal_axis(integer(app, "axis", -1), tensor)
    for index in (1, 2):
        # onnxruntime takes any shape with the right number of elements.
        shape = app.input(index).shape
        if shape is not None and differ(multiply(*shape), multiply(*tensor.shape[axis:])):
            # It takes an empty bias for none.
            with tolerated(app, when=index == 2 and 0 in shape):
                require_broadcastable_to(app.input(index), index, tensor.shape, operand(0))
        if index == 1 and shape and shape[-1] != 1 and len(shape) == len(tensor.shape) - axis:
            report_fixed_features(app, tensor.shape[-1], shape[-1], 0, index)
    app.geometry = Geometry(inputs=(0,), along=tuple(range(axis, len(tensor.shape))))
    statistics = TensorType(stash, (*tensor.shape[:axis], *[1] * (len(tensor.shape) - axis)))
    return [like(tensor, dtype), statistics, statistics]


RULES: dict[str, Rule] = {
    "BatchNormalization": _batch_normalization,
    "GroupNormalization": _group_normalization,
    "InstanceNormalization": _instance_normalization,
    "LayerNormalization": _layer_normalization,
    "MeanVarianceNormalization": lambda app: [_per_channel(app, ())],
    "RMSNormalization": _layer_normalization,
    "SimplifiedLayerNormalization": _layer_normalization,
}
