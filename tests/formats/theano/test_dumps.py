from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opgraph.analysis.bindings import all_bindings
from opgraph.analysis.description import describe
from opgraph.formats.theano import FORMAT
from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from opgraph.workspace import loading
from opgraph.workspace.given_shapes import parse_input
from tests.support import EXAMPLES, analyse, findings, marks, type_of

EXAMPLE = (EXAMPLES / "rnn_step.dprint.txt").read_text(encoding="utf-8")

SCAN = """\
for{cpu,scan_fn}.1 [id A] <TensorType(float32, matrix)> 'states'
 |steps [id B] <TensorType(int64, scalar)>
 |rows [id C] <TensorType(float32, matrix)>
 |Elemwise{exp,no_inplace} [id D] <TensorType(float32, row)> ''
   |TensorConstant{[[1. 0.]
 [0. 1.]]} [id E] <TensorType(float32, row)>
for{cpu,scan_fn}.0 [id A] <TensorType(float32, 3D)> ''

Inner graphs of the scan ops:

for{cpu,scan_fn}.1 [id A] <TensorType(float32, matrix)> 'states'
 >Elemwise{mul,no_inplace} [id F] <TensorType(float32, vector)> ''
 > |state[t-1] [id G] <TensorType(float32, vector)> -> [id D]
 > |rows[t] [id H] <TensorType(float32, vector)> -> [id C]

for{cpu,scan_fn}.0 [id A] <TensorType(float32, 3D)> ''
 >Elemwise{mul,no_inplace} [id F] <TensorType(float32, vector)> ''
"""

SHARED = """\
Add [id A]
 ├─ Gap{inline=False} [id B]
 │  ├─ p [id C]
 │  └─ q [id D]
 ├─ Gap{inline=False} [id E]
 │  ├─ q [id D]
 │  └─ p [id C]
 └─ Other{inline=False} [id F]
    ├─ Gap{inline=False} [id B]
    │  └─ ···
    └─ q [id D]

Inner graphs:

Gap{inline=False} [id B]
 ← Sub [id G]
    ├─ Exp [id H]
    │  └─ i1 [id I]
    └─ i0 [id J]

Gap{inline=False} [id E]
 ← Sub [id G]
    └─ ···

Other{inline=False} [id F]
 ← Neg [id K]
    └─ Exp [id H]
       └─ ···
"""


def bound(text):
    return {(row["call"], row["placeholder"], row["argument"]) for row in describe(analyse(text))["bindings"]}


def edited(text):
    """As an open document is read, whatever it has become."""
    return loading.analyse(loading.LoadedModel(FORMAT, FORMAT.read_text(text, "dump", None)))


def targets(text, piece):
    """The lines, counted from 1, that the last place with this text leads to."""
    analysis = analyse(text)
    found = definitions(analysis, cursor_at(analysis, text.rindex(piece)))
    return [text.count("\n", 0, target.name.start) + 1 for target in found]


@pytest.mark.parametrize("text", [EXAMPLE, SCAN, SHARED, SCAN + SHARED + SCAN], ids=range(4))
def test_sound_dumps_have_no_marks(text):
    assert marks(analyse(text)) == []


def test_arrows_bind_a_scan():
    assert bound(SCAN) == {("A", "G", "D"), ("A", "H", "C")}


def test_numbers_bind_each_call_of_a_shared_body():
    assert bound(SHARED) == {("B", "J", "C"), ("B", "I", "D"), ("E", "J", "D"), ("E", "I", "C"), ("F", "I", "D")}


