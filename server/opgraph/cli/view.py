"""`opgraph view`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from opgraph.analysis.analysis import Analysis
from opgraph.cli.common import (
    PATH,
    Status,
    analyse_file,
    axis_option,
    fail,
    input_option,
    print_exactly,
    read_source,
    refusals,
    resolution_option,
    tell,
)
from opgraph.errors import RefusalError, UnreadableError
from opgraph.files import atomic_write, is_same_file
from opgraph.formats.registry import format_named
from opgraph.text.names import printable, quoted
from opgraph.workspace import loading
from opgraph.workspace.outputs import refuse_needed_file

_CROWDED = 10


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--editable", is_flag=True, help="Give text that `opgraph build` takes back. Save it in the model's folder."
)
@click.option(
    "--shapes", is_flag=True, help="Write each node's shapes beside it. The flags that give sizes imply this."
)
@click.option("--output", "-o", type=PATH, metavar="OUT", help="Write the text to a file, as UTF-8.")
@input_option
@resolution_option
@axis_option
def view(
    file: Path,
    editable: bool,
    shapes: bool,
    output: Path | None,
    inputs: Sequence[str],
    resolutions: Sequence[str],
    axes: Sequence[str],
) -> None:
    """Print a binary model as text, without its weights. A model that is text already is printed as it is."""
    analysis = None
    if shapes or inputs or resolutions or axes:
        analysis = analyse_file(file, inputs, resolutions, axes)
        source = loading.LoadedModel(format_named(analysis.format_name), analysis.model)
    else:
        source = read_source(file)
    text = source.model.text
    is_editable = editable and source.model.is_binary
    if is_editable:
        with refusals(file):
            text, _, notes = source.format.editable_text(file)
            if analysis is not None:
                analysis = loading.analyse(loading.read_text(text, file), analysis.overrides)
        for note in notes:
            tell(note)
    if analysis is not None:
        text = _with_shapes(analysis, editable)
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


def _with_shapes(analysis: Analysis, must_load: bool) -> str:
    from opgraph.ide.shape_comments import with_shape_comments

    if not format_named(analysis.format_name).has_trailing_comments(analysis.model.syntax):
        reason = "This model's syntax has no comments, so with shapes it can be read but not loaded."
        if must_load:
            fail(f"{reason} Leave out --editable.", Status.FAULTS)
        tell(reason)
    text, most_on_a_line = with_shape_comments(analysis)
    if most_on_a_line > _CROWDED:
        tell(
            f"{most_on_a_line:,} nodes share one line, so their shapes all follow it. `opgraph dump` gives each a row."
        )
    return text


def _refuse_other_model(output: Path, text: str) -> None:
    """Only an earlier listing may be replaced. It reads like any text model, so the file's name has to tell."""
    try:
        existing = loading.read_file(output).model
    except (OSError, UnreadableError):
        return
    if existing.is_binary or (existing.text != text and (existing.made_from or loading.may_be_model(output))):
        raise RefusalError(f"{quoted(output.name)} holds another model, so it is not replaced. Use another name.")
