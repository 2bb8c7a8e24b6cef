"""Analyses a model again, with another text."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.edits.names import has_own_label
from opgraph.edits.writers import completer_of, require_writer, writer_of
from opgraph.formats.registry import format_named
from opgraph.workspace import loading

__all__ = ["completer_of", "has_own_label", "reanalysed", "require_writer", "writer_of"]


def reanalysed(analysis: Analysis, text: str) -> Analysis:
    """Gives a complete analysis of another text of the same model. It reads nothing that edits change.

    A listing has no other text, so its model is shared.
    """
    format_, model = format_named(analysis.format_name), analysis.model
    if model.is_binary:
        return loading.analyse(loading.LoadedModel(format_, model), analysis.overrides)
    return loading.analyse(
        loading.read_text(text, model.path, loading.Syntax(format_, model.syntax)), analysis.overrides
    )
