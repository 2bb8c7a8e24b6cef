"""Formats where a name stands for a node, and a port picks one of its results."""

from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from opgraph.ide.hover import hover_at
from opgraph.ide.inlay_hints import inlay_hints
from opgraph.ide.markup import as_plain_text
from opgraph.ide.references import references
from opgraph.text.spans import Span
from tests.support import analyse

FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'
TEXT = f"""
node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
       attr {{ key: "shape" value {{ shape {{ dim {{ size: 2 }} dim {{ size: -1 }} }} }} }} }}
node {{ name: "bare" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} }}
node {{ name: "parts" op: "Unpack" input: "x" {FLOAT} attr {{ key: "num" value {{ i: 2 }} }} }}
node {{ name: "last" op: "Neg" input: "parts:1" input: "^bare" {FLOAT} }}
node {{ name: "call" op: "PartitionedCall" input: "parts"
       attr {{ key: "Tin" value {{ list {{ type: DT_FLOAT }} }} }} attr {{ key: "Tout" value {{ list {{ }} }} }}
       attr {{ key: "f" value {{ func {{ name: "inner" }} }} }} }}
library {{ function {{ signature {{ name: "inner" input_arg {{ name: "p" type: DT_FLOAT }} }} }} }}
"""


def hover(at):
    return as_plain_text(hover_at(analyse(TEXT), TEXT.index(at) + 1).blocks)


def texts(spans):
    return [TEXT[slice(*span)] for span in spans]


def test_a_port_is_one_value_and_a_name_is_all_of_them():
    assert "Output 1 of" in hover('"parts:1"')
    assert "Axis 0 follows axis 1 of the input x" in hover('"parts:1"')
    assert hover('"parts" op').count("\nout") == 2
    hints = filter(None, inlay_hints(analyse(TEXT), Span(TEXT.index('"parts"'), TEXT.index('"Unpack"'))))
    assert [hint.label for hint in hints] == [": float32[?], float32[?]"]


def test_an_input_that_is_a_node_gets_the_hint_for_its_shape():
    assert "the file leaves out that of the input bare" in hover('"bare" op')


def test_references_cover_every_port_and_control_inputs():
    analysis = analyse(TEXT)
    for at, expected in (('"parts:1"', ['"parts"', '"parts:1"', '"parts"', '"p"']), ("^bare", ['"bare"', '"^bare"'])):
        assert texts(found.span for found in references(analysis, cursor_at(analysis, TEXT.index(at)))) == expected


def test_a_function_is_tied_to_the_attribute_that_names_it():
    analysis = analyse(TEXT)
    (target,) = definitions(analysis, cursor_at(analysis, TEXT.index('"inner"')))
    assert target.name.start == TEXT.rindex('"inner"')
    _, call = texts(found.span for found in references(analysis, cursor_at(analysis, target.name.start)))
    assert call.startswith('attr { key: "f"')
