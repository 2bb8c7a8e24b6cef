"""Finds the Writer that spells edits in a model's format."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.formats.base.completion import Completer
from opgraph.formats.base.writing import Writer
from opgraph.formats.registry import format_named


def writer_of(analysis: Analysis) -> Writer | None:
    """Gives None for a listing, and for a format that is read-only."""
    return analysis.derived(_writer)


def completer_of(analysis: Analysis) -> Completer | None:
    writer = writer_of(analysis)
    return None if writer is None else writer.completer()


def _writer(analysis: Analysis) -> Writer | None:
    return None if analysis.model.is_binary else format_named(analysis.format_name).writer(analysis)


def require_writer(analysis: Analysis) -> Writer:
    if (writer := writer_of(analysis)) is not None:
        return writer
    if analysis.model.is_binary and format_named(analysis.format_name).has_editable_binaries:
        raise RefusalError("A listing is read-only. Edit the model as text first.")
    what = "Binary models" if analysis.model.is_binary else "Models"
    raise RefusalError(f"{what} in the {analysis.format_name} format can be read, but not edited.")