def test_navigation():
    assert targets(SHARED, "D]") == [4]
    assert targets(SHARED, "J]") == [3, 6]
    assert targets(SHARED, "G]") == [16]
    assert targets(SHARED, "Other{inline=False} [id F]\n    ") == [25]
    assert targets(SCAN, "H]") == [3]


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("<TensorType(float32, col)>", "float32[?, 1]"),
        ("<TensorType(int8, 4D)>", "int8[?, ?, ?, ?]"),
        ("<TensorType(float64, (True, False, True))>", "float64[1, ?, 1]"),
        ("<TensorType(float64, (None, 3))>", "float64[?, 3]"),
        ("<Tensor3(bool, shape=(?, 2, 10))>", "bool[?, 2, 10]"),
        ("<GpuArrayType<None>(float32, vector)>", "float32[?]"),
        ("<int64>", "int64[]"),
        ("shape=(4,)", "?[4]"),
        ("<RandomGeneratorType>", "?[...]"),
    ],
)
def test_printed_types(printed, expected):
    assert str(type_of(analyse(f"Op [id A]\n └─ x [id B] {printed}\n"), "x")) == expected


def test_outputs_of_one_node_have_their_own_types():
    analysis = analyse(SCAN)
    assert [type_of(analysis, name).rank for name in ("A.0", "A.1")] == [3, 2]


def test_numbers_in_labels_are_no_ports():
    analysis = analyse("Add [id A]\n ├─ 2.5 [id B]\n └─ Split{2}.1 [id C]\n    └─ x [id D]\nSplit{2}.0 [id C]\n └─ ···")
    assert (analysis.model.main.nodes[0].ports, marks(analysis)) == ((0, 1), [])
    assert analysis.find_value("B").node.value_role == "constant"


def test_given_shapes_flow_through_inner_graphs():
    analysis = analyse(EXAMPLE, parse_input("x=5,8") | parse_input("h=5,16"))
    assert str(type_of(analysis, "next_h")) == "float64[5, 16]"


def test_untyped_dump_with_given_shapes():
    text = (
        "Sum{axis=[0]} [id A] ''\n |dot [id B] ''\n   |InplaceDimShuffle{1,0} [id C] ''\n   | |x [id D]\n   |w [id E]"
    )
    assert type_of(analyse(text, parse_input("x=3,5") | parse_input("w=3,7")), "A").shape == (7,)
    assert marks(analyse(text, parse_input("x=3,5") | parse_input("w=4,7"))) == [("shape-mismatch", 5)]


@pytest.mark.parametrize("ids", [("[id 0]", "[id 1]"), ("[id 140365613718328]", "[id 14036]"), ("[@A]", "[@B]")])
def test_id_styles(ids):
    analysis = analyse(f"Elemwise{{mul}} {ids[0]} ''   \n |x {ids[1]}\n |x {ids[1]}\n")
    assert len(analysis.model.main.inputs) == 1


@pytest.mark.parametrize(
    "text", ["Elemwise{mul}  ''   \n |x \n |Elemwise{exp}  ''   \n   |y \n", "Mul\n ├─ x\n └─ Exp 'e'\n    └─ y\n"]
)
def test_without_ids_each_line_is_a_variable(text):
    analysis = analyse(text)
    assert [node.label for node in analysis.model.main.inputs] == ["x", "y"]
    assert [len(node.inputs) for node in analysis.model.main.nodes] == [2, 1]


def test_profile_and_storage():
    text = (
        "\nTiming Info\n-----------\n--> <time>\n\n* Times are very rough, if the <total time> is very low.\n\n"
        "Dot22 [id A] 'it's'   0 [None] --> 1.72e-03s 91.7% 1.72e-03s 91.7%\n"
        " |x [id B] [array([[1., 1.],\n       [1., 1.]])]\n |x [id B] [None]\n"
    )
    analysis = analyse(text)
    assert (analysis.find_value("it's").node.inputs, marks(analysis)) == (("B", "B"), [])


@pytest.mark.parametrize(
    "save", [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, lambda text: indent(text, "    ")]
)
@pytest.mark.parametrize("text", [EXAMPLE, SCAN], ids=range(2))
def test_as_people_save_it(save, text):
    def outline(analysis):
        return [
            (graph["nodes"], [value["type"] for value in graph["values"]]) for graph in describe(analysis)["graphs"]
        ]

    assert outline(analyse(save(text))) == outline(analyse(text))


