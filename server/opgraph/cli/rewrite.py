"""`opgraph rewrite`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from opgraph.analysis.targets import Target
from opgraph.cli.common import PATH, fail, overrides_from, read_source, refusals, tell
from opgraph.edits.rewriting import write_rewritten
from opgraph.formats.base.rewriting import DynamicAxis, RewriteRequest
from opgraph.graph.tensors.sources import Progress
from opgraph.text.names import printable, quoted
from opgraph.workspace.given_shapes import parse_dynamic
from opgraph.workspace.targets import resolve


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "-o", "output", type=PATH, required=True, metavar="OUT", help="The model to write; its suffix picks text or binary."
)
@click.option(
    "--dynamic",
    multiple=True,
    metavar="NAME|INPUT:AXIS=NAME",
    help="Make a fixed axis dynamic; NAME alone means the batch. Repeatable.",
)
@click.option("--axis", "axes", multiple=True, metavar="NAME=N", help="Fix the size of a dynamic axis. Repeatable.")
@click.option("--opset", type=click.IntRange(1), metavar="N", help="Convert to this opset, up or down.")
@click.option("--target", metavar="NAME[@VERSION]", help="Make the least change with which it loads in this runtime.")
@click.option("--rename", "renames", multiple=True, metavar="OLD=NEW", help="Rename a value. Repeatable.")
@click.option("--add-output", "added", multiple=True, metavar="VALUE", help="Make a value an output too. Repeatable.")
@click.option("--verify", is_flag=True, help="Run both models in onnxruntime, and keep the result only if they agree.")
def rewrite(
    file: Path,
    output: Path,
    dynamic: Sequence[str],
    axes: Sequence[str],
    opset: int | None,
    target: str | None,
    renames: Sequence[str],
    added: Sequence[str],
    verify: bool,
) -> None:
    """Write a mended copy of an ONNX model."""
    request = RewriteRequest(
        added_outputs=added,
        dynamic=_dynamic_axes(dynamic),
        axes=_sizes(axes),
        opset=opset,
        target=None if target is None else _target(target),
        renames=_new_names(renames),
        verify=verify,
    )
    if request.is_empty:
        fail("Say what to change: --dynamic, --axis, --opset, --target, --rename or --add-output.")
    source = read_source(file)
    with refusals(file), _progress_bar() as progress:
        changes, notes = write_rewritten(source, request, output, progress)
    for line in (*changes, f"Wrote {output}."):
        print(printable(line), flush=True)
    for note in notes:
        tell(note)


def _dynamic_axes(texts: Sequence[str]) -> list[DynamicAxis]:
    try:
        return list(map(parse_dynamic, texts))
    except ValueError as error:
        fail(str(error))


def _sizes(axes: Sequence[str]) -> dict[str, int]:
    given = overrides_from((), (), axes)
    for name in given.ranges:
        fail(f"The axis {quoted(name)} can be fixed at one size, but not at a range.")
    return dict(given.axes)


def _target(text: str) -> Target:
    try:
        return resolve(text)
    except ValueError as error:
        fail(str(error))


def _new_names(renames: Sequence[str]) -> dict[str, str]:
    """The new name follows the last equals sign, since an exporter's names may hold one."""
    names: dict[str, str] = {}
    for text in renames:
        old, _, new = text.rpartition("=")
        if not old or not new:
            fail(f"{quoted(text)} is not OLD=NEW.")
        if names.setdefault(old, new) != new:
            fail(f"{quoted(old)} is given two new names.")
    return names


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    """On a terminal, it shows a bar once weights are being copied."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.DownloadColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Copying the weights", visible=False)
        yield lambda copied, total: bar.update(task, completed=copied, total=total, visible=True)
