"""Formats where a name stands for a node, and a port picks one of its results."""

import pytest

from opgraph.errors import RefusalError
from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from opgraph.ide.hover import hover_at
from opgraph.ide.inlay_hints import inlay_hints
from opgraph.ide.markup import as_plain_text
from opgraph.ide.references import references
from opgraph.ide.rename import renamable_at
from opgraph.text.spans import Span, apply_edits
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


RESULTS = f"""
library {{
  function {{
    signature {{ name: "inner" input_arg {{ name: "p" type: DT_FLOAT }} output_arg {{ name: "out" type: DT_FLOAT }} }}
    node_def {{ name: "n" op: "Neg" input: "p" {FLOAT} }}
    ret {{ key: "out" value: "n:y:0" }}
  }}
  function {{
    signature {{ name: "outer" input_arg {{ name: "q" type: DT_FLOAT }} output_arg {{ name: "r" type: DT_FLOAT }} }}
    node_def {{ name: "call" op: "inner" input: "q" }}
    ret {{ key: "r" value: "call:out:0" }}
  }}
}}
"""


@pytest.mark.parametrize("place", ['name: "out"', 'key: "out"'])
def test_a_functions_result_has_a_hover_and_is_renamed_where_it_is_read(place):
    analysis, offset = analyse(RESULTS), RESULTS.index(place) + len(place) - 2
    assert as_plain_text(hover_at(analysis, offset).blocks).startswith("n: float32")
    renamable = renamable_at(analysis, offset)
    assert apply_edits(RESULTS, renamable.rename("new")) == RESULTS.replace('"out"', '"new"').replace(":out:", ":new:")
    with pytest.raises(RefusalError, match="already named 'p'"):
        renamable.rename("p")


DUMP = """\
Scan{scan_fn} [id A]
 ├─ n [id B]
 └─ w [id C]
Neg [id G]
 └─ Scan{scan_fn} [id A]
    └─ ···

Inner graphs:

Scan{scan_fn} [id A]
 ← Mul [id D]
    ├─ i0 [id E] -> [id C]
    └─ i0 [id E] -> [id C]
"""


@pytest.mark.parametrize(
    ("line", "word", "expected"),
    [(5, "Scan", 1), (5, "A]", 1), (10, "Scan", 1), (10, "A]", 1), (13, "i0", 3), (13, "E]", 3), (13, "C]", 3)],
)
def test_in_a_dump_a_repeated_line_and_a_header_lead_to_the_definition(line, word, expected):
    analysis, lines = analyse(DUMP), DUMP.splitlines(keepends=True)
    offset = len("".join(lines[: line - 1])) + lines[line - 1].index(word)
    (target,) = definitions(analysis, cursor_at(analysis, offset))
    assert DUMP.count("\n", 0, target.name.start) + 1 == expected
    assert hover_at(analysis, offset) is not None
