import pytest

from opgraph.errors import RefusalError
from opgraph.ide.rename import renamable_at
from tests.edits.workbench import SPELLINGS, codes, edited, in_every_syntax, model, proto, renamed, run
from tests.support import analyse

SCOPES = model("""
g (float[2] x, bool c, float[2] w = {1, 2}) => (float[2] y) <float[2] outer> {
  [first] outer = local.Twice (x)
  [choice] y = If (c) <
    then_branch = t () => (float[2] inner) { inner = Add (outer, w) },
    else_branch = e () => (float[2] inner) <float[2] outer> { inner = Neg (outer) }
  >
}
<domain: "local", opset_import: ["" : 20]>
Twice (p) => (q) {
  x = Add (p, p)
  q = Identity (x)
}
""")


def rename_last(text, word, name):
    return edited(text, renamable_at(analyse(text), text.rindex(word) + 1).rename(name))


@in_every_syntax
@pytest.mark.parametrize("old", ["outer", "Twice", "first"])
def test_every_mention_follows(spelt, old):
    mended = rename_last(spelt(SCOPES), old, "fresh")
    assert mended == spelt(SCOPES.replace(old, "fresh"))
    assert run(mended) == run(SCOPES)


def test_namesakes_in_other_scopes_stay():
    assert renamed(SCOPES, "Twice (x", "image") == SCOPES.replace("] x,", "] image,").replace(
        "Twice (x", "Twice (image"
    )
    assert renamed(SCOPES, "{ inner", "sum").count("inner") == 2


@pytest.mark.parametrize("spelt", [SPELLINGS["text"], SPELLINGS["textproto"]])
def test_an_input_and_its_default_are_one_value(spelt):
    text = spelt(SCOPES.replace(" w", " weight"))
    assert rename_last(text, "weight", "bias") == spelt(SCOPES.replace(" w", " bias"))


@in_every_syntax
@pytest.mark.parametrize("name", ["a/b.c:0", "float", "1st", 'say "hi" \\', "é😀", "# no comment"])
def test_a_name_is_quoted_as_it_needs(spelt, name):
    mended = rename_last(spelt(SCOPES), "outer", name)
    assert (proto(mended).graph.node[0].output, codes(mended)) == ([name], [])


def test_typed_quotes_are_not_part_of_the_name():
    assert 'Neg ("a b")' in renamed(SCOPES, "Neg (outer", '"a b"')


@pytest.mark.parametrize(
    ("at", "name", "reason"),
    [
        ("Neg (outer", "y", "'y' is already defined"),
        ("Neg (outer", "inner", "already defined, in 't'"),
        ("{ inner", "x", "already defined, in 'g'"),
        ("[first", "choice", "already named 'choice'"),
        ("Neg (outer", " ", "empty"),
        ("Neg (outer", "a\nb", "control"),
    ],
)
def test_refusals(at, name, reason):
    with pytest.raises(RefusalError, match=reason):
        renamed(SCOPES, at, name)


def test_a_function_may_not_take_anothers_name():
    text = SCOPES + '<domain: "local", opset_import: ["" : 20]>\nOnce (p) => (q) { q = Neg (p) }\n'
    with pytest.raises(RefusalError, match="already a function"):
        renamed(text, "local.Twice", "Once")


def test_a_syntax_error_stops_only_the_names_in_it():
    text = model("g (float x) => (float y) {\n  one = Relu (x)\n  two = Neg (one)\n  y = Add (two two)\n}\n")
    assert renamed(text, "one", "uno") == text.replace("one", "uno")
    with pytest.raises(RefusalError, match="does not parse"):
        renamed(text, "two", "due")


def test_a_mention_without_a_place_stops_the_edit():
    analysis = analyse(SCOPES)
    analysis.model.layout(analysis.model.main.nodes[0]).inputs = ()
    with pytest.raises(RefusalError, match="The input of 'first' cannot be found"):
        renamable_at(analysis, SCOPES.index("] x") + 2).rename("z")


def test_operators_and_undefined_names_cannot_be_renamed():
    assert renamable_at(analyse(SCOPES), SCOPES.index("Neg")) is None
    with pytest.raises(RefusalError, match="not defined"):
        renamed(SCOPES.replace("Neg (outer", "Neg (lost"), "lost", "found")


@pytest.mark.parametrize("syntax", ["textproto", "json"])
def test_quantization_annotations_follow(syntax):
    annotated = proto(SCOPES)
    annotated.graph.quantization_annotation.add(tensor_name="outer").quant_parameter_tensor_names.add(value="outer")
    text = SPELLINGS[syntax](str(annotated))
    assert edited(text, renamable_at(analyse(text), text.index("outer")).rename("z")) == text.replace("outer", "z")
