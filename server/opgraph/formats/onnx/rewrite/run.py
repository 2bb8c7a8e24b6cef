"""Loads a model without its weights, applies the rewrites, checks the result and writes it."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from opgraph.analysis.analysis import Analysis
from opgraph.checks.report import report
from opgraph.diagnostics.problems import Severity
from opgraph.errors import RefusalError
from opgraph.formats.base.format import Format
from opgraph.formats.base.rewriting import RewriteRequest, Rewritten
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.fixing import fix_axes
from opgraph.formats.onnx.roundtrip.binary import without_unknown_fields, write_binary
from opgraph.formats.onnx.roundtrip.payloads import data_locations, load_without_weights
from opgraph.graph.model import Model
from opgraph.graph.tensors.sources import Sources


def rewrite(format_: Format, source: Model, request: RewriteRequest, output: Path) -> Rewritten:
    assert source.path is not None
    if not source.is_binary:
        raise RefusalError("Only a binary model can be rewritten. `opgraph build` makes one.")
    name = source.path.name
    with Sources(source.path.parent) as sources:
        original = sources.find_model(name)
        model = load_without_weights(sources.open(original), name)
        sources.find_data(original, data_locations(model, besides=name))
        draft = Draft(format_, model, sources, source.path)
        draft.notes += without_unknown_fields(model)
        apply(draft, request)
        draft.notes += write_binary(draft.model, sources, output, may_replace=original, allow_absent=True)
    return Rewritten(draft.changes, draft.notes)


def apply(draft: Draft, request: RewriteRequest) -> None:
    """Makes the changes, and raises RefusalError if they leave an error that the model did not have."""
    before = Counter(code for code, _ in _errors(draft.analyse()))
    if request.axes:
        fix_axes(draft, request.axes)
    after = _errors(draft.analyse())
    for code in Counter(code for code, _ in after) - before:
        message = next(message for each, message in after if each == code)
        raise RefusalError(f"The result would have a new error, so nothing was written. {message}")


def _errors(analysis: Analysis) -> list[tuple[str, str]]:
    return [(each.code, each.message) for each in report(analysis).findings if each.severity is Severity.ERROR]
