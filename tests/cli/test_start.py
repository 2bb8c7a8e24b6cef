"""A check of a common model must not wait for the imports that take longer than the check itself."""

import subprocess
import sys

import onnx
import pytest

SLOW_TO_IMPORT = {"onnx", "numpy", "networkx", "jsonschema", "rapidfuzz", "pathspec", "pygls", "google.protobuf"}
MODEL = """<ir_version: 10, opset_import: ["" : 20, "local" : 1]>
net (float[N, 3, 8, 8] x) => (float[N, 2] y)
<float[2, 3, 1, 1] w = {1, 2, 3, 4, 5, 6}, float[2, 2] v = {1, 2, 3, 4}, float[2] g = {1, 1}, float[4] s = {1, 1, 2, 2}>
{
  a = Conv (x, w)
  b = MaxPool <kernel_shape = [2, 2]> (a)
  c = Resize (b, , s)
  d = GlobalAveragePool (c)
  e = Flatten (d)
  f = Gemm (e, v)
  h = LayerNormalization (f, g)
  y = local.Outer <slope = 0.5> (h)
}
<domain: "local", opset_import: ["" : 20, "local" : 1]>
Outer <slope> (a) => (b) { b = local.Inner <slope: float = @slope> (a) }
<domain: "local", opset_import: ["" : 20]>
Inner <slope> (a) => (b) { k = Constant <value_float: float = @slope> () b = Mul (a, k) }
"""
CHECK = """
import atexit, sys
from opgraph.cli.main import main
atexit.register(lambda: print(*sys.modules))
main()
"""


@pytest.mark.parametrize("name", ["net.onnx", "net.onnxtxt"])
def test_a_sound_model_is_checked_without_the_slow_imports(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(onnx.parser.parse_model(MODEL).SerializeToString() if name == "net.onnx" else MODEL.encode())
    done = subprocess.run([sys.executable, "-c", CHECK, "check", path], capture_output=True, text=True, check=True)
    report, modules = done.stdout.splitlines()
    assert report.startswith("Checked 1 file: no faults.")
    assert SLOW_TO_IMPORT & set(modules.split()) == set()
    assert [name for name in modules.split() if name.endswith(("operators.microsoft", "cli.dump"))] == []


HOVER = """
import sys
from opgraph.ide.hover import hover_at
from opgraph.ide.markup import as_plain_text
from opgraph.workspace import loading
text = sys.stdin.read()
hover = hover_at(loading.analyse(loading.read_text(text)), text.index("Flatten"))
print("onnx" in sys.modules, as_plain_text(hover.blocks))
"""


def test_an_operator_is_described_without_importing_onnx_which_would_stall_a_server():
    done = subprocess.run([sys.executable, "-c", HOVER], input=MODEL, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("False")
    assert "Flattens the input tensor" in done.stdout
