"""Runs of nodes that load one by one, and that onnxruntime's optimiser fuses into a node that fails.

A node that may be part of such a run gets a verdict with a pattern, which holds only if its neighbours fit.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from opgraph.analysis.targets import NodeInFrame
from opgraph.formats.onnx.targets.runtime.limitations import has_several_elements
from opgraph.formats.onnx.targets.runtime.neighbours import is_stored, operator_of, producer, readers, sole_reader
from opgraph.formats.onnx.targets.runtime.releases import Release
from opgraph.graph.model import Node
from opgraph.graph.types import UNKNOWN
from opgraph.operators.context import RuleContext
from opgraph.shapes.tensors import ints_of

PER_CHANNEL, _PADDED = "per-channel", "padded"
_PATTERNS = {
    "Clip": "fused-relu-clip",
    "Sigmoid": "fused-sigmoid",
    "Transpose": "fused-transpose",
    "Gemm": "fused-gemm",
    "Pad": _PADDED,
    "QuantizeLinear": PER_CHANNEL,
    "DequantizeLinear": PER_CHANNEL,
}
_FUSED_INTO_GEMM = (
    *("Elu", "HardSigmoid", "LeakyRelu", "Relu", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"),
)
_LOWER_LEVEL = "Use float32, or lower the session's optimisation level."


class Fusion(NamedTuple):
    limitation: str
    what: str
    way_out: str


def possible_fusion(release: Release, ctx: RuleContext) -> str:
    """Gives the pattern that a node may be part of, by its types alone. It is empty for nearly every node."""
    operator = ctx.operation.name
    pattern = _PATTERNS.get(operator)
    if ctx.operation.domain or pattern is None:
        return ""
    dtype = ctx.input(0).dtype
    if pattern == PER_CHANNEL:
        quantised = ctx.input(2 if operator == "QuantizeLinear" else 0)
        # Weights are quantised along axis 0, or as int8. On x86-64 only uint8 activations are fused.
        is_per_channel = has_several_elements(ctx.input(1)) and ctx.input(1).rank == 1 and ctx.attribute("axis") != 0
        return PER_CHANNEL if is_per_channel and quantised.dtype == "uint8" else ""
    if pattern == _PADDED:
        return _PADDED if _pads_with_zeros(ctx) else ""
    if operator == "Clip":
        has_bad_type = ctx.has_input(1) and dtype not in (None, "float32", "float16")
    else:
        has_bad_type = dtype == "float64"
    return pattern if has_bad_type and pattern in release.limitations else ""


def _pads_with_zeros(ctx: RuleContext) -> bool:
    """The optimiser passes over a Pad that has axes, or an empty name for its fill value."""
    given = ctx.signature.attributes
    if given.get("mode", "constant") != "constant" or given.get("value") or len(ctx.inputs) > 3:
        return False
    return len(ctx.inputs) < 3 or ctx.input(2).values == (0,)


def fusion_at(pattern: str, judged: NodeInFrame) -> Fusion | None:
    return _FINDERS[pattern](judged)


def _relu_clip(judged: NodeInFrame) -> Fusion | None:
    scope, clip = judged.frame.scope, judged.node
    relu, bound = producer(scope, clip, 0), judged.frame.input_type(clip, 1) or UNKNOWN
    if relu is None or operator_of(relu) != "Relu" or sole_reader(scope, relu) is not clip or bound.values is None:
        return None
    what = f"fails as it merges a Relu into this {bound.dtype} Clip"
    return Fusion("fused-relu-clip", what, "Drop the Relu, and give the Clip a minimum of at least 0.")


def _sigmoid(judged: NodeInFrame) -> Fusion | None:
    scope, sigmoid = judged.frame.scope, judged.node
    product, scaling = sole_reader(scope, sigmoid), producer(scope, sigmoid, 0)
    if product is None or operator_of(product) != "Mul":
        return None
    operands = set(sigmoid.inputs)
    if scaling is not None and operator_of(scaling) == "Mul" and sole_reader(scope, scaling) is sigmoid:
        for index in range(len(scaling.inputs)):
            if len((judged.frame.input_type(scaling, index) or UNKNOWN).values or ()) == 1:
                operands = {scaling.inputs[index - 1]}
    if operands.isdisjoint(product.inputs):
        return None
    return Fusion("fused-sigmoid", "fuses x * Sigmoid(x) into QuickGelu, which has no float64 kernel", _LOWER_LEVEL)


def _transpose(judged: NodeInFrame) -> Fusion | None:
    transpose = judged.node
    rank = (judged.frame.input_type(transpose, 0) or UNKNOWN).rank or 0
    perm = transpose.operation.by_name.get("perm")
    order = perm.value if perm else tuple(reversed(range(rank)))
    swaps_last_two = rank >= 2 and order == (*range(rank - 2), rank - 1, rank - 2)
    if not swaps_last_two or "MatMul" not in map(operator_of, readers(judged.frame.scope, transpose)):
        return None
    if _is_folded(judged, transpose):
        return None
    what = "fuses Transpose and MatMul into FusedMatMul, which has no float64 kernel"
    return Fusion("fused-transpose", what, _LOWER_LEVEL)


def _is_folded(judged: NodeInFrame, node: Node) -> bool:
    """Tells whether a node's first operand is a weight, so that the node is folded before anything is fused."""
    return is_stored(judged.frame.scope.producer(node.inputs[0], node))


