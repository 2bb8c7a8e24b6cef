"""`opgraph view`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from opgraph.cli.common import PATH, print_exactly, read_source, refusals, tell
from opgraph.errors import RefusalError, UnreadableError
from opgraph.files import atomic_write, is_same_file
from opgraph.text.names import printable, quoted
from opgraph.workspace import loading
from opgraph.workspace.outputs import refuse_needed_file


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--editable", is_flag=True, help="Give text that `opgraph build` takes back. Save it in the model's folder."
)
@click.option("--output", "-o", type=PATH, metavar="OUT", help="Write the text to a file, as UTF-8.")
def view(file: Path, editable: bool, output: Path | None) -> None:
    """Print a binary model as text, without its weights. A model that is text already is printed as it is."""
    source = read_source(file)
    text = source.model.text
    is_editable = editable and source.model.is_binary
    if is_editable:
        with refusals(file):
            text, _, notes = source.format.editable_text(file)
        for note in notes:
            tell(note)
    if output is not None:
        with refusals(file):
            refuse_needed_file(source.analysis(), output)
            _refuse_other_model(output, text)
            with atomic_write(output) as written:
                written.write(text.encode())
        if is_editable and not is_same_file(output.parent, file.parent):
            tell(f"{output} reads its weights from {file.name}. Keep the two in one folder.")
    elif sys.stdout.isatty() and not is_editable:
        print("\n".join(printable(line.expandtabs()) for line in text.splitlines()))
    else:
        print_exactly(text)


def _refuse_other_model(output: Path, text: str) -> None:
    """Only an earlier listing may be replaced. It reads like any text model, so the file's name has to tell."""
    try:
        existing = loading.read_file(output).model
    except (OSError, UnreadableError):
        return
    if existing.is_binary or (existing.text != text and (existing.made_from or loading.may_be_model(output))):
        raise RefusalError(f"{quoted(output.name)} holds another model, so it is not replaced. Use another name.")
