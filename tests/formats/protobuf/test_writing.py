from opgraph.formats.registry import format_named
from tests.support import analyse


def test_a_name_that_is_not_utf8_is_written_as_it_was_read():
    analysis = analyse('ir_version: 8 graph { node { op_type: "Relu" output: "\u00e9\\377" } }')
    (name,) = analysis.model.main.nodes[0].outputs
    assert format_named("onnx").writer(analysis).spell(name) == '"\u00e9\\377"'
