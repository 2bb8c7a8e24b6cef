"""Holds what the user's program passes against the model. Nothing more of it is imported unless there is a feed."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import PlacedProblem
from opgraph.checks.registry import check


@check
def feed_problems(analysis: Analysis) -> Iterator[PlacedProblem]:
    if analysis.overrides.feed is not None:
        from opgraph.checks.feeding.inputs import fit_feed
        from opgraph.checks.feeding.inside import problems_inside

        fitted = fit_feed(analysis.as_declared, analysis.overrides.feed)
        yield from fitted.problems
        yield from problems_inside(analysis.as_declared, fitted.arrays)


@check
def given_ranks(analysis: Analysis) -> Iterator[PlacedProblem]:
    if analysis.suspended_checks():
        from opgraph.checks.feeding.inputs import wrong_given_ranks

        yield from wrong_given_ranks(analysis)
