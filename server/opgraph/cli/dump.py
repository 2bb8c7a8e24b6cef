"""`opgraph dump`."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import click

from opgraph.analysis.description import describe
from opgraph.cli.common import PATH, analyse_file, axis_option, fail, input_option, resolution_option, tell
from opgraph.cli.dumps.filters import Filters, choose
from opgraph.cli.dumps.text import dump_text
from opgraph.errors import RefusalError
from opgraph.formats.registry import formats
from opgraph.picture.neighbourhood import NEIGHBOURS
from opgraph.text.names import quoted

_FRAMEWORK_STYLES = {name: style for format_ in formats() for name, style in format_.dump_styles().items()}
_STYLES = ("table", "json", *_FRAMEWORK_STYLES)
_NARROWEST = 20


@click.command()
@click.argument("file", type=PATH)
@click.option("--style", default="table", show_default=True, metavar="|".join(_STYLES), help="How to print it.")
@click.option(
    "--op", "operators", multiple=True, metavar="OP,OP", help="Show only these operators; * is wild. Repeatable."
)
@click.option(
    "--name",
    "names",
    multiple=True,
    metavar="TEXT",
    help="Show only nodes and values with this in their name; * is wild. Repeatable.",
)
@click.option("--around", metavar="VALUE", help="Show only what is near this value.")
@click.option(
    "--neighbours",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"How many nodes --around shows.  [default: {NEIGHBOURS}]",
)
@click.option(
    "--width",
    type=click.IntRange(min=0),
    metavar="N",
    help="Fit the table into N columns; 0 sets no limit.  [default: the terminal's]",
)
@input_option
@resolution_option
@axis_option
def dump(
    file: Path,
    style: str,
    operators: Sequence[str],
    names: Sequence[str],
    around: str | None,
    neighbours: int | None,
    width: int | None,
    inputs: Sequence[str],
    resolutions: Sequence[str],
    axes: Sequence[str],
) -> None:
    """Print a model's nodes with their order and shapes, and its blocks' bindings."""
    if style.lower() not in _STYLES:
        fail(f"{quoted(style)} is not a style. The choices are {', '.join(_STYLES)}.")
    style = style.lower()
    is_filtered = bool(operators or names or around is not None)
    if is_filtered and style in _FRAMEWORK_STYLES:
        fail(f"--style {style} prints a whole model. Filter with --style table or json, or use `opgraph extract`.")
    if neighbours is not None and around is None:
        fail("--neighbours needs --around VALUE.")
    analysis = analyse_file(file, inputs, resolutions, axes)
    chosen = None
    if is_filtered:
        try:
            chosen, notes = choose(analysis, Filters(operators, names, around, neighbours or NEIGHBOURS))
        except RefusalError as error:
            fail(str(error))
        for note in notes:
            tell(note)
    if style == "json":
        text = json.dumps(describe(analysis, chosen))
    elif style == "table":
        text = dump_text(analysis, chosen, _table_width(width))
    else:
        text = _FRAMEWORK_STYLES[style](analysis)
    print(text.rstrip("\n"))


def _table_width(given: int | None) -> int:
    """Gives 0, for no limit, if the output is no terminal and COLUMNS is not set."""
    width = shutil.get_terminal_size(fallback=(0, 0)).columns if given is None else given
    return width and max(width, _NARROWEST)
