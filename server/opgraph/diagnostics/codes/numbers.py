"""The diagnostics of a model that runs, and gives wrong results or gives them slowly."""

from opgraph.diagnostics.codes.declaration import Code, Severity, example

_MASKED = example("""
    net (float[N, 4] x, float[N, 4] padding) => (float[N, 4] y)
    <float low = {-inf}>
    {
      mask = Mul (padding, low)
      scores = Add (x, mask)
      y = Softmax (scores)
    }
    """)

BAD_VALUE = Code(
    "bad-value",
    Severity.WARNING,
    summary="A stored or constant number will give NaN or nonsense.",
    explanation="""
        A weight holds NaN or infinity, a constant overflows in float16, an epsilon vanishes there, or a quantisation
        scale is 0 or NaN. The mark is on the number, and links the node where it does harm. A sound use is no fault,
        such as a mask of minus infinity that is added before a Softmax. `opgraph check --no-scan` leaves the weights
        unread.
        """,
    reported=_MASKED,
    not_reported=_MASKED.replace("-inf", "-10000"),
)

_DROPOUT = example("""
    net (float[N, 4] x) => (float[N, 4] y)
    <float ratio = {0.5}, bool training = {1}>
    {
      y = Dropout <seed = 7> (x, ratio, training)
    }
    """)

TRAINING_MODE = Code(
    "training-mode",
    Severity.WARNING,
    summary="Dropout or normalisation was exported in training mode.",
    explanation="""
        Dropout then zeroes values at random, with or without a seed. Batch normalisation uses the statistics of each
        batch in place of those that it learnt. Export the model again in evaluation mode; in PyTorch, call
        `model.eval()` first. One mark stands for all such nodes.
        """,
    reported=_DROPOUT,
    not_reported=_DROPOUT.replace("training = {1}", "training = {0}"),
)

CONSTANT_OUTPUT = Code(
    "constant-output",
    Severity.WARNING,
    summary="No output depends on any input.",
    explanation="""
        The model gives the same results whatever it is fed. Most often its code took a tensor through NumPy or a Python
        number while it was traced, so the exporter stored the example's result.
        """,
    reported=example("""
        net () => (float[2] y)
        {
          y = Constant <value = float[2] {0.72, 1.01}> ()
        }
        """).replace("<ir_version", '<producer_name: "pytorch", ir_version'),
    not_reported=example("""
        net (float[2] x) => (float[2] y)
        {
          y = Sigmoid (x)
        }
        """),
)

_WEIGHT_AS_INPUT = example("""
    net (float[N, 2] x, float[2] bias) => (float[N, 2] y)
    <float[2] bias = {0.5, 0.25}>
    {
      y = Add (x, bias)
    }
    """)

WEIGHT_AS_INPUT = Code(
    "weight-as-input",
    Severity.HINT,
    summary="Initializers are also inputs, which stops constant folding.",
    explanation="""
        From IR version 4 on, such an initializer is only a default that the caller may replace. So a runtime cannot
        fold it, fuse it or pack it in advance. Unless that is meant, take it off the list of inputs; in PyTorch, export
        with `keep_initializers_as_inputs=False`. One mark stands for all of them.
        """,
    reported=_WEIGHT_AS_INPUT,
    not_reported=_WEIGHT_AS_INPUT.replace(", float[2] bias)", ")"),
)