@pytest.mark.parametrize(
    ("text", "old", "new", "mark"),
    [
        (SHARED, " │  └─ p [id C]", " │  └─ r [id C]", ("duplicate-name", 7)),
        (SHARED, " │  └─ p [id C]", " │  └─ Add [id A]", ("cycle", 5)),
        (SHARED, "i0 [id J]", "i2 [id J]", ("bad-arity", 19)),
        (SHARED, "Other{inline=False} [id F]\n ←", "Other{inline=False} [id Z]\n ←", ("undefined-name", 25)),
        (SHARED, " ├─ Gap{inline=False} [id B]\n │  ├", " │  │  ├", ("syntax", 2)),
        (SCAN, "-> [id C]", "-> [id E]", ("undefined-name", 14)),
        (EXAMPLE, "shape=(8, 16)", "shape=(9, 16)", ("shape-mismatch", 5)),
        (
            EXAMPLE,
            "[id L] <Vector(float64, shape=(16,",
            "[id L] <Vector(float64, shape=(8,",
            ("declared-shape-mismatch", 12),
        ),
    ],
    ids=range(8),
)
def test_faults(text, old, new, mark):
    assert marks(analyse(text.replace(old, new))) == [mark]


@pytest.mark.parametrize("text", [EXAMPLE, SHARED], ids=range(2))
def test_half_typed_line_costs_one_mark(text):
    lines = text.split("\n")
    for number, line in enumerate(lines):
        for length in range(len(line) - len(line.lstrip(" │├└─←")) + 1, len(line), 5):
            found = marks(edited("\n".join([*lines[:number], line[:length], *lines[number + 1 :]])))
            assert found in ([], [("syntax", number + 1)]), line[:length]


def test_marks_can_be_silenced():
    text = SHARED.replace(" │  └─ p [id C]", " │  └─ r [id C]  # opgraph: ignore[duplicate-name]")
    assert marks(analyse(text)) == []


@pytest.mark.parametrize("operator", ['normal_rv{"(),()->()"}.1', "RandomFunction{uniform}.1", "GpuDnnRNNOp{lstm}.0"])
def test_randomness(operator):
    assert marks(analyse(f"{operator} [id A]\n └─ state [id B]\n")) == [("unseeded-random", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Ticket [id A]\n",
        "orders [id 1]\n ├─ shoes [id 2]\n └─ socks [id 3]\n",
        "src\n ├─ main.py\n └─ Add\n    └─ notes\n",
        "| name [id A] | x |\n |---|---|\n",
        "# Notes\n\nIt prints this:\n\n" + SHARED,
        "```\n" + SHARED + "```\n",
        '"""\n' + SCAN + '"""\n',
        "[id " * 20_000,
        "x [id A] <" + "<a>" * 20_000,
        "x [id A]" + " 'a" * 20_000,
    ],
    ids=range(11),
)
def test_other_texts_are_not_claimed(text):
    assert FORMAT.text_syntax(text) is None


def test_deep_dump():
    lines = [f"{'  ' * (depth - 1)}{' |' * bool(depth)}Elemwise{{exp}} [id {depth}] ''" for depth in range(2000)]
    analysis = analyse("\n".join([*lines, "  " * 1999 + " |x [id 2000] <TensorType(float32, row)>"]))
    assert str(type_of(analysis, "0")) == "?[1, ?]"


@settings(max_examples=200)
@given(st.lists(st.sampled_from((SHARED + SCAN + EXAMPLE).split("\n")), max_size=25), st.integers(0, 2000))
def test_any_mixture_of_lines_is_read(lines, gap):
    text = "\n".join(lines)
    text = text[:gap] + text[gap + 3 :]
    analysis = edited(text)
    assert all(0 <= finding.span.start <= finding.span.end <= len(text) for finding in findings(analysis))
    assert all(binding.placeholder.graph is binding.block for binding in all_bindings(analysis))
