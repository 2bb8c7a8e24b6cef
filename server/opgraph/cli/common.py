"""What the commands share: options, opening a model, and ending with a message."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

import click

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import dynamic_axes, why_no_axis
from opgraph.errors import RefusalError, UnreadableError
from opgraph.files import absolute, explain, is_folder
from opgraph.inference.overrides import Overrides
from opgraph.text.names import printable, quoted
from opgraph.workspace import loading
from opgraph.workspace.given_shapes import parse_axis, parse_input, parse_resolution
from opgraph.workspace.loading import LoadedModel
from opgraph.workspace.settings import Configuration
from opgraph.workspace.targets import resolve


class Status(IntEnum):
    CLEAN = 0
    FAULTS = 1
    MISUSE = 2


PATH = click.Path(path_type=Path)
input_option = click.option(
    "--input", "inputs", multiple=True, metavar="NAME=1,3,224,224", help="Set an input's shape. Repeatable."
)
resolution_option = click.option(
    "--resolution",
    "resolutions",
    multiple=True,
    metavar="NAME=224x224",
    help="Set the height and width of an input or a node. Repeatable.",
)
axis_option = click.option(
    "--axis",
    "axes",
    multiple=True,
    metavar="NAME=N|LOW..HIGH",
    help="Set a dynamic axis's size, or the range of sizes at which the model must run. Repeatable.",
)


def tell(message: str) -> None:
    """Prints a remark on standard error, apart from the output."""
    print(f"opgraph: {printable(message)}", file=sys.stderr)


def print_exactly(text: str) -> None:
    """Prints a file's own text with its own line ends. Windows would put a CR before each LF, even after a CR."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))


def fail(message: str, status: Status = Status.MISUSE) -> NoReturn:
    tell(message)
    sys.exit(status)


@contextmanager
def refusals(path: Path) -> Iterator[None]:
    """End the command with a plain message if a file cannot be read or written."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        fail(explain(error, path))
    except RefusalError as error:
        fail(f"{path}: {error}", Status.FAULTS)
    except UnreadableError as error:
        fail(f"{path}: {error.code}: {error}", Status.FAULTS)


def overrides_from(
    inputs: Sequence[str], resolutions: Sequence[str], axes: Sequence[str], targets: Sequence[str] = ()
) -> Overrides:
    try:
        overrides = Overrides(targets=tuple(resolve(target).id for target in targets))
        for given in (*map(parse_input, inputs), *map(parse_resolution, resolutions), *map(parse_axis, axes)):
            overrides |= given
    except ValueError as error:
        fail(str(error))
    return overrides


def read_source(path: Path) -> LoadedModel:
    if is_folder(path):
        fail(f"{path} is a folder: name the model file in it.")
    with refusals(path):
        return loading.read_file(path)


def analyse_file(
    path: Path,
    inputs: Sequence[str] = (),
    resolutions: Sequence[str] = (),
    axes: Sequence[str] = (),
    targets: Sequence[str] = (),
) -> Analysis:
    """Gives a complete analysis, under the settings that apply to the file and then the flags."""
    given = overrides_from(inputs, resolutions, axes, targets)
    source, configuration = read_source(path), Configuration()
    analysis = loading.analyse(source, configuration.for_file(absolute(path)).with_overrides(given).overrides)
    for complaint in configuration.complaints:
        tell(complaint)
    refuse_unmatched(given, analysis.unmatched_overrides(), str(path))
    if given.axis_names:
        refuse_unknown_axes(given, dynamic_axes(analysis))
    for name, reason in analysis.unusable_overrides().items():
        if name in given.resolutions or name in given.axis_names:
            fail(f"{path}: {reason}")
        tell(f"{path}: {reason}")
    return analysis


def refuse_unmatched(given: Overrides, unmatched: Sequence[str], where: str) -> None:
    if names := [name for name in unmatched if name in given.inputs or name in given.resolutions]:
        fail(f"Nothing in {where} is named {', '.join(map(quoted, names))}. `opgraph dump` lists the names.")


def refuse_unknown_axes(given: Overrides, axes: Collection[str]) -> None:
    for name in given.axis_names:
        if name not in axes:
            fail(why_no_axis(name, axes))
