"""What `opgraph rewrite` can do about a node that a target or an opset lacks, known without importing onnx."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opgraph.analysis.targets import Target
from opgraph.graph.operations import Operation


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COMPARING = _names("ArgMax ArgMin Equal Greater GreaterOrEqual Less LessOrEqual")
# These only move, choose or compare elements, so any type that holds the values gives the same result.
_SELECTING = _COMPARING | _names("""
    CenterCropPad Clip Compress Concat DepthToSpace Expand Flatten Gather GatherElements GatherND Identity Max MaxPool
    Min NonZero OneHot Pad ReduceMax ReduceMin Relu Reshape ReverseSequence Shape Sign Size Slice SpaceToDepth Split
    Squeeze Tile TopK Transpose Trilu Unique Unsqueeze Where
    """)
# With wider integers these give the same result, unless it overflows the narrow type.
_INTEGER_ARITHMETIC = _names("""
    Abs Add BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CumProd CumSum Div Einsum Gemm MatMul Mod Mul Neg PRelu Range
    ReduceL1 ReduceProd ReduceSum ReduceSumSquare ScatterElements ScatterND Sub Sum
    """)
# Their types are their meaning, or they hand their operands to a body, or their random numbers depend on the type.
_NEVER_CAST = _names("""
    Bernoulli BitCast Cast CastLike Constant ConstantOfShape EyeLike If Loop Multinomial Pack RandomNormalLike
    RandomUniformLike Scan SequenceMap Unpack
    """)
_WRITTEN_WITH_OTHERS = _names("""
    AffineGrid Attention BlackmanWindow CastLike CausalConvWithState Celu CenterCropPad Clip ConstantOfShape
    DepthToSpace DynamicQuantizeLinear Einsum GeGLU Gelu GreaterOrEqual GroupNormalization GroupedMatMul HammingWindow
    HannWindow HardSwish LayerNormalization LessOrEqual LinearAttention LogCumSumExp MeanVarianceNormalization Mish
    NegativeLogLikelihoodLoss Relu RMSNormalization RotaryEmbedding SoftmaxCrossEntropyLoss SpaceToDepth SwiGLU Swish
    Trilu
    """)
# These are written in another way only if an attribute has this value.
_ONLY_WITH = {"Pad": ("mode", "wrap"), "LSTM": ("layout", 1), "GRU": ("layout", 1), "RNN": ("layout", 1)}
_SMALL_INTEGERS = ("int8", "uint8", "int16", "uint16")
_WIDEST = ("float64", "int64", "uint64")
_HALVES = ("float16", "bfloat16")


def rewrite_advice(target: Target) -> str:
    """Gives the sentence that ends a finding if the rewrite has a remedy. Only a trial shows whether that helps."""
    return f"Try `opgraph rewrite --target {target.id}`."


def has_equivalent(operation: Operation) -> bool:
    """Tells whether such a node can be written with other operators, whatever the opset is."""
    if str(operation) in _ONLY_WITH:
        name, value = _ONLY_WITH[str(operation)]
        return name in operation.by_name and operation.by_name[name].value == value
    return str(operation) in _WRITTEN_WITH_OTHERS


class Substitution(NamedTuple):
    """A node computes in the `new` type, between casts from and to the `old` one."""

    old: str
    new: str
    is_exact: bool

    @property
    def loses_precision(self) -> bool:
        return self.old in _WIDEST


def substitutions(operator: str, dtypes: Iterable[str | None]) -> list[Substitution]:
    """Gives the types that a node may compute in, in place of those of its operands. The best comes first."""
    if operator in _NEVER_CAST:
        return []
    found = []
    for old in filter(None, dict.fromkeys(dtypes)):
        is_exact = old not in _WIDEST and (operator in _SELECTING or old not in _HALVES)
        found += [Substitution(old, new, is_exact) for new in _other_types(operator, old)]
    return sorted(found, key=lambda each: (each.loses_precision, not each.is_exact))


def _other_types(operator: str, dtype: str) -> Sequence[str]:
    if dtype in _HALVES or dtype == "float64":
        return ["float32"]
    if operator in _COMPARING and dtype in _WIDEST:
        # It holds the integers up to 2^53, and none has to be cast back.
        return ["float64"]
    if operator in _SELECTING:
        # float32 holds every integer of 16 bits, and float64 every one of 32.
        if dtype == "bool":
            # The greatest of no elements is false, and so must be 0.
            return ["uint8"] if operator == "ReduceMax" else ["uint8", "int32", "float32"]
        if dtype in _SMALL_INTEGERS:
            return ["int32", "int64", "float32"]
        return ["int64", "float64"] if dtype in ("int32", "uint32") else []
    if operator in _INTEGER_ARITHMETIC:
        if dtype in _SMALL_INTEGERS:
            return ["int32", "int64"]
        return ["int64"] if dtype in ("int32", "uint32") else []
    if operator == "BitShift" and dtype in ("uint8", "uint16"):
        return ["uint32"]
    return []
