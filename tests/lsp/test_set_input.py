"""Set Input Shape, and the status that tells what is assumed."""

import asyncio

import pytest
from pygls.exceptions import JsonRpcException

from opgraph.lsp.configuration import _ours
from tests.lsp.editor import MODERN, started, until
from tests.support import onnx_text

pytestmark = pytest.mark.asyncio(loop_scope="session")

MODEL = onnx_text("""
    g (float[N, 3, H, W] image, float[N, 4] x, float scale, float[] any) => (float[N, 5] y) { y = Mul (x, scale) }
""")


async def assumed(editor, uri):
    return [tuple(entry) for entry in (await editor.ask("opgraph/status", uri=uri)).assumed]


async def test_entries_apply_in_order_for_a_client_that_does_not_wait(editor):
    uri = editor.open("untitled:hasty", MODEL)
    entries = (editor.command("setInput", uri=uri, text=text) for text in ("any=3", "any=5", "x=2,4"))
    *_, found = await asyncio.gather(*entries, assumed(editor, uri))
    assert sorted(found) == [("any", "float32[5]"), ("x", "float32[2, 4]")]


async def test_the_last_entry_wins(editor):
    uri = editor.open("untitled:last", MODEL)
    for text, expected in [("32x32", "N, 3, 32, 32"), ("1,3,64,64", "1, 3, 64, 64"), ("8x8", "1, 3, 8, 8")]:
        await editor.command("setInput", uri=uri, text=f"image={text}")
        assert await assumed(editor, uri) == [("image", f"float32[{expected}]")]


@pytest.mark.parametrize(("text", "words"), [("x=", "No sizes"), ("any= ", "No sizes"), ("x=32x32", "'x' has rank 2")])
async def test_a_refused_entry_changes_nothing(editor, text, words):
    uri = editor.open(f"untitled:refused-{len(text)}", MODEL)
    with pytest.raises(JsonRpcException, match=words):
        await editor.command("setInput", uri=uri, text=text)
    assert await assumed(editor, uri) == []


async def test_a_scalar_can_be_given(editor):
    uri = editor.open("untitled:scalars", MODEL)
    for text in ("scale=", "any=[]"):
        await editor.command("setInput", uri=uri, text=text)
    assert await assumed(editor, uri) == [("scale", "float32[]"), ("any", "float32[]")]


async def test_the_status_says_which_checks_are_off(editor):
    uri = editor.open("untitled:suspended", MODEL)
    for text, suspended in [("x=2,4", []), ("x=2,5", ["declared-shape-mismatch"])]:
        await editor.command("setInput", uri=uri, text=text)
        status = await editor.ask("opgraph/status", uri=uri)
        assert [check.code for check in status.suspendedChecks] == suspended


async def test_a_client_that_asks_hears_when_settings_change_the_status(tmp_path):
    async with started(tmp_path, MODERN | {"experimental": {"opgraphStatusChanged": True}}) as editor:
        heard = []
        editor.feature("opgraph/statusChanged")(lambda params: heard.append(params))
        uri = editor.open((tmp_path / "m.onnxtxt").as_uri(), MODEL)
        await until(lambda: heard)
        assert await assumed(editor, uri) == []
        heard.clear()
        (settings := tmp_path / "opgraph.toml").write_text(
            '[inputs."*"]\nimage = [1, 3, 8, 8]\ngone = [1]\n[resolutions."*"]\nx = [8, 8]\n'
        )
        editor.report_change(settings)
        await until(lambda: heard)
        assert await assumed(editor, uri) == [("image", "float32[1, 3, 8, 8]")]
        unusable, unmatched = (await editor.ask("opgraph/status", uri=uri)).unusedShapes
        assert unusable.startswith("'x' has rank 2")
        assert unmatched == "Nothing in this model is named 'gone'."


async def test_an_editor_s_untouched_gitignore_does_not_hide_a_file_s():
    assert _ours({"gitignore": True, "rules": {}}) == {}
    assert _ours({"gitignore": False}) == {"gitignore": False}


async def test_an_axis_takes_a_size_or_a_range(editor):
    uri = editor.open("untitled:axes", MODEL)
    for text in ("N=2", "H=1..64"):
        await editor.command("setInput", uri=uri, text=text)
    status = await editor.ask("opgraph/status", uri=uri)
    assert [tuple(axis) for axis in status.axes] == [("N", "2"), ("H", "1..64")]
    assert status.inputs[0].type == "float32[2, 3, H, W]"
    with pytest.raises(JsonRpcException, match="No dynamic axis is named 'x'"):
        await editor.command("setInput", uri=uri, text="x=1..4")
