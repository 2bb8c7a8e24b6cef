import sys

import pytest
from click.testing import CliRunner

from opgraph.cli.main import app


@pytest.fixture
def opgraph(tmp_path, monkeypatch):
    """Runs the command in an empty folder, with no terminal's width."""
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setattr(sys, "__stdout__", None)
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
