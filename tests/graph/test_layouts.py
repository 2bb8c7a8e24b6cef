import onnx
import pytest
from google.protobuf import json_format, text_format

from opgraph.workspace import loading
from tests.benchmarks.models import merged_decoder


@pytest.mark.parametrize("write", [onnx.printer.to_text, text_format.MessageToString, json_format.MessageToJson])
def test_nodes_that_differ_only_in_digits_share_the_layout_that_each_would_have(write):
    model = loading.read_text(write(onnx.parser.parse_model(merged_decoder(150)))).model
    nodes = [node for graph in model.graphs() for node in graph.nodes if node.layout is None]
    assert [model.layout(node) for node in nodes] == [
        model.locate(model.text[slice(*node.span)], node) for node in nodes
    ]
    assert 0 < len({id(node.layout) for node in nodes}) < len(nodes) / 2
