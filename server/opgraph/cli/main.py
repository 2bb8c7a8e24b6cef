"""The `opgraph` command."""

from __future__ import annotations

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import NoReturn, TextIO

import click

from opgraph.cli.common import Status, tell
from opgraph.files import STOP_SIGNALS, explain

# Each command is in the module of its name.
_COMMANDS = (
    "build",
    "check",
    "diff",
    "draw",
    "dump",
    "explain",
    "extract",
    "order",
    "rewrite",
    "serve",
    "summary",
    "view",
)
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            # click suggests the nearest of the commands that have been added.
            for name in _COMMANDS:
                self.add_command(_imported_command(name))
            return None
        return _imported_command(cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        """Ends with the shell's status for Ctrl-C. click's own is 1, which here means that there are faults."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            _stop(signal.SIGINT, None)


@click.group(
    "opgraph",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="opgraph", message="opgraph %(version)s", help="Show the version.")
def app() -> None:
    """Check, inspect and edit neural-network graphs, and serve them to editors."""


def _imported_command(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"opgraph.cli.{name}"), name)
    # click would cut each description in the list of commands to one line.
    command.short_help = command.help
    return command


def main() -> None:
    # Little of what imports make is garbage, and what is alive at the end stays so. Searching either wastes time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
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
