"""Suggestions and fixes that would harm a model are withheld, and guesses are not preferred."""

import pytest

from opgraph.edits.fix_all import fix_all
from opgraph.edits.quick_fixes import fixes_for
from opgraph.edits.typos import is_obvious_typo
from opgraph.errors import RefusalError
from opgraph.inference.overrides import Overrides
from tests.edits.test_quick_fixes import graph
from tests.edits.workbench import codes, edited, fixed, in_every_syntax, offered, proto, run
from tests.formats.mxnet import symbols
from tests.formats.tensorflow import graphs
from tests.formats.tensorflow.graphs import FLOAT, const, node, placeholder
from tests.support import analyse, findings

BRANCHING = "(float[2] x, bool c) => (float[2] y)"


def remedies(text, code):
    """Whether each fix is preferred, by its title."""
    found = offered(text, code, only=["quickfix"])
    return {title: fix.is_preferred for title, fix in found.items() if not title.startswith("Silence")}


def message(text, code="undefined-name"):
    return next(finding.message for finding in findings(analyse(text)) if finding.code == code)


def branch(nodes, result="r"):
    otherwise = "else_branch = e () => (float[2] s) { s = Abs (x) }"
    return f"y = If (c) <then_branch = t () => (float[2] {result}) {{ {nodes} }}, {otherwise}>"


def function(name, nodes):
    return f'<domain: "local", opset_import: ["" : 20, "local" : 1]>\n{name} (a) => (b) {{ {nodes} }}\n'


def tensorflow(*nodes):
    return graphs.graph(placeholder("x", [2]), *nodes)


@pytest.mark.parametrize(
    "text",
    [
        graph("hidden1 = Relu (hidden0); hidden2 = Neg (hidden1); y = Abs (hidden2)"),
        graph("y = Abs (hidden2); hidden2 = Neg (hidden1); hidden1 = Relu (hidden0)"),
        graph(branch("hidden1 = Relu (hidden0) hidden2 = Neg (hidden1) r = Abs (hidden2)"), BRANCHING),
        graph(branch("r = Relu (hidden0)") + "; hidden2 = Neg (y)", BRANCHING),
        graph(branch("r = Relu (yy)"), BRANCHING),
        graph("y = local.F (x)") + function("F", "hidden1 = Relu (hidden0) hidden2 = Neg (hidden1) b = Abs (hidden2)"),
        tensorflow(node("hidden2", "Neg", "hidden1", T=FLOAT), node("hidden1", "Relu", "hidden0", T=FLOAT)),
        tensorflow(node("hidden1", "Relu", "x", "^hidden0", T=FLOAT), node("hidden2", "Neg", "hidden1", T=FLOAT)),
        tensorflow(node("half", "Relu", "x", T=FLOAT), node("y", "Neg", "halff:1", T=FLOAT)),
        graph("outs = Relu (x)", "(float[2] x) => (float[2] outs, float[2] out)"),
        graph("y = Relu (value)", "(float[2] value) => (float[2] y, float[2] values)"),
        graph("result = Relu (x); " + branch("r = Neg (x)", "results"), BRANCHING),
    ],
)
def test_a_value_that_cannot_be_read_there_is_not_suggested(text):
    assert ("?" in message(text), remedies(text, "undefined-name")) == (False, {})


def test_in_tensorflow_a_value_from_below_and_the_end_of_a_loop_are_suggested():
    below = tensorflow(node("y", "Neg", "hiden", T=FLOAT), node("hidden", "Relu", "x", T=FLOAT))
    loop = tensorflow(
        node("merge", "Merge", "x", "agian", T=FLOAT, N=2), node("again", "NextIteration", "merge", T=FLOAT)
    )
    assert remedies(below, "undefined-name") == {"Change 'hiden' to 'hidden'": True}
    assert remedies(loop, "undefined-name") == {"Change 'agian' to 'again'": True}


def test_colocation_follows_a_changed_name():
    text = tensorflow(node("y", "Identity", "xx", T=FLOAT, _class=["loc:@xx"]))
    assert fixed(text, "Change", "undefined-name") == text.replace("xx", "x")


@in_every_syntax
def test_a_misspelt_result_is_mended_at_the_node(spelt):
    faulty, sound = (spelt(graph(f"{name} = Relu (x)", "(float[2] x) => (float[2] out)")) for name in ("outt", "out"))
    assert message(faulty) == "Nothing computes the output 'out'. Is 'outt' a misspelling of it?"
    assert remedies(faulty, "undefined-name") == {"Rename 'outt' to 'out' where it is defined": True}
    assert fixed(faulty, "Rename", "undefined-name") == sound


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (graph("y = Silu (x)"), "unknown-op"),
        (graph("y = Relu6 (x)"), "unknown-op"),
        (graph("y = ReduceMen (x)"), "unknown-op"),
        (tensorflow(node("y", "Silu", "x", T=FLOAT)), "unknown-op"),
        (symbols.symbol(symbols.var("x"), symbols.op("relu6", "y", 0)), "unknown-op"),
        (graph("y = local.Block2 (x)") + function("Block1", "b = Relu (a)"), "unknown-op"),
        (graph("y = Gemm <transC = 1> (x, x)", "(float[2,2] x) => (float[2,2] y)"), "bad-attribute"),
        (tensorflow(node("y", "LeakyRelu", "x", T=FLOAT, alhpa=0.5)), "bad-attribute"),
        (graph("h1 = Relu (x); y = Neg (h2)"), "undefined-name"),
        (graph("hidden = Relu (x); hiden = Abs (x); y = Add (hiden, hidjen)"), "undefined-name"),
        (graph("t = Relu (x); t = Abs (x); y = Add (t, t)"), "duplicate-name"),
        (graph("y = local.F (x)") + function("F", "b = Relu (a)") + function("F", "b = Neg (a)"), "duplicate-name"),
    ],
)
def test_a_guess_is_offered_but_not_preferred(text, code):
    assert set(remedies(text, code).values()) == {False}


