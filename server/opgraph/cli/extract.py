"""`opgraph extract`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from opgraph.cli.common import ModelArgument, fail, refusals, tell
from opgraph.cli.editing import open_for_editing, save
from opgraph.text.names import quoted
from opgraph.text.wording import suggestion


def extract(
    file: ModelArgument,
    outputs: Annotated[
        list[str],
        typer.Option("--output", metavar="VALUE", help="A value or a node to compute. Repeatable.", show_default=False),
    ],
    target: Annotated[
        Path, typer.Option("-o", metavar="OUT", help="The model to write; its suffix picks text or binary.")
    ],
    more: Annotated[
        list[str] | None,
        typer.Argument(metavar="VALUE", help="More values, after --output's first.", show_default=False),
    ] = None,
) -> None:
    """Write the part of a model that computes some of its values, as a model of its own."""
    from opgraph.edits.copying import extract as cut_down

    editable = open_for_editing(file)
    if editable.is_at(target):
        fail(f"{target} is the model itself, and the rest of it would be lost. Give the part another name.")
    analysis, values = editable.analysis, []
    for name in (*outputs, *(more or ())):
        if (value := analysis.find_value(name)) is None:
            known = map(analysis.conventions.value_name, analysis.values(analysis.model.main))
            advice = suggestion(name, known) or " `opgraph dump` lists the names."
            fail(f"Nothing in the top-level graph of {file} is named {quoted(name)}.{advice}")
        values.append(value)
    with refusals(file):
        edits = cut_down(analysis, values)
    save(editable, edits, target)
    tell(f"Wrote {target}.")
