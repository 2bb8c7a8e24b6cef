import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opgraph import limits
from opgraph.analysis.bindings import all_bindings
from opgraph.analysis.description import describe
from opgraph.diagnostics.problems import Severity
from opgraph.errors import UnreadableError
from opgraph.formats.cntk import FORMAT
from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from opgraph.workspace.loading import NotAModelError
from tests.formats.cntk.builder import BATCH, SEQUENCE, Builder, crosswise, encode
from tests.support import analyse, findings, onnx_text, type_of


def codes(analysis):
    return [finding.code for finding in findings(analysis)]


def bound(analysis):
    name = analysis.conventions.value_name
    return {binding.placeholder.outputs[0]: name(binding.argument) for binding in all_bindings(analysis)}


def test_listing(load):
    assert load(crosswise()).model.text == (
        """\
main (
  input float32[b*,n*](4,) right,  # n*: the sequence axis 'defaultDynamicAxis'
  input float32[b*,n*](4,) left  # n*: the sequence axis 'defaultDynamicAxis'
) => (
  out
)
<
  parameter float32(4, 2) W = ...
>
{
  diff = block.Difference (right, left) <
    body: graph = Difference (
      placeholder float32[b*,n*](4,) subtrahend,
      placeholder float32[b*,n*](4,) minuend
    ) => (
      minus1
    ) {
      exp1 = Exp (subtrahend)
      minus1 = Minus (minuend, exp1)
    }
  >
  out = Times <inferInputRankToMap = -1, outputRank = 1> (diff, W)
}
"""
    )


def test_placeholder_leads_to_the_argument_in_the_map(load):
    analysis = load(crosswise())
    text = analysis.model.text
    (target,) = definitions(analysis, cursor_at(analysis, text.index("minuend")))
    assert target.name.start == text.index("left) <")


def test_dumps_have_stored_uids(load):
    dump = describe(load(crosswise()))
    assert {(row["call"], row["placeholder"], row["argument"]) for row in dump["bindings"]} == {
        ("Block6", "Placeholder2", "Input1"),
        ("Block6", "Placeholder3", "Input0"),
    }
    out = next(value for value in dump["graphs"][0]["values"] if value["id"] == "Times8_Output_0")
    assert (out["name"], out["kind"], out["shape"], out["dynamic_axes"]) == ("out", "output", [2], list(SEQUENCE))


def test_nested_blocks_with_weights_and_one_argument_twice(model, load):
    x, bias = model.input("x", (3,)), model.parameter("bias", (5, 3))
    outer, first, second = (model.placeholder(name, (3,)) for name in ("outer", "first", "second"))
    body = model.apply("Plus", model.apply("Minus", first, second), bias)
    inner = model.block("Inner", body, {first: outer, second: outer}, [bias])
    analysis = load(model.block("Outer", inner, {outer: x}, [bias], name="y"))
    assert bound(analysis) == {"outer": "x", "first": "outer", "second": "outer"}
    assert (type_of(analysis, "y").shape, codes(analysis)) == ((5, 3), [])


def test_block_outputs_follow_its_combine(model, load):
    x, inner = model.input("x", (3,)), model.placeholder("a", (3,))
    wide = model.apply("Plus", inner, model.parameter("b", (2, 3)))
    pair = model.block("Pair", model.apply("Combine", model.apply("Exp", inner), wide), {inner: x})
    analysis = load(model.apply("Tanh", pair.removesuffix("0") + "1", name="y"))
    assert type_of(analysis, "y").shape == (2, 3)


def test_made_up_names_avoid_stored_ones(model, load):
    total = model.apply("Plus", model.parameter("W", (1,)), model.parameter("W", (1,)))
    analysis = load(model.apply("Plus", total, model.input("W_2", (1,)), name="plus1"))
    assert sorted(analysis.model.uids) == ["W", "W_2", "W_3", "plus1", "plus2"]
    assert analysis.model.uids["W_2"].startswith("Input")


def test_names_stay_text(model, load):
    analysis = load(model.apply("Exp", model.input("entrée\n\x1b[2J", (1,), (*BATCH, "a\nb"))))
    assert "\x1b" not in analysis.model.text
    assert analysis.model.text.count("\n") == 7


def test_inputs_with_one_name_are_a_warning(model, load):
    (finding,) = findings(load(model.apply("Plus", model.input("x", (3,)), model.input("x", (3,)))))
    assert (finding.code, finding.severity, len(finding.related)) == ("duplicate-name", Severity.WARNING, 1)


def test_unnamed_inputs_are_no_duplicates(model, load):
    assert codes(load(model.apply("Plus", model.input("", (3,)), model.input("", (3,))))) == []


def delay(model, operand):
    return model.apply("PastValue", operand, model.constant(0.0), offset=1)


def delay_in_block(model, operand):
    inner = model.placeholder("", (3,), SEQUENCE)
    return model.block("Delay", delay(model, inner), {inner: operand})


@pytest.mark.parametrize("delayed", [delay, delay_in_block])
@pytest.mark.parametrize("stored", ["at the delay", "elsewhere"])
def test_recurrences_are_legal_and_typed(model, load, delayed, stored):
    back = model.stand_in("Last", (3,))
    source = back if stored == "at the delay" else model.apply("Exp", back)
    total = model.apply("Plus", model.input("x", (3,), SEQUENCE), delayed(model, source))
    analysis = load(model.apply("Tanh", total, uid="Last"))
    assert codes(analysis) == []
    types = [analysis.type_of(value) for node in analysis.model.main.nodes for value in analysis.results(node)]
    assert {(type_.shape, type_.dynamic_axes) for type_ in types} == {((3,), SEQUENCE)}


