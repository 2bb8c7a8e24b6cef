import asyncio
import gc

import pytest

from opgraph.analysis.analysis import Analysis
from opgraph.text.document import TextDocument
from opgraph.text.spans import Edit
from opgraph.workspace.given_shapes import parse_input
from opgraph.workspace.live import LiveModel
from opgraph.workspace.settings import FileSettings
from tests.support import onnx_text, type_of

COUNT = 3000
CHAIN = onnx_text(
    "net (float[N, 4] v0, float[4] w, float[5] w5) => (float[N, 4] y) {\n"
    + "".join(f"  v{i + 1} = Add (v{i}, w)\n" for i in range(COUNT))
    + f"  y = Add (v{COUNT}, w5)\n}}"
)


class Editor:
    def __init__(self, text, path=None):
        self.published = []
        self.live = LiveModel(TextDocument(text), path, FileSettings(), self.receive)

    def receive(self, report):
        text = self.live.document.text
        self.published.append([(found.code, text[slice(*found.span)]) for found in report.findings])

    def replace(self, old, new):
        start = self.live.document.text.index(old)
        self.live.edit(Edit(start, start + len(old), new))

    async def settled(self):
        """What was published since it was last asked."""
        await self.live.types()
        published, self.published = self.published, []
        return published


async def test_name_findings_come_first_and_a_later_mark_stays_until_it_is_rechecked():
    editor = Editor(CHAIN)
    assert (await editor.settled())[-1] == [("shape-mismatch", "w5")]
    editor.replace("(v5, w)", "(v5, gone)")
    first, *_, last = await editor.settled()
    assert first == [("undefined-name", "gone"), ("shape-mismatch", "w5")]
    assert last == [("undefined-name", "gone")]


async def test_a_mark_does_not_flicker_while_the_whole_text_is_read_again():
    editor = Editor(CHAIN)
    await editor.settled()
    editor.replace("ir_version: 10", "ir_version: 9")
    assert await editor.settled() == [[("shape-mismatch", "w5")]]


async def test_waiting_edits_are_taken_together():
    editor = Editor(CHAIN)
    await editor.settled()
    for i in range(20):
        editor.replace(f"v{i + 1} = Add", f"v{i + 1} = Mul")
    editor.replace("w5)\n", "w)\n")
    assert (await editor.settled())[-1] == [("unused-value", "w5")]


async def test_edits_that_arrive_during_the_first_reading_are_not_lost():
    editor = Editor(CHAIN)
    await asyncio.sleep(0)
    editor.replace("w5)\n", "w)\n")
    assert (await editor.settled())[-1] == [("unused-value", "w5")]


async def test_new_input_shapes_apply_without_an_edit():
    editor = Editor(CHAIN)
    await editor.settled()
    editor.live.configure(FileSettings(overrides=parse_input("w5=4")))
    assert (await editor.settled())[-1] == []
    assert str(type_of(await editor.live.types(), "y")) == "float32[N, 4]"


async def test_an_unrelated_text_gets_nothing_until_it_becomes_a_model():
    editor = Editor("shopping list")
    assert await editor.settled() == []
    editor.replace("shopping list", onnx_text("net (float x) => (float y) { y = Neg (z) }"))
    assert (await editor.settled())[-1] == [("undefined-name", "z")]


async def test_a_model_that_is_replaced_by_unrelated_text_loses_its_marks():
    text = onnx_text("net (float x) => (float y) { y = Neg (z) }")
    editor = Editor(text)
    await editor.settled()
    editor.replace(text, '{"name": "package"}')
    assert (await editor.settled())[-1] == []


@pytest.mark.logs_failure
async def test_a_failed_analysis_is_marked_and_the_next_edit_starts_afresh(monkeypatch):
    editor = Editor(CHAIN)
    with monkeypatch.context() as patch:
        patch.setattr(Analysis, "advance", lambda *_: 1 / 0)
        assert await editor.settled() == [[("internal-error", "")]]
    editor.replace("w5)\n", "w)\n")
    assert [code for code, _ in (await editor.settled())[-1]] == ["unused-value"]


@pytest.mark.parametrize("ending", [LiveModel.close, LiveModel.reread])
async def test_the_collector_rests_during_the_first_inference_however_that_ends(ending, monkeypatch):
    monkeypatch.setattr("opgraph.workspace.live._OPENING_SLICE_SECONDS", 0)
    editor = Editor(CHAIN)
    await editor.live.names()
    assert not gc.isenabled()
    ending(editor.live)
    await asyncio.sleep(0.05)
    assert [("internal-error", "")] not in await editor.settled()
    assert gc.isenabled()
