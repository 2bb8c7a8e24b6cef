import pytest

from opgraph.diagnostics.problems import Severity
from opgraph.workspace.given_shapes import parse_input
from tests.support import analyse, findings, marks, onnx_text, type_of

PROJECT = '<domain: "local", opset_import: ["" : 20]>\nProject (a, w) => (b) {\n b = MatMul (a, w)\n}\n'


def test_what_follows_from_a_fault_is_silent():
    analysis = analyse(
        onnx_text("""
        net (float[N, 4] x, float[5, 3] w, float[7] b) => (float[N, 9] y) {
          h = MatMul (x, w)
          y = Add (h, b)
        }""")
    )
    assert marks(analysis) == [("shape-mismatch", 3)]
    assert [link.message for link in findings(analysis)[0].related] == [
        "'x' is float32[N, 4], from here.",
        "'w' is float32[5, 3], from here.",
    ]


def test_a_fault_in_a_function_names_the_call_that_causes_it():
    analysis = analyse(
        onnx_text("""
        net (float[N, 4] x, float[4, 3] w) => (float[N, 3] y) {
          [good] h = local.Project (x, w)
          [bad] y = local.Project (h, w)
        }
        """)
        + PROJECT
    )
    assert marks(analysis) == [("shape-mismatch", 8)]
    assert findings(analysis)[0].message.endswith("It happens when 'local.Project' is called by 'bad'.")


def test_one_wrong_weight_used_in_many_places_is_one_mark():
    uses = "\n".join(f"h{i} = MatMul (x, w)" for i in range(20))
    total = f"y = Sum ({', '.join(f'h{i}' for i in range(20))})"
    analysis = analyse(onnx_text(f"net (float[N, 4] x, float[5, 4] w) => (float[N, 4] y) {{\n{uses}\n{total} }}"))
    assert marks(analysis) == [("shape-mismatch", 3)]
    assert findings(analysis)[0].message.endswith("Likewise in 19 more places.")


def test_outdated_declarations_are_one_mark():
    declared = ", ".join(f"float[1, 4] h{i}" for i in range(1, 10))
    chain = "\n".join(f"h{i + 1} = Relu (h{i})" for i in range(10))
    analysis = analyse(onnx_text(f"net (float[N, 4] h0) => (float[1, 4] h10) <{declared}> {{\n{chain} }}"))
    assert marks(analysis) == [("declared-shape-mismatch", 2)]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("float[M, 4]", []),
        ("float[?, K]", []),
        ("float[N, 5]", ["declared-shape-mismatch"]),
        ("float[1, 4]", ["declared-shape-mismatch"]),
        ("float[N]", ["declared-shape-mismatch"]),
        ("int64[N, 4]", ["type-mismatch"]),
    ],
)
def test_declarations_are_held_against_inference(declared, expected):
    analysis = analyse(onnx_text(f"net (float[N, 4] x) => ({declared} y) {{ y = Relu (x) }}"))
    assert [code for code, _ in marks(analysis)] == expected
    assert str(type_of(analysis, "y")) == "float32[N, 4]"


def test_a_declaration_is_relied_on_only_without_a_rule():
    text = """<ir_version: 10, opset_import: ["" : 20, "vendor" : 1]>
        net (float[N, 4] x) => (float[N, 2] y) <float[N, 2] h> { h = vendor.Magic (x) y = Relu (h) }"""
    analysis = analyse(text)
    assert (str(type_of(analysis, "y")), marks(analysis)) == ("float32[N, 2]", [])


def test_a_mismatch_in_a_branch_that_may_not_run_is_a_warning():
    analysis = analyse(
        onnx_text("""
        net (bool c, float[2, 4] x) => (float[?, ?] y) {
          y = If (c) <then_branch = t () => (float[?, ?] p) { p = MatMul (x, x) },
                      else_branch = e () => (float[?, ?] q) { q = Relu (x) }>
        }""")
    )
    assert [(found.code, found.severity) for found in findings(analysis)] == [("shape-mismatch", Severity.WARNING)]


def test_a_given_shape_also_fixes_the_names_that_other_inputs_share():
    text = onnx_text("net (float[N, 4] x, float[N, 2] z) => (float[N, 6] y) { y = Concat <axis = 1> (z, x) }")
    analysis = analyse(text, parse_input("x=3,4"))
    assert (type_of(analysis, "z").shape, type_of(analysis, "y").shape) == ((3, 2), (3, 6))


def test_sizes_that_depend_on_data_differ_between_calls():
    analysis = analyse(
        onnx_text("""
        net (float[8] p, float[8] q) => (int64[1, ?] a, int64[1, ?] b) {
          a = local.Find (p)
          b = local.Find (q)
        }
        <domain: "local", opset_import: ["" : 20]>
        Find (v) => (found) { found = NonZero (v) }""")
    )
    first, second = type_of(analysis, "a").shape[1], type_of(analysis, "b").shape[1]
    assert None not in (first, second)
    assert first != second


@pytest.mark.parametrize(
    ("location", "content", "expected"),
    [
        ("w.bin", b"\0" * 16, []),
        ("w.bin", b"\0" * 12, [("missing-external-data", "has 12 bytes, where 16 are needed")]),
        ("other.bin", b"", [("missing-external-data", "holds 2 tensors, is not beside the model")]),
        ("../w.bin", b"", [("invalid-field", "outside the model's folder")]),
    ],
)
def test_a_file_of_weights_gets_one_mark(tmp_path, location, content, expected):
    (tmp_path / "w.bin").write_bytes(content)
    weights = ", ".join(
        f'float[2] w{i} = ["location": "{location}", "offset": "{8 * i}", "length": "8"]' for i in range(2)
    )
    analysis = analyse(onnx_text(f"net () => (float[2] y) <{weights}> {{ y = Add (w0, w1) }}"), path=tmp_path / "m")
    found = findings(analysis)
    assert [finding.code for finding in found] == [code for code, _ in expected]
    assert all(words in finding.message for finding, (_, words) in zip(found, expected, strict=True))


def test_a_stale_declaration_of_a_weight_is_no_error():
    text = "net (float[2] x) => (float[2] y) <float[2] w = {1.0, 2.0}, double[2] w> { y = Add (x, w) }"
    assert [(found.code, found.severity) for found in findings(analyse(onnx_text(text)))] == [
        ("type-mismatch", Severity.WARNING)
    ]
