"""`opgraph rewrite`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from opgraph.cli.common import PATH, overrides_from, read_source, refusals, tell
from opgraph.formats.base.rewriting import RewriteRequest
from opgraph.text.names import printable


@click.command()
@click.argument("file", type=PATH)
@click.option("-o", "output", type=PATH, required=True, metavar="OUT", help="The model to write.")
@click.option("--axis", "axes", multiple=True, metavar="NAME=N", help="Fix the size of a dynamic axis.")
def rewrite(file: Path, output: Path, axes: Sequence[str]) -> None:
    """Write a mended copy of a model."""
    source = read_source(file)
    request = RewriteRequest(axes=overrides_from((), (), axes).axes)
    with refusals(file):
        changes, notes = source.format.rewrite(source.model, request, output)
    for line in changes:
        print(printable(line))
    for note in notes:
        tell(note)
