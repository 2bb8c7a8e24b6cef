"""What inference reads of a model's header."""

from __future__ import annotations

from collections.abc import Hashable

from opgraph.graph.model import Model


def header_facts(model: Model) -> Hashable:
    """Gives a value that changes whenever an edit of the header may change a node's types or problems."""
    return model.properties.get("ir_version"), tuple(model.main.imports.items()), model.damaged
