"""The extension on a machine that has Python and no opgraph."""

import json
import os
import shlex
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.editors import models
from tests.editors.tools import PATIENCE_SECONDS, eventually, program
from tests.editors.workbench import launch

pytestmark = pytest.mark.editor

INSTALLING_SECONDS = 5 * PATIENCE_SECONDS


def write_python(folder, after_venv=":"):
    """Writes a `python3` that runs a shell command whenever it has made an environment."""
    real = shlex.quote(str(Path(sys.executable).resolve()))
    script = folder / "python3"
    script.write_text(f'#!/bin/sh\n{real} "$@" || exit\nif [ "$3" = venv ]; then {after_venv}; fi\n')
    script.chmod(0o755)


def expect_a_working_server(code, name):
    code.run("opgraph: Restart Server")
    code.open(name, models.MISSPELT)
    code.expect(code.status).to_contain_text("onnx: 2 nodes")
    code.expect(code.errors).to_have_count(1)


def test_it_installs_the_wheel_that_it_carries_and_keeps_a_server_that_works(tmp_path_factory):
    home, folder, python = (tmp_path_factory.mktemp(name) for name in ("home", "project", "python"))
    storage = home / "User/globalStorage/opgraph.opgraph"
    server = storage / "environment/bin/opgraph"
    write_python(python)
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
        toasts = code.page.locator(".notifications-toasts")
        toasts.get_by_role("button", name="Install", exact=True).click()
        code.expect(code.lines).to_contain_text("MatMul", timeout=INSTALLING_SECONDS * 1000)
        code.expect(code.errors).to_have_count(1)
        assert server.exists()

        waiting = python / "waiting"
        write_python(python, f"touch {shlex.quote(str(waiting))}; exec sleep {PATIENCE_SECONDS}")
        code.run("opgraph: Install Server")
        eventually(waiting.exists)
        toasts.get_by_role("button", name="Cancel").click()
        eventually(lambda: list(storage.iterdir()) == [storage / "environment"])
        assert server.exists()
        expect_a_working_server(code, "cancelled.onnxtxt")

        write_python(python, "exit 1")
        code.run("opgraph: Install Server")
        code.expect(toasts).to_contain_text("The server was not installed")
        assert server.exists()
        expect_a_working_server(code, "failed.onnxtxt")

        write_python(python)
        code.run("opgraph: Install Server")
        eventually(lambda: not list(storage.glob("environment/installed-*")), INSTALLING_SECONDS)
        server.unlink()
        expect_a_working_server(code, "replaced.onnxtxt")


def write_python_extension(path):
    """Writes a stand-in for the Python extension, whose active environment is the one that runs these tests."""
    manifest = {"name": "python", "publisher": "ms-python", "version": "0.0.1", "main": "main.js"}
    manifest |= {"engines": {"vscode": "^1.106.0"}, "activationEvents": []}
    script = f"""exports.activate = () => ({{ environments: {{
        getActiveEnvironmentPath: () => ({{ path: {json.dumps(sys.executable)} }}),
        resolveEnvironment: async ({{ path }}) => ({{ executable: {{ uri: require("vscode").Uri.file(path) }} }}),
    }} }});"""
    with zipfile.ZipFile(path, "w") as package:
        package.writestr("extension/package.json", json.dumps(manifest))
        package.writestr("extension/main.js", script)
    return path


def test_it_finds_the_server_in_the_python_extension_s_environment(tmp_path_factory):
    home, folder = (tmp_path_factory.mktemp(name) for name in ("home", "project"))
    others = [entry for entry in os.get_exec_path() if not shutil.which("opgraph", path=entry)]
    stand_in = write_python_extension(home / "python.vsix")
    with launch(home, folder, os.pathsep.join(others), other_extensions=[stand_in]) as code:
        code.open("misspelt.onnxtxt", models.MISSPELT)
        code.expect(code.errors).to_have_count(1)
    [log] = home.glob("logs/*/exthost*/opgraph.opgraph/opgraph.log")
    assert f"Starting {Path(sys.executable).with_name('opgraph')}" in log.read_text()
