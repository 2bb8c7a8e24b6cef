"""Matrix products, and the fused ones of attention."""

from __future__ import annotations

from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import floor_divide, multiply
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import require_rank, same_size, with_rank
from opgraph.shapes.products import einsum, matmul

rule = Rules()


@rule("dot _np_dot")
def dot(site: Site) -> TensorType:
    """Transposing moves the summed axis to the other end."""
    left, right = site.shape(0), site.shape(1)
    if not left or not right:
        return TensorType(site[0].dtype, left or right)
    first = 0 if site.attribute("transpose_a") else len(left) - 1
    second = len(right) - 1 if site.attribute("transpose_b") else max(len(right) - 2, 0) * (site.name == "_np_dot")
    same_size(site[0], first, site[1], second)
    shape = (*left[:first], *left[first + 1 :], *right[:second], *right[second + 1 :])
    return site.without_scalars(TensorType(site.common_dtype(), shape))


@rule("batch_dot _linalg_gemm2 _linalg_gemm")
def batched(site: Site) -> TensorType:
    """The leading axes do not broadcast."""
    if site.attribute("axis", -2) != -2:
        return TensorType(site[0].dtype)
    rank = site[0].rank or len(site.shape(1))
    left, right = (site[at].replace(shape=with_rank(site[at], rank, at)) for at in (0, 1))
    require_rank(left, 3 if site.name == "batch_dot" else 2)
    for axis in range(rank - 2):
        same_size(left, axis, right, axis)
    return matmul(left, right, (site.attribute("transpose_a"), site.attribute("transpose_b")))


@rule("_npi_matmul")
def numpy_matmul(site: Site) -> TensorType:
    return matmul(site[0], site[1])


@rule("_npi_einsum")
def numpy_einsum(site: Site) -> TensorType:
    return einsum(site.attribute("subscripts"), site.inputs)


@rule("_contrib_interleaved_matmul_selfatt_qk _contrib_interleaved_matmul_encdec_qk")
def attention_scores(site: Site) -> TensorType:
    queries, batch, _ = with_rank(site[0], 3)
    keys = with_rank(site.inputs[-1], 3, len(site.inputs) - 1)[0]
    return TensorType(site[0].dtype, (multiply(batch, site.positive("heads")), queries, keys))


@rule("_contrib_interleaved_matmul_selfatt_valatt _contrib_interleaved_matmul_encdec_valatt")
def attended_values(site: Site) -> TensorType:
    """The first input has each head's projections side by side."""
    _, batch, width = with_rank(site[0], 3)
    queries = with_rank(site[1], 3, 1)[1]
    return TensorType(site[0].dtype, (queries, batch, floor_divide(width, 3 if "selfatt" in site.name else 2)))
