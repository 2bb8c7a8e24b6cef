"""The diagnostics of a model as a whole: its functions, its files, what it leaves unused, and our limits."""

from opgraph.diagnostics.codes.declaration import Code, FixKind, Severity, example

RECURSIVE_BLOCK = Code(
    "recursive-block",
    Severity.ERROR,
    summary="Functions call each other, or one calls itself.",
    explanation="Runtimes inline functions, which then never ends. The message shows the calls.",
    reported=example(
        """
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = local.Twice (x)
        }

        <domain: "local", opset_import: ["" : 20, "local" : 1]>
        Twice (a) => (b)
        {
          h = local.Twice (a)
          b = Add (h, h)
        }
        """,
        imports='"" : 20, "local" : 1',
    ),
    not_reported=example(
        """
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = local.Twice (x)
        }

        <domain: "local", opset_import: ["" : 20, "local" : 1]>
        Twice (a) => (b)
        {
          b = Add (a, a)
        }
        """,
        imports='"" : 20, "local" : 1',
    ),
    is_error_in_unused_function=True,
)

MISSING_EXTERNAL_DATA = Code(
    "missing-external-data",
    Severity.WARNING,
    summary="A file of weights is absent or too short.",
    explanation="""
        There is one mark for each file. An absent file is a warning, since all other checks work without the weights. A
        file that is too short for a tensor in use is an error. The bytes that a tensor needs follow from its type and
        shape. An editable text also gets this warning if the binary that it was made from has changed since.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        <float[4] bias = ["location": "absent.bin", "offset": "0", "length": "16"]>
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

UNUSED_NODE = Code(
    "unused-node",
    Severity.HINT,
    summary="No output depends on the node.",
    explanation="""
        Editors show it faded. It is not reported while a name is undefined or duplicated, since a mistyped name cuts
        off all that is upstream of it.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          spare = Tanh (x)
          y = Relu (x)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Relu (x)
        }
        """),
    fix=FixKind.REMOVE_UNUSED,
    is_faded=True,
)

UNUSED_VALUE = Code(
    "unused-value",
    Severity.HINT,
    summary="An input or a weight is never used.",
    explanation="Editors show it faded.",
    reported=example("""
        net (float[N, 4] x, float[N] mask) => (float[N, 4] y)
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
    fix=FixKind.REMOVE_UNUSED,
    is_faded=True,
)

UNSEEDED_RANDOM = Code(
    "unseeded-random",
    Severity.INFORMATION,
    summary="Results will differ between runs.",
    explanation="""
        The node draws random numbers and has no seed. `opgraph check --fix --seed N` gives one to each node that can
        take one.
        """,
    reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = RandomNormalLike (x)
        }
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = RandomNormalLike <seed = 7.0> (x)
        }
        """),
    fix=FixKind.ADD_SEEDS,
    only_when_run=True,
)

UNSUPPORTED_FORMAT = Code(
    "unsupported-format",
    Severity.ERROR,
    summary="The file is not a model that opgraph reads.",
    explanation="""
        The message says what the file is, where that can be told. It is given for a file that is named on the command
        line, or whose suffix promises a model. Other files are passed over in silence.
        """,
    reported=f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 102400\n",
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Relu (x)
        }
        """),
    offers_silencing=False,
)

TOO_LARGE = Code(
    "too-large",
    Severity.WARNING,
    summary="The model passes one of opgraph's limits.",
    explanation="The message says which. Whatever lies within the limits is still checked.",
    reported=example(f"""
        net ({"seq(" * 101}float{")" * 101} x) => (float y)
        {{
          y = Constant <value_float = 1.0> ()
        }}
        """),
    not_reported=example("""
        net (float[N, 4] x) => (float[N, 4] y)
        {
          y = Relu (x)
        }
        """),
    leaves_text_unread=True,
    offers_silencing=False,
)

INTERNAL_ERROR = Code(
    "internal-error",
    Severity.ERROR,
    summary="One of opgraph's own rules failed, so the check is incomplete.",
    explanation="""
        This is a bug in opgraph, and says nothing about the model. The other findings still hold, but faults in the
        marked node and after it may have been missed. The traceback is on standard error, or in the editor's log of the
        server.
        """,
    is_error_in_unused_function=True,
    offers_silencing=False,
)