def _gemm(judged: NodeInFrame) -> Fusion | None:
    activation = operator_of(sole_reader(judged.frame.scope, judged.node))
    if activation not in _FUSED_INTO_GEMM:
        return None
    return Fusion(
        "fused-gemm", f"fuses Gemm and {activation} into FusedGemm, which has no float64 kernel", _LOWER_LEVEL
    )


def _padded_pool(judged: NodeInFrame) -> Fusion | None:
    """onnxruntime adds a Pad of zeros to the pads of the pool that reads it, even if they then reach its kernel."""
    pad, pool = judged.node, sole_reader(judged.frame.scope, judged.node)
    operator = operator_of(pool)
    if pool is None or operator not in ("MaxPool", "AveragePool") or len(pool.outputs) > 1 or _is_folded(judged, pad):
        return None
    attributes = {name: attribute.value for name, attribute in pool.operation.by_name.items()}
    kernel = _integers(pool, "kernel_shape")
    own = _integers(pool, "pads") or (0,) * 2 * len(kernel)
    ignores_own_pads = operator == "AveragePool" and any(own) and not attributes.get("count_include_pad")
    if attributes.get("auto_pad", "NOTSET") != "NOTSET" or ignores_own_pads:
        return None
    added = _spatial_pads(judged)
    if all(first + second < size for first, second, size in zip(added, own, kernel * 2, strict=False)):
        return None
    # The fusion learnt of the operators' versions from opset 21 some releases after they came.
    limitation = "padded-late-pool" if pad.graph.root.imports.get("", 0) >= 21 else f"padded-{operator}"
    what = f"merges this Pad into {operator}, and then needs the pads to be smaller than the kernel"
    return Fusion(limitation, what, "Turn the session's optimisation off, or pad with Concat.")


def _spatial_pads(judged: NodeInFrame) -> Sequence[int]:
    """Gives what a Pad adds around the spatial axes. It is empty unless that is known, and is all that the Pad does."""
    pads = _integers(judged.node, "pads")
    if len(judged.node.inputs) > 1:
        pads = ints_of(judged.frame.input_type(judged.node, 1) or UNKNOWN) or ()
    if not pads or min(pads) < 0:
        return ()
    before, after = pads[: len(pads) // 2], pads[len(pads) // 2 :]
    return () if any((*before[:2], *after[:2])) else (*before[2:], *after[2:])


def _integers(node: Node, name: str) -> tuple[int, ...]:
    """Gives a list of integers, which is empty if the attribute is missing or holds anything else."""
    attribute = node.operation.by_name.get(name)
    value = attribute.value if attribute else None
    return value if isinstance(value, tuple) and all(isinstance(each, int) for each in value) else ()


def _per_channel(judged: NodeInFrame) -> Fusion | None:
    """onnxruntime fuses an operator between DequantizeLinear and QuantizeLinear into one that computes on integers."""
    scope, node = judged.frame.scope, judged.node
    if _is_folded(judged, node):
        return None
    if operator_of(node) == "QuantizeLinear":
        inner = producer(scope, node, 0)
    else:
        inner = sole_reader(scope, node)
        # The second operand of a product may have a scale for each column.
        if inner is not None and operator_of(inner) not in ("Add", "Mul") and inner.inputs[0] not in node.outputs:
            return None
    if inner is None or operator_of(sole_reader(scope, inner)) != "QuantizeLinear" or not inner.inputs:
        return None
    if any(operator_of(producer(scope, inner, i)) != "DequantizeLinear" for i, name in enumerate(inner.inputs) if name):
        return None
    operator = operator_of(inner)
    what = f"fuses {operator} with its quantisation, and then takes no scale per channel for an activation"
    way_out = "Quantise activations per tensor, or lower the session's optimisation level to ORT_ENABLE_BASIC."
    return Fusion(f"quantised-{operator}", what, way_out)


_FINDERS: dict[str, Callable[[NodeInFrame], Fusion | None]] = {
    "fused-relu-clip": _relu_clip,
    "fused-sigmoid": _sigmoid,
    "fused-transpose": _transpose,
    "fused-gemm": _gemm,
    _PADDED: _padded_pool,
    PER_CHANNEL: _per_channel,
}
