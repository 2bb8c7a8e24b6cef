import onnx

from opgraph.ide.directory import directory_of
from opgraph.ide.folding import folds, weight_list
from opgraph.ide.inlay_hints import inlay_hints
from opgraph.ide.symbols import document_symbols
from opgraph.ide.tokens import tokens
from opgraph.text.document import TextDocument
from opgraph.text.spans import Span
from opgraph.workspace import loading
from tests.editors.models import encoder
from tests.ide.marked import CALLS, LOOP, mark, marked
from tests.support import analyse


def outline(text, **options):
    return [" " * symbol.depth + symbol.name for symbol in document_symbols(marked(text)[0], **options)]


def test_bodies_nest_under_their_nodes():
    assert outline(LOOP) == [
        *("g", " n", " go", " start", " step", " loop"),
        *("  turn", "   i", "   on", "   sum", "   still", "   next"),
    ]


def test_a_long_outline_keeps_its_functions_and_says_what_it_left_out():
    text = CALLS.replace("  [first]", "".join(f"n{i} = Neg (x) " for i in range(50)) + "[first]")
    assert outline(text, limit=11) == [
        *("g", " x", " z", " w", " n0", " n1", " 50 more statements left out"),
        *("local.Twice", " p", " q"),
    ]


def test_folds_leave_closing_brackets_in_view():
    model = marked(LOOP)[0].model
    assert sorted(folds(model, TextDocument(model.text))) == [(1, 5), (2, 4)]


def hints(text):
    analysis, _, spans = marked(text)
    source = analysis.model.text
    found = filter(None, inlay_hints(analysis, spans[0] if spans else Span(0, len(source))))
    return [source[hint.offset - 1] + hint.label for hint in found]


def test_hints_give_the_types_that_the_text_does_not():
    assert hints(CALLS) == ["a: float32[N, 3]", "b: float32[5]", "p: float32[...]", "q: float32[...]"]
    assert hints("g (float[?] x) => () { a = local.Odd (x) }") == []


def test_hints_are_for_the_visible_range():
    assert hints(mark(LOOP, "«next = Add (sum, step)»")) == ["t: float32[2]"]


def test_tokens_tell_values_apart():
    analysis, _, _ = marked(CALLS.replace(", float[3] w)", ")").replace("b) {", "b) <float k = {1}> { c = Add (k, no)"))
    text = analysis.model.text
    found = {text[slice(*span)]: meaning.name for span, meaning in tokens(analysis, Span(0, len(text)))}
    assert found == {
        **dict.fromkeys("xz", "INPUT"),
        **dict.fromkeys("abcq", "INTERMEDIATE"),
        "k": "WEIGHT",
        "p": "PLACEHOLDER",
        "Add": "OPERATOR",
        "local.Twice": "BLOCK",
        "Twice": "BLOCK",
    }


def test_search_finds_whole_names_apart_from_parts():
    analysis, _, _ = marked('g (float x) => () {\n["/\u0130/Conv"] a = Neg (x)\n["/\u0130/Conv_1"] b = Neg (a) }')
    directory = directory_of(analysis, TextDocument(analysis.model.text))

    def search(query, exact):
        return [(entry.name, entry.position.line) for entry in directory.search(query, exact)]

    assert search(" '/\u0130/Conv' ", True) == [("/\u0130/Conv", 2)]
    assert search("/\u0130/Conv", False) == [("/\u0130/Conv_1", 3)]
    assert search("conv", False) == [("/\u0130/Conv", 2), ("/\u0130/Conv_1", 3)]
    assert [name for name, _ in search("", False)] == ["g", "x", "a", "/\u0130/Conv", "b", "/\u0130/Conv_1"]


def test_a_listing_s_weights_can_be_folded(tmp_path):
    path = tmp_path / "net.onnx"
    onnx.save(onnx.parser.parse_model(encoder(9)), path)
    model = loading.read_file(path).model
    first, last = weight_list(model, TextDocument(model.text))
    lines = model.text.splitlines()
    assert (lines[first], last - first, lines[last + 1]) == ("<", 12, ">")
    assert weight_list(analyse(encoder(9)).model, TextDocument(encoder(9))) is None
