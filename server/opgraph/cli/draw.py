"""`opgraph draw`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from opgraph.checks.report import report
from opgraph.cli.common import InputOption, ModelArgument, ResolutionOption, analyse_file, fail, refusals, tell
from opgraph.errors import RefusalError
from opgraph.files import absolute
from opgraph.workspace.outputs import refuse_needed_file
from opgraph.workspace.settings import Configuration


def draw(
    file: ModelArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.svg|OUT.dot", help="The file to write.")],
    depth: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Open blocks and modules this many levels down.")
    ] = None,
    around: Annotated[str | None, typer.Option(metavar="VALUE", help="Draw only what is near this value.")] = None,
    weights: Annotated[bool, typer.Option("--weights", help="Give weights boxes of their own.")] = False,
    inputs: InputOption = None,
    resolutions: ResolutionOption = None,
) -> None:
    """Draw a model, with its shapes and faults, as DOT or, through Graphviz, as SVG."""
    from opgraph.picture.composing import Selection, compose
    from opgraph.picture.description import Centre
    from opgraph.picture.writing import FILE_BUDGET, check_output, write_picture

    selection = Selection(
        depth=depth, centre=None if around is None else Centre(around), weights=weights, budget=FILE_BUDGET
    )
    with refusals(output):
        try:
            check_output(output)
            analysis = analyse_file(file, inputs, resolutions)
            refuse_needed_file(analysis, output)
            findings = report(analysis, Configuration().for_file(absolute(file)).severities).findings
            picture = compose(analysis, findings, selection)
            write_picture(picture, output)
        except RefusalError as error:
            fail(str(error))
    for note in picture.notes:
        tell(note)
