import pytest

from tests.editors.tools import program
from tests.editors.workbench import launch


@pytest.fixture(scope="module")
def shared_workbench(tmp_path_factory):
    program("opgraph")
    folder = tmp_path_factory.mktemp("project")
    (folder / "opgraph.toml").touch()
    # The tests count columns in what the screen shows, where hints would shift them.
    with launch(tmp_path_factory.mktemp("home"), folder, settings={"editor.inlayHints.enabled": "off"}) as workbench:
        yield workbench


@pytest.fixture
def code(shared_workbench, tmp_path):
    """One window serves a module's tests, each with files of its own. Its last look is kept in `tmp_path`."""
    yield shared_workbench
    shared_workbench.page.screenshot(path=tmp_path / "last.png")
    shared_workbench.close_all()
