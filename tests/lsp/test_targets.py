"""The known targets, and those of a model's status."""

import pytest

from tests.editors.models import TEXTPROTO, WRAPPED

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_the_known_targets_are_listed(editor):
    known = {target["name"]: target["versions"] for target in await editor.ask("opgraph/targets")}
    assert "2026.5" in known["openvino"]
    assert known["onnxruntime"][:2] == ["1.16", "1.17"]


async def test_the_status_names_the_targets_that_apply(editor, tmp_path):
    (tmp_path / "opgraph.toml").write_text('targets = ["openvino@2026.5.1"]')
    uri = editor.open((tmp_path / "pad.onnxtxt").as_uri(), WRAPPED)
    status = await editor.ask("opgraph/status", uri=uri)
    assert (status.takesTargets, list(map(tuple, status.targets))) == (True, [("openvino@2026.5", "openvino 2026.5")])

    uri = editor.open((tmp_path / "net.pbtxt").as_uri(), TEXTPROTO)
    status = await editor.ask("opgraph/status", uri=uri)
    assert (status.takesTargets, status.targets) == (False, [])
