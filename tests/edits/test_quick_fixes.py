import onnx
import pytest

from tests.edits.workbench import codes, fixed, in_every_syntax, model, offered, proto, run

SOUND = model("""
g (float[2] x) => (float[2] y) {
  hidden = Relu (x)
  other = Neg (hidden)
  y = Add (hidden, other)
}
""")


def graph(nodes, signature="(float[2] x) => (float[2] y)"):
    return model(f"g {signature} {{\n" + "".join(f"  {node}\n" for node in nodes.split("; ")) + "}\n")


@in_every_syntax
def test_the_suggested_name_replaces_every_use(spelt):
    faulty = spelt(SOUND.replace("(hidden", "(hiden"))
    assert fixed(faulty, "Change 'hiden' to 'hidden'", "undefined-name") == spelt(SOUND)


@in_every_syntax
def test_the_suggested_operator(spelt):
    assert fixed(spelt(SOUND.replace("Relu", "relu")), "Change 'relu' to 'Relu'", "unknown-op") == spelt(SOUND)


@in_every_syntax
def test_the_suggested_attribute(spelt):
    faulty, sound = (spelt(graph(f"y = Elu <{name} = 0.5> (x)")) for name in ("alpah", "alpha"))
    assert fixed(faulty, "Change 'alpah' to 'alpha'", "bad-attribute") == sound


@in_every_syntax
def test_a_node_moves_up_with_what_it_needs(spelt):
    faulty = spelt(graph("y = Add (b, x); spare = Abs (x); a = Relu (x); b = Neg (a)"))
    mended = fixed(faulty, "Move 'b' above its first use", "out-of-order")
    assert mended == spelt(graph("a = Relu (x); b = Neg (a); y = Add (b, x); spare = Abs (x)"))
    assert run(mended) == run(faulty)


@in_every_syntax
def test_a_duplicate_is_renamed_with_its_own_uses(spelt):
    faulty = graph("t = Relu (x); a = Neg (t); t = Abs (a); y = Add (t, a)")
    mended = fixed(spelt(faulty), "Rename this 't' to 't_2'", "duplicate-name")
    assert mended == spelt(graph("t = Relu (x); a = Neg (t); t_2 = Abs (a); y = Add (t_2, a)"))
    assert run(mended) == [[0, 0]]


def test_a_duplicate_output_keeps_its_name():
    faulty = graph("y = Relu (x); y = Neg (y)")
    preferred = next(title for title, fix in offered(faulty, "duplicate-name").items() if fix.is_preferred)
    assert fixed(faulty, preferred, "duplicate-name") == graph("y_2 = Relu (x); y = Neg (y_2)")


def test_one_node_gives_a_name_twice():
    faulty = graph("a, a = Split <num_outputs = 2> (x); y = Concat <axis = 0> (a, a)")
    assert "a, a_2 = Split" in fixed(faulty, "Rename this", "duplicate-name")


def test_a_name_that_hides_another_leaves_the_outer_uses():
    branch = "t () => (float[2] r) { x = Relu (x) r = Neg (x) }"
    faulty = graph(
        f"y = If (c) <then_branch = {branch}, else_branch = e () => (float[2] r) {{ r = Abs (x) }}>",
        "(float[2] x, bool c) => (float[2] y)",
    )
    mended = fixed(faulty, "Rename this 'x'", "shadowed-name")
    assert "x_2 = Relu (x) r = Neg (x_2)" in mended
    assert (codes(mended), len(run(mended))) == ([], 1)


@in_every_syntax
def test_a_repeated_label(spelt):
    faulty = spelt(graph("[n] a = Relu (x); [n] y = Neg (a)"))
    assert fixed(faulty, "Rename this 'n'", "duplicate-node-name") == spelt(
        graph("[n] a = Relu (x); [n_2] y = Neg (a)")
    )


@in_every_syntax
@pytest.mark.parametrize(
    ("header", "node", "imports"),
    [
        ('<ir_version: 9, opset_import: ["" : 19]>', "ai.onnx.ml.Binarizer (x)", {"": 19, "ai.onnx.ml": 4}),
        ('<ir_version: 9, opset_import: ["" : 19]>', "com.microsoft.Gelu (x)", {"": 19, "com.microsoft": 1}),
        ("<ir_version: 9>", "Relu (x)", {"": 20}),
        ("<ir_version: 9, opset_import: []>", "Clip <min = 0.0> (x)", {"": 10}),
        ("<ir_version: 7>", "Mish (x)", {"": 18}),
    ],
)
def test_an_import_suits_the_nodes_and_the_ir_version(spelt, header, node, imports):
    faulty = spelt(f"{header}\ng (float[2] x) => (float[2] y) {{\n  y = {node}\n}}\n")
    mended = fixed(faulty, "Import opset", "missing-opset")
    assert {entry.domain: entry.version for entry in proto(mended).opset_import} == imports
    assert (codes(mended), len(run(mended))) == ([], 1)


@in_every_syntax
def test_a_function_imports_what_the_model_does(spelt):
    faulty = spelt(graph("y = local.F (x)") + '<domain: "local">\nF (p) => (q) { q = Relu (p) }\n')
    mended = fixed(faulty, "Import opset 20", "missing-opset")
    assert (codes(mended), run(mended)) == ([], run(graph("y = Relu (x)")))


