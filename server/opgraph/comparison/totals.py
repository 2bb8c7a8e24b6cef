"""The figures that say how large each of the two models is."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.analysis.costs.totals import Costs, costs_of
from opgraph.comparison.structure import Structure
from opgraph.comparison.vertices import Role


class Totals(NamedTuple):
    nodes: int
    """Those in bodies and functions count, and those that only hold a constant do not."""
    costs: Costs


def totals_of(structure: Structure) -> Totals:
    nodes = sum(vertex.role is Role.NODE and vertex.node is not None for vertex in structure.vertices)
    return Totals(nodes, costs_of(structure.analysis))
