import os
import shutil

import pytest

from tests.cli.processes import needs_git
from tests.lsp.editor import FAULTY, MODERN, SOUND, binary, listing_uri, once_unlocked, started, until
from tests.support import onnx_text

pytestmark = pytest.mark.asyncio(loop_scope="session")

EXTERNAL = onnx_text('g () => (float[2] y) <float[2] w = ["location": "data/w.bin"]> { y = Neg (w) }')


def written(path, text=FAULTY):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


async def test_files_and_folders_come_and_go(editor, folder):
    model = written(folder / "a" / "m.onnxtxt")
    editor.report_change(model.parent)
    await editor.file_marks(model, "shape-mismatch")
    moved = once_unlocked(model.parent.rename, folder / "b") / model.name
    editor.report_change(model.parent, moved.parent)
    await editor.file_marks(moved, "shape-mismatch")
    await editor.file_marks(model)
    once_unlocked(moved.unlink)
    editor.report_change(moved)
    await editor.file_marks(moved)


async def test_an_open_buffer_wins_over_the_disk(editor, folder):
    model, other = written(folder / "m.onnxtxt"), written(folder / "other.onnxtxt")
    uri = editor.open(model.as_uri(), SOUND)
    editor.report_change(model, other)
    await editor.file_marks(other, "shape-mismatch")
    await editor.marks(uri)
    editor.close(uri)
    await editor.file_marks(model, "shape-mismatch")


async def test_a_half_written_export_is_checked_again(editor, folder):
    (model := folder / "m.onnx").touch()
    editor.report_change(model)
    await editor.file_marks(model, "unsupported-format")
    model.write_bytes(binary(SOUND))
    editor.report_change(model)
    await editor.file_marks(model)


async def test_external_data_is_noticed_when_it_appears(editor, folder):
    closed, uri = written(folder / "m.onnxtxt", EXTERNAL), editor.open((folder / "n.onnxtxt").as_uri(), EXTERNAL)
    editor.report_change(closed)
    await editor.file_marks(closed, "missing-external-data")
    await editor.marks(uri, "missing-external-data")
    editor.report_change(written(folder / "data" / "w.bin", "12345678").parent)
    await editor.file_marks(closed)
    await editor.marks(uri)


async def test_settings_files_apply_live(editor, folder):
    closed, uri = written(folder / "m.onnxtxt"), editor.open((folder / "n.onnxtxt").as_uri(), FAULTY)
    editor.report_change(closed)
    await editor.file_marks(closed, "shape-mismatch")
    settings = written(folder / "opgraph.toml", 'exclud = []\n[inputs."*"]\nz = ["any"]')
    editor.report_change(settings)
    await editor.file_marks(closed)
    await editor.marks(uri)
    assert sum("Did you mean 'exclude'?" in shown.message for shown in editor.messages) == 1
    once_unlocked(settings.unlink)
    editor.report_change(settings)
    await editor.file_marks(closed, "shape-mismatch")


@needs_git
async def test_gitignore_applies_live(editor, folder):
    closed = written(folder / "m.onnxtxt")
    editor.report_change(closed)
    await editor.file_marks(closed, "shape-mismatch")
    editor.report_change(written(folder / ".gitignore", "m.*"))
    await editor.file_marks(closed)


async def test_the_editors_settings_apply_live(editor, folder):
    closed, uri = written(folder / "m.onnxtxt"), editor.open("untitled:settings", FAULTY)
    for rules, codes in (({}, ["shape-mismatch"]), ({"shape-mismatch": "off"}, []), ({}, ["shape-mismatch"])):
        editor.set_configuration({"rules": rules, "server": {"path": "x"}}, section="opgraph")
        editor.tell("workspace/didChangeConfiguration", settings={})
        editor.report_change(closed)
        await editor.file_marks(closed, *codes)
        await editor.marks(uri, *codes)
    assert not any("editor's settings" in shown.message for shown in editor.messages)


async def test_a_given_input_holds_for_a_file_that_is_not_open(editor, folder):
    model = written(folder / "m.onnxtxt")
    editor.report_change(model)
    await editor.file_marks(model, "shape-mismatch")
    await editor.command("setInput", uri=model.as_uri(), text="z=any")
    await editor.file_marks(model)


async def test_a_name_is_found_in_binaries_that_are_not_open(editor, folder):
    (model := folder / "m.onnx").write_bytes(binary(FAULTY.replace("[sum]", '["/block.7/Add"]')))
    uri = editor.open("untitled:names", SOUND.replace("[sum]", '["/block.7/Add_1"]'))
    editor.report_change(model)
    (mark,) = await editor.file_marks(model, "shape-mismatch")
    whole, part = (found["location"] for found in await editor.ask("workspace/symbol", query="'/block.7/Add'"))
    assert (whole["uri"], whole["range"]["start"]["line"]) == (listing_uri(model), mark["range"]["start"]["line"])
    assert part["uri"] == uri


async def test_folders_are_added_and_removed(bare_editor, tmp_path):
    (folder := tmp_path / "50%25").mkdir()
    model, event = written(folder / "m.onnxtxt"), [{"uri": folder.as_uri(), "name": "new"}]
    bare_editor.tell("workspace/didChangeWorkspaceFolders", event={"added": event, "removed": []})
    await bare_editor.file_marks(model, "shape-mismatch")
    bare_editor.tell("workspace/didChangeWorkspaceFolders", event={"added": [], "removed": event})
    await bare_editor.file_marks(model)


async def test_a_client_without_a_watcher_is_watched_for(tmp_path):
    model = written(tmp_path / "models" / "m.onnxtxt")
    for number in range(50):
        written(tmp_path / "data" / f"{number}.json", '{"nodes": [1, 2]}')
    if os.name == "posix":
        (tmp_path / "loop").symlink_to(tmp_path)
        (tmp_path / "itself").symlink_to(tmp_path / "itself")
        os.mkfifo(tmp_path / "pipe")
    async with started(tmp_path, {"window": MODERN["window"]}) as editor:
        await editor.file_marks(model, "shape-mismatch")
        await until(lambda: any(r and r[-1].kind == "end" for r in editor.progress_reports.values()))
        assert list(editor.published) == [model.as_uri()]
        fresh = written(tmp_path / "new" / "n.onnxtxt")
        await editor.file_marks(fresh, "shape-mismatch")
        once_unlocked(shutil.rmtree, model.parent)
        await editor.file_marks(model)
        assert (set(editor.published), editor.messages) == ({model.as_uri(), fresh.as_uri()}, [])
