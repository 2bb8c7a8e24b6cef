"""Equal nodes share one inferred result, unless something else about them can change it."""

import pytest

from tests.support import analyse, marks, onnx_text


@pytest.mark.parametrize(("opset", "expected"), [(20, []), (19, [("invalid-field", 4), ("unknown-op", 5)])])
def test_each_function_is_checked_against_its_own_opset(opset, expected):
    """Gelu is new in opset 20. The two nodes differ in nothing but the import, which has its own mark on line 4."""
    text = onnx_text(f"""
        net (float[4] x) => (float[4] y) {{ h = local.First (x)  y = local.Second (h) }}
        <domain: "local", opset_import: ["" : 20]> First (a) => (b) {{ b = Gelu (a) }}
        <domain: "local", opset_import: ["" : {opset}]>
        Second (a) => (b) {{ b = Gelu (a) }}
        """)
    assert marks(analyse(text), loud=True) == expected
