"""The extension on a machine that has Python and no opgraph."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.editors import models
from tests.editors.tools import PATIENCE_SECONDS, program
from tests.editors.workbench import launch

pytestmark = pytest.mark.editor


def test_it_installs_the_wheel_that_it_carries(tmp_path_factory):
    home, folder, python = (tmp_path_factory.mktemp(name) for name in ("home", "project", "python"))
    (python / "python3").symlink_to(Path(sys.executable).resolve())
    others = [entry for entry in os.get_exec_path() if not shutil.which("opgraph", path=entry)]
    models.write_binary(folder / "net.onnx", width=5)
    # A workspace that is not trusted cannot choose the server.
    (folder / ".vscode").mkdir()
    (folder / ".vscode" / "settings.json").write_text(json.dumps({"opgraph.server.path": program("opgraph")}))
    wary = {"security.workspace.trust.enabled": True, "security.workspace.trust.startupPrompt": "never"}

    with launch(home, folder, os.pathsep.join([str(python), *others]), wary) as code:
        code.expect(code.page.locator(".part.statusbar")).to_contain_text("Restricted Mode")
        code.open("net.onnx")
        code.expect(code.lines).to_contain_text("opgraph: Install Server")
        code.page.locator(".notifications-toasts").get_by_role("button", name="Install", exact=True).click()
        code.expect(code.lines).to_contain_text("MatMul", timeout=5 * PATIENCE_SECONDS * 1000)
        code.expect(code.errors).to_have_count(1)
    assert (home / "User/globalStorage/opgraph.opgraph/environment/bin/opgraph").exists()
