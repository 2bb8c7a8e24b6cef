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
