"""A model's costs in all."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.multiply_adds import work_of
from opgraph.analysis.costs.parameters import weights_of
from opgraph.graph.dimensions.terms import Known


class Costs(NamedTuple):
    parameters: int
    weight_bytes: int
    macs: Known
    is_complete: bool
    """It is false if some node's multiply-adds could not be counted."""


def costs_of(analysis: Analysis) -> Costs:
    """The analysis must be complete."""
    weights, work = weights_of(analysis).counted, work_of(analysis, analysis.main_frame)
    parameters, weight_bytes = sum(each.parameters for each in weights), sum(each.bytes for each in weights)
    return Costs(parameters, weight_bytes, work.total, not work.uncounted)
