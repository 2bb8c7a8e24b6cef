import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import opgraph
from opgraph import key_to_comparator, limits, partial_order_sort
from opgraph.analysis.memory import Liveness
from opgraph.analysis.partial_order import decide
from opgraph.analysis.scheduling import preferred_schedule
from tests.support import analyse, onnx_text

TOWERS = onnx_text("""
    net (float[1, 10] x) => (float[1, 1] y) <int64[2] times = {100, 1}> {
      wide_b = Tile (x, times)
      wide_a = Tile (x, times)
      b = ReduceSum (wide_b)
      a = ReduceMax (wide_a)
      y = Add (a, b)
    }""")


def pair_by_pair(count, comparators):
    """The rule as it is stated, with no shortcut."""
    before = set()
    for compare, a, b in itertools.product(comparators, range(count), range(count)):
        if a != b and compare(a, b) < 0 and (b, a) not in before:
            earlier, later = {a, *(p for p, q in before if q == a)}, {b, *(q for p, q in before if p == b)}
            before |= set(itertools.product(earlier, later))
    return before


@given(st.lists(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6))), max_size=3))
def test_the_sort_follows_the_stated_rule(wishes):
    comparators = [lambda a, b, wished=wished: -((a, b) in wished) for wished in wishes]
    expected, after = pair_by_pair(7, comparators), decide(range(7), comparators, [0] * 7)
    assert {(a, b) for a in range(7) for b in range(7) if after[a] >> b & 1} == expected
    order = partial_order_sort(range(7), *comparators)
    assert all(order.index(a) < order.index(b) for a, b in expected)


def test_earlier_comparators_win_and_ties_keep_their_order():
    words = ["pear", "fig", "plum", "apple", "kiwi"]
    by_length, p_first = key_to_comparator(len), key_to_comparator(lambda word: word[0] != "p")
    assert partial_order_sort(words, by_length) == ["fig", "pear", "plum", "kiwi", "apple"]
    assert partial_order_sort(words, p_first, by_length) == ["pear", "plum", "fig", "kiwi", "apple"]


def names(preferences, text=TOWERS):
    analysis = analyse(text)
    return [node.outputs[0] for node in preferred_schedule(analysis, analysis.model.main, preferences)]


@pytest.mark.parametrize(
    ("preferences", "expected"),
    [
        ([], "wide_b wide_a b a y"),
        (["source"], "wide_b wide_a b a y"),
        (["depth", "name"], "wide_a wide_b a b y"),
        (["op:reducemax"], "wide_a a wide_b b y"),
        (["memory"], "wide_b b wide_a a y"),
    ],
)
def test_preferences(preferences, expected):
    assert names(preferences) == expected.split()


def test_a_large_graph_is_sorted_by_priority(monkeypatch):
    monkeypatch.setattr(limits, "EXACT_SCHEDULE", 2)
    assert names(["op:ReduceMax"]) == ["wide_b", "wide_a", "a", "b", "y"]


def test_the_peak_counts_what_is_alive():
    analysis = analyse(TOWERS)
    main = analysis.model.main
    liveness = Liveness(analysis, main)
    assert liveness.profile(main.nodes) == [4040, 8040, 8004, 4008, 12]
    assert liveness.peak(preferred_schedule(analysis, main, ["memory"])) == 4044


def test_refusals():
    with pytest.raises(ValueError, match="'speed' is not a preference"):
        names(["speed"])
    with pytest.raises(ValueError, match="has a cycle"):
        names(["name"], TOWERS.replace("wide_a = Tile (x", "wide_a = Tile (y"))


def test_the_public_api(tmp_path):
    path = tmp_path / "towers.onnxtxt"
    path.write_text(TOWERS)
    model = opgraph.load(path, inputs={"x": ["batch", 10]})
    wide_b, wide_a, b, _, y = model.nodes
    assert (model.format, y.op, y.inputs, y.order) == ("onnx", "Add", ("a", "b"), 3)
    assert model.values["wide_a"] == opgraph.Value("wide_a", "float32", ("100 * batch", 10))
    assert [opgraph.depends(*pair) for pair in [(y, wide_b), (wide_b, y), (b, wide_a), (y, y)]] == [1, 0, 0, 0]
    by_name = opgraph.schedule_function(key_to_comparator(lambda node: node.id))
    assert [node.id for node in by_name(model)] == ["wide_a", "a", "wide_b", "b", "y"]
    assert model.diagnostics == ()


def test_the_public_api_on_bad_files(tmp_path):
    path = tmp_path / "model.txt"
    path.write_text(TOWERS.replace("(a, b)", "(a, gone)"))
    assert opgraph.check(path) == [opgraph.Diagnostic("undefined-name", "error", "'gone' is not defined.", 7, 15)]
    with pytest.raises(ValueError, match="named 'image'"):
        opgraph.load(path, inputs={"image": [1]})
    path.write_text("not a model")
    assert [found.code for found in opgraph.check(path)] == ["unsupported-format"]
    with pytest.raises(opgraph.UnreadableError):
        opgraph.load(path)
