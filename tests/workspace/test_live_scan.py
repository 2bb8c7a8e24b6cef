import threading

import numpy as np
import pytest

from opgraph.checks.numbers import scanning
from opgraph.workspace import live_scan
from opgraph.workspace.settings import FileSettings
from tests.lsp.editor import until
from tests.support import onnx_text
from tests.workspace.test_live import Editor

TEXT = onnx_text("""
    net (float[200] x) => (float[200] y)
    <float[200] w = ["location": "w.bin"]>
    {
      a = Mul (x, w)
      b = Relu (a)
      c = Relu (b)
      y = Relu (c)
    }
    """)
MARK = [("bad-value", "w")]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(live_scan, "_PAUSE_SECONDS", 0.01)
    np.full(200, np.nan, "f").tofile(tmp_path / "w.bin")
    return tmp_path / "m.onnxtxt"


async def shown(editor, marks):
    await until(lambda: editor.published and editor.published[-1] == marks)


async def test_the_scan_follows_the_other_marks_and_its_own_stay_through_typing(path):
    editor = Editor(TEXT, path)
    await shown(editor, MARK)
    assert await editor.settled() == [[], MARK]
    editor.replace("Relu (c)", "Relu (gone)")
    assert {tuple(marks) for marks in await editor.settled()} == {(*MARK, ("undefined-name", "gone"))}
    editor.replace("Relu (gone)", "Relu (c)")
    editor.replace("Mul (x, w)", "Where (x, x, w)")
    await until(lambda: editor.published and MARK[0] not in editor.published[-1])
    editor.live.close()


async def test_edits_and_requests_do_not_wait_for_the_reading(path, monkeypatch):
    began, may_go_on, is_finite = threading.Event(), threading.Event(), scanning.is_finite

    def held(*arguments):
        began.set()
        may_go_on.wait(20)
        return is_finite(*arguments)

    monkeypatch.setattr(scanning, "is_finite", held)
    editor = Editor(TEXT, path)
    await until(began.is_set)
    editor.replace("Relu (c)", "Relu (gone)")
    assert (await editor.settled())[-1] == [("undefined-name", "gone")]
    may_go_on.set()
    await shown(editor, [*MARK, ("undefined-name", "gone")])
    editor.live.close()


async def test_the_mark_follows_the_setting_and_the_data_file(path):
    editor = Editor(TEXT, path)
    await shown(editor, MARK)
    editor.live.configure(FileSettings(scans_weights=False))
    await shown(editor, [])
    editor.live.configure(FileSettings())
    await shown(editor, MARK)
    np.ones(201, "f").tofile(path.with_name("w.bin"))
    editor.live.configure(FileSettings())
    await shown(editor, [])
    editor.live.close()
