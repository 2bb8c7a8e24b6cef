"""`opgraph extract`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from opgraph.cli.common import PATH, fail, refusals, tell
from opgraph.cli.editing import open_for_editing, save
from opgraph.text.names import quoted
from opgraph.text.wording import suggestion


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--output",
    "outputs",
    multiple=True,
    required=True,
    metavar="VALUE",
    help="A value or a node to compute. Repeatable, and more values may follow it.",
)
@click.option(
    "-o", "target", type=PATH, required=True, metavar="OUT", help="The model to write; its suffix picks text or binary."
)
@click.argument("more", nargs=-1, metavar="[VALUE]...")
def extract(file: Path, outputs: Sequence[str], target: Path, more: Sequence[str]) -> None:
    """Write the part of a model that computes some of its values, as a model of its own."""
    from opgraph.edits.copying import extract as cut_down

    editable = open_for_editing(file)
    if editable.is_at(target):
        fail(f"{target} is the model itself, and the rest of it would be lost. Give the part another name.")
    analysis, values = editable.analysis, []
    for name in (*outputs, *more):
        if (value := analysis.find_value(name)) is None:
            known = map(analysis.conventions.value_name, analysis.values(analysis.model.main))
            advice = suggestion(name, known) or " `opgraph dump` lists the names."
            fail(f"Nothing in the top-level graph of {file} is named {quoted(name)}.{advice}")
        values.append(value)
    with refusals(file):
        edits = cut_down(analysis, values)
    save(editable, edits, target)
    tell(f"Wrote {target}.")
