"""`opgraph dump`."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.description import describe
from opgraph.cli.common import PATH, analyse_file, axis_option, fail, input_option, resolution_option
from opgraph.cli.tables import tables
from opgraph.formats.registry import formats
from opgraph.text.names import quoted

_STYLES: dict[str, Callable[[Analysis], str]] = {
    "table": tables,
    "json": lambda analysis: json.dumps(describe(analysis)),
    **{name: style for format_ in formats() for name, style in format_.dump_styles().items()},
}


@click.command()
@click.argument("file", type=PATH)
@click.option("--style", default="table", show_default=True, metavar="|".join(_STYLES), help="How to print it.")
@input_option
@resolution_option
@axis_option
def dump(file: Path, style: str, inputs: Sequence[str], resolutions: Sequence[str], axes: Sequence[str]) -> None:
    """Print a model's nodes with their order and shapes, and its blocks' bindings."""
    if style.lower() not in _STYLES:
        fail(f"{quoted(style)} is not a style. The choices are {', '.join(_STYLES)}.")
    print(_STYLES[style.lower()](analyse_file(file, inputs, resolutions, axes)).rstrip("\n"))
