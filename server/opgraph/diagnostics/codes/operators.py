"""The diagnostics of one node: its operator, fields, types and shapes."""

from opgraph.diagnostics.codes.declaration import Code, FixKind, Severity, example

UNKNOWN_OP = Code(
    "unknown-op",
    Severity.ERROR,
    summary="The operator does not exist in the operator set that the model imports.",
    explanation="""
        The message says which version has it, or gives the nearest name. All nodes with that operator share one mark.
        An operator of a custom domain is no fault; its results have the types that the file declares.
        onnxruntime's own domains, such as `com.microsoft`, are checked against the operators of its releases.
        """,
    reported=example(
        """
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Gelu (x)
        }
        """,
        imports='"" : 17',
    ),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Gelu (x)
        }
        """),
    fix=FixKind.USE_SUGGESTION,
    fix_needs_trial=True,
)

MISSING_OPSET = Code(
    "missing-opset",
    Severity.ERROR,
    summary="A node's domain is not imported.",
    explanation="All nodes of that domain share one mark.",
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = com.microsoft.Gelu (x)
        }
        """),
    not_reported=example(
        """
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = com.microsoft.Gelu (x)
        }
        """,
        imports='"" : 20, "com.microsoft" : 1',
    ),
    fix=FixKind.IMPORT_DOMAIN,
    fix_is_safe=True,
)

BAD_ARITY = Code(
    "bad-arity",
    Severity.ERROR,
    summary="A node has too many or too few inputs or outputs.",
    explanation="""
        It is checked against the operator's signature at the imported version, or against the block that the node
        calls.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Add (x)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Add (x, x)
        }
        """),
    is_mismatch=True,
)

BAD_ATTRIBUTE = Code(
    "bad-attribute",
    Severity.ERROR,
    summary="An attribute is unknown, missing, repeated, or has the wrong type or value.",
    explanation="""
        Attributes come and go between versions of an operator, so this often follows a change of the imported version.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Softmax <axes = 1> (x)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Softmax <axis = 1> (x)
        }
        """),
    fix=FixKind.USE_SUGGESTION,
    fix_needs_trial=True,
    is_mismatch=True,
)

INVALID_FIELD = Code(
    "invalid-field",
    Severity.ERROR,
    summary="A field breaks a rule of the format that no other code covers.",
    explanation="""
        It is an error where runtimes refuse the model, and a warning where only the format's checker does.

        In ONNX it also marks a data file outside the model's folder, and a number that its tensor's type cannot hold,
        in a tensor of up to 16,384 elements. `uint8[1] k = {300}` is a warning, because the model runs, with 44.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        <float[4] bias = {1.0, 2.0, 3.0}>
        {
          y = Add (x, bias)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        <float[4] bias = {1.0, 2.0, 3.0, 4.0}>
        {
          y = Add (x, bias)
        }
        """),
)

TYPE_MISMATCH = Code(
    "type-mismatch",
    Severity.ERROR,
    summary="Element types disagree with each other, with the operator, or with a declaration.",
    explanation="Conversion to half precision often leaves a constant behind, or a `Cast` that gives the old type.",
    reported=example("""
        net (int64[N, 4] x) => (float16[N, 4] y)
        {
          y = Cast <to = 1> (x)
        }
        """),
    not_reported=example("""
        net (int64[N, 4] x) => (float16[N, 4] y)
        {
          y = Cast <to = 10> (x)
        }
        """),
    is_mismatch=True,
    fix=FixKind.MATCH_ELEMENT_TYPE,
    fix_needs_trial=True,
)

SHAPE_MISMATCH = Code(
    "shape-mismatch",
    Severity.ERROR,
    summary="The operands' shapes provably do not fit.",
    explanation="""
        The message gives the shapes and the axis. Inside a function it also names the call that causes it. In a branch
        or loop that may never run it is a warning. Shapes downstream of it count as unknown.
        """,
    reported=example("""
        net (float[N, 4] x, float[5, 4] w) => (float[N, 4] y)
        {
          y = MatMul (x, w)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x, float[4, 4] w) => (float[N, 4] y)
        {
          y = MatMul (x, w)
        }
        """),
    only_when_run=True,
    is_mismatch=True,
)

DECLARED_SHAPE_MISMATCH = Code(
    "declared-shape-mismatch",
    Severity.WARNING,
    summary="A declared shape disagrees with the one that is computed.",
    explanation="""
        A declared name fits any size, but a declared number does not fit a dynamic axis. More than three such
        declarations share one mark, since one change upstream usually outdated them all. A shape given with `--input`,
        `--resolution` or a setting turns this check off only if it contradicts the model, as `x=2,5` does for a
        declared `[N, 4]`.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 8] y)
        {
          y = Relu (x)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Relu (x)
        }
        """),
    fix=FixKind.CORRECT_DECLARED_SHAPE,
    only_when_run=True,
)

FIXED_DYNAMIC_AXIS = Code(
    "fixed-dynamic-axis",
    Severity.WARNING,
    summary="A dynamic axis can have only one size, because of a constant.",
    explanation="""
        Exporters that trace a model write the example's batch size into `Reshape` targets. The model passes every
        checker. At any other size it fails or, worse, runs and mixes its samples: a target of `[1, -1]` folds the batch
        into the next axis, and a loop over the batch is unrolled for the example's samples alone. The mark is on the
        node that takes the constant, and links the constant. For the batch of an ONNX model, the message gives the
        `opgraph rewrite` command that mends every such constant.
        """,
    reported=example("""
        net (float[batch, 2, 2] x) => (float[?, 4] y)
        <int64[2] flat = {1, 4}>
        {
          y = Reshape (x, flat)
        }
        """),
    not_reported=example("""
        net (float[batch, 2, 2] x) => (float[?, 4] y)
        <int64[2] flat = {-1, 4}>
        {
          y = Reshape (x, flat)
        }
        """),
    fix=FixKind.FREE_AXIS,
    fix_needs_trial=True,
    # A branch may be taken only at the very size that it needs.
    only_when_always_run=True,
    links_constants=True,
)
