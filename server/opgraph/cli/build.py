"""`opgraph build`."""

from __future__ import annotations

from pathlib import Path

import click

from opgraph.cli.common import PATH, Status, fail, read_source, refusals, tell
from opgraph.files import is_same_file
from opgraph.workspace.outputs import refuse_needed_file


@click.command()
@click.argument("text", type=PATH)
@click.option("--output", "-o", type=PATH, required=True, metavar="MODEL", help="The binary to write.")
def build(text: Path, output: Path) -> None:
    """Turn a model's text into a binary, with the weights that it refers to."""
    source = read_source(text)
    if source.model.is_binary:
        fail(f"{text} is a binary already. `opgraph view --editable` gives its text.")
    if is_same_file(output, text):
        fail(f"{output} is the text itself. Give the binary another name.")
    with refusals(text):
        try:
            content = text.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            fail(f"{text} is not UTF-8 at byte {error.start:,}. Save it as UTF-8.", Status.FAULTS)
        refuse_needed_file(source.analysis(), output)
        for note in source.format.build(content, source.model.syntax, text.parent, output):
            tell(note)
