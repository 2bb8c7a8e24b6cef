"""The diagnostics of the text, and of the names that it defines and uses."""

from opgraph.diagnostics.codes.declaration import Code, FixKind, Severity, example

SYNTAX = Code(
    "syntax",
    Severity.ERROR,
    summary="The text does not parse here.",
    explanation="""
        The rest of the file is still analysed. A statement that is cut short keeps the names that it defines, so
        nothing downstream is marked.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          h = Relu (x
          y = Neg (h)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          h = Relu (x)
          y = Neg (h)
        }
        """),
    is_error_in_unused_function=True,
    leaves_text_unread=True,
    offers_silencing=False,
)

UNDEFINED_NAME = Code(
    "undefined-name",
    Severity.ERROR,
    summary="Nothing defines a name that is used.",
    explanation="""
        The name is marked once, at its first use, with links to the others and the nearest name in scope. A value
        computed inside a body is not visible outside it. In formats that number a node's outputs, a number that the
        node does not have is reported here too.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          hidden = Relu (x)
          y = Neg (hiden)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          hidden = Relu (x)
          y = Neg (hidden)
        }
        """),
    fix=FixKind.USE_SUGGESTION,
    fix_needs_trial=True,
)

OUT_OF_ORDER = Code(
    "out-of-order",
    Severity.WARNING,
    summary="A value is used above the node that computes it, in a format that requires order.",
    explanation="""
        For ONNX it is a warning: onnxruntime sorts the nodes, but onnx's checker and many other runtimes refuse the
        model. A graph with more than ten such uses gets one mark. `opgraph check --fix` sorts it.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Neg (h)
          h = Relu (x)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          h = Relu (x)
          y = Neg (h)
        }
        """),
    fix=FixKind.SORT_NODES,
    fix_is_safe=True,
)

CYCLE = Code(
    "cycle",
    Severity.ERROR,
    summary="A value depends on itself.",
    explanation="""
        The message shows the path, and links each node on it. A format's legal loops, such as TensorFlow's through
        `NextIteration` and `Merge`, are not reported.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          sum = Add (x, gate)
          gate = Sigmoid (sum)
          y = Neg (gate)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          sum = Add (x, x)
          gate = Sigmoid (sum)
          y = Neg (gate)
        }
        """),
)

DUPLICATE_NAME = Code(
    "duplicate-name",
    Severity.ERROR,
    summary="A value, input, variable or function is defined twice.",
    explanation="""
        Every repeat is marked, and links the first. A use after a repeat leads to the nearest definition above it, but
        its type counts as unknown. An ONNX input may share its name with the initializer that is its default.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          h = Relu (x)
          h = Tanh (x)
          y = Neg (h)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          h = Relu (x)
          t = Tanh (x)
          y = Add (h, t)
        }
        """),
    fix=FixKind.RENAME_DEFINITION,
    fix_needs_trial=True,
)

DUPLICATE_NODE_NAME = Code(
    "duplicate-node-name",
    Severity.ERROR,
    summary="Two nodes of one graph have the same label.",
    explanation="onnx's checker accepts this, and onnxruntime refuses it.",
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          [act] h = Relu (x)
          [act] y = Neg (h)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          [act] h = Relu (x)
          [flip] y = Neg (h)
        }
        """),
    fix=FixKind.RENAME_LABEL,
    fix_is_safe=True,
)

SHADOWED_NAME = Code(
    "shadowed-name",
    Severity.WARNING,
    summary="A name in a body hides one that is visible from an outer graph.",
    explanation="ONNX forbids it. Runtimes differ: some refuse the model, and others pick one of the two values.",
    reported=example("""
        net (bool c, float[N, 4] x) => (float[N, 4] y)
        {
          h = Relu (x)
          y = If (c) <
            then_branch = yes () => (float[N, 4] h) { h = Tanh (x) },
            else_branch = no () => (float[N, 4] e) { e = Neg (h) }
          >
        }
        """),
    not_reported=example("""
        net (bool c, float[N, 4] x) => (float[N, 4] y)
        {
          h = Relu (x)
          y = If (c) <
            then_branch = yes () => (float[N, 4] t) { t = Tanh (x) },
            else_branch = no () => (float[N, 4] e) { e = Neg (h) }
          >
        }
        """),
    fix=FixKind.RENAME_DEFINITION,
)
