"""`opgraph serve`."""

from __future__ import annotations

import click


@click.command()
@click.option(
    "--stdio", is_flag=True, expose_value=False, help="Accepted for the editors that pass it: it is the default."
)
def serve() -> None:
    """Run the language server on standard input and output."""
    # pygls takes longer to import than the other commands take to start.
    from opgraph.lsp import server

    server.serve()
