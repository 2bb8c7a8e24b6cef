"""Changes of operators, attributes and wiring, in the top-level graph, in bodies and in functions."""

import pytest

from opgraph.comparison import text
from tests.comparison.support import compared, messages
from tests.support import onnx_text


def graph(body, rest=""):
    return onnx_text(f"g (float[4, 4] x, float[4, 4] z, bool c) => (float[4, 4] y) {{ {body} }}\n{rest}")


def function(name, body, parameters=""):
    return f'<domain: "local", opset_import: ["" : 20]>\n{name} {parameters} (a) => (b) {{ {body} }}\n'


def branches(then, otherwise):
    return f"y = If (c) <then_branch = t () => (p) {{ {then} }}, else_branch = e () => (q) {{ {otherwise} }}>"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("h = Add (x, z) y = Relu (h)", "h = Sub (x, z) y = Relu (h)", ["Add became Sub"]),
        ("y = Relu (x)", "h = Neg (x) y = Relu (h)", ["Neg added"]),
        ("h = Neg (x) k = Abs (h) y = Relu (k)", "y = Relu (x)", ["(Neg, Abs) removed"]),
        ("y = Softmax <axis = -1> (x)", "y = Softmax <axis = -2> (x)", ["Softmax: axis = -1 became -2"]),
        ("y = Softmax (x)", "y = Softmax <axis = -1> (x)", []),
        ("y = LeakyRelu (x)", "y = LeakyRelu <alpha = 0.01> (x)", []),
        ("y = LeakyRelu <alpha = nan> (x)", "y = LeakyRelu <alpha = nan> (x)", []),
        ("y = Transpose (x)", "y = Transpose <perm = [0, 1]> (x)", ["Transpose: perm = [0, 1] was added"]),
        ("y = Sub (x, z)", "y = Sub (z, x)", ["Sub: inputs 0 and 1 were swapped"]),
        (
            "b = Constant <value_float = 1.0> () h = MatMul (x, z) k = Relu (h) y = Add (b, k)",
            "b = Constant <value_float = 1.0> () h = Gemm (x, z) k = Relu (h) y = Add (k, b)",
            ["MatMul became Gemm", "Add: inputs 0 and 1 were swapped"],
        ),
        ("y = Relu (x)", "y = Relu (z)", ["Relu: input 0 was 'x' and is now 'z'"]),
        ("y = Relu (x)", "h = Neg (z) y = Relu (h)", ["Relu: input 0 was 'x' and is now 'h'", "Neg added"]),
        ("y = Gemm (x, x)", "y = Gemm (x, x, z)", ["Gemm: input 2, 'z', was added"]),
        ("y = Gemm (x, x)", 'y = Gemm (x, x, "")', []),
        ("y = Relu (x)", "y = Relu (x) unused = Neg (x)", ["Neg added"]),
        ("y = Relu (lost)", "y = Relu (lost)", []),
        (
            "a, b = Split <num_outputs = 2> (x) y = Concat <axis = 0> (a, a)",
            "a, b = Split <num_outputs = 2> (x) y = Concat <axis = 0> (a, b)",
            ["Concat: input 1 was 'a' and is now 'b'"],
        ),
        ("y = Dropout (x)", "y, mask = Dropout (x)", ["Dropout: number of outputs = 1 became 2"]),
        (
            "h = Cast <to = 7> (x) y = Cast <to = 1> (h)",
            "h = Cast <to = 6> (x) y = Cast <to = 1> (h)",
            ["Cast: to = int64 became int32"],
        ),
        (
            "s = Shape (x) y = ConstantOfShape <value = float[1] {1}> (s)",
            "s = Shape (x) y = ConstantOfShape <value = float[1] {2}> (s)",
            ["ConstantOfShape: value [1.0] became [2.0]"],
        ),
        (
            "s = Shape (z) y = Reshape (x, s)",
            "s = Constant <value_ints = [4, 4]> () y = Reshape (x, s)",
            ["Shape became a constant"],
        ),
        ("s = Sigmoid (x) y = Mul (x, s)", "y = HardSwish (x)", ["(Sigmoid, Mul) became HardSwish"]),
        (branches("p = Relu (x)", "q = Neg (x)"), branches("p = Relu (x)", "q = Abs (x)"), ["Neg became Abs"]),
        (
            branches("p = Relu (x)", "q = Relu (z)"),
            branches("p = Relu (z)", "q = Relu (x)"),
            ["Relu: input 0 was 'z' and is now 'x'", "Relu: input 0 was 'x' and is now 'z'"],
        ),
        (
            branches("p = Relu (x)", "q = Neg (x)"),
            "h = Relu (x) y = Identity (h)",
            ["Relu: it moved from the then_branch to the top level", "If with 1 node inside became Identity"],
        ),
    ],
)
def test_a_change_is_named(old, new, expected):
    assert messages(compared(graph(old), graph(new))) == expected


