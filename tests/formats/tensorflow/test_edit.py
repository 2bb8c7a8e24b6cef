import pytest

from opgraph.edits.fix_all import fix_all
from opgraph.errors import RefusalError
from opgraph.ide.completion import completion_at
from tests.edits.test_copying import extracted
from tests.edits.workbench import codes, edited, fixed, offered, renamed
from tests.formats.tensorflow.graphs import FLOAT, INT, const, func, function, graph, library, node, placeholder, shape
from tests.support import analyse, type_of

TWICE = function(
    "twice",
    {"p": FLOAT},
    {"out": (FLOAT, "last:y:0")},
    node("sum", "AddV2", "p", "p", T=FLOAT),
    node("last", "Neg", "sum:z:0", "^sum", T=FLOAT),
)
NETWORK = graph(
    placeholder("x", [None, 4]),
    node("store", "VarHandleOp", dtype=FLOAT, shape=shape([2]), shared_name="store"),
    node("read", "ReadVariableOp", "store", dtype=FLOAT, _class=["loc:@store"]),
    const("axis", 1),
    node("halves", "Split", "axis", "x", T=FLOAT, num_split=2),
    node("gate", "NoOp", "^halves"),
    node("scaled", "Mul", "halves:1", "read:0", "^gate", T=FLOAT),
    node("idle", "NoOp"),
    node("direct", "twice", "halves"),
    node("call", "PartitionedCall", "scaled", Tin=[FLOAT], Tout=[FLOAT], f=func("twice")),
    library(TWICE),
)


def statements(text):
    return {each.label: each for each in analyse(text).model.main.nodes}


@pytest.mark.parametrize("old", ["halves", "read", "twice", "sum", "last", "gate"])
def test_rename_keeps_ports_and_controls(old):
    assert renamed(NETWORK, f'name: "{old}', "fresh") == NETWORK.replace(old, "fresh")


def test_rename_follows_colocation_and_leaves_the_variables_identity():
    assert renamed(NETWORK, "store", "v") == NETWORK.replace("store", "v").replace('s: "v"', 's: "store"')


def test_a_name_that_tensorflow_refuses():
    with pytest.raises(RefusalError, match="TensorFlow refuses"):
        renamed(NETWORK, "gate", "a:b")


META = f"""graph_def {{\n{NETWORK}}}
saver_def {{ restore_op_name: "gate" }}
collection_def {{ key: "outputs" value {{ node_list {{ value: "scaled:0" }} }} }}
collection_def {{ key: "variables" value {{ bytes_list {{ value: "\\n\\007store:0" }} }} }}
signature_def {{ key: "serve" value {{ outputs {{ key: "y" value {{ name: "scaled:0" }} }} }} }}
"""


def test_rename_in_a_meta_graph():
    assert renamed(renamed(META, "scaled", "a"), "gate", "b") == META.replace("scaled", "a").replace("gate", "b")
    with pytest.raises(RefusalError, match="serialised"):
        renamed(META, "store", "v")


def test_a_misspelt_name_keeps_its_port():
    assert fixed(NETWORK.replace("halves:1", "halvs:1"), "Change", "undefined-name") == NETWORK


def test_a_shared_copy_keeps_ports_and_controls():
    mended = fixed(NETWORK, "Duplicate up to here, sharing", at='"Mul"')
    found = statements(mended)
    copy = found["scaled_copy"]
    assert (copy.inputs, copy.ports, copy.controls) == (("halves_copy", "read_copy"), (1, 0), ("gate_copy",))
    assert (found["read_copy"].inputs, found["halves_copy"].inputs, codes(mended)) == (("store",), ("axis", "x"), [])


def test_a_copied_variable_is_another_variable():
    mended = fixed(NETWORK, "Duplicate up to here, copying", at='"Mul"')
    found = statements(mended)
    assert found["store_copy"].operation.by_name["shared_name"].value == "store_copy"
    assert ([note.text for note in found["read_copy"].notes], codes(mended)) == (["store_copy"], [])


@pytest.mark.parametrize("text", [NETWORK, META])
@pytest.mark.parametrize(("output", "count", "functions"), [("halves:1", 3, 0), ("scaled", 7, 0), ("call", 8, 1)])
def test_extract(text, output, count, functions):
    part = analyse(extracted(text, output)).model
    assert (len(part.main.statements), len(part.functions), codes(part.text)) == (count, functions, [])
    assert part.properties["container"] == "GraphDef"


def test_seeds_and_what_they_cannot_help():
    text = graph(
        const("size", [2]),
        node("a", "RandomUniform", "size", T=INT, dtype=FLOAT),
        node("b", "TruncatedNormal", "size", T=INT, dtype=FLOAT, seed=0),
        node("c", "RandomUniform", "size", T=INT, dtype=FLOAT, seed=7),
        node("rnn", "CudnnRNN", "a", "a", "a", "a", T=FLOAT),
    )
    edits, notes = fix_all(analyse(text), seed=1)
    found = statements(edited(text, edits))
    assert len({found[name].operation.by_name["seed"].value for name in "abc"} - {0}) == 3
    assert "seed2" not in found["c"].operation.by_name
    assert notes == ["'rnn' stays nondeterministic: it runs in cuDNN, whose results may differ between runs."]
    title = "Force determinism: seed 2 random nodes ('rnn' will stay nondeterministic)"
    assert title in offered(text, "unseeded-random")
    assert edits != fix_all(analyse(text), seed=2).edits


def test_a_declared_shape():
    def declaring(sizes):
        return graph(placeholder("x", [None, 4]), node("y", "Neg", "x", T=FLOAT, _output_shapes=[shape(sizes)]))

    assert fixed(declaring([None, 5]), "Declare", "declared-shape-mismatch") == declaring([None, 4])


@pytest.mark.parametrize(
    "data", ["int_val: 2 int_val: 2", "int_val: 2", r'tensor_content: "\002\000\000\000\002\000\000\000"']
)
def test_a_fixed_batch(data):
    sizes = const("sizes", [2, 2]).replace("int_val: 2 int_val: 2", data)
    text = graph(placeholder("x", [None, 2]), sizes, node("y", "Reshape", "x", "sizes", T=FLOAT))
    mended = fixed(text, "Free the axis", "fixed-dynamic-axis")
    assert (type_of(analyse(mended), "sizes").values, codes(mended)) == ((-1, 2), [])


@pytest.mark.parametrize(
    ("before", "label", "text"),
    [
        ('"Mul" input: "', "halves:1", '"halves:1"'),
        ('"NoOp" input: "^', "read", '"^read"'),
        ('"read:0" input: "^', "idle", '"^idle"'),
        ('"Neg" input: "', "sum", '"sum:z:0"'),
        ('"gate" op: "', "Conv2D", '"Conv2D"'),
        ('"^gate" attr { key: "T" value { type: ', "DT_HALF", "DT_HALF"),
    ],
)
def test_completion(before, label, text):
    found = completion_at(analyse(NETWORK), NETWORK.index(before) + len(before))
    assert {each.label: each.text for each in found.candidates}[label] == text
