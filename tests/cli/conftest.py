import pytest
from click.testing import CliRunner

from opgraph.cli.main import app


@pytest.fixture
def opgraph(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and with no width set."""
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