@pytest.mark.parametrize("pair", ["relu Relu", "leaky_relu LeakyRelu", "Sofmax Softmax", "Rleu Relu", "outt out"])
def test_plain_slips(pair):
    assert is_obvious_typo(*pair.split())


@pytest.mark.parametrize("pair", ["Gelu Elu", "RRelu Relu", "Sinc Sin", "Splice Slice", "h1_1 h11", "q_proj k_proj"])
def test_other_names(pair):
    assert not is_obvious_typo(*pair.split())


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (graph("index = Shape (x); y = Add (x, indexx)"), "undefined-name"),
        (graph("index = Shape (x); same = Identity (indexx); y = Add (x, same)"), "undefined-name"),
        (tensorflow(const("index", 1), node("y", "Relu", "indexx", T=FLOAT)), "undefined-name"),
        (graph("y = Relu6 (x, x)"), "unknown-op"),
        (graph("y = local.Block (x)") + function("Block", "b = local.Blok (a)"), "unknown-op"),
        (graph("y = Softmax <axs = 7> (x)"), "bad-attribute"),
    ],
)
def test_a_fix_that_brings_a_new_error_is_not_offered(text, code):
    assert ("Did you mean" in message(text, code), remedies(text, code)) == (True, {})


def test_in_a_large_model_a_fix_is_tried_when_it_is_chosen():
    chain = "; ".join(f"v{i + 1} = Relu (v{i})" for i in range(400))
    sound = graph(f"index = Abs (x); v0 = Identity (indexx); {chain}; y = Add (x, v400)")
    assert fixed(sound, "Change", "undefined-name") == sound.replace("indexx", "index")
    with pytest.raises(RefusalError, match="would bring a new error: type-mismatch"):
        fixed(sound.replace("Abs", "Shape"), "Change", "undefined-name")


def test_an_attribute_that_is_given_already_is_not_suggested():
    assert "?" not in message(graph("y = Elu <alpha = 1.0, alpah = 2.0> (x)"), "bad-attribute")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (graph("h = Neg (x); " + branch("h = Relu (h) r = Abs (h)"), BRANCHING), "shadowed-name"),
        (graph("h = Neg (x); y = Relu (y)"), "cycle"),
        (graph("h = Neg (x); y = local.F (x)") + function("F", "b = Add (a, h)"), "undefined-name"),
    ],
)
def test_a_value_that_a_faulty_name_may_mean_is_not_unused(text, code):
    assert codes(text) == [code]


@in_every_syntax
def test_an_input_with_a_default_is_never_removed(spelt):
    text = spelt(graph("y = Relu (x); idle = Neg (x)", "(float[2] x, float w) => (float[2] y) <float w = {1}>"))
    assert remedies(text, "unused-value") == {}
    assert [each.name for each in proto(fixed(text, "Remove all", "unused-node")).graph.input] == ["x", "w"]


def test_an_old_model_loses_the_input_that_only_lists_a_weight():
    text = graph("y = Relu (x)", "(float[2] x, float w) => (float[2] y) <float w = {1}>")
    mended = fixed(text.replace("ir_version: 10", "ir_version: 3"), "Remove 'w'", "unused-value")
    assert [each.name for each in proto(mended).graph.input] == ["x"]


def test_an_output_is_renamed_only_by_a_fix_that_says_so():
    assert remedies(graph("y = Relu (x); y = Neg (y)"), "duplicate-name") == {
        "Rename the first 'y' to 'y_2', with its uses": True
    }
    assert remedies(graph("x = Relu (x)", "(float[2] x) => (float[2] x)"), "duplicate-name") == {
        "Rename this 'x', and the graph's output with it, to 'x_2'": False
    }


def test_sorting_never_makes_a_body_hide_a_value():
    text = graph(branch("late = Relu (cause) r = Neg (late)") + "; late = Abs (x); cause = Neg (late)", BRANCHING)
    assert (fix_all(analyse(text)).edits, remedies(text, "out-of-order")) == ([], {})


def test_a_shape_that_the_user_gave_is_not_written_into_a_declaration():
    analysis = analyse(graph("y = Relu (x)", "(float[N,3] x) => (float[N,4] y)"), Overrides({"x": (2, 3)}))
    [finding] = findings(analysis)
    assert [fix.title for fix in fixes_for(analysis, finding)] == ["Silence declared-shape-mismatch on this line"]


@in_every_syntax
def test_a_call_gets_the_overload_that_it_lacks(spelt):
    definition = function("F", "b = Relu (a)").replace('"local",', '"local", overload: "fast",')
    text = spelt(graph("y = local.F (x)") + definition)
    mended = edited(text, offered(text, "unknown-op")["Change 'local.F' to 'local.F:fast'"].edits())
    assert (codes(mended), run(mended)) == ([], run(graph("y = Relu (x)")))
