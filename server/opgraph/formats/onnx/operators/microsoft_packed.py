"""onnxruntime's operators on weights that are quantised in blocks, with several values packed into a byte."""

from __future__ import annotations

from opgraph.formats.onnx.operators import MICROSOFT, define
from opgraph.formats.onnx.operators.microsoft import mixture_of_experts, routed_cost
from opgraph.formats.onnx.operators.quantized import require_blocks, require_stored
from opgraph.graph.dimensions import Dim, ceil_divide, differ, floor_divide, multiply, show_dim
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import (
    described,
    mismatch,
    normal_axis,
    require_any_shape,
    require_rank,
    resized,
    roles_of,
    with_shape,
)
from opgraph.shapes.errors import bad_attribute, known
from opgraph.shapes.indexing import gather
from opgraph.shapes.requirements import Equal, require
from opgraph.shapes.tensors import element_count, like

_BITS = (2, 4, 8)
_SMALLEST_BLOCK = 16


def _bits(ctx: RuleContext) -> int:
    bits = ctx.integer("bits", 4)
    if bits not in _BITS:
        raise bad_attribute("bits", f"must be 2, 4 or 8, not {bits}")
    return bits


def _block_size(ctx: RuleContext, default: int | None = None) -> int:
    block = ctx.integer("block_size", default)
    if block < _SMALLEST_BLOCK or block.bit_count() != 1:
        raise bad_attribute("block_size", f"must be a power of 2 and at least {_SMALLEST_BLOCK}, not {block}")
    return block


def _packed_product(ctx: RuleContext, inner: int, outer: int) -> TensorType:
    tensor = ctx.input(0)
    require_rank(tensor, 1)
    if tensor.shape is None:
        return TensorType(tensor.dtype)
    if not require(Equal(tensor.shape[-1], inner)):
        last = show_dim(tensor.shape[-1])
        raise mismatch(f"The last axis of {described(0, tensor)} is {last}, but the packed weight takes {inner}.", 0)
    return TensorType(tensor.dtype, (*tensor.shape[:-1], outer), roles=(*roles_of(tensor)[:-1], None))


def _packed_weight(ctx: RuleContext) -> dict[int, Dim]:
    return {1: 0 if element_count(ctx.input(1)) == 0 else ctx.positive("K") * ctx.positive("N")}


def _packed_cost(ctx: RuleContext, result: TensorType) -> Dim:
    return multiply(*ctx.shape(0)[:-1], _packed_weight(ctx)[1])


