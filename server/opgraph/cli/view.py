"""`opgraph view`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from opgraph.cli.common import ModelArgument, read_source, refusals, tell
from opgraph.text.names import printable


def view(
    file: ModelArgument,
    editable: Annotated[
        bool,
        typer.Option("--editable", help="Give text that `opgraph build` takes back. Save it in the model's folder."),
    ] = False,
) -> None:
    """Print a binary model as text, without its weights. A model that is text already is printed as it is."""
    source = read_source(file)
    text = source.model.text
    if editable and source.model.is_binary:
        with refusals(file):
            text, _, notes = source.format.editable_text(file)
        for note in notes:
            tell(note)
    elif sys.stdout.isatty():
        text = "\n".join(printable(line.expandtabs()) for line in text.splitlines()) + "\n"
    sys.stdout.write(text)
