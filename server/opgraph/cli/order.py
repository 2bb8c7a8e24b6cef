"""`opgraph order`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from opgraph.analysis.analysis import Analysis
from opgraph.cli.common import (
    PATH,
    Status,
    analyse_file,
    axis_option,
    fail,
    input_option,
    refusals,
    resolution_option,
    tell,
)
from opgraph.cli.editing import open_for_editing, save
from opgraph.graph.model import Node
from opgraph.graph.sizes import show_bytes
from opgraph.text.names import counted
from opgraph.text.tables import table


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--prefer",
    multiple=True,
    metavar="KEY",
    help="source, depth, name, op, op:NAME or memory. Repeatable; earlier ones win.",
)
@click.option("-o", "output", type=PATH, metavar="OUT", help="Write the reordered model instead of the schedule.")
@input_option
@resolution_option
@axis_option
def order(
    file: Path,
    prefer: Sequence[str],
    output: Path | None,
    inputs: Sequence[str],
    resolutions: Sequence[str],
    axes: Sequence[str],
) -> None:
    """Schedule a model's nodes: dependence first, then your preferences."""
    analysis = analyse_file(file, inputs, resolutions, axes)
    if output is None:
        schedule = _schedule(analysis, prefer)
        print(_schedule_table(analysis, schedule), end="\n\n")
        print(_peaks(analysis, schedule))
        return

    from opgraph.edits.ordering import reorder
    from opgraph.edits.saving import reorders_directly, save_reordered

    if reorders_directly(analysis, output):
        schedule = _schedule(analysis, prefer)
        with refusals(file):
            for note in save_reordered(analysis, schedule, output):
                tell(note)
    else:
        editable = open_for_editing(file, analysis.overrides)
        analysis = editable.analysis
        schedule = _schedule(analysis, prefer)
        with refusals(file):
            edits = reorder(analysis, analysis.model.main, schedule)
        save(editable, edits, output)
    print(_peaks(analysis, schedule))


def _schedule(analysis: Analysis, preferences: Sequence[str]) -> list[Node]:
    from opgraph.analysis.dependence import CycleError
    from opgraph.analysis.scheduling import preferred_schedule

    try:
        return preferred_schedule(analysis, analysis.model.main, preferences)
    except ValueError as error:
        fail(str(error), Status.FAULTS if isinstance(error, CycleError) else Status.MISUSE)


def _schedule_table(analysis: Analysis, schedule: list[Node]) -> str:
    from opgraph.analysis.memory import Liveness

    liveness = Liveness(analysis, analysis.model.main)
    rows = [
        (step + 1, analysis.conventions.node_name(node), node.operation, f"{alive:,}")
        for step, (node, alive) in enumerate(zip(schedule, liveness.profile(schedule), strict=True))
    ]
    return table(("step", "node", "operator", "live bytes"), rows)


def _peaks(analysis: Analysis, schedule: list[Node]) -> str:
    from opgraph.analysis.memory import Liveness
    from opgraph.analysis.scheduling import preferred_schedule

    main = analysis.model.main
    liveness = Liveness(analysis, main)
    before, after = liveness.peak(preferred_schedule(analysis, main, ())), liveness.peak(schedule)
    lines = [
        f"Peak of live tensor bytes, without weights: {before:,} ({show_bytes(before)}) before, "
        f"{after:,} ({show_bytes(after)}) after.",
    ]
    if not liveness.exact:
        lines.append("Dynamic axes count as 1; set them with --input.")
    if liveness.unknown:
        lines.append(f"Not counted, for want of a size: {counted(liveness.unknown, 'value')}.")
    return "\n".join(lines)
