"""What ONNX's operators do with an infinity, a NaN or a zero."""

from __future__ import annotations

import re

from opgraph.analysis.numerics import Effect, Numerics, effect_table
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.runtime_schemas import RUNTIME_DOMAINS, runtime_schemas
from opgraph.formats.onnx.schemas import STANDARD_DOMAINS, schema_in
from opgraph.graph.model import Node
from opgraph.graph.types import TensorType

_QUANTISED = re.compile("^Q[A-Z]|[Qq]uant|Integer|NBits")
_ATTENTION_MASKS = ("attn_mask", "attention_bias", "relative_position_bias", "extra_add_qk")


class OnnxNumerics(Numerics):
    constants = frozenset({"Constant", "ConstantOfShape"})
    effects = effect_table(
        {
            """Equal Greater GreaterOrEqual Less LessOrEqual IsInf IsNaN Shape Size Sign NonZero EyeLike Imputer
            Binarizer ArgMin RandomNormalLike RandomUniformLike""": Effect.IGNORE,
            """Identity Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile Slice Split Gather GatherElements
            GatherND Compress Dropout DepthToSpace SpaceToDepth ReverseSequence""": Effect.MOVE,
            "Concat Trilu": Effect.MIX,
            "Pad Scatter ScatterElements ScatterND": (Effect.MIX, Effect.CHOOSE),
            "Where OneHot": Effect.CHOOSE,
            "Cast CastLike": (Effect.CAST, Effect.IGNORE),
            "Add Sum Mean": Effect.ADD,
            "Sub": (Effect.ADD, Effect.SUBTRACT),
            "Neg": Effect.SUBTRACT,
            "Mul": Effect.MULTIPLY,
            "Div": (Effect.DIVIDEND, Effect.POLE),
            "Reciprocal Log": Effect.POLE,
            "Sqrt": Effect.ROOT,
            "Pow": (Effect.BASE, Effect.COMPUTE),
            "Max": Effect.MAXIMUM,
            "Min ReduceMin": Effect.MINIMUM,
            "Clip": (Effect.RANK, Effect.MAXIMUM, Effect.MINIMUM),
            "Softmax LogSoftmax BiasSoftmax": Effect.SOFTMAX,
            "Exp ReduceMax ReduceLogSumExp ArgMax Hardmax TopK MaxPool GlobalMaxPool Multinomial": Effect.RANK,
            "Relu Sigmoid HardSigmoid Tanh Softplus Erf Elu": Effect.SQUASH,
            "Gemm": (Effect.COMPUTE, Effect.COMPUTE, Effect.ADD),
            """MatMul FusedMatMul Einsum Conv ConvTranspose FusedConv LSTM GRU RNN PRelu BatchNormalization
            InstanceNormalization GroupNormalization LayerNormalization RMSNormalization SimplifiedLayerNormalization
            SkipLayerNormalization SkipSimplifiedLayerNormalization ReduceMean ReduceL2 AveragePool GlobalAveragePool
            Sin Cos Range""": Effect.COMPUTE,
        }
    )

    def effect(self, node: Node, index: int) -> Effect:
        name = node.operation.name
        if "Attention" in name and _parameter(node, index) in _ATTENTION_MASKS:
            return Effect.SOFTMAX
        if _QUANTISED.search(name) and "scale" in _parameter(node, index).lower():
            block_size = node.operation.by_name.get("block_size")
            is_blocked = "Block" in name or (block_size is not None and block_size.value != 0)
            return Effect.BLOCK_SCALE if is_blocked and name != "QuantizeLinear" else Effect.SCALE
        if node.operation.domain not in STANDARD_DOMAINS and node.operation.domain not in RUNTIME_DOMAINS:
            return Effect.UNKNOWN
        return super().effect(node, index)

    def is_dynamic_scale(self, node: Node, port: int) -> bool:
        return node.operation.name == "DynamicQuantizeLinear" and port == 1

    def constant_type(self, node: Node) -> TensorType | None:
        if node.operation.domain or not node.operation.attributes:
            return None
        name, _, value, _ = node.operation.attributes[0]
        if name == "value_float" and isinstance(value, int | float):
            return TensorType("float32", (), (value,))
        if name == "value_int" and isinstance(value, int):
            return TensorType("int64", (), (value,))
        if name == "value_floats" and isinstance(value, tuple) and all(isinstance(each, int | float) for each in value):
            return TensorType("float32", (len(value),), value)
        return value if isinstance(value, TensorType) else None

    def half_epsilon(self, node: Node) -> float | None:
        """Normalisations compute in float32 whatever their input is, unless `stash_type` says otherwise."""
        stash, epsilon = map(node.operation.by_name.get, ("stash_type", "epsilon"))
        if stash and epsilon and stash.value == BY_DTYPE["float16"].number and isinstance(epsilon.value, float):
            return epsilon.value
        return None


def _parameter(node: Node, index: int) -> str:
    """Gives the name that the operator's schema has for an input."""
    operation = node.operation
    schema = schema_in(node.graph, operation)
    if schema is None:
        schema = next(iter(runtime_schemas(operation.domain, operation.name, node.graph.root.imports)), None)
    return schema.inputs[index].name if schema and index < len(schema.inputs) else ""
