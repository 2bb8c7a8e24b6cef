"""A picture as a file: DOT, or SVG through Graphviz."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from opgraph.errors import RefusalError
from opgraph.files import atomic_write
from opgraph.picture.description import Picture
from opgraph.picture.dot import to_dot

# A file cannot be opened further, so it shows more at once than a panel does.
FILE_BUDGET = 400
_LAYOUT_SECONDS = 120
_LESS = "Draw less of the graph, with a smaller depth or around one value."


def check_output(output: Path) -> None:
    """Raises RefusalError unless a picture of that kind can be made here."""
    if output.suffix.lower() not in (".svg", ".dot"):
        raise RefusalError(f"{output.name} must end in .svg or .dot.")
    if output.suffix.lower() == ".svg" and shutil.which("dot") is None:
        raise RefusalError(
            "SVG needs Graphviz, and its `dot` command is not on PATH. "
            "Install Graphviz (https://graphviz.org/download/), or write a .dot file instead."
        )


def write_picture(picture: Picture, output: Path) -> None:
    """Raises RefusalError or OSError."""
    check_output(output)
    content = to_dot(picture).encode()
    if output.suffix.lower() == ".svg":
        content = _laid_out(content)
    with atomic_write(output) as file:
        file.write(content)


def _laid_out(source: bytes) -> bytes:
    try:
        done = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, timeout=_LAYOUT_SECONDS, check=True)
    except subprocess.TimeoutExpired:
        raise RefusalError(f"Graphviz found no layout in {_LAYOUT_SECONDS} seconds. {_LESS}") from None
    except subprocess.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip()[-300:] or f"status {error.returncode}"
        raise RefusalError(f"Graphviz failed ({reason}). {_LESS}") from None
    return done.stdout