def _unpacked_count(tensor: TensorType, bits: int) -> Dim:
    return multiply(element_count(tensor), 8 // bits if tensor.dtype == "uint8" else 1)


def _packed_table(ctx: RuleContext) -> dict[int, Dim]:
    return {0: _unpacked_count(ctx.input(0), _bits(ctx))}


def _packed_experts(ctx: RuleContext) -> dict[int, Dim]:
    counts = {}
    for layer, at in (("fc1", 2), ("fc2", 5), ("fc3", 8)):
        if ctx.has_input(at):
            bits = ctx.integer(f"{layer}_expert_weight_bits", 0) or ctx.positive("expert_weight_bits", 4)
            counts[at] = _unpacked_count(ctx.input(at), bits)
    return counts


def _experts_cost(ctx: RuleContext, result: TensorType) -> Dim:
    return routed_cost(ctx, _packed_experts(ctx).values())


@define("MatMulNBits", domain=MICROSOFT, cost=_packed_cost, parameter_counts=_packed_weight)
def _n_bits_product(ctx: RuleContext) -> TensorType:
    """The attributes K and N give the weight's shape. Each of its N columns is cut into blocks."""
    inner, outer, bits, block = ctx.positive("K"), ctx.positive("N"), _bits(ctx), ctx.positive("block_size")
    result, reported = _packed_product(ctx, inner, outer), len(ctx.problems)
    # Until 1.22, onnxruntime takes blocks of any size. But it computes with them only if it has float zero points or
    # group indices to heed, and otherwise returns uninitialised memory.
    with ctx.tolerated(ctx.has_input(4) or (ctx.has_input(3) and ctx.input(3).dtype != "uint8")):
        _block_size(ctx)
    with_shape(ctx.input(5), [outer], 5, f"for N = {outer}")
    weight, blocks = ctx.input(1), ceil_divide(inner, block)
    # An empty weight stands for a projection that is left out, and a prepacked one has a provider's own layout.
    if 0 in (weight.shape or ()) or ctx.attribute("weight_prepacked"):
        return result

    zero_points = ceil_divide(multiply(blocks, bits), 8) if ctx.input(3).dtype == "uint8" else blocks
    layouts: dict[int, list[Shape]] = {2: [(outer, blocks), (multiply(outer, blocks),)]}
    if weight.dtype == "uint8":
        layouts = {1: [(outer, blocks, block * bits // 8)], **layouts}
    if ctx.input(3).dtype not in (None, "int32"):
        layouts[3] = [(outer, zero_points), (multiply(outer, zero_points),)]
    layouts[4] = [(inner,), (multiply(blocks, block),)]
    for at, shapes in layouts.items():
        # One wrong attribute puts all of them at fault, and some would be errors.
        if len(ctx.problems) == reported:
            require_stored(ctx, at, shapes, f"for K = {inner}, N = {outer}, {bits} bits and blocks of {block}")
    return result


@define("MatMulBnb4", domain=MICROSOFT, cost=_packed_cost, parameter_counts=_packed_weight)
def _bitsandbytes_product(ctx: RuleContext) -> TensorType:
    """The weight is one flat list of 4-bit values, which is cut into blocks."""
    inner, outer, block = ctx.positive("K"), ctx.positive("N"), _block_size(ctx)
    if (kind := ctx.integer("quant_type")) not in (0, 1):
        raise bad_attribute("quant_type", f"must be 0 for FP4 or 1 for NF4, not {kind}")
    result = _packed_product(ctx, inner, outer) if ctx.integer("transB", 1) else _packed_product(ctx, outer, inner)
    for at, each in ((1, 2), (2, block)):
        shape, needed = ctx.input(at).shape, ceil_divide(inner * outer, each)
        if shape is not None and differ(multiply(*shape), needed):
            require_stored(ctx, at, [(needed,)], f"for K = {inner}, N = {outer} and blocks of {block}")
            break
    return result


def _check_gathered_scales(ctx: RuleContext, table: TensorType, per_byte: int) -> None:
    """`table` has the unpacked shape. Scales of a floating-point table may be broadcast, and are left unchecked."""
    if table.shape is None or "int" not in known(table.dtype):
        return
    block, scales = _block_size(ctx, 128), ctx.input(2)
    require_rank(table, 2)
    axis = normal_axis(ctx.integer("quantize_axis", 1), table)
    require_blocks(ctx, 2, table, axis, block)
    if scales.shape is not None:
        packed = resized(scales, {axis: ceil_divide(scales.shape[axis], per_byte)})
        with_shape(ctx.input(3), known(packed.shape), 3, f"to go with the scales {described(2, scales)}")


@define("GatherBlockQuantized", domain=MICROSOFT, parameter_counts=_packed_table)
def _gather(ctx: RuleContext) -> TensorType:
    """A uint8 table packs several values into each element of its last axis."""
    table, axis = ctx.input(0), ctx.integer("gather_axis", 0)
    per_byte = 8 // _bits(ctx) if known(table.dtype) == "uint8" else 1
    if table.dtype == "uint8" and table.shape:
        if normal_axis(axis, table) != 0:
            raise bad_attribute("gather_axis", f"must be 0 for a uint8 table, not {axis}")
        table = resized(table, {len(table.shape) - 1: multiply(table.shape[-1], per_byte)})
    _check_gathered_scales(ctx, table, per_byte)
    # An index that is out of range gives zeros.
    return like(gather(table, like(ctx.input(1)), axis)).replace(dtype=ctx.input(2).dtype)


@define(
    "QMoE",
    domain=MICROSOFT,
    cost=_experts_cost,
    parameter_counts=_packed_experts,
)
def _quantized_mixture_of_experts(ctx: RuleContext) -> TensorType:
    """An expert's integer weights have a scale, or a row of scales, for each of their output channels."""
    result = mixture_of_experts(ctx)
    if ctx.attribute("quant_type", "int") != "int" or not result.shape:
        return result
    hidden, reason = result.shape[-1], f"for the output channels of an expert, given {described(0, result)}"
    bits = ctx.integer("fc1_expert_weight_bits", 0) or ctx.positive("expert_weight_bits", 4)
    stored = multiply(*ctx.with_rank(2, 3)[1:], 8)
    for at, channels in ((3, floor_divide(stored, multiply(hidden, bits))), (6, hidden)):
        require_any_shape(ctx.input(at), [(None, channels), (None, channels, None)], at, reason)
    return result
