"""The diagnostics about the sizes at which the user wants a model to run."""

from opgraph.diagnostics.codes.declaration import Code, Severity, example

_POSITIONS = example("""
    net (float[seq, 4] x, float[512, 4] table) => (float[seq, 4] y)
    <int64[1] start = {0}>
    {
      length = Shape <end = 1> (x)
      positions = Slice (table, start, length)
      y = Add (x, positions)
    }
    """)

AXIS_LIMIT = Code(
    "axis-limit",
    Severity.ERROR,
    summary="The model fails at some size in the range that you gave for an axis.",
    explanation="""
        `--axis NAME=LOW..HIGH` and the setting `axes` say at which sizes the model must run. The mark is on the first
        node that fails, and gives the condition, the first size that breaks it and the sizes that fit. In a block that
        runs only for some data, it is a warning.
        """,
    example_range=("seq", 1, 4096),
    reported=_POSITIONS,
    not_reported=_POSITIONS.replace("512", "4096"),
)

_NEGATION = example("net (float[1, 3, 8, 8] image) => (float[1, 3, 8, 8] y) { y = Neg (image) }")

INPUT_MISMATCH = Code(
    "input-mismatch",
    Severity.ERROR,
    summary="The feed does not fit the model's inputs.",
    explanation="""
        What `--feed` says that your program passes has a wrong, missing or extra name, or a wrong type, rank or size.
        Or the inputs take it and a node then fails, as a token id does that is past the end of its table. Two sizes
        for one axis name are only a warning, unless a node fails on them.

        It is also a note on a shape from `--input` whose rank is not the declared one.
        """,
    example_feed="image=1,3,16,16",
    reported=_NEGATION,
    not_reported=_NEGATION.replace("8, 8", "H, W"),
)
