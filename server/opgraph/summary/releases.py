"""The oldest release of a format's usual runtime that takes a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.targets import Target
from opgraph.checks.targets import refuses
from opgraph.diagnostics.problems import Severity
from opgraph.formats.base.format import Format
from opgraph.workspace import loading
from opgraph.workspace.dismantling import dismantle_analysis


def oldest_release(format_: Format, analysis: Analysis) -> str | None:
    """Gives None if every known release refuses the model. A newer release may refuse what an older one takes."""
    releases = [format_.target(format_.usual_runtime, each) for each in format_.target_versions(format_.usual_runtime)]
    # The header rules out most releases, and needs no inference.
    possible = [
        release
        for release in releases
        if all(problem.severity is Severity.WARNING for problem in release.header_problems(analysis.model))
    ]
    # The oldest of the others takes most models. If it does not, one more inference judges all the rest.
    return _first_to_load(format_, analysis, possible[:1]) or _first_to_load(format_, analysis, possible[1:])


def _first_to_load(format_: Format, analysis: Analysis, releases: Sequence[Target]) -> str | None:
    if not releases:
        return None
    overrides = replace(analysis.overrides, targets=tuple(release.id for release in releases))
    judged = loading.analyse(loading.LoadedModel(format_, analysis.model), overrides)
    version = next((release.version for release in releases if not refuses(judged, release)), None)
    dismantle_analysis(judged)
    return version
