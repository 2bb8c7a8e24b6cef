"""A listing is written without layouts, so those that are found later must agree with its text."""

from onnx import helper

from tests.support import analyse_file


def test_a_layout_points_at_the_text_that_was_listed(tmp_path):
    nodes = [
        helper.make_node("F-1", ["x", "", "a/b"], ["y", "z.1"], "first node", domain="my-lib", axis=1, mode="a"),
        helper.make_node("Sink", ["y"], [], domain="lib"),
    ]
    path = tmp_path / "model.onnx"
    path.write_bytes(helper.make_model(helper.make_graph(nodes, "g", [], [])).SerializeToString())
    model = analyse_file(path).model

    def parts(node):
        layout, line = model.layout(node), model.text[node.start : node.start + node.length]
        spans = [layout.label, *layout.outputs, layout.operator, *layout.attributes.values(), *layout.inputs]
        return [line[span.start : span.end] for span in spans if span]

    assert [*map(parts, model.main.nodes)] == [
        ['"first node"', "y", '"z.1"', '"my-lib"."F-1"', "axis = 1", 'mode = "a"', "x", '""', '"a/b"'],
        ["lib.Sink", "y"],
    ]
