"""Whatever names a model has, the text that onnx prints of it reads as that model, and builds it again."""

import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper

from opgraph.formats.onnx.read.textual.reader import read_textual
from opgraph.formats.onnx.roundtrip.parsing import parse
from opgraph.graph.operations import Operation
from opgraph.text.spans import apply_edits
from opgraph.workspace import loading
from tests.formats.onnx.read.textual.samples import meaning
from tests.support import analyse, marks, onnx_text, type_of


def calling(domain="my", name="F", overload="", attribute="alpha", parameter="a", result="b"):
    inner = helper.make_node("LeakyRelu", [parameter], [result])
    inner.attribute.append(AttributeProto(name="alpha", type=AttributeProto.FLOAT, ref_attr_name=attribute))
    imports = [helper.make_opsetid("", 20), helper.make_opsetid(domain, 1)]
    function = helper.make_function(domain, name, [parameter], [result], [inner], imports[:1], [attribute])
    function.overload = overload
    call = helper.make_node(name, ["x"], ["y"], domain=domain, overload=overload, **{attribute: 0.5})
    x, y = (helper.make_tensor_value_info(each, TensorProto.FLOAT, ["N"]) for each in "xy")
    graph = helper.make_graph([call], "net", [x], [y])
    return helper.make_model(graph, functions=[function], opset_imports=imports, ir_version=10)


@pytest.mark.parametrize(
    "names",
    [
        {"name": "F-1"},
        {"name": "a.b"},
        {"domain": "my-lib"},
        {"domain": "my.x-y.z", "name": "float"},
        {"overload": "1"},
        {"attribute": "leak-rate"},
        {"result": "seq"},
        {"parameter": "float", "result": "map"},
    ],
    ids=str,
)
def test_printed_names_read_and_build(names):
    model = calling(**names)
    text = onnx.printer.to_text(model)
    analysis = analyse(text)
    assert marks(analysis) == []
    assert str(type_of(analysis, "y")) == "float32[N]"
    assert meaning(analysis.model) == meaning(loading.read_text(str(model)).model)
    built = parse(text, "text")
    assert built.graph.node[0].op_type == model.functions[0].name
    assert built.functions[0].output == model.functions[0].output


def test_a_fault_above_a_quoted_operator_stays_on_its_line():
    text = onnx_text('net (float x) => (float y) {\n  a = Neg (x\n  y = "Relu" (a)\n}')
    assert marks(analyse(text)) == [("syntax", 3)]
    assert read_textual(text).main.nodes[-1].operation is Operation("Relu")


def test_a_function_takes_a_name_that_needs_quotes():
    text = onnx.printer.to_text(calling(domain="my-lib", overload="1"))
    analysis = analyse(text)
    (function,) = analysis.model.functions
    writer = loading.read_text(text).format.writer(analysis)
    renamed = apply_edits(text, writer.rename_function(function, "G 2", analysis.index.calls[function]))
    assert onnx.parser.parse_model(renamed).graph.node[0].op_type == "G 2"
    assert marks(analyse(renamed)) == []
