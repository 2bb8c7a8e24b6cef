import pytest

from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from opgraph.ide.hierarchy import blocks_at, callees_of, callers_of
from opgraph.ide.references import references
from tests.ide.marked import CALLS, LOOP, mark, marked

TEXTPROTO = """ir_version: 10 opset_import { version: 20 }
graph { name: "g"
  node { input: "x" output: "y" op_type: "Relu" }
  input { name: "x" type { tensor_type { elem_type: 1 shape { dim { dim_value: 2 } } } } }
  output { name: "y" }
}"""
TWINS = """
g (float[2] x) => (float[2] y) {
  a = Relu (x)
  b = Neg (a)
  a = Abs (b)
  y = Exp (a)
}"""

DEFINITIONS = {
    "use": mark(CALLS, "Twice ($0x)", "float[N,3] «x»"),
    "just after a use": mark(CALLS, "Twice (x$0)", "float[N,3] «x»"),
    "graph output": mark(CALLS, "float[5] $0b", "«b» = local"),
    "call": mark(CALLS, "a = local.Tw$0ice", "\n«Twice» (p)"),
    "use of a placeholder": mark(CALLS, "Add ($0p, p)", "Twice («p»)"),
    "placeholder": mark(CALLS, "Twice ($0p)", "Twice («x»)", "Twice («z»)"),
    "loop-carried": mark(LOOP, "float[2] $0sum", "go, «start»)", "float[2] «next»"),
    "captured": mark(LOOP, "(sum, $0step)", "float[2] «step»"),
    "nearest of two": mark(TWINS, "Exp ($0a)", "«a» = Abs"),
    "undefined": "g () => (float y) { y = Relu ($0nowhere) }",
    "standard operator": mark(CALLS, "A$0dd"),
    "textproto": mark(TEXTPROTO, 'input: "$0x"', 'name: «"x"»'),
}
REFERENCES = {
    "with its placeholder": mark(CALLS, "float[N,3] «$0x»", "Twice («x»)", "Twice («p»)"),
    "placeholder": mark(CALLS, "Twice («p»)", "Add («p», «$0p»)"),
    "function": mark(CALLS, "\n«Tw$0ice» (p)", "a = «local.Twice»", "b = «local.Twice»"),
    "captured": mark(LOOP, "(sum, «step»)", "float[2] «$0step»"),
    "one of two": mark(TWINS, "Neg («$0a»)", "«a» = Relu"),
    "undefined": "g () => (float y) { y = Add («$0nowhere», «nowhere») }",
    "one result of several": "g (float[4] x) => (float[2] «b») { a, «$0b» = Split <num_outputs = 2> (x) c = Neg (a) }",
    "declared": "g (float x) => (float y) <float «t»> { «$0t» = Neg (x) y = Neg («t») }",
}


@pytest.mark.parametrize("case", DEFINITIONS)
def test_definition(case):
    analysis, offset, expected = marked(DEFINITIONS[case])
    targets = list(definitions(analysis, cursor_at(analysis, offset)))
    assert sorted(target.name for target in targets) == expected
    assert all(whole.start <= name.start and name.end <= whole.end for name, whole in targets)


@pytest.mark.parametrize("case", REFERENCES)
def test_references(case):
    analysis, offset, expected = marked(REFERENCES[case])
    assert sorted(found.span for found in references(analysis, cursor_at(analysis, offset))) == expected


def test_nothing_is_under_punctuation():
    analysis, offset, _ = marked(mark(CALLS, "q =$0 Add"))
    assert cursor_at(analysis, offset) is None


def test_call_hierarchy():
    analysis, offset, calls = marked(mark(CALLS, "a = «local.$0Twice»", "b = «local.Twice»"))
    (function,) = blocks_at(analysis, offset)
    assert function.name == "Twice"
    assert callers_of(analysis, function) == {analysis.model.main: calls}
    assert callees_of(analysis, analysis.model.main) == {function: calls}
    assert callees_of(analysis, function) == {}