@in_every_syntax
@pytest.mark.parametrize(
    ("wrong", "right"), [("[B,5]", "[B,3]"), ("[1,3]", "[N,3]"), ("[3]", "[N,3]"), ("", "[N,3]"), ("[?,4]", "[?,3]")]
)
def test_only_the_wrong_sizes_of_a_declaration_change(spelt, wrong, right):
    faulty, sound = (spelt(graph("y = Relu (x)", f"(float[N,3] x) => (float{shape} y)")) for shape in (wrong, right))
    mended = fixed(faulty, "Declare the shape", "declared-shape-mismatch")
    assert (proto(mended), codes(mended)) == (proto(sound), [])


def test_all_outdated_declarations_at_once():
    signature = "(float[2] x) => (float[7] y) <float[7] a, float[7] b, float[7] c>"
    faulty = graph("a = Relu (x); b = Relu (a); c = Relu (b); y = Relu (c)", signature)
    assert fixed(faulty, "Correct all", "declared-shape-mismatch") == faulty.replace("[7]", "[2]")


@in_every_syntax
@pytest.mark.parametrize(
    ("declared", "constant"),
    [
        ("<int64[2] s = {1, 6}>", ""),
        ("", "s = Constant <value = int64[2] {1, 6}> (); "),
        ("", "[sizes] s = Constant <value_ints = [1, 6]> (); "),
    ],
)
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_fixed_batch_is_freed(spelt, declared, constant, is_shared):
    signature = f"(float[N,2,3] x, float[6] w) => (float[?,?] y, float[?,?] z) {declared}"
    other = "z = Reshape (w, s)" if is_shared else "z = Mul (y, w)"
    faulty = spelt(graph(f"{constant}y = Reshape (x, s); {other}", signature))
    mended = fixed(faulty, "Free the axis: reshape to [-1, 6]", "fixed-dynamic-axis")
    assert (codes(mended), run(mended), len(run(mended, batch=4)[0])) == ([], run(faulty), 4)
    assert ("s_copy" in mended) == is_shared


def test_a_batch_in_raw_bytes_and_not_in_front():
    faulty = proto(graph("y = Reshape (x, s)", "(float[2,N,2] x) => (float[?,?,?] y) <int64[3] s = {2, 2, 2}>"))
    sizes = faulty.graph.initializer[0]
    sizes.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(sizes), "s"))
    mended = proto(fixed(str(faulty), "Free the axis", "fixed-dynamic-axis"))
    assert onnx.numpy_helper.to_array(mended.graph.initializer[0]).tolist() == [2, -1, 2]


UNUSED = graph(
    "a = Add (x, w); y = Relu (x); b = Neg (a); c = Abs (x)",
    "(float[2] x) => (float[2] y) <float[2] w = {1, 2}, float[2] b>",
)


@in_every_syntax
def test_an_unused_node_goes_with_its_consumers_and_declarations(spelt):
    mended = fixed(spelt(UNUSED), "Remove 'a' and what is computed from it", "unused-node")
    assert [node.output[0] for node in proto(mended).graph.node] == ["y", "c"]
    assert (list(proto(mended).graph.value_info), run(mended)) == ([], run(UNUSED))


@in_every_syntax
def test_all_unused_statements_at_once(spelt):
    assert proto(fixed(spelt(UNUSED), "Remove all", "unused-node")) == proto(graph("y = Relu (x)"))


def test_removal_leaves_no_empty_brackets():
    assert fixed(UNUSED, "Remove all", "unused-node") == graph("y = Relu (x)")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_silencing_twice_makes_one_comment(newline):
    faulty = graph("y = Relu (x); r = RandomNormalLike (y); [n] a = Neg (x); [n] b = Neg (x)").replace("\n", newline)
    once = fixed(faulty, "Silence duplicate-node-name", "duplicate-node-name")
    twice = fixed(once, "Silence unused-node", at="[n] b")
    assert f"{newline}  # opgraph: ignore[duplicate-node-name, unused-node]{newline}  [n] b" in twice
    assert codes(twice) == ["unused-node", "unseeded-random", "unused-node"]


@in_every_syntax
def test_json_gets_no_comment(spelt):
    text = spelt(UNUSED)
    assert any(title.startswith("Silence") for title in offered(text, "unused-node")) != text.startswith("{")


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Neg (a); a = Relu (x); b = Add (x,",
        "y = Neg (a); a = Relu (x); a = Abs (x)",
        "y = Add (a, p); a = Relu (x); p = Neg (q); q = Neg (p)",
    ],
)
def test_nothing_moves_where_order_is_in_doubt(nodes):
    assert [title.split()[0] for title in offered(graph(nodes), "out-of-order", only=["quickfix"])] == ["Silence"]


@in_every_syntax
def test_seeds_make_runs_repeat(spelt):
    nodes = (
        "a = RandomNormalLike (x); b = RandomUniform <shape = [64]> (); c = RandomNormalLike <seed = 5.0> (x); "
        "d = Dropout (x, ratio, on); e = Dropout (x); y = Sum (a, b, c, d, e)"
    )
    faulty = spelt(graph(nodes, "(float[64] x) => (float[64] y) <float ratio = {0.5}, bool on = {1}>"))
    mended = fixed(faulty, "Force determinism: seed 3 random nodes", "unseeded-random")
    seeds = [each.f or each.i for node in proto(mended).graph.node for each in node.attribute if each.name == "seed"]
    assert (len(set(seeds)), seeds[2], codes(mended)) == (4, 5, ["training-mode"])
    assert run(mended) == run(mended)
