"""`opgraph diff`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from opgraph.cli.common import PATH, Status, fail
from opgraph.errors import RefusalError, UnreadableError
from opgraph.files import explain, is_folder
from opgraph.text.names import printable
from opgraph.workspace import loading


@click.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option(
    "--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True, help="How to print it."
)
@click.option(
    "--fail-on",
    type=click.Choice(["any", "interface"]),
    default="any",
    show_default=True,
    help="End with status 1 for any change, or only for one that breaks callers.",
)
@click.option("--all", "in_full", is_flag=True, help="List every change, and do not group those that repeat.")
def diff(old: Path, new: Path, style: str, fail_on: str, in_full: bool) -> None:
    """Print what changed between two models. New names and another order are no change."""
    from opgraph.comparison import text
    from opgraph.comparison.compare import compare
    from opgraph.comparison.description import describe

    with loading.collector_paused():
        try:
            comparison = compare(_read(old), _read(new))
        except RefusalError as error:
            fail(str(error))
        if style == "json":
            print(json.dumps(describe(comparison)))
        else:
            print("\n".join(map(printable, text.lines(comparison, in_full=in_full))))
    if comparison.breaks_callers if fail_on == "interface" else comparison.changes:
        sys.exit(Status.FAULTS)
    sys.exit(Status.MISUSE if comparison.is_damaged else Status.CLEAN)


def _read(path: Path) -> loading.LoadedModel:
    """Status 1 means that the models differ, so a file that is no model must not end with it, as it does elsewhere."""
    if is_folder(path):
        fail(f"{path} is a folder: name the model file in it.")
    try:
        return loading.read_file(path)
    except OSError as error:
        fail(explain(error, path))
    except UnreadableError as error:
        fail(f"{path}: {error.code}: {error}")
