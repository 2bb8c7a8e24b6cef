"""How the extension starts a `.cmd` file, in a Node.js that takes itself for Windows's."""

import json
import os
import re
import subprocess

import pytest

from tests.editors.tools import PATIENCE_SECONDS, ROOT, program

pytestmark = pytest.mark.editor

CLIENT = ROOT / "vscode-client"
CALLS = {
    "server": "processes.serverOptions(command, '.')()",
    "python": "processes.run(command, ['serve', '--stdio'], { cwd: '.' })",
}


@pytest.mark.parametrize("call", CALLS)
def test_a_batch_file_goes_through_the_command_interpreter(tmp_path, call):
    bundling = ["src/processes.ts", "--bundle", "--platform=node", f"--outfile={tmp_path / 'processes.js'}"]
    subprocess.run([CLIENT / "node_modules/.bin/esbuild", *bundling], cwd=CLIENT, check=True, timeout=PATIENCE_SECONDS)
    (batch := tmp_path / "tool.cmd").touch()
    (interpreter := tmp_path / "cmd").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > arguments\n')
    interpreter.chmod(0o755)
    script = f"""
        Object.defineProperty(process, "platform", {{ value: "win32" }});
        const processes = require("./processes.js"), command = {json.dumps(str(batch))};
        {CALLS[call]};
    """
    environment = os.environ | {"comspec": str(interpreter)}
    subprocess.run([program("node"), "-e", script], cwd=tmp_path, env=environment, check=True, timeout=PATIENCE_SECONDS)
    *flags, line = (tmp_path / "arguments").read_text().splitlines()
    assert flags[-1] == "/c"
    assert re.search(r"tool\.cmd.* .*serve.* .*--stdio", line)
