"""Which attributes of ONNX's and onnxruntime's operators hold the number of an element type."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from opgraph.analysis.notation import Notation
from opgraph.formats.onnx.dtypes import ELEMENT_TYPES
from opgraph.graph.operations import Operation

# A schema does not tell these from other integers. Nor does the name: ATen's `dtype` has PyTorch's numbers.
_OPERATORS_BY_ATTRIBUTE = {
    "to": "BitCast Cast com.microsoft.DequantizeWithOrder",
    "dtype": (
        "Bernoulli EyeLike Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike SequenceEmpty "
        "com.microsoft.DequantizeBFP com.microsoft.GemmFloat8"
    ),
    "output_datatype": "BlackmanWindow HammingWindow HannWindow MelWeightMatrix",
    "output_dtype": "DequantizeLinear DequantizePacked QuantizeLinear com.microsoft.GatherPacked",
    "output_type": "Pack",
    "precision": "QuantizeLinear",
    "softmax_precision": "Attention ai.onnx.preview.FlexAttention",
    "stash_type": "GroupNormalization LayerNormalization Range RMSNormalization SimplifiedLayerNormalization",
}
_DATA_TYPES: Mapping[Hashable, str] = {element.number: element.dtype for element in ELEMENT_TYPES}
_ACCURACY_LEVELS: Mapping[Hashable, str] = {1: "float32", 2: "float16", 3: "bfloat16", 4: "int8"}
_NUMBERINGS: dict[tuple[str, str], Mapping[Hashable, str]] = {
    **{(operator, name): _DATA_TYPES for name, names in _OPERATORS_BY_ATTRIBUTE.items() for operator in names.split()},
    ("com.microsoft.MatMulNBits", "accuracy_level"): _ACCURACY_LEVELS,
    ("com.microsoft.MatMulNBitsQLoRA", "accuracy_level"): _ACCURACY_LEVELS,
    ("com.microsoft.QMoE", "accuracy_level"): _ACCURACY_LEVELS,
    ("com.microsoft.MatMulBnb4", "quant_type"): {0: "fp4", 1: "nf4"},
}


class OnnxNotation(Notation):
    def type_numbering(self, operation: Operation, attribute: str) -> Mapping[Hashable, str]:
        operator = operation.name if operation.domain == "ai.onnx" else str(operation)
        return _NUMBERINGS.get((operator, attribute), {})
