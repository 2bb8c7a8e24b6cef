"""`opgraph serve`."""

from __future__ import annotations

from typing import Annotated

import typer


def serve(
    _: Annotated[
        bool, typer.Option("--stdio", help="Accepted for the editors that pass it: it is the default.")
    ] = True,
) -> None:
    """Run the language server on standard input and output."""
    # pygls takes longer to import than the other commands take to start.
    from opgraph.lsp import server

    server.serve()
