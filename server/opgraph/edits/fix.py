"""A fix, and its trial on a copy of the model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.report import report
from opgraph.diagnostics.problems import DECLARED, Severity
from opgraph.errors import RefusalError
from opgraph.formats.base.text_lists import merged
from opgraph.text.spans import Edit, apply_edits
from opgraph.text.wording import listed
from opgraph.workspace.loading import reanalysed

# A trial reads the whole model again. Up to this size, that is quick enough to do while an editor lists the fixes.
_FEW_STATEMENTS = 300
_SHORT_TEXT = 200_000


class Fix(NamedTuple):
    title: str
    edits: Callable[[], list[Edit]]
    """It may raise RefusalError."""
    is_preferred: bool = False
    """Editors may apply such a fix unasked, so it is never a guess at what the model should compute."""
    is_local: bool = False
    """The edits are quick to compute, however large the model."""


def with_trial(analysis: Analysis, fix: Fix) -> Fix | None:
    """Keeps a fix from bringing a new error.

    In a small model it is tried now, and the result is None if it fails. In a large one it is tried when it is chosen.
    """
    if analysis.index.size > _FEW_STATEMENTS or len(analysis.model.text) > _SHORT_TEXT:
        return fix._replace(edits=partial(_tried_edits, analysis, fix), is_local=False)
    try:
        _tried_edits(analysis, fix)
    except RefusalError:
        return None
    return fix


def _tried_edits(analysis: Analysis, fix: Fix) -> list[Edit]:
    edits = fix.edits()
    with reanalysed(analysis, apply_edits(analysis.model.text, merged(edits))) as fixed:
        errors = _errors(fixed)
    if new := errors - analysis.derived(_errors):
        names = listed(sorted({code for code, _ in new}), "and")
        raise RefusalError(f"Nothing was changed, since the fix would bring a new error: {names}.")
    return edits


def _errors(analysis: Analysis) -> Counter[tuple[str, bool]]:
    """Errors in declarations are counted apart, so that a fix cannot pass by moving one to a node."""
    errors = (finding for finding in report(analysis).findings if finding.severity is Severity.ERROR)
    return Counter((finding.code, finding.where == DECLARED) for finding in errors)
