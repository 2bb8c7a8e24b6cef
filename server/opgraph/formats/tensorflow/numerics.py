"""What TensorFlow's operators do with an infinity, a NaN or a zero."""

from __future__ import annotations

from opgraph.analysis.numerics import Effect, Numerics, effect_table


class TensorFlowNumerics(Numerics):
    constants = frozenset({"Const", "HostConst"})
    effects = effect_table(
        {
            """Equal NotEqual Greater GreaterEqual Less LessEqual IsInf IsNan IsFinite Shape ShapeN Size Rank Sign
            ArgMin ZerosLike OnesLike UpperBound LowerBound""": Effect.IGNORE,
            """Identity Snapshot StopGradient Reshape Squeeze ExpandDims Transpose BroadcastTo Tile Fill Slice
            StridedSlice Split SplitV Unpack Gather GatherV2 GatherNd Enter Switch
            PlaceholderWithDefault""": Effect.MOVE,
            "Concat ConcatV2 Pack MatrixBandPart Merge": Effect.MIX,
            "Pad PadV2 TensorScatterUpdate": (Effect.MIX, Effect.CHOOSE),
            "Select SelectV2 OneHot SparseToDense": Effect.CHOOSE,
            "Cast": Effect.CAST,
            "Add AddV2 AddN BiasAdd": Effect.ADD,
            "Sub": (Effect.ADD, Effect.SUBTRACT),
            "Neg": Effect.SUBTRACT,
            "Mul": Effect.MULTIPLY,
            "Div RealDiv": (Effect.DIVIDEND, Effect.POLE),
            "Reciprocal Inv Rsqrt Log": Effect.POLE,
            "Sqrt": Effect.ROOT,
            "Pow": (Effect.BASE, Effect.COMPUTE),
            "Maximum": Effect.MAXIMUM,
            "Minimum Min": Effect.MINIMUM,
            "ClipByValue": (Effect.RANK, Effect.MAXIMUM, Effect.MINIMUM),
            "Softmax LogSoftmax": Effect.SOFTMAX,
            "Exp Max ArgMax TopKV2 MaxPool Multinomial": Effect.RANK,
            "Relu Relu6 Sigmoid Tanh Softplus Erf Elu": Effect.SQUASH,
            """MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum Conv2D Conv3D Conv2DBackpropInput
            DepthwiseConv2dNative FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3
            Mean AvgPool Sin Cos""": Effect.COMPUTE,
            "UniformQuantize UniformDequantize": (Effect.UNKNOWN, Effect.SCALE, Effect.UNKNOWN),
        }
    )
