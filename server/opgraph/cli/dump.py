"""`opgraph dump`."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Annotated

import typer

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.description import describe
from opgraph.cli.common import InputOption, ModelArgument, ResolutionOption, analyse_file, fail
from opgraph.cli.tables import tables
from opgraph.formats.registry import formats
from opgraph.text.names import quoted

_STYLES: dict[str, Callable[[Analysis], str]] = {
    "table": tables,
    "json": lambda analysis: json.dumps(describe(analysis)),
    **{name: style for format_ in formats() for name, style in format_.dump_styles().items()},
}


def dump(
    file: ModelArgument,
    style: Annotated[str, typer.Option(metavar="|".join(_STYLES), help="How to print it.")] = "table",
    inputs: InputOption = None,
    resolutions: ResolutionOption = None,
) -> None:
    """Print a model's nodes with their order and shapes, and its blocks' bindings."""
    if style.lower() not in _STYLES:
        fail(f"{quoted(style)} is not a style. The choices are {', '.join(_STYLES)}.")
    print(_STYLES[style.lower()](analyse_file(file, inputs, resolutions)).rstrip("\n"))