def test_cycle_without_a_delay(model, load):
    back = model.stand_in("Last", (3,))
    assert codes(load(model.apply("Tanh", model.apply("Plus", back, delay(model, back)), uid="Last"))) == ["cycle"]


def test_layout_for_more_than_2_gb(model, load):
    result = model.apply("Plus", model.input("x", (3,)), model.parameter("b", (2, 3)), name="y")
    assert type_of(load(model.large_model(result)), "y").shape == (2, 3)


def test_long_chain(model, load):
    result = model.input("x", (3,))
    for _ in range(3000):
        result = model.apply("Exp", result)
    assert type_of(load(result), "exp3000").shape == (3,)


def test_blocks_past_the_depth_limit(model, load):
    inner = model.placeholder("", (1,))
    result = model.apply("Exp", inner)
    for _ in range(limits.CALL_DEPTH + 2):
        outer = model.placeholder("", (1,))
        result, inner = model.block("Wrap", result, {inner: outer}), outer
    with pytest.raises(UnreadableError, match="nest more than"):
        load(result)


def test_faults_of_structure(model, load):
    x, loose = model.input("x", (3,)), model.placeholder("loose", (3,))
    unbound = model.block("Loose", model.apply("Exp", loose), {})
    hollow = model.block("Hollow", "Gone_Output_0", {})
    endless = model.block("Endless", f"{model._uid('Block')}_Output_0", {})
    faulty = [unbound, hollow, endless, model.apply(200, x), model.apply("Exp", "Lost"), model.apply("Plus", x)]
    assert codes(load(model.apply("Combine", *faulty))) == [
        *("invalid-field", "invalid-field", "recursive-block", "unknown-op", "undefined-name", "bad-arity")
    ]


def test_user_function_is_no_fault(model, load):
    result = model.apply("Exp", model.input("x", (3,)), name="y")
    del model.functions[-1]["op"]
    analysis = load(result)
    assert codes(analysis) == []
    assert analysis.notation.show_type(type_of(analysis, "y")) == "?[?](...)"


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        ("BCN\0BVersion\0".encode("utf-16-le"), "v1 .* cntk.load_model"),
        (encode({"Version": 1, "Learners": [], "ExternalState": {}}), r"trainer checkpoint.*without `\.ckp`"),
        (crosswise()[:-40], "cut short"),
        (b"ktnc\xff\xff\0\0" + crosswise(), "cut short"),
    ],
    ids=["v1", "checkpoint", "truncated", "truncated large"],
)
def test_files_without_a_graph_say_what_they_are(load, data, advice):
    with pytest.raises(UnreadableError, match=advice) as raised:
        load(data)
    assert not isinstance(raised.value, NotAModelError)


@pytest.mark.parametrize("data", [b"\x08\x01\x12\x07pytorch", b"ktnc is a radio station", encode({"weights": 1})])
def test_other_files_are_not_claimed(data):
    assert not FORMAT.is_binary_model(data)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(crosswise()) - 1), st.integers(0, 255)), min_size=1, max_size=3))
def test_damage_gives_a_listing_or_a_refusal(tmp_path, load, changes):
    data = bytearray(crosswise())
    for offset, byte in changes:
        data[offset] = byte
    try:
        analysis = load(bytes(data))
    except UnreadableError as error:
        assert str(error).endswith(".")
    else:
        assert all(finding.span.end <= len(analysis.model.text) for finding in findings(analysis))
        assert FORMAT.dump_styles()["cntk"](analysis)


def dumped(analysis):
    return [" ".join(line.split()) for line in FORMAT.dump_styles()["cntk"](analysis).splitlines()]


def test_dump_style(load):
    assert dumped(load(crosswise())) == [
        "Composite(right: Sequence[Tensor[4]], left: Sequence[Tensor[4]]) -> Sequence[Tensor[2]]",
        "Axis defaultDynamicAxis == n*",
        "Times out (diff:[b*,n*](4,), W:(4, 2)) -> (out:[b*,n*](2,))",
        "Difference diff (right:[b*,n*](4,), left:[b*,n*](4,)) -> (diff:[b*,n*](4,))",
        "Parameter W (4, 2)",
        "Input left Input1 [b*,n*](4,)",
        "Input right Input0 [b*,n*](4,)",
        "Minus minus1 (minuend:[b*,n*](4,), exp1:[b*,n*](4,)) -> (minus1:[b*,n*](4,))",
        "Exp exp1 (subtrahend:[b*,n*](4,)) -> (exp1:[b*,n*](4,))",
        "Placeholder minuend Placeholder2 [b*,n*](4,)",
        "Placeholder subtrahend Placeholder3 [b*,n*](4,)",
    ]


def test_dump_style_has_the_combine_and_free_sizes(load):
    model = Builder()
    x = model.input("x", (-3,))
    lines = dumped(load(model.model(model.apply("Combine", x, model.constant(1.0)))))
    assert lines[:2] == [
        "Composite(x: Tensor[-3]) -> Tuple[Tensor[-3], np.float32]",
        "Combine main (x:[b*](-3,), const1:()) -> (x:[b*](-3,), const1:())",
    ]


def test_dump_style_for_another_format():
    text = onnx_text("g (float[N,2] x) => (float[N,2] y) <float[2] w = {1, 2}> { [sum] y = Add (x, w) }")
    assert dumped(analyse(text)) == [
        "g: Composite(x: Tensor[N,2]) -> Tensor[N,2]",
        "Add sum (x:(N, 2), w:(2,)) -> (y:(N, 2))",
        "Parameter w (2,)",
        "Input x (N, 2)",
    ]
