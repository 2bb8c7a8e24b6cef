"""`opgraph extract`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from opgraph.analysis.analysis import Analysis
from opgraph.cli.common import PATH, fail, refusals, tell
from opgraph.cli.editing import open_for_editing, save
from opgraph.graph.model import Kind, Value
from opgraph.text.names import quoted
from opgraph.text.wording import listed, suggestion


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--from", "starts", multiple=True, metavar="VALUE", help="A value to take as an input, in ONNX. Repeatable."
)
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
def extract(file: Path, starts: Sequence[str], outputs: Sequence[str], target: Path, more: Sequence[str]) -> None:
    """Write the part of a model that computes some of its values, as a model of its own."""
    from opgraph.edits.copying import extract as cut_down
    from opgraph.edits.copying import part_between

    editable = open_for_editing(file)
    if editable.is_at(target):
        fail(f"{target} is the model itself, and the rest of it would be lost. Give the part another name.")
    analysis = editable.analysis
    inputs, values = ([_value(analysis, name, file) for name in names] for names in (starts, (*outputs, *more)))
    with refusals(file):
        edits = cut_down(analysis, values, inputs)
    save(editable, edits, target)
    if inputs:
        part = part_between(analysis, values, inputs)
        given = {node.outputs[port] for node, port in inputs} | {node.outputs[0] for node in part if node.is_weight}
        others = [quoted(node.outputs[0]) for node in part if node.kind is Kind.INPUT and node.outputs[0] not in given]
        if others:
            tell(f"The part also takes {listed(others, 'and')}, on which the outputs depend by another path.")
    tell(f"Wrote {target}.")


def _value(analysis: Analysis, name: str, file: Path) -> Value:
    if (value := analysis.find_value(name)) is None:
        known = map(analysis.conventions.value_name, analysis.values(analysis.model.main))
        advice = suggestion(name, known) or " `opgraph dump` lists the names."
        fail(f"Nothing in the top-level graph of {file} is named {quoted(name)}.{advice}")
    return value
