"""The server finishes a file that it is writing before it exits."""

import json
import subprocess
import sys

import onnx

from tests.lsp.editor import PATIENCE_SECONDS, SOUND

# The disk says when it has been asked to write, and then takes its time.
SERVER_ON_A_SLOW_DISK = """
import os, sys, time
from opgraph.cli.main import main
os.fsync = lambda _: (print("writing", file=sys.stderr, flush=True), time.sleep(1))
main()
"""


def framed(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def test_a_build_is_finished_when_the_editor_goes_away(tmp_path):
    uri, output = (tmp_path / "m.onnxtxt").as_uri(), tmp_path / "m.onnx"
    document = {"uri": uri, "languageId": "onnx", "version": 1, "text": SOUND}
    build = {"command": "opgraph.server.build", "arguments": [{"uri": uri, "output": output.as_uri()}]}
    command = [sys.executable, "-c", SERVER_ON_A_SLOW_DISK, "serve", "--stdio"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        server.stdin.write(framed(id=1, method="initialize", params={"capabilities": {}}))
        server.stdin.write(framed(method="textDocument/didOpen", params={"textDocument": document}))
        server.stdin.write(framed(id=2, method="workspace/executeCommand", params=build))
        server.stdin.flush()
        assert server.stderr.readline().strip() == b"writing"
        server.communicate(timeout=PATIENCE_SECONDS)
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]
    assert onnx.load(output).graph.node[0].op_type == "Add"
