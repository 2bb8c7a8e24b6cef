import pytest

from opgraph.formats.onnx.edit import slots
from opgraph.ide.completion import completion_at
from opgraph.ide.signature_help import signature_help_at
from tests.benchmarks.models import merged_decoder
from tests.edits.workbench import SPELLINGS
from tests.ide.marked import CALLS, LOOP, marked
from tests.support import analyse, onnx_text

AROUND = "g (float[N,3] x) => (float[N,3] y) <float[3] w = {1, 2, 3}> {\n  a = Relu (x)\n  %s\n  y = Neg (a)\n}\n"


def candidates(text):
    analysis, offset, spans = marked(text)
    found = completion_at(analysis, offset)
    assert not spans or found.span == spans[0]
    return found and {candidate.label: candidate for candidate in found.candidates}


def active(text):
    found = signature_help_at(*marked(text)[:2])
    return found.active if found.active is None else found.label[slice(*found.parameters[found.active][0])]


@pytest.mark.parametrize("line", ["b = $0", "b = «Ge$0»", "b = «G$0elu» (a)", "[n] b, c = «Ge$0» <", "b =$0"])
def test_operators_of_the_opset(line):
    found = candidates(AROUND % line)
    assert found["Gelu"].detail == "Gelu (X: T) -> Y: T"
    assert not {"RMSNormalization", "Upsample"} & found.keys()


def test_functions_are_operators():
    assert candidates(CALLS.replace("local.Twice (z)", "«local.$0»"))["local.Twice"].text == "local.Twice"


@pytest.mark.parametrize("line", ["b = Add ($0", "b = Add (x, $0)", "b = Add (x, «a$0»", 'b = Add <k = [1, 2]> («"$0»'])
def test_values_above_with_their_shapes(line):
    found = {name: candidate.detail for name, candidate in candidates(AROUND % line).items()}
    assert list(found.items()) == [("a", "float32[N, 3]"), ("w", "float32[3]"), ("x", "float32[N, 3]")]


@pytest.mark.parametrize("rest", ["step)", ""])
def test_a_body_sees_its_own_values_and_the_outer_ones(rest):
    found = candidates(LOOP.replace("Add (sum, step)", f"Add (sum, $0{rest}"))
    assert list(found) == ["still", "sum", "on", "i", "step", "start", "go", "n"]


@pytest.mark.parametrize("line", ["b = Conv <group = 1, $0", "b = Conv (a, w) <group = 1, «st$0»>"])
def test_attributes_that_are_not_yet_given(line):
    assert list(candidates(AROUND % line)) == ["auto_pad", "dilations", "kernel_shape", "pads", "strides"]


@pytest.mark.parametrize(
    "line", ["b = Pad <mode = $0", 'b = Pad <mode = «"re$0»', 'b = Pad <mode: string = «"$0"»> (a)']
)
def test_the_values_of_an_attribute(line):
    assert [each.text for each in candidates(AROUND % line).values()] == ['"constant"', '"reflect"', '"edge"', '"wrap"']


def test_element_types_by_name():
    assert candidates(AROUND % "b = Cast <to = $0")["int64"].text == "7"


@pytest.mark.parametrize("line", ["b$0", "b = Relu (a) # or ($0", "b = Conv <pads = [1, $0", "b = Relu (a) $0"])
def test_nothing_elsewhere(line):
    assert candidates(AROUND % line) is None


def test_a_large_graph_is_searched_for_what_is_typed():
    lines = "".join(f"  v{i + 1} = Relu (v{i})\n" for i in range(1000))
    assert list(candidates(f"g (float v0, float early) => (float y) {{\n{lines}  y = Neg (ear$0\n}}")) == ["early"]


@pytest.mark.parametrize(
    ("line", "parameter"),
    [
        ("b = Conv ($0", "X: T"),
        ("b = Conv <pads = [1, 1]> (a, w, $0)", "B?: T"),
        ("b = Sum (a, a, a$0", "data_0...: T"),
        ("b = Relu (a, $0", None),
        ("b = Conv <pads = [0, 0], group = $0", "group: int = 1"),
    ],
)
def test_the_parameter_at_the_cursor(line, parameter):
    assert active(AROUND % line) == parameter


@pytest.mark.parametrize("syntax", ["textproto", "json", "minified json"])
@pytest.mark.parametrize("is_closed", [True, False])
def test_in_messages(syntax, is_closed):
    text = SPELLINGS[syntax](onnx_text(AROUND % 'b = Pad <mode = "edge"> (a, typed)'))

    def at(word):
        start = text.index(f'"{word}"')
        typing = text[: start + 1] + '"' * is_closed + text[start + len(word) + 2 :]
        found = completion_at(analyse(typing), start + 1)
        assert found.span == (start, start + 1 + is_closed)
        return {each.label: each.text for each in found.candidates}

    assert at("Pad")["Relu"] == '"Relu"'
    assert at("typed").keys() >= {"a", "w", "x"}
    assert at("mode") == {"mode": '"mode"'}
    assert at("edge" if syntax == "textproto" else "ZWRnZQ==")["wrap"] in ('"wrap"', '"d3JhcA=="')
    found = signature_help_at(analyse(text), text.index("typed"))
    assert found.label[slice(*found.parameters[found.active][0])] == "pads: int64"


@pytest.mark.parametrize(
    ("typed", "meant", "parameter"),
    [("MatMul (norm57, w", "MatMul (norm57, $0w", "B: T"), ("}>", "}>\nz = Pow (y, $0", "Y: T1")],
)
def test_the_nodes_of_a_body_above_the_cursor_are_not_scanned(monkeypatch, typed, meant, parameter):
    steps, step = [], slots._step
    monkeypatch.setattr(slots, "_step", lambda *arguments: steps.append(step(*arguments)))
    assert active(merged_decoder(300).replace(typed, meant)) == parameter
    assert 0 < len(steps) < 100
