"""The edits that users make on the command line."""

from click.testing import CliRunner

from opgraph.cli.main import app


def written(folder, text, command, *words):
    """Runs a command on a model's text, and gives the text that it writes to `-o`."""
    suffix = ".json" if text.startswith("{") else ".pbtxt"
    source, output = folder / f"model{suffix}", folder / f"edited{suffix}"
    source.write_text(text)
    result = CliRunner().invoke(app, [command, str(source), *words, "-o", str(output)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return output.read_text()
