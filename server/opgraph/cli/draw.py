"""`opgraph draw`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from opgraph import limits
from opgraph.checks.report import report
from opgraph.cli.common import PATH, analyse_file, axis_option, fail, input_option, refusals, resolution_option, tell
from opgraph.errors import RefusalError
from opgraph.files import absolute
from opgraph.workspace.outputs import refuse_needed_file
from opgraph.workspace.scanning import check_numbers
from opgraph.workspace.settings import Configuration


@click.command()
@click.argument("file", type=PATH)
@click.option("--output", "-o", type=PATH, required=True, metavar="OUT.svg|OUT.dot", help="The file to write.")
@click.option("--depth", type=click.IntRange(min=0), metavar="N", help="Open blocks and modules this many levels down.")
@click.option("--around", metavar="VALUE", help="Draw only what is near this value.")
@click.option("--weights", is_flag=True, help="Give weights boxes of their own.")
@click.option("--shape-arithmetic", is_flag=True, help="Also draw the nodes that only compute sizes.")
@input_option
@resolution_option
@axis_option
def draw(
    file: Path,
    output: Path,
    depth: int | None,
    around: str | None,
    weights: bool,
    shape_arithmetic: bool,
    inputs: Sequence[str],
    resolutions: Sequence[str],
    axes: Sequence[str],
) -> None:
    """Draw a model, with its shapes and faults, as DOT or, through Graphviz, as SVG."""
    from opgraph.picture.composing import compose
    from opgraph.picture.description import Centre
    from opgraph.picture.selection import Selection
    from opgraph.picture.writing import FILE_BUDGET, check_output, write_picture

    selection = Selection(
        depth=depth,
        centre=None if around is None else Centre(around),
        weights=weights,
        shape_arithmetic=shape_arithmetic,
        budget=FILE_BUDGET,
    )
    with refusals(output):
        try:
            check_output(output)
            analysis = analyse_file(file, inputs, resolutions, axes)
            refuse_needed_file(analysis, output)
            settings = Configuration().for_file(absolute(file))
            numbers = check_numbers(analysis, settings, limits.UNASKED_SCAN_BYTES).problems
            findings = report(analysis, settings.severities, numbers=numbers).findings
            picture = compose(analysis, findings, selection)
            write_picture(picture, output)
        except RefusalError as error:
            fail(str(error))
    for note in picture.notes:
        tell(note)
