"""Layers that have parameters or labels, whose shapes follow from the data's."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics.problems import Severity
from opgraph.formats.mxnet.operators.elementwise import pointwise
from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import Dim, at_least, differ, modulo, multiply, show_dim
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, resized, roles_of
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.geometry import Geometry
from opgraph.text.wording import listed

rule = Rules()


@rule("FullyConnected")
def fully_connected(site: Site) -> TensorType:
    data, units, flattens = site[0], site.positive("num_hidden"), site.attribute("flatten")
    require_rank(data, 1)
    features = None if data.shape is None else multiply(*data.shape[1:]) if flattens else data.shape[-1]
    weight = site.require(1, (units, None), f"for 'num_hidden' {units}")
    if differ(features, weight[1]):
        has = "flattens to" if flattens and data.rank != 2 else "has"
        raise mismatch(
            f"{described(0, data)} {has} {show_dim(features)} features, but the weight {described(1, site[1])} "
            f"expects {show_dim(weight[1])}.",
            1,
        )
    site.imply(1, (units, features))
    if site[2].shape != (units, 1):
        site.require(2, (units,), f"for 'num_hidden' {units}")
    dtype = site.common_dtype()
    if data.shape is None:
        return TensorType(dtype, (None, units) if flattens else None)
    rows = data.shape[:1] if flattens else data.shape[:-1]
    if not flattens or len(data.shape) == 2:
        site.imply(0, (*(site.expected() or (*rows, None))[:-1], weight[1]))
    elif expected := site.expected():
        site.imply(0, (expected[0], *data.shape[1:]))
    if not flattens:
        site.app.geometry = Geometry(inputs=(0,), along=(len(rows),))
    return TensorType(dtype, (*rows, units), roles=(*roles_of(data)[: len(rows)], None))


@rule("Embedding _contrib_SparseEmbedding")
def embedding(site: Site) -> TensorType:
    table = site.require(1, (site.positive("input_dim"), site.positive("output_dim")), "for its attributes")
    return TensorType(site[1].dtype, site[0].shape and (*site[0].shape, table[1]))


def _parameters(site: Site, size: Dim, reason: str) -> None:
    """MXNet overwrites what these variables declare, so a mismatch shows only once their arrays are loaded."""
    try:
        for index in range(1, len(site.inputs)):
            site.require(index, (size,), reason)
    except ShapeError as error:
        site.app.problems.append(error.problem._replace(severity=Severity.WARNING))
        raise UndecidedError from None


@rule("BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm _contrib_BatchNormWithReLU InstanceNorm LayerNorm")
def normalisation(site: Site) -> Sequence[TensorType]:
    data = pointwise(site)
    if site.name.endswith(("InstanceNorm", "LayerNorm")):
        site.app.geometry = None
    if data.shape is None:
        return [data]
    axis = normal_axis(site.attribute("axis", 1), data)
    _parameters(site, data.shape[axis], f"to go with axis {axis} of {described(0, data)}")
    if site.name == "LayerNorm":
        site.app.geometry = Geometry(along=(axis,))
        return [data, *[resized(data, {axis: 1})] * 2]
    return [data, *[TensorType(None, (data.shape[axis],))] * 2 * ("BatchNorm" in site.name)]


@rule("GroupNorm")
def group_norm(site: Site) -> Sequence[TensorType]:
    data, groups = pointwise(site), site.positive("num_groups")
    site.app.geometry = None
    require_rank(data, 3)
    batch, channels = (data.shape or (None, None))[:2]
    if at_least(modulo(channels, groups), 1):
        raise mismatch(f"The channels of {described(0, data)} do not divide into {groups} groups.", 0)
    # MXNet 2 has a scale for each channel instead.
    if not site.model.has_numpy_shapes:
        _parameters(site, groups, f"for 'num_groups' {groups}")
    return [data, *[TensorType(data.dtype, (batch, groups))] * 2]


@rule("LeakyReLU")
def leaky_relu(site: Site) -> Sequence[TensorType]:
    data = pointwise(site)
    if site[1].shape is None and data.shape is not None and len(data.shape) > 1:
        site.imply(1, data.shape[1:2])
    return [data] * site.output_count


def _label(site: Site, usual: Shape, *others: Shape) -> None:
    label = site[1].shape
    if label is None or None in label:
        # An input's unknown sizes get names, and would then never be filled in.
        site.imply(1, None if None in usual else usual)
    elif not any(len(label) == len(shape) and not any(map(differ, label, shape)) for shape in (usual, *others)):
        shapes = listed([*dict.fromkeys(map(show_shape, (usual, *others)))])
        raise mismatch(f"The label {described(1, site[1])} must have shape {shapes} for {described(0, site[0])}.", 1)


@rule("SoftmaxOutput SVMOutput")
def softmax_output(site: Site) -> TensorType:
    data, is_dense = pointwise(site), site.attribute("multi_output")
    site.app.geometry = Geometry(inputs=(0,), along=(1,)) if is_dense else None
    if (shape := data.shape) and len(shape) > 1:
        if is_dense:
            batch, _, *places = shape
            _label(site, (batch, multiply(*places)), (batch, *places), (batch, 1, *places), shape)
        else:
            _label(site, shape[:-1], shape)
    return data


@rule("LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput")
def regression_output(site: Site) -> TensorType:
    data, label = pointwise(site), site[1].shape
    if not data.shape:
        return data
    if not label:
        _label(site, data.shape[:1] if data.shape[1:] == (1,) else data.shape)
    elif differ(label[0], data.shape[0]) or differ(multiply(*label), multiply(*data.shape)):
        raise mismatch(
            f"The label {described(1, site[1])} must have as many rows and elements as {described(0, data)}.", 1
        )
    return data


@rule("softmax_cross_entropy")
def cross_entropy(site: Site) -> TensorType:
    return TensorType(site[0].dtype, (1,))


@rule("CTCLoss")
def ctc_loss(site: Site) -> TensorType:
    require_rank(site[0], 3)
    return TensorType(site[0].dtype, site.shape(0)[1:2])
