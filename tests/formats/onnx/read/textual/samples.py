"""Texts that use the whole grammar, and ways to compare what is read from them."""

from opgraph.graph.model import Kind

RICH = """\
<
  ir_version: 10,
  opset_import: ["" : 21, "local" : 1],
  producer_name: "tests",
  metadata_props: ["author": "nobody"]
>
main (float[N,"H+1",?] x, bool flag, float[2] scale = {1.5, -2}, seq(int64[]) many) => (float[N,4] y, float[] z)
<
  int64[2] shape = {0, -1},
  float16[2] half = {15360, 49152},
  string[2] words = {"a, b", "c}"},
  float[4] stored = ["location": "w.bin", "offset": "8", "length": "16"],
  float[N,4] flat,
  map(int64, float[3]) table
>
{
  # A comment with "one quote and a { brace
  [first] flat = Reshape (x, shape)
  ["/block/Relu"] "/block/out" = Relu (flat)
  soft = Softmax <axis: int = -1> ("/block/out")
  one = Constant <value = float[1] {1.0}> ()
  left, right = Split (soft) <axis = 1, num_outputs = 2>
  clipped = Clip (left, , one)
  padded = Pad <mode = "edge"> (right, shape)
  y = If (flag) <
    then_branch = yes () => (float[N,4] a) {
      t = Neg (soft)
      a = Add (t, clipped)
    },
    else_branch: graph = no () => (float[N,4] b) <float two = {2}> {
      b = Mul (padded, two)
    }
  >
  z = local.Scale:fast <factor = 2.5, axes = [0, 1]> (y)
}

<domain: "local", overload: "fast", opset_import: ["" : 21]>
Scale <axes, factor: float = 1.0> (v) => (w)
{
  k = Constant <value_float: float = @factor> ()
  w = Mul (v, k)
}
"""


def problems(model):
    """Each problem, with its span in the text."""
    found = [(problem, problem.where) for problem in model.problems]
    for graph in model.graphs():
        found += [(each, model.span_of(node, each.where)) for node in graph.statements for each in node.problems]
    return found


def syntax_marks(model):
    """Line and message of each."""
    return [
        (model.text.count("\n", 0, span.start) + 1, problem.message)
        for problem, span in problems(model)
        if problem.code == "syntax"
    ]


def defined(model):
    return {name for graph in model.graphs() for node in graph.statements for name in node.outputs}


def meaning(model):
    """All that does not depend on how the model is written down."""

    def statement(node):
        declared = [type_ for type_ in node.declared if type_]
        return node.operation, node.inputs, node.outputs, node.label, node.module, declared, node.storage

    return [
        (
            (graph.qualified_name, graph.slot, graph.captures, dict(graph.imports), dict(graph.parameters)),
            {kind: [statement(node) for node in graph.of_kind(kind)] for kind in Kind},
        )
        for graph in model.graphs()
    ]


def placement(model):
    return (
        [
            (
                (graph.span, graph.name_span, graph.landmark("opset_import"), graph.damaged, graph.notes),
                [(node.span, node.broken, node.problems, model.layout(node)) for node in graph.statements],
            )
            for graph in model.graphs()
        ],
        model.problems,
        model.landmarks,
        model.damaged,
    )
