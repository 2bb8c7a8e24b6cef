"""The oldest release of a format's usual runtime that takes a model."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.checks.targets import target_problems
from opgraph.diagnostics.problems import Severity
from opgraph.formats.base.format import Format
from opgraph.inference.overrides import Overrides
from opgraph.workspace import loading
from opgraph.workspace.dismantling import dismantle_analysis


def oldest_release(format_: Format, analysis: Analysis) -> str | None:
    """Gives None if every known release refuses the model. A newer release may refuse what an older one takes."""
    for version in format_.target_versions(format_.usual_runtime):
        target = format_.target(format_.usual_runtime, version)
        # The header rules out most releases, and needs no inference.
        if any(problem.severity is not Severity.WARNING for problem in target.header_problems(analysis.model)):
            continue
        overrides = analysis.overrides | Overrides(targets=(target.id,))
        judged = loading.analyse(loading.LoadedModel(format_, analysis.model), overrides)
        is_refused = any(placed.severity is Severity.ERROR for placed in target_problems(judged))
        dismantle_analysis(judged)
        if not is_refused:
            return version
    return None
