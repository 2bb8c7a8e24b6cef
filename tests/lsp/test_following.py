"""An open model follows its files, though no watcher tells of them under the names that it knows."""

import asyncio
import os

import pytest
import pytest_asyncio

from tests.formats.tensorflow.read.test_files import OPENCV, WEIGHTS, serialised
from tests.lsp.editor import FAULTY, SOUND, binary, once_unlocked, started, until
from tests.lsp.test_binaries import refreshed
from tests.lsp.test_workspace import EXTERNAL, written

pytestmark = pytest.mark.asyncio(loop_scope="session")

needs_links = pytest.mark.skipif(os.name != "posix", reason="links are a privilege on Windows, and Wine makes none")

RULE_OFF = '[rules]\nshape-mismatch = "off"'


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def watched_for(tmp_path_factory):
    """A client for which the server does the watching, and its workspace folder."""
    root = tmp_path_factory.mktemp("watched")
    async with started(root, {}) as client:
        yield client, root


@pytest.fixture(params=["client watches", "server watches"])
def workspace(request, editor, root, watched_for):
    """A client and a new folder in its workspace. A client that watches tells of nothing in these tests."""
    client, top = (editor, root) if request.param == "client watches" else watched_for
    folder = top / request.node.name
    folder.mkdir()
    return client, folder


def saved(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(binary(text))
    return path


def linked(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target, target.is_dir())
    return link


async def assert_listing_follows(editor, path, mend):
    uri, _ = await editor.open_listing(path)
    await editor.marks(uri, "shape-mismatch")
    mend()
    await until(lambda: uri in refreshed(editor))
    await editor.marks(uri)
    editor.close(uri)


async def test_a_listing_is_followed_though_ignored_excluded_or_outside_the_workspace(workspace, tmp_path):
    editor, folder = workspace
    written(folder / ".gitignore", "ignored/")
    written(folder / "opgraph.toml", 'exclude = ["excluded"]')
    models = [saved(place / "m.onnx", FAULTY) for place in (folder / "ignored", folder / "excluded", tmp_path)]
    await asyncio.gather(*(assert_listing_follows(editor, m, lambda m=m: saved(m, SOUND)) for m in models))


async def test_an_ignored_text_is_checked_and_follows_its_ignored_data(workspace):
    editor, folder = workspace
    written(folder / ".gitignore", "ignored/")
    uri = editor.open(written(folder / "ignored" / "m.onnxtxt", EXTERNAL).as_uri(), EXTERNAL)
    await editor.marks(uri, "missing-external-data")
    written(folder / "ignored" / "data" / "w.bin", "12345678")
    await editor.marks(uri)
    editor.close(uri)


@needs_links
async def test_a_listing_is_followed_through_links(workspace, tmp_path):
    editor, folder = workspace

    async def rewrite(name, place, is_folder_linked):
        real = saved(place / f"real-{name}" / "m.onnx", FAULTY)
        if is_folder_linked:
            path = linked(folder / name, real.parent) / real.name
        else:
            path = linked(folder / f"{name}.onnx", real)
        await assert_listing_follows(editor, path, lambda: saved(real, SOUND))

    await asyncio.gather(
        rewrite("file-inside", folder, False),
        rewrite("file-outside", tmp_path, False),
        rewrite("folder-inside", folder, True),
        rewrite("folder-outside", tmp_path, True),
    )


@needs_links
async def test_a_listing_follows_a_link_that_is_retargeted(workspace, tmp_path):
    editor, folder = workspace
    old, new = saved(tmp_path / "1" / "m.onnx", FAULTY), saved(tmp_path / "2" / "m.onnx", SOUND)
    latest = linked(tmp_path / "latest", old.parent)
    model = linked(folder / "m.onnx", latest / "m.onnx")
    await assert_listing_follows(editor, model, lambda: linked(latest, new.parent))


async def test_a_listing_waits_for_its_file_to_appear(bare_editor, tmp_path):
    uri, _ = await bare_editor.open_listing(tmp_path / "m.onnx")
    saved(tmp_path / "m.onnx", FAULTY)
    await bare_editor.marks(uri, "shape-mismatch")
    bare_editor.close(uri)


@pytest.mark.parametrize("is_linked", [False, pytest.param(True, marks=needs_links)])
async def test_a_text_follows_data_and_settings_outside_the_workspace(workspace, tmp_path, is_linked):
    editor, folder = workspace
    place = linked(folder / "link", tmp_path) if is_linked else tmp_path
    external = editor.open((place / "external.onnxtxt").as_uri(), EXTERNAL)
    faulty = editor.open((place / "deep" / "faulty.onnxtxt").as_uri(), FAULTY)
    await editor.marks(external, "missing-external-data")
    await editor.marks(faulty, "shape-mismatch")
    files = [written(tmp_path / "data" / "w.bin", "12345678"), written(tmp_path / "opgraph.toml", RULE_OFF)]
    await editor.marks(external)
    await editor.marks(faulty)
    for file in files:
        once_unlocked(file.unlink)
    await editor.marks(faulty, "shape-mismatch")
    await editor.marks(external, "missing-external-data")
    editor.close(external)
    editor.close(faulty)


@needs_links
async def test_a_text_follows_a_settings_file_that_is_a_link(workspace, tmp_path):
    editor, folder = workspace
    linked(folder / "opgraph.toml", written(tmp_path / "team.toml", ""))
    uri = editor.open((folder / "m.onnxtxt").as_uri(), FAULTY)
    await editor.marks(uri, "shape-mismatch")
    written(tmp_path / "team.toml", RULE_OFF)
    await editor.marks(uri)
    editor.close(uri)


async def test_a_text_follows_the_binary_that_its_reader_looks_at(bare_editor, tmp_path):
    uri = bare_editor.open((tmp_path / "net.pbtxt").as_uri(), OPENCV)
    await bare_editor.marks(uri, "missing-external-data")
    (weights := tmp_path / "net_uint8.pb").write_bytes(serialised(WEIGHTS))
    await bare_editor.marks(uri)
    once_unlocked(weights.unlink)
    await bare_editor.marks(uri, "missing-external-data")
    bare_editor.close(uri)


async def test_a_change_that_is_polled_and_then_reported_gets_one_complaint(editor, folder):
    uri = editor.open((folder / "m.onnxtxt").as_uri(), FAULTY)
    await editor.marks(uri, "shape-mismatch")
    settings = written(folder / "opgraph.toml", f"polled = 1\n{RULE_OFF}")
    await editor.marks(uri)
    editor.report_change(settings)
    await editor.ask("opgraph/status", uri=uri)
    assert sum("'polled' is not a setting" in shown.message for shown in editor.messages) == 1
    editor.close(uri)


async def test_an_editable_text_is_marked_while_its_binary_differs(editor, tmp_path):
    model = saved(tmp_path / "net.onnx", SOUND)
    written_to = await editor.command("editAsText", uri=model.as_uri())
    uri = editor.open(written_to["uri"], (tmp_path / "net.onnxtxt").read_text("utf-8"))
    await editor.marks(uri)
    once_unlocked(saved, model, SOUND.replace("Add", "Mul"))
    [mark] = await editor.marks(uri, "missing-external-data")
    assert "'net.onnx' has changed since this text was made" in mark["message"]
    once_unlocked(saved, model, SOUND)
    await editor.marks(uri)
