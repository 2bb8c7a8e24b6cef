import onnx
from onnx import TensorProto, helper

from opgraph.diagnostics.problems import Part, Problem
from opgraph.formats.base.listing import Spelling, list_model
from opgraph.formats.onnx.read.messages.reader import read_binary
from opgraph.formats.onnx.read.textual.reader import read_textual
from opgraph.graph.model import Graph, Kind, Model, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.text.pieces import PieceTable
from tests.formats.onnx.read.textual.samples import RICH, meaning, problems


def listing(nodes, weights=()):
    graph = helper.make_graph(nodes, "g", [], [], weights)
    return read_binary(helper.make_model(graph).SerializeToString(), None)


def test_a_listing_reads_back_as_the_same_model_in_the_same_places():
    model = read_binary(onnx.parser.parse_model(RICH).SerializeToString(), None)
    again = read_textual(model.text)
    assert (problems(again), meaning(again)) == ([], meaning(model))
    assert again.landmarks == {name: model.landmarks[name] for name in again.landmarks}
    for graph, twin in zip(model.graphs(), again.graphs(), strict=True):
        assert (graph.span, graph.name_span) == (twin.span, twin.name_span)
        for node, other in zip(graph.statements, twin.statements, strict=True):
            assert node.span == other.span
            assert model.layout(node).attributes == again.layout(other).attributes
            for part in (Part("input"), Part("output"), Part("operator"), Part("label"), Part("declared")):
                assert model.span_of(node, part) == again.span_of(other, part)


def test_weights_are_left_out_and_small_constants_shown():
    weights = [
        helper.make_tensor("big", TensorProto.FLOAT, [100], [0.5] * 100),
        helper.make_tensor("tenth", TensorProto.FLOAT, [], [0.1]),
        helper.make_tensor("half", TensorProto.FLOAT16, [1], [0.5]),
    ]
    lines = listing([], weights).text.splitlines()
    assert {"  float[100] big = ...,", "  float tenth = {0.1},", "  float16[1] half = {14336}  # 0.5"} <= set(lines)


def test_hostile_names_stay_on_their_line():
    text = listing([helper.make_node("Bad\nOp", ['a"\n}'], ["\x1b[2J"], name="/layer.0/Gemm", note="x\ny")]).text
    assert r'  ["/layer.0/Gemm"] "\x1b[2J" = "Bad\nOp" <note = "x\ny"...> ("a\"\n}")' in text.splitlines()


def test_ports_controls_and_comments_of_other_formats():
    class ByNode(Spelling):
        def label(self, node):
            return ""

        def comment(self, node):
            return "on\ncpu"

    operation = Operation("AddV2", (Attribute("fused", "ints", ()),))
    fault = Problem("bad-arity", "Wrong.", Part("control"))
    node = Node(Kind.NODE, operation, ("a", "b/c"), ("sum",), label="sum", ports=(0, 1), controls=("init",))
    node.problems = (fault,)
    model = Model("binary", PieceTable(), Graph("main", [node]))
    list_model(model, ByNode())
    assert model.text == 'main () => () {\n  sum = AddV2 <fused: ints = []> (a, "b/c":1, ^init)  # on\\ncpu\n}\n'
    assert [model.text[slice(*span)] for _, span in problems(model)] == ["^init"]
