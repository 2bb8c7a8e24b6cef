"""What CNTK's operators do with an infinity, a NaN or a zero."""

from __future__ import annotations

from opgraph.analysis.numerics import Effect, Numerics, effect_table


class CntkNumerics(Numerics):
    effects = effect_table(
        {
            "Equal NotEqual Less LessEqual Greater GreaterEqual": Effect.IGNORE,
            "Reshape TransposeAxes Slice Squeeze Pass NoOp StopGradient ReconcileDynamicAxis": Effect.MOVE,
            "Splice": Effect.MIX,
            "Select": Effect.CHOOSE,
            "PastValue FutureValue": (Effect.MIX, Effect.CHOOSE),
            "Cast": Effect.CAST,
            "Plus": Effect.ADD,
            "Minus": (Effect.ADD, Effect.SUBTRACT),
            "Negate": Effect.SUBTRACT,
            "ElementTimes": Effect.MULTIPLY,
            "Reciprocal": Effect.POLE,
            "Sqrt": Effect.ROOT,
            "Clip": (Effect.RANK, Effect.MAXIMUM, Effect.MINIMUM),
            "Softmax LogSoftmax": Effect.SOFTMAX,
            "Exp LogPlus Hardmax TopK": Effect.RANK,
            "ReLU Sigmoid StableSigmoid Tanh ELU": Effect.SQUASH,
            "Times TransposeTimes Convolution BatchNormalization OptimizedRNNStack": Effect.COMPUTE,
        }
    )
