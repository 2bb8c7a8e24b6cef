"""`opgraph summary`."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import click

from opgraph.cli.common import PATH, analyse_file, axis_option, input_option, resolution_option, tell
from opgraph.files import absolute
from opgraph.workspace.settings import Configuration

_WIDTH_IN_A_PIPE = 120


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True, help="How to print it."
)
@click.option("--depth", type=click.IntRange(0), help="How many levels of modules to break the costs down by.")
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="PROVIDER",
    help="Say into how many pieces this provider, such as onnxruntime-cuda, cuts the graph.",
)
@input_option
@resolution_option
@axis_option
def summary(
    file: Path,
    style: str,
    depth: int | None,
    targets: Sequence[str],
    inputs: Sequence[str],
    resolutions: Sequence[str],
    axes: Sequence[str],
) -> None:
    """Print what a model takes, gives and costs."""
    from opgraph.summary.facts import summarise
    from opgraph.summary.text import summary_lines

    analysis = analyse_file(file, inputs, resolutions, axes, targets)
    if targets and not analysis.targets:
        tell(f"No target was applied, since they do not run models in the {analysis.format_name} format.")
    for target in analysis.targets:
        if not target.is_provider:
            tell(f"{target.label} is no provider, so it cuts no graph. `opgraph check --target` says what it refuses.")
    facts = summarise(analysis, Configuration().for_file(absolute(file)).severities, depth)
    if style == "json":
        print(json.dumps(facts))
        return
    width = shutil.get_terminal_size((_WIDTH_IN_A_PIPE, 0)).columns
    print("\n".join(summary_lines(facts, width, all_modules=depth is not None)))
    if analysis.model.is_binary:
        print("\nLines are those of the listing that `opgraph view` prints.")
