"""The diagnostics that are given only for a deployment target that the user names."""

from opgraph.diagnostics.codes.declaration import Code, FixKind, Severity, example

_RELU = example("""
    net (float[N, 4] x) => (float[N, 4] y)
    {
      y = Relu (x)
    }
    """)

UNSUPPORTED_BY_TARGET = Code(
    "unsupported-by-target",
    Severity.ERROR,
    summary="The named runtime refuses this node or header.",
    explanation="""
        With its default options, the runtime that `--target` or the setting `targets` names fails when it loads the
        model or at the first run. The message gives a way out, where one is known. It is a warning if it is known only
        from the maker's table, or if the runtime loads the model and computes it wrongly. A likely failure at the
        first run of OpenVINO or OpenCV is only information.

        A quick fix lowers the IR version or an opset, or drops an unused import, where that changes nothing else.
        `opgraph rewrite --target` also converts the opset, replaces operators and adds casts.
        """,
    fix=FixKind.LOWER_HEADER,
    fix_is_safe=True,
    example_target="onnxruntime@1.17",
    reported=_RELU,
    not_reported=_RELU.replace("ir_version: 10", "ir_version: 9"),
)

TARGET_FALLBACK = Code(
    "target-fallback",
    Severity.INFORMATION,
    summary="An execution provider hands this node back to the CPU.",
    explanation="""
        The model still runs, but its data is copied to the CPU and back around the node, which can cost more than the
        provider saves.
        """,
)
