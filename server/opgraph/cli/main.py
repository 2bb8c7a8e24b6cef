"""The `opgraph` command."""

from __future__ import annotations

import atexit
import gc
import io
import os
import signal
import sys
from pathlib import Path
from types import FrameType
from typing import NoReturn, TextIO

import click

from opgraph.cli.build import build
from opgraph.cli.check import check
from opgraph.cli.common import Status, tell
from opgraph.cli.draw import draw
from opgraph.cli.dump import dump
from opgraph.cli.extract import extract
from opgraph.cli.order import order
from opgraph.cli.serve import serve
from opgraph.cli.view import view
from opgraph.files import STOP_SIGNALS, explain


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        """Ends with the shell's status for Ctrl-C. click's own is 1, which here means that there are faults."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            _stop(signal.SIGINT, None)


@click.group(
    "opgraph",
    cls=_Commands,
    commands=[serve, check, dump, view, build, order, extract, draw],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="opgraph", message="opgraph %(version)s", help="Show the version.")
def app() -> None:
    """Check, inspect and edit neural-network graphs, and serve them to editors."""


# click would cut each description in the list of commands to one line.
for command in app.commands.values():
    command.short_help = command.help


def main() -> None:
    # What is alive now stays alive, and so does what is alive at the end. Searching either for garbage wastes time.
    gc.freeze()
    atexit.register(gc.freeze)
    # Names may hold any character, whatever the console's code page is.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Windows would otherwise look for git and Graphviz in the current folder first, which may hold anything.
    os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112 - this is how Windows spells it
    for number in STOP_SIGNALS:
        # Ctrl-C raises an exception already, and `nohup` asks for a signal to be ignored.
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _stop)
    # Python leaves this None if the command was started with its output closed.
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    try:
        try:
            app()
        finally:
            # A full disk shows only when the output is flushed, which must not be left to the interpreter's exit.
            sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            try:
                tell(explain(error, "standard output"))
            except OSError:
                _discard(sys.stderr)
        sys.exit(Status.MISUSE)


def _stop(number: int, _: FrameType | None) -> NoReturn:
    """Ends by an exception, so that temporary files are removed and workers are stopped on the way out."""
    sys.exit(128 + number)


def _discard(stream: TextIO) -> None:
    """What is still buffered would fail again as the interpreter exits, and change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
