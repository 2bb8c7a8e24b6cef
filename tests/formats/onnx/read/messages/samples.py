"""One model with every kind of statement, in each form that protobuf writes."""

import json

import onnx
from google.protobuf import json_format, text_format

from opgraph.formats.onnx.read.messages.reader import read_message_text
from opgraph.graph.model import Kind

PROTO = onnx.parser.parse_model("""
<ir_version: 10, opset_import: ["" : 20, "local" : 1], producer_name: "tests">
main (float[N, 3] x, bool c) => (float[N, 3] y)
<float[3] w = {1, 2.5, -3}, int64[2] s = {-1, 3}, float[N, 3] a>
{
  [add] a = Add (x, w)
  b = LeakyRelu <alpha = 0.25> (a)
  r = Reshape (b, s)
  t = Transpose <perm = [0, 1]> (r)
  i = If (c) <
    then_branch = yes () => (float[N, 3] p) { n = Neg (t)  p = Abs (n) },
    else_branch = no () => (float[N, 3] q) { k = Constant <value = float {2}> ()  q = Mul (t, k) }
  >
  d = local.Scale <by = 2.0> (i)
  e = Relu (d)
  y = Sigmoid (e)
}
<domain: "local", opset_import: ["" : 20]>
Scale <by, mode: string = "x"> (u) => (v) {
  f = Constant <value_float: float = @by> ()
  v = Mul (u, f)
}
""")
TEXTS = {
    "textproto": ("textproto", text_format.MessageToString(PROTO)),
    "pointy": (
        "textproto",
        text_format.MessageToString(PROTO, pointy_brackets=True, use_short_repeated_primitives=True),
    ),
    "one line": ("textproto", text_format.MessageToString(PROTO, as_one_line=True)),
    "windows": ("textproto", "\ufeff" + text_format.MessageToString(PROTO).replace("\n", "\r\n").replace("  ", "\t")),
    "json": ("json", json_format.MessageToJson(PROTO)),
    "snake json": ("json", json_format.MessageToJson(PROTO, preserving_proto_field_name=True, indent=4)),
    "minified": ("json", json.dumps(json_format.MessageToDict(PROTO), separators=(",", ":"))),
}


def read(text, syntax="textproto"):
    return read_message_text(text, syntax, None)


def problems(model):
    """Each of the reader's problems, with its span in the text."""
    found = [(problem, problem.where) for problem in model.problems]
    for graph in model.graphs():
        found += [(p, model.span_of(node, p.where)) for node in graph.statements for p in node.problems]
    return found


def meaning(model):
    """All that does not depend on how the model is written."""

    def of_graph(graph):
        statements = {kind: [of_node(node) for node in graph.of_kind(kind)] for kind in Kind}
        return graph.qualified_name, graph.slot, graph.captures, graph.imports, graph.parameters, statements

    def of_node(node):
        bodies = [of_graph(body) for body in node.bodies]
        return node.operation, node.inputs, node.outputs, node.label, node.declared, node.storage, node.notes, bodies

    return model.properties, [of_graph(graph) for graph in model.roots]


def places(model):
    statements = [(n.kind, n.span, n.broken, model.layout(n)) for graph in model.graphs() for n in graph.statements]
    graphs = [(graph.span, graph.name_span, graph.damaged) for graph in model.graphs()]
    return statements, graphs, model.landmarks, model.damaged, problems(model)