def test_a_default_that_the_opset_changes_is_a_change():
    old, new = (graph("y = Softmax (x)").replace(": 20", f": {opset}") for opset in (12, 13))
    assert messages(compared(old, new)) == ["The opset went from 12 to 13", "Softmax: axis = 1 became -1"]


def test_an_opset_that_nothing_uses_is_no_change():
    old = graph("y = Relu (x)")
    assert messages(compared(old, old.replace('"local" : 1', '"other" : 3'))) == []
    assert messages(compared(old, old.replace("ir_version: 10", "ir_version: 9"))) == ["ir_version 10 became 9"]


def test_a_function_is_known_by_what_it_does():
    old = graph("y = local.F (x)", function("F", "b = Relu (a)"))
    assert messages(compared(old, graph("y = local.G (x)", function("G", "b = Relu (a)")))) == []
    changed = compared(old, graph("y = local.G (x)", function("G", "b = Tanh (a)")))
    assert "  Relu became Tanh, at 'b' in the function 'G'" in text.lines(changed)


def test_calling_another_function_is_a_change():
    both = function("F", "b = Relu (a)") + function("G", "b = Tanh (a)")
    assert messages(compared(graph("y = local.F (x)", both), graph("y = local.G (x)", both))) == [
        "F: it runs the function 'G' in place of the function 'F'"
    ]


def test_functions_that_nothing_calls_are_compared():
    old = graph("y = Relu (x)", function("F", "b = Relu (a)"))
    assert messages(compared(old, old.replace("Relu (a)", "Neg (a)"))) == ["Relu became Neg"]
    assert messages(compared(old, graph("y = Relu (x)"))) == ["function of 1 node removed"]


def test_the_default_of_a_functions_attribute_is_compared():
    body = "b = LeakyRelu <alpha: float = @slope> (a)"
    old, new = (graph("y = local.F (x)", function("F", body, f"<slope = {slope}>")) for slope in (0.5, 0.25))
    assert "function: slope = 0.5 became 0.25" in messages(compared(old, new))


def test_a_declared_type_is_a_change_only_where_nothing_else_explains_it():
    def model(size):
        return onnx_text(f"g (float[4] x) => (y) <float[{size}] h> {{ h = local.Custom (x) y = Size (h) }}")

    assert messages(compared(model(2), model(3))) == ["Custom: its declared type float32[2] became float32[3]"]


def test_what_repeats_is_shown_once():
    def model(activation):
        layers = (activation.format(f"h{i}", f"a{i}") + f" h{i + 1} = MatMul (a{i}, z)" for i in range(12))
        return graph(f"h0 = Neg (x) {' '.join(layers)} y = Neg (h12)")

    spelt_out = "{1}d = Div ({0}, z) {1}e = Erf ({1}d) {1}p = Add ({1}e, z) {1}m = Mul ({0}, {1}p) {1} = Mul ({1}m, z)"
    lines = list(text.lines(compared(model(spelt_out), model("{1} = Gelu ({0})"))))
    assert lines[0] == "Inputs and outputs unchanged; 60 nodes replaced by 12."
    assert lines[2] == "Nodes          74 → 26"
    assert lines[-2:] == ["Nodes", "  12 × (Div, Erf, Add, Mul, Mul) became Gelu, first at 'a0'"]  # noqa: RUF001


def test_a_syntax_error_is_never_no_change():
    broken = graph("h = Relu (x\n y = Neg (h)")
    assert text.headline(compared(broken, broken)) == (
        "No change was found, but a part of the files could not be compared."
    )


def test_names_cannot_reach_the_terminal():
    comparison = compared(graph("y = Relu (x)"), graph('"\x1b[2J" = Neg (x) y = Relu ("\x1b[2J")'))
    assert "  Neg added, at '\\x1b[2J'" in text.lines(comparison)
