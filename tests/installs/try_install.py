"""Check a model of every format and ask for a hover, with whichever opgraph this interpreter has installed.

It is run as a script from outside the checkout, so it imports the one module that it needs from there by path.
"""

import json
import runpy
import subprocess
import sys
from contextlib import closing
from pathlib import Path

Client = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "client.py"))["Client"]
command, folder = sys.argv[1], Path(sys.argv[2]).absolute()

done = subprocess.run([command, "check", folder, "--format", "json"], stdout=subprocess.PIPE, check=True)
formats = {file["format"] for file in json.loads(done.stdout)["files"]}
assert formats == {"onnx", "tensorflow", "mxnet", "cntk", "theano"}, formats
# SARIF embeds the rules' pages, so it fails if they were not shipped.
subprocess.run([command, "check", folder / "residual.onnx", "--format", "sarif"], stdout=subprocess.PIPE, check=True)

with closing(Client(folder)) as client:
    text = (folder / "residual.onnxtxt").read_text()
    client.open("residual.onnxtxt", text)
    position = client.position(text.index("features ="))
    hover = client.request("textDocument/hover", textDocument={"uri": client.uri}, position=position)
    assert "float32[batch, 16]" in hover["contents"]["value"], hover
