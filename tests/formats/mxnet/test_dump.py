import pytest

from opgraph.formats.mxnet.dump import dump_nodes
from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from tests.formats.mxnet.symbols import graph, op, said, shapes, symbol, var
from tests.support import EXAMPLES, analyse, analyse_file

TEXT = """\
node 0 x (var)
  attr __shape__ (2, 3)
node 1 first relu
  inp 0 x 0 1
node 2 call _CachedOp
  inp 1 first 0 0
  dep 0 x
  sub (noname)"""


def test_the_line_forms():
    call = op("_CachedOp", "call", 1, control_deps=[0], subgraphs=[graph(var("inner"))])
    assert dump_nodes(analyse(symbol(var("x", (2, 3)), op("relu", "first", [0, 0, 1]), call))) == TEXT


@pytest.mark.parametrize("text", [TEXT, "\ufeff# saved\r\n" + TEXT.replace("\n", "\r\n").replace("  ", "\t")])
def test_a_dump_reads_back(text):
    assert (said(text), shapes(text)["first"], dump_nodes(analyse(text))) == ([], (2, 3), TEXT)


@pytest.mark.parametrize("name", ["two words", "", '"', "(var)", "(noname)", "line\nbreak", "\x1b[1m", "é😀", "a\xa0b"])
def test_odd_names_and_values_survive(name):
    text = dump_nodes(analyse(symbol(var(name, __note__=name), op("relu", "y", 0))))
    variable = analyse(text).model.main.statements[0]
    assert (said(text), variable.label, variable.operation.by_name["__note__"].value) == ([], name, name)


def test_a_reference_leads_to_its_node():
    analysis = analyse(TEXT)
    (target,) = definitions(analysis, cursor_at(analysis, TEXT.index("first 0 0")))
    assert target.name.start == TEXT.index("first relu")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("inp 1 first", "inp 7 first", ("undefined-name", "No node has the id 7.")),
        ("inp 1 first", "inp 1 last", ("invalid-field", "Node 1 is 'first', not 'last'. The id is what counts.")),
        ("node 1", "nod 1", ("syntax", "A line begins with 'node', 'attr', 'inp', 'dep' or 'sub', not 'nod'.")),
        ("inp 0 x", "inp 1 first", ("cycle", "'first' depends on itself: 'first' -> 'first'.")),
    ],
)
def test_faults(old, new, expected):
    assert said(TEXT.replace(old, new)) == [expected]


def test_another_framework_s_operators_are_not_held_to_mxnet_s():
    text = dump_nodes(analyse_file(EXAMPLES / "residual.onnxtxt"))
    assert "attr __framework__ onnx" in text
    assert (said(text), dump_nodes(analyse(text))) == ([], text)
