"""The `opgraph` command."""

from __future__ import annotations

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from opgraph.cli.build import build
from opgraph.cli.check import check
from opgraph.cli.draw import draw
from opgraph.cli.dump import dump
from opgraph.cli.extract import extract
from opgraph.cli.order import order
from opgraph.cli.serve import serve
from opgraph.cli.view import view

app = typer.Typer(
    name="opgraph",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (serve, check, dump, view, build, order, extract, draw):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"opgraph {version('opgraph')}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Check, inspect and edit neural-network graphs, and serve them to editors."""


def main() -> None:
    # Names may hold any character, whatever the console's code page is.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    app()
